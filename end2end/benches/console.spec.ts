// Measures the console, and prints rows for docs/performance.md. It asserts no speed.

import { readFileSync } from "node:fs";
import type { Page, Route } from "@playwright/test";
import type { Cloud, Server } from "../support/cloud.ts";
import { expectLive, navigate } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { card, expectAllHome, key } from "../support/topology.ts";

function row(what: string, value: number, unit: string, target: { most: number } | { least: number }): void {
  const [words, isMet] = "most" in target ? [`at most ${target.most}`, value <= target.most] : [`at least ${target.least}`, value >= target.least];
  console.log(`| console | ${what} | ${words} ${unit} | ${Number(value.toPrecision(3))} ${unit}${isMet ? "" : ", missed"} |`);
}

interface Watch {
  /** From each input to the frame that shows it. The browser reports only those over 16 ms. */
  answers: number[];
  frames: number[];
}

/** Starts to record how the page keeps up, and returns what reads that record. */
async function watch(page: Page): Promise<() => Promise<Watch>> {
  const record = await page.evaluateHandle(() => {
    const seen: Watch = { answers: [], frames: [] };
    const inputs = { type: "event", durationThreshold: 16 };
    new PerformanceObserver((list) => {
      for (const entry of list.getEntries()) if (entry.name === "click") seen.answers.push(entry.duration);
    }).observe(inputs);
    const frame = (at: number) => {
      seen.frames.push(at);
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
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
  const wasm = new Promise<Route>((hold) => void fresh.route(/roost_bg\.wasm/, hold));

  await fresh.goto(`${server.url}/topology`, { waitUntil: "commit" });
  await expect(fresh.getByRole("article", { name: "one" })).toBeVisible();
  await (await wasm).continue();
  await expectLive(fresh);
  await fresh.waitForLoadState("networkidle");
  const bytes = (await Promise.all(sizes)).reduce((sum, size) => sum + size.responseBodySize, 0);
  row("the first load, readable before the wasm", bytes / 1024, "KiB", { most: 700 });
  await visitor.close();
});

function perSecond(frames: number[]): number {
  return (1000 * (frames.length - 1)) / ((frames.at(-1) ?? 0) - (frames[0] ?? 0));
}

/** Three servers, and the topology of the first. The agents run for real, unless there are more than 10,000. */
async function fleet(page: Page, cloud: Cloud, agents: number): Promise<[Server, Server, Server]> {
  test.setTimeout(3_600_000);
  const servers = [await cloud.server("one"), await cloud.server("two"), await cloud.server("three")] as const;
  await cloud.signIn(page, servers[0], "operator", "/");
  if (agents <= 10_000) await cloud.swarm(servers[0], agents);
  else cloud.crowd(agents);
  await navigate(page, "Topology");
  await expectAllHome(page, agents, 600_000);
  return [...servers];
}

/** Waits until a server uses little CPU, or for 75 s: new agents first prove their lists. */
async function calm(page: Page, server: Server): Promise<void> {
  for (let tries = 0, used = Infinity; tries < 15 && used > 0.5; tries++) {
    const before = cpuSeconds(server);
    await page.waitForTimeout(5000);
    used = cpuSeconds(server) - before;
  }
}

function cpuSeconds({ process }: Server): number {
  const fields = readFileSync(`/proc/${process.pid}/stat`, "utf8").split(" ");
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

test("one agent of 5,000 moves", async ({ page, cloud, context }) => {
  const [one] = await fleet(page, cloud, 5000);
  const post = async (path: string, data: object) => {
    await expect(await page.request.post(`${one.url}/api/v1/${path}`, { data, headers: { origin: one.url } })).toBeOK();
  };
  await calm(page, one);
  const { server } = (await (await page.request.get(`${one.url}/api/v1/agents/node-0001`)).json()) as { server: string };

  // All that arrives in the two seconds of the move counts, heartbeats and headers too.
  const network = await context.newCDPSession(page);
  await network.send("Network.enable");
  await page.reload();
  await expectAllHome(page, 5000);
  await page.waitForTimeout(1000);
  let bytes = 0;
  network.on("Network.loadingFinished", (it) => (bytes += it.encodedDataLength));
  network.on("Network.webSocketFrameReceived", (it) => (bytes += it.response.payloadData.length));
  const elsewhere = server === "one" ? "two" : "one";
  await post("commands", { action: "failover-switch", server: elsewhere, to: { agents: ["node-0001"] } });
  await Promise.all([expect(key(page)).toContainText("1 away"), page.waitForTimeout(2000)]);
  row("sent to an open topology when one agent of 5,000 moves", bytes / 1024, "KiB", { most: 8 });
});

test("input while a third of 10,000 agents move", async ({ page, cloud }) => {
  const [one, , three] = await fleet(page, cloud, 10_000);
  await calm(page, one);
  const button = await card(page, "one").getByRole("button").first().boundingBox();
  if (!button) throw new Error("The card of the server is not on the screen.");
  const read = await watch(page);
  await three.process.kill();
  // Each click opens or closes the server's panel. They go on past the last arrival, and are too slow to be double.
  let clicks = 0;
  for (const end = Date.now() + 5000; Date.now() < end; clicks++) {
    await page.mouse.click(button.x + button.width / 2, button.y + button.height / 2);
    await page.waitForTimeout(100);
  }
  const { answers, frames } = await read();
  await expect(key(page)).toContainText(/3,33\d away/);

  row(`the slowest answer to ${clicks} clicks while 3,333 agents move`, Math.max(16, ...answers), "ms", { most: 100 });
  row("frames meanwhile", perSecond(frames), "a second", { least: 50 });
});

test("a topology of 100,000 agents", async ({ page, cloud }) => {
  const [one, , three] = await fleet(page, cloud, 100_000);
  await calm(page, one);
  await page.goto("about:blank");
  const began = Date.now();
  await page.goto(`${one.url}/topology`);
  await page.waitForFunction(() => {
    const canvas = document.querySelector("canvas");
    return canvas?.getContext("2d")?.getImageData(100, 0, 1, canvas.height).data.some((byte) => byte > 0);
  });
  row("100,000 agents are drawn, from loading the page", (Date.now() - began) / 1000, "s", { most: 2 });

  // A canvas that has been read from is drawn another way.
  await page.reload();
  await expectAllHome(page, 100_000);
  await three.process.kill();
  await expect(key(page)).toContainText(/[1-9][\d,]* away/);
  const read = await watch(page);
  await expect(key(page)).toContainText(/33,33\d away/, { timeout: 120_000 });
  row("frames while a third of them move", perSecond((await read()).frames), "a second", { least: 30 });
});

test("the server's CPU for 50 consoles", async ({ page, cloud }) => {
  const [one, , three] = await fleet(page, cloud, 10_000);
  const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  await page.goto("about:blank");
  await calm(page, one);
  const SECONDS = 5;
  const used = { with: [] as number[], without: [] as number[] };
  let victim = three;
  for (const kind of ["without", "with", "without", "with", "without", "with"] as const) {
    const consoles = Array.from({ length: kind === "with" ? 50 : 0 }, () => openConsole(one.url, cookie));
    await page.waitForTimeout(5000);
    const before = cpuSeconds(one);
    await victim.process.kill();
    await page.waitForTimeout(SECONDS * 1000);
    used[kind].push((cpuSeconds(one) - before) / SECONDS);
    for (const close of consoles) close();

    // Each further crash doubles the time for which its agents stay away.
    victim = await cloud.server("three", "--port", new URL(victim.url).port, "--steady", "1s");
    const away = async () => ((await (await page.request.get(`${one.url}/api/v1/agents?q=-state:home&limit=0`)).json()) as { total: number }).total;
    await expect.poll(away, { timeout: 300_000 }).toBe(0);
  }
  const median = (values: number[]) => values.sort((a, b) => a - b)[1] ?? 0;
  row("extra CPU for 50 consoles in the 5 s after a kill", median(used.with) - median(used.without), "cores", { most: 0.1 });
});

/** Asks of a server what an open topology does, since 50 browsers would take both cores. It returns what closes it. */
function openConsole(url: string, cookie: string): () => void {
  const open = (path: string) => new WebSocket(`${url.replace("http", "ws")}/api/v1/${path}`, { headers: { cookie } } as never);
  const [feed, topology] = [open("live"), open("topology/live")];
  const read = (path: string) => void fetch(`${url}/api/v1/${path}`, { headers: { cookie } }).then((it) => it.arrayBuffer());
  const labels = setInterval(read, 5000, "labels?limit=1000");
  feed.onmessage = ({ data }) => {
    const { topics = [] } = JSON.parse(data as string) as { topics?: string[] };
    if (topics.includes("agents")) read("moves?limit=20");
    if (topics.includes("groups")) read("groups?limit=1000");
  };
  return () => {
    clearInterval(labels);
    for (const socket of [feed, topology]) socket.close();
  };
}

test("the tab's memory through faults", async ({ page, cloud, context, tolerate }) => {
  tolerate(OUTAGE);
  const minutes = Number(process.env.MINUTES ?? 20);
  const servers = await fleet(page, cloud, 600);
  const tab = await context.newCDPSession(page);
  const quarters = [];
  for (let quarter = 0, fault = 0; quarter < 4; quarter++) {
    for (const end = Date.now() + minutes * 15_000; Date.now() < end; fault++) {
      const { url, process } = servers[fault % 3] ?? servers[0];
      await process.kill();
      await page.waitForTimeout(5000);
      servers[fault % 3] = await cloud.server(["one", "two", "three"][fault % 3] ?? "", "--port", new URL(url).port);
      await page.waitForTimeout(10_000);
    }
    await expectLive(page);
    await tab.send("HeapProfiler.collectGarbage");
    const [{ usedSize }, { nodes }] = [await tab.send("Runtime.getHeapUsage"), await tab.send("Memory.getDOMCounters")];
    const wasm = await page.evaluate(async (path) => {
      const module = (await import(path)) as { default: () => Promise<{ memory: WebAssembly.Memory }> };
      return (await module.default()).memory.buffer.byteLength;
    }, "/assets/roost.js");
    quarters.push(`${((usedSize + wasm) / 2 ** 20).toFixed(1)} MiB and ${nodes} nodes`);
  }
  console.log(`| console | the tab after each quarter of ${minutes} minutes of faults | flat | ${quarters.join("; ")} |`);
});
