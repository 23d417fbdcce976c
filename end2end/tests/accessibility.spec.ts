// No page has a serious fault for someone with a screen reader, weak sight or no mouse.

import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { control, open, press } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { everyPage, exercise, firstOf } from "../support/pages.ts";

// axe adds style sheets of its own.
test.use({ bypassCSP: true });

/** These show what the first item of their list may not. */
const VARIANTS = ["/checks/backend", "/checks/host", "/topology?what-if=on&failed=east-1"];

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

test("axe finds nothing serious on any page, light or dark", async ({ page, demo, tolerate }) => {
  test.slow();
  tolerate(/status of 404 .*\/nowhere/);
  await open(page, `${demo}/servers`);
  await control(page, "Make west-1 master");
  await exercise(page, demo);
  await control(page, "Break backend");
  await expect.poll(() => firstOf(page, demo, "alerts"), { timeout: 90_000 }).toBeDefined();
  for (const path of [...Object.values(await everyPage(page, demo)), ...VARIANTS, "/nowhere"]) {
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
  await page.goto(`${demo}/login?challenge=${"0".repeat(64)}`);
  await expectNoSeriousFault(page, "signing the command line in");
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
