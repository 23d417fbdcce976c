// Every page in each state of a cloud, as STATE-PAGE-THEME-WIDTH.png. One state: `npm run screenshots -- states -g "state: demo"`.

import type { Page } from "@playwright/test";

import { connection, control, open } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { everyPage, exercise, firstOf } from "../support/pages.ts";
import { Postgres } from "../support/postgres.ts";
import { Production } from "../support/production.ts";
import { save } from "../support/screenshots.ts";
import { card, expectAllHome, expectMarks } from "../support/topology.ts";

test.use({ bypassCSP: true });
test.describe.configure({ timeout: 900_000 });

async function saveAll(page: Page, url: string, state: string, pages?: Record<string, string>): Promise<void> {
  for (const [name, path] of Object.entries(pages ?? (await everyPage(page, url)))) {
    await page.goto(url + path);
    await expect(connection(page)).not.toHaveText("Connecting");
    // A page that is still loading after this long is worth a picture too.
    await page.waitForFunction(() => !document.querySelector("main .loading"), null, { timeout: 5000 }).catch(() => null);
    await save(page, `${state}-${name}`);
  }
  await page.goto(`${url}/sign-in`);
  await save(page, `${state}-sign-in`);
}

test("state: empty", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/");
  await saveAll(page, server.url, "empty");
});

test("state: demo", async ({ page, demo }) => {
  await exercise(page, demo);
  await saveAll(page, demo, "demo");
});

test("state: failover, with a server dead and its agents away", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await control(page, "Kill east-1");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await expect(card(page, "east-1")).toContainText("down");
  await expect.poll(() => firstOf(page, demo, "alerts"), { timeout: 90_000 }).toBeDefined();
  await saveAll(page, demo, "failover");
});

test("state: long, with the longest names", async ({ page, cloud }) => {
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
  await saveAll(page, server.url, "long");
});

test("state: crowd, of 10,000 agents", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  for (const name of ["two", "three"]) await cloud.server(name);
  await cloud.signIn(page, server, "admin", "/");
  await cloud.swarm(server, 10_000);
  await expect(page.getByRole("main")).toContainText(/10,?000 home/, { timeout: 180_000 });
  await saveAll(page, server.url, "crowd");
});

test("state: outage, with the database down", async ({ page, sandbox, tolerate }) => {
  tolerate(OUTAGE);
  const database = await Postgres.start(sandbox);
  const cloud = await Production.start(sandbox, `postgres://roost@${database.address}/postgres`);
  const url = `http://127.0.0.1:${cloud.servers[0]?.port}`;
  await cloud.signIn(page, url);
  await open(page, url);
  const pages = await everyPage(page, url);
  await database.process.kill("SIGQUIT");
  await expect(connection(page)).toContainText("Not live");
  await saveAll(page, url, "outage", pages);
});
