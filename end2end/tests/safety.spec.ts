// The console overwrites and removes nothing that it has not shown, and shows nothing stale as live.

import { button, connection, expectLive, fill, open, press, region, row, rows, submit } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("a removal names every agent, and those outside the search", async ({ page, demo }) => {
  await open(page, `${demo}/agents?q=name:db-01`);
  await page.getByRole("checkbox", { name: "Select db-01" }).check();
  await page.getByRole("searchbox").fill("name:web-01,web-02,web-03,web-04,web-05,web-06");
  await expect(rows(page, "Agents")).toHaveCount(6);
  await page.getByRole("checkbox", { name: "Select this page" }).check();
  await press(page, "Remove…");

  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("db-01, web-01, web-02, web-03, web-04, web-05, web-06");
  await expect(dialog).toContainText("1 selected agent is outside the current search:db-01");
});

test("an edit does not undo what someone else saved meanwhile", async ({ page, demo }) => {
  await open(page, `${demo}/checks/backend`);
  await press(page, "Edit…");
  const path = `${demo}/api/v1/checks/backend`;
  const read = async () => (await (await page.request.get(path)).json()) as object;
  await expect(await page.request.put(path, { data: { ...(await read()), interval_ms: 7000 } })).toBeOK();

  const dialog = page.getByRole("dialog");
  await fill(dialog, { "Alert after": "5" });
  await press(dialog, "Save");
  await expect(dialog.getByRole("alert")).toContainText("“Interval (ms)” was 1000 and is now 7000");
  expect(await read()).toMatchObject({ interval_ms: 7000, alert_after: null });
});

test("an answer that cannot be renewed is grey and dated", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(503));
  await cloud.signIn(page, await cloud.server("one"), "viewer", "/checks");
  await page.route("**/api/v1/checks?*", (route) => route.fulfill({ status: 503 }));

  const note = page.getByText(/could not be refreshed. It is as of 2/);
  await expect(note).toHaveCount(1);
  await expect(connection(page)).toHaveText("Partly out of date");
  await expect(note.locator("+ *")).toHaveCSS("filter", "grayscale(1)");
  await page.unrouteAll();
  await expectLive(page);
  await expect(note).toHaveCount(0);
});

test("settings and secrets are edited, and a rule warns of what it misses", async ({ page, cloud }) => {
  const server = await cloud.server("one", "--result-retention", "30d");
  await cloud.signIn(page, server, "admin", "/servers");
  const dialog = page.getByRole("dialog");
  const retention = rows(page, "Settings").filter({ hasText: "Result retention" });
  await retention.getByRole("button").click();
  await fill(dialog, { Length: "7" });
  await expect(dialog).toContainText("Records that are between 7 d and 30 d old will be deleted");
  await submit(page, "Save");
  await expect(retention).toContainText("7 d");

  await open(page, `${server.url}/checks`);
  await press(page, "New secret");
  await submit(page, "Create", { Name: "key", Value: "hunter2" });
  await button(page, "New check").first().click();
  await submit(page, "Create", { Name: "shop", Target: `${server.url}/livez?key=\${secret:key}` });
  await open(page, `${server.url}/checks`);
  await expect(row(page, "Secrets", "shop")).toContainText("key");
  await expect(region(page, "Secrets")).not.toContainText("hunter2");

  await open(page, `${server.url}/notifications`);
  await button(page, "New rule").first().click();
  await fill(dialog, { Query: "severity:critical env=prod" });
  await expect(dialog).toContainText("No rule covers Roost's own critical alerts: server_down");
  await fill(dialog, { Query: "severity:critical" });
  await expect(dialog).not.toContainText("No rule covers");
});
