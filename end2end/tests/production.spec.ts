// A cloud as the manual sets it up: TLS, a proxy in front, and a replicated PostgreSQL behind.

import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo } from "node:net";
import { join } from "node:path";

import { expectLive, navigate, open, press, rows, submit } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { Postgres } from "../support/postgres.ts";
import { Production } from "../support/production.ts";

// The proxy's certificate is made on the spot.
test.use({ ignoreHTTPSErrors: true });

test("a rolling restart and a promoted replica lose no result and sign nobody out", async ({
  page,
  sandbox,
  tolerate,
}) => {
  tolerate(OUTAGE);
  const primary = await Postgres.start(sandbox);
  const replica = await Postgres.start(sandbox, primary);
  const cloud = await Production.start(sandbox, `postgres://roost@${primary.address},${replica.address}/postgres`);
  const url = await cloud.proxy("haproxy");
  await cloud.signIn(page, url);
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
  const read = async <T>(path: string) => (await (await page.request.get(`${url}/api/v1/${path}`)).json()) as T;

  let probes = 0;
  const target = createServer((_, response) => response.end(`${(probes += 1)}`)).unref();
  await once(target.listen(0, "127.0.0.1"), "listening");
  const token = await cloud.run("token", "create", "--role", "agent", "--name", "fleet");
  const flags = ["--server", `https://127.0.0.1:${cloud.servers[0]?.securePort}`, "--token", token];
  sandbox.start("swarm", "--agents", "9", "--prefix", "web", "--data-dir", join(sandbox.folder, "web"), ...flags);
  const probed = `http://127.0.0.1:${(target.address() as AddressInfo).port}/`;
  const data = { kind: "http", target: probed, interval_ms: 200, timeout_ms: 120_000 };
  await expect(await page.request.put(`${url}/api/v1/checks/web`, { data })).toBeOK();
  await navigate(page, "Agents");
  const settled = async () => {
    await expectLive(page);
    await expect(rows(page, "Agents").filter({ hasText: "home" })).toHaveCount(9);
    const before = probes;
    await expect.poll(() => probes).toBeGreaterThan(before + 50);
  };
  await settled();

  for (const server of cloud.servers) {
    await cloud.restart(server);
    await settled();
  }
  await primary.process.kill("SIGQUIT");
  replica.promote();
  await expect(async () => expect(await page.request.get(`${url}/api/v1/events`)).toBeOK()).toPass();
  await settled();

  await navigate(page, "Affinity Groups");
  await press(page.getByRole("main").locator(".page-header"), "New group");
  await submit(page, "Create", { Name: "after" });
  await expect(await page.request.delete(`${url}/api/v1/checks/web`)).toBeOK();
  const unstored = async () => {
    let stored = 0;
    for (let number = 1; number <= 9; number += 1) {
      stored += (await read<{ total: number }>(`agents/web-000${number}/results?limit=0`)).total;
    }
    return probes - stored;
  };
  await expect.poll(unstored).toBe(0);
  expect(await read("me")).toMatchObject({ name: "ops" });
});

test("behind nginx ten tabs are live, and outlive the servers that they began with", async ({
  page,
  context,
  sandbox,
  tolerate,
}) => {
  tolerate(OUTAGE);
  const cloud = await Production.start(sandbox, `sqlite://${join(sandbox.folder, "roost.db")}`);
  const url = await cloud.proxy("nginx");
  await cloud.signIn(page, url);
  for (let count = 1; count < 10; count += 1) await open(await context.newPage(), `${url}/groups`);

  for (const server of cloud.servers.slice(0, 2)) await server.process?.kill();
  await expect(await page.request.post(`${url}/api/v1/groups`, { data: { name: "north" } })).toBeOK();

  for (const tab of context.pages().slice(1)) {
    await expect(tab.getByRole("main")).toContainText("north");
    await expectLive(tab);
  }
});
