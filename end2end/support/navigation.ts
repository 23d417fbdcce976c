// The navigation's places and their tabs.

import { expect, type Locator, type Page } from "@playwright/test";

/** The pages that are not the first tab of their place, and so have no entry of their own. */
const PLACE_OF: Record<string, string> = {
  "Partition Events": "Servers",
  Failovers: "Servers",
  Drills: "Servers",
  Reachability: "Agents",
  Commands: "Agents",
  Timeline: "Topology",
  Users: "Access",
  Tokens: "Access",
  Notifications: "Alerts",
  Maintenance: "Alerts",
  Availability: "Heartbeats",
  Federation: "Sites",
};

function links(page: Page, navigation: "Main" | "Tabs", name?: string): Locator {
  return page.getByRole("navigation", { name: navigation }).getByRole("link", name ? { name } : {});
}

async function follow(link: Locator): Promise<void> {
  await link.click();
  await expect(link).toHaveAttribute("aria-current", "page");
}

/** Goes to a page by its place, and then by its tab. */
export async function navigate(page: Page, name: string): Promise<void> {
  const place = PLACE_OF[name];
  await follow(links(page, "Main", place ?? name));
  if (place) await follow(links(page, "Tabs", name));
}

/** Visits every place to find every page, so that a new one is covered without being listed. */
export async function listedPaths(page: Page): Promise<string[]> {
  const paths = new Set<string>();
  for (const place of await links(page, "Main").all()) {
    await follow(place);
    const all = place.or(links(page, "Tabs"));
    for (const path of await all.evaluateAll((found) => found.map((link) => link.getAttribute("href") ?? ""))) paths.add(path);
  }
  return [...paths];
}
