// Seeing a change before it is made, and pacing the moves that it brings.

import type { Route } from "@playwright/test";
import { button, drag, fill, open, press, region, row, submit, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";
import { carryMark, expectMarks, firstMarks, openSettled } from "../support/topology.ts";


test("a drag shows its effect while it hovers, the drop makes it so, and undo is offered", async ({ page, demo }) => {
  const check = { kind: "host", interval_ms: 60_000, query: "group:west" };
  await expect(await page.request.put(`${demo}/api/v1/checks/western`, { data: check })).toBeOK();
  await openSettled(page, demo);
  const [mark] = await firstMarks(page, "east-1", 1);

  await carryMark(page, mark, "west");
  const hover = page.getByRole("tooltip");
  await expect(hover).toContainText("1 agent would move to west-1.");
  await expect(hover.getByRole("list", { name: "Agents on each server" }).getByRole("listitem")).toHaveText([
    /east-1\s+20\s+to\s+19/,
    /west-1\s+20\s+to\s+21/,
  ]);
  await expect(hover).toContainText(`${mark.name} would gain the check western.`);
  await expectMarks(page, "west-1", "20 home");

  await page.mouse.up();
  await expect(hover).toBeHidden();
  await expectMarks(page, "west-1", "21 home");
  await press(toasts(page), "Undo");
  await expectMarks(page, "west-1", "20 home");

  await button(page.getByRole("article", { name: "east-1" }), "Maintenance").hover();
  await expect(hover).toContainText("20 agents would move to east-2.");
  await page.mouse.down();
  await page.mouse.up();
  await expectMarks(page, "east-2", "20 home, 20 away");

  await open(page, `${demo}/servers`);
  await press(page, "More actions for east-1", "Remove…");
  await expect(region(page, "Preview")).toContainText("No agent would move.");
});

test("a dangerous drag asks first, and a stale preview is refused", async ({ page, demo, tolerate }) => {
  tolerate(refusal(409));
  await openSettled(page, demo);
  await drag(page, page.getByRole("article", { name: "west-1" }).getByRole("button", { name: /^west-1/ }), "east");
  const dialog = page.getByRole("dialog", { name: "Move west-1 to east?" });
  await expect(dialog).toContainText("The group west would have no server for its agents.");

  await expect(await page.request.patch(`${demo}/api/v1/servers/east-2`, { data: { capacity: 99 } })).toBeOK();
  await press(dialog, "Move");
  await expect(dialog.getByRole("alert")).toContainText("The cloud has changed since this was previewed");
  await expect(region(page, "west")).toContainText("1 server");

  await expect(region(dialog, "Preview")).toContainText("would have no server");
  await submit(page, "Move");
  await expect(region(page, "east")).toContainText("3 servers");
});

test("a weight is previewed, and its rebalance is paused, resumed and cancelled", async ({ page, demo }) => {
  await openSettled(page, demo);
  await open(page, `${demo}/servers`);
  await press(page, "More actions for east-2", "Edit endpoint and weight…");
  await fill(page, { Weight: "3" });
  await expect(region(page, "Preview")).toContainText("10 agents would move to east-2.");
  await expect(page.getByRole("list", { name: "Who moves" }).getByRole("listitem")).toHaveCount(10);
  await submit(page, "Save", { "Agents a minute": "1" });

  const rebalance = region(page, "Rebalance");
  await expect(rebalance).toContainText(/1 moved.*9 remaining.*running at 1 a minute/);
  await press(rebalance, "Pause");
  await expect(rebalance).toContainText("It is paused.");
  await press(rebalance, "Resume");
  await expect(rebalance).toContainText("running at 1 a minute");
  await press(rebalance, "Cancel");
  await expect(toasts(page)).toContainText("9 agents left unmoved");
  await expect(rebalance).toBeHidden();

  await press(page, "Rebalance…");
  await expect(region(page, "Preview")).toContainText("9 agents would move to east-2.");
  await submit(page, "Rebalance");
  await expect(row(page, "Servers", "east-2").getByRole("cell", { name: "30", exact: true })).toHaveCount(2);
});

test("a drain has a rate, and is paused, cancelled and hurried", async ({ page, demo }) => {
  await openSettled(page, demo);
  await open(page, `${demo}/servers`);
  const drain = region(page, "east-1 is draining");
  const begin = async () => {
    await press(page, "More actions for east-1", "Drain…");
    await expect(region(page, "Preview")).toContainText("would move to east-2.");
    await submit(page, "Drain", { "Agents a minute": "1" });
    await expect(drain).toContainText(/1 moved.*running at 1 a minute/);
  };

  await begin();
  await press(page, "Cancel drain");
  await expect(drain).toBeHidden();

  await begin();
  await press(drain, "Pause", "Set rate…");
  await submit(page, "Save", { "Agents a minute": "600" });
  await expect(drain).toContainText(/1 moved.*It is paused/);
  await press(drain, "Resume");
  await expect(region(page, "east-1 is in maintenance")).toBeVisible();
});

test("a change that is confirmed at once does not overtake its preview", async ({ page, demo }) => {
  await page.request.post(`${demo}/api/v1/groups`, { data: { name: "north" } });
  await open(page, `${demo}/groups`);
  const held = new Promise<Route>((hold) => void page.route(/dry_run/, hold, { times: 1 }));
  await press(page, "Actions for north", "Delete…");
  const preview = await held;

  const overtaking = page.waitForRequest(/groups\/north/, { timeout: 2000 }).then((it) => it.url(), () => null);
  await press(page.getByRole("dialog"), "Delete group");
  expect(await overtaking).toBeNull();
  await preview.continue();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(region(page, "north")).toBeHidden();
});
