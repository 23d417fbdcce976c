// Every page that the navigation leads to, so that a new one is covered without being listed.

import type { Page } from "@playwright/test";

export function listedPaths(page: Page): Promise<string[]> {
  const links = page.getByRole("navigation", { name: "Main" }).getByRole("link");
  return links.evaluateAll((all) => all.map((link) => link.getAttribute("href") ?? ""));
}
