// The board of affinity groups: by mouse, by finger and by keyboard, with undo.

import type { Page } from "@playwright/test";
import { centre, drag, fill, member, names, open, press, region, submit, toasts } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

function agentsIn(page: Page, group: string) {
  return page.getByRole("listbox", { name: `Agents in ${group}`, exact: true }).getByRole("option");
}

test("a group is created, filled by dragging, renamed and deleted", async ({ page, demo }) => {
  await open(page, `${demo}/groups`);
  await press(page, "New group");
  await fill(page.getByRole("dialog"), { Name: "<b>north</b>" });
  await press(page, "Create");
  await expect(page.getByRole("alert")).toContainText('"<b>north</b>" is not a valid group name');
  await submit(page, "Create", { Name: "north" });

  const range = await names(agentsIn(page, "east"), 4);
  await agentsIn(page, "east").nth(0).click();
  await agentsIn(page, "east").nth(3).click({ modifiers: ["Shift"] });
  await drag(page, agentsIn(page, "east").nth(1), "north");
  await expect(agentsIn(page, "north")).toHaveText(range);

  await drag(page, page.getByRole("option", { name: "east-2" }), "north");
  await expect(region(page, "north")).toContainText("1 server, 4 agents");
  await toasts(page).getByRole("button", { name: "Undo" }).last().click();
  await expect(region(page, "north")).toContainText("0 servers, 4 agents");

  await press(page, "Actions for north", "Rename…");
  await submit(page, "Rename", { Name: "arctic" });
  await press(page, "Actions for arctic", "Delete…");
  await submit(page, "Delete group");
  await expect(agentsIn(page, "No group")).toHaveText(range);
});

test("the keyboard selects, moves and undoes", async ({ page, demo }) => {
  await open(page, `${demo}/groups`);
  const chosen = await names(agentsIn(page, "west"), 2);

  await page.getByRole("listbox", { name: "Agents in west" }).focus();
  for (const key of ["ArrowDown", "Space", "Shift+ArrowDown"]) await page.keyboard.press(key);
  await expect(page.getByRole("group", { name: "Selection" })).toContainText("2 agents selected");
  for (const key of ["m", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await expect(agentsIn(page, "No group")).toHaveText(chosen);

  await expect(toasts(page)).toContainText("Undo");
  await page.keyboard.press("Control+z");
  for (const name of chosen) await expect(member(region(page, "west"), name)).toBeVisible();
});

test.describe("on a touch screen", () => {
  test.use({ hasTouch: true });

  test("a finger selects, then drags", async ({ page, demo }) => {
    await open(page, `${demo}/groups`);
    const [name = ""] = await names(agentsIn(page, "east"), 1);
    await member(page, name).tap();
    await expect(member(page, name)).toHaveAttribute("aria-selected", "true");

    const from = await centre(member(page, name));
    const to = await centre(region(page, "west"));
    const screen = await page.context().newCDPSession(page);
    await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [from] });
    for (const point of [{ x: from.x + 30, y: from.y }, to]) {
      await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [point] });
    }
    await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await expect(member(region(page, "west"), name)).toBeVisible();
  });
});
