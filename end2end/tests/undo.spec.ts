// Undo stays on offer until it succeeds, and leaves alone what others have done since.

import type { Page } from "@playwright/test";
import { drag, member, names, open, press, region, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

/** Drags two agents from east to west, one after the other, and names them. */
async function moveTwo(page: Page, demo: string): Promise<[string, string]> {
  await open(page, `${demo}/groups`);
  const [older = "", newer = ""] = await names(page.getByRole("listbox", { name: "Agents in east" }).getByRole("option"), 2);
  for (const agent of [older, newer]) {
    await drag(page, member(page, agent), "west");
    await expect(toasts(page)).toContainText(`Moved ${agent} to west.`);
    await expect(member(region(page, "west"), agent)).toBeVisible();
  }
  return [older, newer];
}

test("an undo that failed is the next to be tried", async ({ page, demo, tolerate }) => {
  tolerate(refusal(503));
  const [older, newer] = await moveTwo(page, demo);

  await page.route(/membership-reversals/, (route) => route.fulfill({ status: 503 }));
  await page.keyboard.press("Control+z");
  await expect(toasts(page)).toContainText("Undo failed.");
  await page.unrouteAll();

  await page.keyboard.press("Control+z");
  await expect(member(region(page, "east"), newer)).toBeVisible();
  await expect(member(region(page, "west"), older)).toBeVisible();
  await expect(toasts(page)).not.toContainText("Undo failed.");
});

test("an undo skips an agent that someone else has moved, and asks before a dangerous step", async ({ page, demo }) => {
  const [older, newer] = await moveTwo(page, demo);
  const assignments = [{ group: null, members: { agents: [newer] } }];
  await expect(await page.request.post(`${demo}/api/v1/memberships`, { data: { assignments } })).toBeOK();

  await page.keyboard.press("Control+z");
  await expect(toasts(page)).toContainText(`Skipped ${newer}: moved again since.`);
  await expect(member(region(page, "No group"), newer)).toBeVisible();

  // The older move can now be undone only by overloading a server.
  const onWest = async () => {
    const answer = await page.request.get(`${demo}/api/v1/agents/${older}`);
    return ((await answer.json()) as { server: string | null }).server;
  };
  await expect.poll(onWest).toBe("west-1");
  for (const server of ["east-1", "east-2"]) {
    await expect(await page.request.patch(`${demo}/api/v1/servers/${server}`, { data: { capacity: 1 } })).toBeOK();
  }
  await page.keyboard.press("Control+z");
  const dialog = page.getByRole("dialog", { name: "Undo the move?" });
  await expect(dialog).toContainText("Capacity would be exceeded");
  await press(dialog, "Undo");
  await expect(member(region(page, "east"), older)).toBeVisible();
});
