// The console as its user sees it: by roles and labels.

import { expect, type Locator, type Page } from "@playwright/test";

export { navigate } from "./navigation.ts";

type Scope = Page | Locator;

export function connection(page: Page): Locator {
  return page.getByRole("status", { name: "Connection" });
}

/** Only the wasm can say "Live", so this also waits for that to start. */
export async function expectLive(page: Page): Promise<void> {
  await expect(connection(page)).toHaveText("Live");
}

export async function open(page: Page, url: string): Promise<void> {
  await page.goto(url);
  await expectLive(page);
}

export function button(scope: Scope, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

export function link(scope: Scope, name: string): Locator {
  return scope.getByRole("link", { name, exact: true });
}

export function region(scope: Scope, name: string): Locator {
  return scope.getByRole("region", { name, exact: true });
}

export function member(scope: Scope, name: string): Locator {
  return scope.getByRole("option", { name, exact: true });
}



export function rows(page: Page, table: string): Locator {
  const all = page.getByRole("table", { name: table, exact: true }).getByRole("row");
  return all.filter({ has: page.getByRole("cell") });
}

export function row(page: Page, table: string, name: string): Locator {
  return rows(page, table).filter({ has: link(page, name) });
}

/** Presses buttons, one after another. */
export async function press(scope: Scope, ...names: string[]): Promise<void> {
  for (const name of names) await button(scope, name).click();
}

export async function fill(scope: Scope, fields: Record<string, string>): Promise<void> {
  for (const [label, value] of Object.entries(fields)) await scope.getByLabel(label, { exact: true }).fill(value);
}

/** Fills in the open dialog and submits it, which must succeed. */
export async function submit(page: Page, name: string, fields: Record<string, string> = {}): Promise<void> {
  const dialog = page.getByRole("dialog");
  await fill(dialog, fields);
  await press(dialog, name);
  await expect(dialog).toBeHidden();
}

export function toasts(page: Page): Locator {
  return page.getByRole("log", { name: "Notifications" });
}

/** Presses one of the demo's own buttons, such as "Kill east-1". */
export async function control(page: Page, name: string): Promise<void> {
  await press(region(page, "Demo controls"), name);
}

/** The path of the newest failover's page, once there is one. */
export async function latestFailover(page: Page, url: string): Promise<string> {
  await open(page, `${url}/failovers`);
  return (await rows(page, "Failovers").getByRole("link").first().getAttribute("href")) ?? "";
}

export async function centre(locator: Locator): Promise<{ x: number; y: number }> {
  const box = await locator.boundingBox();
  if (!box) throw new Error(`${locator.toString()} is not on the page`);
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/** Carries with the real mouse to the heading of a group's box, and does not let go. */
export async function carry(page: Page, what: Locator, group: string): Promise<void> {
  await what.hover();
  await page.mouse.down();
  const { x, y } = await centre(region(page, group).getByRole("heading", { name: group, exact: true }));
  await page.mouse.move(x, y, { steps: 8 });
}

export async function drag(page: Page, what: Locator, group: string): Promise<void> {
  await carry(page, what, group);
  await page.mouse.up();
}

/** The names of the first `count` of `marks`. */
export async function names(marks: Locator, count: number): Promise<string[]> {
  await expect(marks.nth(count - 1)).toBeVisible();
  return (await marks.allTextContents()).slice(0, count);
}
