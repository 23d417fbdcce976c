// Every page of the navigation in the states that the demo does not show.

import type { Page } from "@playwright/test";

import { connection, navigate, open } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { listedPaths } from "../support/navigation.ts";
import { Postgres } from "../support/postgres.ts";
import { Production } from "../support/production.ts";
import { save } from "../support/screenshots.ts";

test.use({ bypassCSP: true });
test.slow();

async function saveAll(page: Page, url: string, state: string, more: string[] = []): Promise<void> {
  for (const path of [...(await listedPaths(page)), ...more]) {
    await page.goto(url + path);
    await expect(connection(page)).not.toHaveText("Connecting");
    await save(page, `${state}${path.slice(0, 16).replaceAll("/", "-")}`);
    for (const width of [390, 1440]) {
      await page.setViewportSize({ width, height: 900 });
      const used = await page.evaluate(() => document.documentElement.scrollWidth);
      expect.soft(used, `the width of ${path}`).toBeLessThanOrEqual(width);
    }
  }
}

test("empty", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/");
  await saveAll(page, server.url, "empty");
});

test("with the longest names", async ({ page, cloud }) => {
  const [long, agent] = [(letter: string) => letter.repeat(63), `${"a".repeat(60)}.`.repeat(4) + "example"];
  const server = await cloud.server(long("s"));
  await cloud.server(long("t"));
  cloud.agent(agent, "--server", server.url, "--token", await cloud.token("agent"), "--label", `${long("k")}=v`);
  await cloud.signIn(page, server, "admin", "/agents");
  await expect(page.getByRole("main")).toContainText("home");
  for (const [method, path, data] of [
    ["POST", "groups", { name: long("g") }],
    ["POST", `groups/${long("g")}/members`, { agents: [agent], servers: [long("s")] }],
    ["PUT", `checks/${long("c")}`, { kind: "host", interval_ms: 1000 }],
    ["PUT", `windows/${long("w")}`, { reason: long("r"), query: `agent:${agent}`, duration_ms: 600_000 }],
  ] as const) {
    await expect(await page.request.fetch(`${server.url}/api/v1/${path}`, { method, data })).toBeOK();
  }
  await saveAll(page, server.url, "long", [`/agents/${agent}`, `/servers/${long("s")}`, `/checks/${long("c")}`]);
});

test("with 10,000 agents", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  for (const name of ["two", "three"]) await cloud.server(name);
  await cloud.signIn(page, server, "admin", "/");
  await cloud.swarm(server, 10_000);
  await expect(page.getByRole("main")).toContainText(/10,?000 home/, { timeout: 180_000 });
  await saveAll(page, server.url, "crowd", ["/wall"]);
});

test("with the database down", async ({ page, sandbox, tolerate }) => {
  tolerate(OUTAGE);
  const database = await Postgres.start(sandbox);
  const cloud = await Production.start(sandbox, `postgres://roost@${database.address}/postgres`);
  const url = `http://127.0.0.1:${cloud.servers[0]?.port}`;
  await cloud.signIn(page, url);
  await open(page, url);
  await navigate(page, "Servers");
  await database.process.kill("SIGQUIT");
  await expect(connection(page)).toContainText("Not live");
  await saveAll(page, url, "outage", ["/wall"]);
});
