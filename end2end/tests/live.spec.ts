// An open page asks only for what a change touched, and a hidden one asks for nothing.

import type { Page, WebSocket } from "@playwright/test";
import { connection, expectLive } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { expectMarks, openSettled } from "../support/topology.ts";

/** A headless browser never hides a tab, so this tells the page what a real one would. */
async function setHidden(page: Page, hidden: boolean): Promise<void> {
  await page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, hidden);
}

test("a change fetches only what it touched, and a hidden tab waits and then catches up", async ({ page, demo }) => {
  const sockets: WebSocket[] = [];
  await openSettled(page, demo);
  page.on("websocket", (socket) => sockets.push(socket));
  await setHidden(page, true);
  await expect(connection(page)).toContainText("Not live");
  await setHidden(page, false);
  await expect.poll(() => sockets.length).toBe(2);
  await expectLive(page);

  const asked: string[] = [];
  page.on("request", (request) => asked.push(/api\/v1\/([\w-]+)/.exec(request.url())?.[1] ?? "demo"));
  const setMode = async (mode: string) => {
    await expect(await page.request.patch(`${demo}/api/v1/servers/east-1`, { data: { mode } })).toBeOK();
  };
  await setMode("maintenance");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await expect.poll(() => asked).toContain("moves");
  expect(asked.filter((it) => ["me", "layouts", "topology", "agents"].includes(it))).toEqual([]);

  await setHidden(page, true);
  await expect.poll(() => sockets.every((socket) => socket.isClosed())).toBe(true);
  asked.length = 0;
  await setMode("normal");
  const home = async () => ((await (await page.request.get(`${demo}/api/v1/agents?q=state:home`)).json()) as { total: number }).total;
  await expect.poll(home, { timeout: 60_000 }).toBe(60);
  expect(asked.filter((it) => it !== "demo")).toEqual([]);
  await expectMarks(page, "east-2", "20 home, 20 away");

  await setHidden(page, false);
  await expectMarks(page, "east-2", "20 home");
  await expectLive(page);
});
