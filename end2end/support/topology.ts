// The topology as its user sees it. Agents are pixels there, so a test finds one with the keyboard or the search.

import { expect, type Locator, type Page } from "@playwright/test";
import { centre, link, member, open, region, rows } from "./console.ts";

export function card(page: Page, server: string): Locator {
  return page.getByRole("article", { name: server, exact: true });
}

export function marks(page: Page, server: string): Locator {
  return page.getByRole("listbox", { name: `Agents on ${server}`, exact: true });
}

export function key(page: Page): Locator {
  return page.getByRole("list", { name: "Key" });
}

/** Waits until a card counts just these marks, such as "20 home, 20 away". */
export async function expectMarks(page: Page, server: string, counts: string, timeout = 60_000): Promise<void> {
  await expect(card(page, server).getByText(counts, { exact: true })).toBeVisible({ timeout });
}

export async function expectAllHome(page: Page, agents = 60, timeout = 60_000): Promise<void> {
  await expect(key(page).getByRole("listitem").first()).toHaveText(`${agents.toLocaleString("en")} home`, { timeout });
}

/** Opens the demo's topology, with its marks in order of name. */
export async function openSettled(page: Page, demo: string): Promise<void> {
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await page.reload();
  await expectAllHome(page);
}

export interface Mark {
  name: string;
  x: number;
  y: number;
}

/** The first few marks on a card. */
export async function firstMarks(page: Page, server: string, count: number): Promise<[Mark, ...Mark[]]> {
  const cursor = marks(page, server).getByRole("option");
  const found: Mark[] = [];
  for (let at = 0; at < count; at++) {
    await marks(page, server).press(at === 0 ? "Home" : "ArrowRight");
    await expect(cursor).not.toHaveAccessibleName(found.at(-1)?.name ?? "");
    found.push({ name: (await cursor.getAttribute("aria-label")) ?? "", ...(await centre(cursor)) });
  }
  await marks(page, server).blur();
  return found as [Mark, ...Mark[]];
}

/** Where the mark of the search's present match is. */
export async function matched(page: Page, name: string): Promise<Mark> {
  await member(page, name).hover({ trial: true, force: true });
  return { name, ...(await centre(member(page, name))) };
}

/** Carries a mark with the real mouse to the heading of a group's box, and does not let go. */
export async function carryMark(page: Page, { x, y }: Mark, group: string): Promise<void> {
  await page.mouse.move(x, y);
  await page.mouse.down();
  const to = await centre(region(page, group).getByRole("heading", { name: group, exact: true }));
  await page.mouse.move(to.x, to.y, { steps: 8 });
}

export async function dragMark(page: Page, mark: Mark, group: string): Promise<void> {
  await carryMark(page, mark, group);
  await page.mouse.up();
}

/** The agents that the topology's table puts on a server, of the 60 of the demo. */
export async function listedOn(page: Page, server: string): Promise<string[]> {
  await link(page, "Show table").click();
  const all = rows(page, "Agents in the topology");
  const cells = [];
  for (const count of [50, 10]) {
    if (count === 10) await link(page, "Next").click();
    await expect(all).toHaveCount(count);
    cells.push(...(await all.evaluateAll((found) => found.map((row) => [...row.children].map((it) => it.textContent)))));
  }
  await link(page, "Hide table").click();
  return cells.filter((it) => it[3] === server).map((it) => it[1] ?? "");
}

/** From now on, counts the frames in which the canvas shows a mark on no card, which is one in flight. */
export async function watchFlights(page: Page): Promise<() => Promise<number>> {
  const seen = await page.evaluateHandle(() => {
    const seen = { frames: 0 };
    const look = () => {
      const canvas = document.querySelector("canvas");
      const origin = canvas?.getBoundingClientRect();
      if (!canvas || !origin) return;
      const areas = [...document.querySelectorAll(".server-card .marks")].map((it) => it.getBoundingClientRect());
      const gaps = areas.slice(1).map((area) => area.left - origin.left - 10);
      const column = (x: number) => canvas.getContext("2d")?.getImageData(x, 0, 1, canvas.height * 0.8).data ?? [];
      if (gaps.some((x) => column(x).some((byte) => byte > 0))) seen.frames += 1;
      requestAnimationFrame(look);
    };
    look();
    return seen;
  });
  return () => seen.evaluate((it) => it.frames);
}

/** The colour of the dot beside a mark's name, as red, green and blue, and then its opacity. */
export async function pixelOf(page: Page, mark: Mark): Promise<number[]> {
  return page.evaluate(({ x, y }) => {
    const canvas = document.querySelector("canvas");
    const origin = canvas?.getBoundingClientRect();
    const data = origin && canvas?.getContext("2d")?.getImageData(x - origin.left - 45, y - origin.top, 46, 1).data;
    const pixels = Array.from({ length: 20 }, (_, at) => [...(data ?? []).slice(4 * at, 4 * at + 4)]);
    return pixels.reduce((most, pixel) => ((pixel[3] ?? 0) > (most[3] ?? 0) ? pixel : most));
  }, mark);
}
