// Every page of the console, found by looking, so that a new one is covered without being listed.

import { expect, type Page } from "@playwright/test";
import { open } from "./console.ts";
import { listedPaths } from "./navigation.ts";
import { expectAllHome } from "./topology.ts";

/** The lists whose items have pages of their own, each with the field that names an item in a path. */
const LISTS = { servers: "name", agents: "name", groups: "name", checks: "name", events: "id", failovers: "id", drills: "id", commands: "id", alerts: "id" } as const;

export async function firstOf(page: Page, url: string, list: string): Promise<Record<string, string | number> | undefined> {
  const answer = await page.request.get(`${url}/api/v1/${list}?limit=1`);
  await expect(answer).toBeOK();
  return ((await answer.json()) as { items: Record<string, string | number>[] }).items[0];
}

/** The paths of every tab, of one item of each list that has any, and of the wall and the topology's modes, by name. */
export async function everyPage(page: Page, url: string): Promise<Record<string, string>> {
  const pages: Record<string, string> = {};
  for (const path of await listedPaths(page)) pages[path.slice(1) || "overview"] = path;
  for (const [list, field] of Object.entries(LISTS)) {
    const key = (await firstOf(page, url, list))?.[field];
    if (key !== undefined) pages[list.slice(0, -1)] = `/${list}/${key}`;
  }
  return { ...pages, "what-if": "/topology?what-if=on", replay: "/topology?at=now", wall: "/wall" };
}

/** Gives the demo a command, a drill and so a failover, which it starts without. */
export async function exercise(page: Page, demo: string): Promise<void> {
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await expect(await page.request.post(`${demo}/api/v1/commands`, { data: { action: "ping", to: "all" } })).toBeOK();
  await expect(await page.request.post(`${demo}/api/v1/drills`, { data: { server: "east-2", hold_ms: 3000 } })).toBeOK();
  await expect.poll(async () => (await firstOf(page, demo, "drills"))?.ended_at, { timeout: 90_000 }).toBeTruthy();
}
