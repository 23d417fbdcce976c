// What a mouse does, the keyboard does too. topology.spec.ts and groups.spec.ts select and move agents by keys.

import type { Page } from "@playwright/test";
import { button, link, open } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { card, expectMarks, marks, openSettled } from "../support/topology.ts";

async function keys(page: Page, ...names: string[]): Promise<void> {
  for (const name of names) await page.keyboard.press(name);
}

test("the keyboard alone skips the navigation, and works a dialog", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "admin", "/tokens");
  await keys(page, "Tab", "Enter", "Tab");
  await expect(button(page, "New token")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Name", { exact: true })).toBeFocused();
  await page.keyboard.type("by-keys\n");
  await expect(page.getByRole("dialog")).toContainText("shown this once");
  await page.keyboard.press("Escape");
  await expect(button(page, "New token")).toBeFocused();
});

test("keys stand in for the wheel, for pointing, and for dragging a server", async ({ page, demo }) => {
  await openSettled(page, demo);
  const width = async () => (await card(page, "east-1").boundingBox())?.width ?? 0;
  const whole = await width();
  await keys(page, "+");
  await expect.poll(width).toBeGreaterThan(whole * 1.2);
  await keys(page, "0");
  await expect.poll(width).toBeLessThan(whole * 1.2);

  await marks(page, "east-1").press("Home");
  await expect(page.locator(".hint")).toContainText("home on east-1");

  await card(page, "west-1").getByRole("button", { name: /^west-1/ }).press("Space");
  await expect(page.getByRole("group", { name: "Selection" })).toContainText("selected");
  await keys(page, "m");
  await button(page, "east").press("Enter");
  await expect(page.getByRole("dialog", { name: "Move west-1 to east?" })).toBeVisible();
});

test("keys preview a maintenance, suppose a failure, and work the replay", async ({ page, demo }) => {
  await openSettled(page, demo);
  await button(card(page, "east-1"), "Maintenance").focus();
  await keys(page, "Shift+Tab", "Tab");
  await expect(page.getByRole("tooltip")).toContainText("20 agents would move to east-2.");

  await link(page, "What if").press("Enter");
  await page.getByLabel("east-1 fails").press("Space");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await link(page, "As it is").press("Enter");
  await expectMarks(page, "east-1", "20 home");

  const slider = page.getByRole("slider", { name: "Time" });
  await slider.press("Home");
  await expect(page.getByText("The past:")).toBeVisible();
  await expect(page).toHaveURL(/at=/);
  await slider.blur();
  const start = page.url();
  await keys(page, ".");
  await expect(page).not.toHaveURL(start);
  await keys(page, "k");
  await expect(button(page, "Pause")).toBeVisible();
  await button(page, "Back to live").press("Enter");
  await expect(page).not.toHaveURL(/at=/);
});

test("keys sort a table, open a row's menu, and zoom the timeline", async ({ page, demo }) => {
  await open(page, `${demo}/checks`);
  const heading = page.getByRole("table", { name: "Checks", exact: true }).getByRole("columnheader", { name: "Agents" });
  await heading.getByRole("link").press("Enter");
  await expect(heading).toHaveAttribute("aria-sort", "ascending");

  await button(page, "Actions for host").press("Enter");
  await keys(page, "ArrowDown");
  await expect(page.locator(":popover-open :focus")).toBeVisible();
  await keys(page, "Escape");
  await expect(button(page, "Actions for host")).toBeFocused();

  await open(page, `${demo}/timeline`);
  await expect(page.locator(".band").first()).toBeVisible();
  for (const key of ["+", "["]) {
    const before = page.url();
    await keys(page, key);
    await expect(page).not.toHaveURL(before);
  }
});
