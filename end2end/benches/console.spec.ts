// Measures the console, and prints rows for docs/performance.md. It asserts no speed.

import type { Page, Route } from "@playwright/test";
import { expectLive, navigate } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

const AGENTS = 9000;

function row(what: string, value: number, unit: string, most?: number): void {
  const target = most === undefined ? "" : `at most ${most} ${unit}`;
  const verdict = most !== undefined && value > most ? ", missed" : "";
  console.log(`| console | ${what} | ${target} | ${Math.round(value)} ${unit}${verdict} |`);
}

interface Watch {
  /** From each input to the frame that shows it. The browser reports only those over 16 ms. */
  answers: number[];
  frames: number[];
  animations: number;
}

/** Starts to record how the page keeps up, and returns what reads that record. */
async function watch(page: Page): Promise<() => Promise<Watch>> {
  const record = await page.evaluateHandle(() => {
    const seen: Watch = { answers: [], frames: [], animations: 0 };
    const inputs = { type: "event", durationThreshold: 16 };
    new PerformanceObserver((list) => {
      for (const entry of list.getEntries()) if (entry.name === "click") seen.answers.push(entry.duration);
    }).observe(inputs);
    const frame = (at: number) => {
      seen.frames.push(at);
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
    document.querySelector(".topology")?.addEventListener("animationstart", () => seen.animations++);
    return seen;
  });
  return () => record.jsonValue();
}

test("the first load", async ({ page, cloud, browser }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "viewer", "/topology");
  const visitor = await browser.newContext({ storageState: await page.context().storageState() });
  const fresh = await visitor.newPage();
  const sizes: Promise<{ responseBodySize: number }>[] = [];
  fresh.on("requestfinished", (request) => sizes.push(request.sizes()));
  const wasm = new Promise<Route>((hold) => void fresh.route(/\.wasm/, hold));

  await fresh.goto(`${server.url}/topology`, { waitUntil: "commit" });
  await expect(fresh.getByRole("article", { name: "one" })).toBeVisible();
  await (await wasm).continue();
  await expectLive(fresh);
  await fresh.waitForLoadState("networkidle");
  const bytes = (await Promise.all(sizes)).reduce((sum, size) => sum + size.responseBodySize, 0);
  row("the first load, readable before the wasm", bytes / 1024, "KiB", 700);
  await visitor.close();
});

test("input while a third of the agents move", async ({ page, cloud }) => {
  const one = await cloud.server("one");
  await cloud.server("two");
  const three = await cloud.server("three");
  await cloud.signIn(page, one, "operator", "/");
  await cloud.swarm(one, AGENTS);
  await navigate(page, "Topology");
  const card = (name: string) => page.getByRole("article", { name });
  for (const name of ["one", "two", "three"]) await expect(card(name)).toContainText("3,000 home", { timeout: 120_000 });

  const button = await card("one").getByRole("button").first().boundingBox();
  if (!button) throw new Error("The card of the server is not on the screen.");
  const read = await watch(page);
  await three.process.kill();
  // Each click opens or closes the server's panel. They go on past the last arrival.
  let clicks = 0;
  for (const end = Date.now() + 5000; Date.now() < end; clicks++) {
    await page.mouse.click(button.x + button.width / 2, button.y + button.height / 2);
    await page.waitForTimeout(100);
  }
  const { answers, frames, animations } = await read();
  await expect(card("two")).toContainText("1,500 away");

  row(`the slowest answer to ${clicks} clicks while 3,000 agents move`, Math.max(16, ...answers), "ms", 100);
  row("frames meanwhile", (1000 * frames.length) / (Math.max(...frames) - Math.min(...frames)), "a second");
  row("animations begun in the topology", animations, "in all");
});
