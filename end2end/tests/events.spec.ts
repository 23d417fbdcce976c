// Partition events: reading, filtering, rebalancing and purging.

import { link, navigate, open, press, row, rows, submit, toasts } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("events say who did what and why, and can be purged", async ({ page, demo }) => {
  await open(page, `${demo}/servers`);
  await press(row(page, "Servers", "west-1"), "More actions for west-1", "Maintenance with a reason…");
  await submit(page, "Start maintenance", { Reason: "kernel upgrade" });

  await navigate(page, "Partition Events");
  const listed = rows(page, "Partition events");
  await press(page, "Kind");
  await link(page, "Maintenance started").click();
  await expect(listed).toHaveText([/kernel upgrade.*normal.*to.*maintenance.*demo/]);
  await link(page, "Hour").click();
  await expect(page).toHaveURL(/q=kind.*window=hour/);
  await listed.getByRole("link").first().click();
  await expect(row(page, "Changes", "west-1").first()).toContainText("maintenance");

  await page.getByRole("navigation", { name: "Breadcrumbs" }).getByRole("link").click();
  await press(page, "Rebalance…");
  await expect(page.getByRole("dialog")).toContainText("Nothing would change.");
  await submit(page, "Rebalance");
  await expect(toasts(page)).toContainText(/nothing/i);

  await press(page, "Purge…");
  await page.getByLabel("Which events").selectOption("All events");
  await submit(page, "Purge");
  await expect(listed.filter({ hasText: "Events purged" })).toContainText("The audit trail keeps");
  await expect(listed.filter({ hasText: "Server joined" })).toHaveCount(0);
  await expect(listed.filter({ hasText: "Maintenance started" })).toContainText("kernel upgrade");

  const download = page.waitForEvent("download");
  await link(page, "Export audit trail").click();
  expect((await download).suggestedFilename()).toBe("roost-audit.jsonl");
});

test("a purge from the second page leads to the first", async ({ page, cloud }) => {
  const server = await cloud.server("one", "--audit-retention", "1ms");
  await cloud.signIn(page, server, "admin", "/events");
  for (let number = 0; number <= 100; number++) {
    await expect(await page.request.post(`${server.url}/api/v1/groups`, { data: { name: `g${number}` } })).toBeOK();
  }
  await open(page, `${server.url}/events?offset=100`);
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("101–");

  await press(page, "Purge…");
  await page.getByLabel("Which events").selectOption("All events");
  await submit(page, "Purge");
  await expect(page).toHaveURL(`${server.url}/events`);
  await expect(rows(page, "Partition events").filter({ hasText: "Events purged" })).toBeVisible();
});
