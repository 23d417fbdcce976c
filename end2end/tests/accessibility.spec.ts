// No page has a serious fault for someone with a screen reader, weak sight or no mouse.

import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { button, control, latestFailover, open, press } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { listedPaths } from "../support/navigation.ts";

// axe adds style sheets of its own.
test.use({ bypassCSP: true });

const DETAILS = ["/servers/east-1", "/agents/web-01", "/events/1", "/checks/backend", "/checks/host", "/groups/west", "/topology?at=now", "/wall"];

async function expectNoSeriousFault(page: Page, where: string): Promise<void> {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const axe = new AxeBuilder({ page });
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const faults = serious.flatMap(({ nodes }) => nodes.map((node) => `${node.html}: ${node.failureSummary}`));
    expect.soft(faults, `${where}, ${colorScheme}`).toEqual([]);
  }
}

test("axe finds nothing serious on any page, light or dark", async ({ page, demo }) => {
  test.slow();
  await open(page, `${demo}/servers`);
  await control(page, "Break backend");
  await control(page, "Make west-1 master");
  for (const path of [await listedPaths(page), DETAILS, await latestFailover(page, demo)].flat()) {
    await open(page, demo + path);
    await expectNoSeriousFault(page, path);
  }
  await open(page, `${demo}/checks`);
  await press(page, "Find anything");
  await page.getByRole("combobox").fill("west");
  await expect(page.getByRole("option", { disabled: true }).first()).toBeVisible();
  await expectNoSeriousFault(page, "the palette");
  await page.keyboard.press("Escape");
  await press(page, "New check");
  await expectNoSeriousFault(page, "a dialog");
  await page.goto(`${demo}/sign-in?next=/wall`);
  await expectNoSeriousFault(page, "signing in");
});

test("the keyboard alone skips the navigation, and works a dialog", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "admin", "/tokens");
  for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  await expect(button(page, "New token")).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByLabel("Name", { exact: true })).toBeFocused();
  await page.keyboard.type("by-keys\n");
  await expect(page.getByRole("dialog")).toContainText("shown this once");
  await page.keyboard.press("Escape");
  await expect(button(page, "New token")).toBeFocused();
});

test("the demo's guide ticks off what has been tried", async ({ page, demo }) => {
  await open(page, demo);
  const steps = page.getByRole("region", { name: "Try it" }).getByRole("listitem");
  await steps.getByRole("link", { name: "Maintenance" }).click();
  await press(page.getByRole("article", { name: "east-2" }), "Maintenance");
  await expect(steps).toHaveCount(0);
  await page.goBack();
  await expect(steps.filter({ hasText: "done" })).toHaveText([/^Maintenance/]);
});
