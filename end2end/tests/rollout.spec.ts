// A rolling restart, begun and followed in the console while real servers are restarted.

import { link, navigate, press, region, rows, submit } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { expectMarks } from "../support/topology.ts";

test("the topology follows a rollout to its end, through a pause and its own server's restart", async ({ page, cloud, tolerate }) => {
  tolerate(OUTAGE);
  const servers = { one: await cloud.server("one"), two: await cloud.server("two") };
  await cloud.swarm(servers.one, 6);
  await cloud.signIn(page, servers.one, "operator", "/servers");
  await expect(page.getByRole("list", { name: "Versions" })).toHaveText(/^Version \S+ runs on 2 servers and 6 agents\.$/);
  await press(page, "Rolling restart…");
  await submit(page, "Begin rollout", { Reason: "a <b>new</b> kernel" });

  await navigate(page, "Topology");
  const banner = region(page, "Rollout");
  const turns = banner.getByRole("listitem");
  await expect(banner).toContainText("a <b>new</b> kernel");
  await expect(turns).toHaveText([/two\s*drained/, /one\s*pending/]);
  await press(banner, "Pause rollout");
  await expect(banner).toContainText("two is drained. Do not restart it yet.");
  await press(banner, "Resume rollout");

  for (const [name, other] of [["two", "one"], ["one", "two"]] as const) {
    await expect(banner).toContainText(`${name} is drained. Restart it now.`);
    await expectMarks(page, other, "3 home, 3 away");
    await servers[name].process.kill("SIGTERM");
    await cloud.server(name, "--port", new URL(servers[name].url).port);
  }
  await expect(banner).toContainText("It restarted 2 of 2 servers.");
  await expect(turns).toHaveText([/two\s*done/, /one\s*done/]);
  await expect(banner.getByRole("button")).toHaveCount(0);
  await expect(banner.locator('[data-tone="ok"]')).toHaveCount(0);
  for (const name of ["one", "two"]) await expectMarks(page, name, "3 home");

  await navigate(page, "Servers");
  await press(page, "Rolling restart…");
  await submit(page, "Begin rollout");
  await press(banner, "End rollout…");
  await submit(page, "End rollout");
  await expect(banner).toContainText("It restarted 0 of 2 servers.");
  await link(page.getByRole("list", { name: "Versions" }), "6 agents").click();
  await expect(page.getByRole("searchbox")).toHaveValue(/^version:/);
  await expect(rows(page, "Agents").filter({ hasText: "home" })).toHaveCount(6);
});
