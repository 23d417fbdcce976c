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
  await expect(listed).toHaveText([/Events purged/]);
});

test("a purge from the second page leads to the first", async ({ page, demo }) => {
  for (let number = 0; number <= 100; number++) {
    await expect(await page.request.post(`${demo}/api/v1/groups`, { data: { name: `g${number}` } })).toBeOK();
  }
  await open(page, `${demo}/events?offset=100`);
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("101–");

  await press(page, "Purge…");
  await page.getByLabel("Which events").selectOption("All events");
  await submit(page, "Purge");
  await expect(page).toHaveURL(`${demo}/events`);
  await expect(rows(page, "Partition events").filter({ hasText: "Events purged" })).toBeVisible();
});
