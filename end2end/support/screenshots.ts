// Saves what a page looks like, light and dark, wide and narrow.

import { join } from "node:path";
import { expect, type Page } from "@playwright/test";

export const FOLDER = join(import.meta.dirname, "../../target/screenshots");

export async function shoot(page: Page, path: string, fullPage = false): Promise<void> {
  // The topology's canvas follows a new size or theme a few frames later, when a transition has ended.
  for (let frame = 0; frame < 5; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
  await page.screenshot({ path, fullPage, animations: "disabled", style: '[aria-label="Demo controls"] { display: none !important }' });
}

/** Writes `NAME-THEME-WIDTH.png` four times, without loading the page again. */
export async function save(page: Page, name: string): Promise<void> {
  for (const width of [390, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await shoot(page, join(FOLDER, `${name}-${colorScheme}-${width}.png`), width < 900);
    }
    const used = await page.evaluate(() => document.documentElement.scrollWidth);
    expect.soft(used, `the width of ${name}`).toBeLessThanOrEqual(width);
  }
}
