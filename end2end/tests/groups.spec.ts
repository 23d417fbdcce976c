// The board of affinity groups: by mouse, by finger and by keyboard, with undo.

import type { Page } from "@playwright/test";
import { centre, drag, fill, link, member, names, open, press, region, submit, toasts } from "../support/console.ts";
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
  await expect(page.getByRole("dialog")).toContainText("The group north would have no server for its agents.");
  await submit(page, "Undo");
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

test("a selected agent that someone removes leaves the selection", async ({ page, demo }) => {
  await open(page, `${demo}/groups`);
  const [removed = "", kept = ""] = await names(agentsIn(page, "east"), 2);
  await member(page, removed).click();
  await member(page, kept).click({ modifiers: ["Shift"] });
  const selection = page.getByRole("group", { name: "Selection" });
  await expect(selection).toContainText("2 agents selected");

  await expect(await page.request.delete(`${demo}/api/v1/agents/${removed}`)).toBeOK();
  await expect(selection).toContainText(`${kept} selected`);
  await press(selection, "Move to", "west");
  await expect(member(region(page, "west"), kept)).toBeVisible();
});

test("a search counts and exports its matches, and a bad one says why", async ({ page, demo }) => {
  await open(page, `${demo}/groups`);
  const [agent = ""] = await names(agentsIn(page, "east"), 1);
  const size = await agentsIn(page, "east").count();
  await page.getByRole("searchbox").fill(`name:${agent}`);
  await expect(region(page, "east")).toContainText(`1 of ${size} agents`);
  const file = await page.request.get(demo + ((await link(page, "Export matches").getAttribute("href")) ?? ""));
  expect((await file.text()).trim().split("\n")).toHaveLength(1 + 1);

  await open(page, `${demo}/groups?q=state:hmoe`);
  await expect(page.getByText(/hmoe.*All agents are shown/)).toBeVisible();
  await expect(agentsIn(page, "east")).toHaveCount(size);
});

test("a long name is cut, and its box keeps its shape", async ({ page, demo }) => {
  const name = "north".repeat(12);
  await expect(await page.request.post(`${demo}/api/v1/groups`, { data: { name } })).toBeOK();
  await open(page, `${demo}/groups`);
  const heading = (group: string) => page.getByRole("heading", { name: group, exact: true });
  await expect(heading(name)).toHaveCSS("text-overflow", "ellipsis");
  expect((await heading(name).boundingBox())?.height).toBe((await heading("east").boundingBox())?.height);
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
