// Saves what a page looks like, light and dark, wide and narrow.

import { join } from "node:path";
import type { Page } from "@playwright/test";

export const FOLDER = join(import.meta.dirname, "../../target/screenshots");

export async function save(page: Page, name: string): Promise<void> {
  for (const width of [390, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: join(FOLDER, `${name}-${colorScheme}-${width}.png`),
        fullPage: width < 900,
        animations: "disabled",
        style: '[aria-label="Demo controls"] { display: none !important }',
      });
    }
  }
}
