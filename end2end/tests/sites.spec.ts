// Two sites of the demo, each in a tab of its own.

import { type Page } from "@playwright/test";

import { fill, open, press, region, row, rows } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";
import { freePort } from "../support/processes.ts";

async function setInterval(page: Page, site: string, interval: string): Promise<void> {
  await open(page, `${site}/checks/backend`);
  await press(page, "Edit…");
  await expect(page.getByRole("checkbox", { name: "tokyo" })).toBeChecked();
  await fill(page, { "Interval (ms)": interval });
  await press(page, "Save");
  await expect(page.getByText("Saved backend.")).toBeVisible();
  await open(page, `${site}/sites`);
}

test("sites that are cut apart both take an edit, and the one that loses can be restored", async ({
  page,
  context,
  sandbox,
  tolerate,
}) => {
  tolerate(refusal(400));
  const flags = ["--sites", "2", "--servers", "1", "--agents", "2", "--data-dir", sandbox.folder];
  const demo = sandbox.start("demo", "--port", `${await freePort()}`, ...flags);
  const london = await demo.says("stdout", /http:\/\/[\w.]+:\d+/);
  const tokyo = await demo.says("stderr", /(?<=tokyo is at )http:\/\/[\w.]+:\d+/);
  const far = await context.newPage();
  await open(far, `${tokyo}/checks`);
  await expect(row(far, "Checks", "backend")).toContainText("east-1");
  await open(page, `${london}/sites`);
  const peers = region(page, "Peers");
  await expect(peers.getByText("up", { exact: true })).toBeVisible();

  await press(page, "Cut link");
  await expect(peers).toContainText("The link is cut");
  await setInterval(page, london, "2000");
  await setInterval(far, tokyo, "3000");
  await press(page, "Mend link");

  for (const tab of [page, far]) {
    await expect(region(tab, "Conflicts")).toContainText("Interval (ms)");
    await expect(region(tab, "Conflicts")).toContainText("2000");
    await expect(region(tab, "Conflicts")).toContainText("3000");
  }
  const lost = await region(page, "Conflicts").getByRole("cell").nth(3).locator(".name").innerText();
  await press(far, "Restore");
  await expect(region(page, "Conflicts")).toContainText("None.");
  const check = await page.request.get(`${london}/api/v1/checks/backend`);
  expect(await check.json()).toMatchObject({ interval_ms: Number(lost), sites: { length: 2 } });

  await press(rows(page, "Sites").filter({ hasText: "tokyo" }), "Move up");
  await expect(rows(far, "Sites").first()).toContainText(/tokyo.*notifies/);

  await press(peers, "Resynchronize");
  await expect(page.getByText("Pulling everything from tokyo again.")).toBeVisible();
  await press(peers, "Actions for peer tokyo", "Remove…");
  await press(page, "Remove peer");
  await press(peers, "Add peer");
  await fill(page, { Name: "tokyo", URL: "tokyo:7080", Token: "mistyped" });
  await press(page, "Create");
  await expect(page.getByText("URL must be a URL that starts with")).toBeVisible();
  await fill(page, { URL: tokyo });
  await press(page, "Create");
  await expect(peers).toContainText("is not known");
});
