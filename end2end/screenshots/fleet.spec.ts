// Saves the pages and dialogs of rules, pins and labels, to look at.

import { fill, member, open, press, region, submit } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { save } from "../support/screenshots.ts";

test.use({ bypassCSP: true });

test("rules, pins and labels", async ({ page, demo }) => {
  await page.request.post(`${demo}/api/v1/groups/east/members`, { data: { agents: ["web-02", "cache-03"] } });
  await page.request.patch(`${demo}/api/v1/agents/web-02`, { data: { labels: { rack: "4" } } });
  await open(page, `${demo}/groups`);
  await member(page, "web-02").click();
  await save(page, "groups-by-rule");
  await press(page, "Actions for west", "Edit rule…");
  await fill(page.getByRole("dialog"), { Agents: "role=db" });
  await expect(region(page, "Preview")).toContainText("changed group");
  await save(page, "group-rule");

  await open(page, `${demo}/agents?q=name:web-02,web-30,cache-03`);
  await page.getByRole("checkbox", { name: "Select web-02" }).check();
  await save(page, "agents-pinned");
  await open(page, `${demo}/agents/web-02`);
  await save(page, "agent-pinned");
  await open(page, `${demo}/tokens`);
  await save(page, "tokens-for-agents");
  await press(page, "New token");
  await page.getByRole("dialog").getByLabel("Role", { exact: true }).selectOption("operator");
  await page.getByRole("dialog").getByLabel("May change").selectOption("true");
  await page.getByRole("checkbox", { name: "east" }).check();
  await save(page, "token-for-one-group");
});

test("a rollout", async ({ page, demo }) => {
  await open(page, `${demo}/servers`);
  await press(page, "Rolling restart…");
  await submit(page, "Begin rollout", { Reason: "Kernel upgrade" });
  await open(page, `${demo}/topology`);
  await expect(region(page, "Rollout")).toContainText("Restart it now.", { timeout: 90_000 });
  await save(page, "rollout");
});

test("a rollout that is done", async ({ page, cloud, tolerate }) => {
  tolerate(OUTAGE);
  const servers = { one: await cloud.server("one"), two: await cloud.server("two") };
  await cloud.swarm(servers.one, 6);
  await cloud.signIn(page, servers.one, "operator", "/servers");
  await press(page, "Rolling restart…");
  await submit(page, "Begin rollout", { Reason: "Kernel upgrade" });
  await open(page, `${servers.one.url}/topology`);
  for (const name of ["two", "one"] as const) {
    await expect(region(page, "Rollout")).toContainText(`${name} is drained. Restart it now.`);
    await servers[name].process.kill("SIGTERM");
    await cloud.server(name, "--port", new URL(servers[name].url).port);
  }
  await expect(region(page, "Rollout")).toContainText("It restarted 2 of 2 servers.");
  await save(page, "rollout-done");
});
