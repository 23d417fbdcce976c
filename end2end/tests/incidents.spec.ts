// A third of a fleet dies, and then the master. The tools that page people end with exactly what happened.

import { join } from "node:path";
import { button, control, fill, link, navigate, open, press, region, rows, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { alertmanager, pagerDuty } from "../support/on-call.ts";

test("a storm is one incident, through a change of master", async ({ page, cloud, sandbox }) => {
  const [one, two] = [await cloud.server("one", "--agent-grace", "5s"), await cloud.server("two")];
  const [pager, manager] = [await pagerDuty(sandbox), await alertmanager(sandbox)];
  const enrolment = ["--server", two.url, "--token", await cloud.token("agent")];
  const swarm = (dc: string) =>
    sandbox.start("swarm", "--agents", "10", "--prefix", dc, "--label", `dc=${dc}`, "--data-dir", join(sandbox.folder, dc), ...enrolment);
  const [east] = [swarm("east"), swarm("west"), swarm("north")];
  await cloud.signIn(page, two, "admin", "/agents?q=state:home");
  await expect(rows(page, "Agents")).toHaveCount(30);

  const dialog = page.getByRole("dialog");
  const incident = region(page, "Incidents").getByRole("listitem").filter({ hasText: "dc=east" });
  const events = async () => (await pager.read()).map((it) => `${it.event_action} ${it.payload?.summary ?? ""}`.trim());
  const active = async () => (await manager.read()).map(({ labels }) => `${labels.alertname} ${labels.dc ?? labels.server ?? ""}`.trim()).sort();
  const silent = Array<string>(10).fill("agent_down east");

  await test.step("both tools become destinations", async () => {
    await open(page, `${two.url}/notifications`);
    for (const [kind, fields] of [
      ["PagerDuty", { Name: "pager", URL: pager.destination.url ?? "", "Routing key": pager.destination.secret ?? "" }],
      ["Alertmanager", { Name: "manager", URL: manager.destination.url ?? "" }],
    ] as const) {
      await press(page, "New destination");
      await dialog.getByLabel("Kind").selectOption(kind);
      await submit(page, "Create", fields);
      await button(page, "New rule").first().click();
      await dialog.getByLabel("Destination").selectOption(fields.Name);
      await expect(dialog.getByLabel("Saved search")).toBeVisible();
      await expect(dialog).toContainText("it would have sent nothing");
      await submit(page, "Create", { Name: fields.Name, Query: "severity:critical" });
    }
    await expect(rows(page, "Destinations")).toHaveText([/127\.0\.0\.1/, /127\.0\.0\.1/]);
  });

  await test.step("a labelled third dies, and is one page", async () => {
    await navigate(page, "Alerts");
    await east.kill();
    await expect(incident).toContainText(/10 of the 10 agents with dc=east went silent.*10 alerts/);
    await expect.poll(events).toEqual([expect.stringMatching(/^trigger 10 of the 10 agents with dc=east/)]);
    await expect.poll(active).toEqual(silent);
  });

  await test.step("the master dies, which is a second", async () => {
    await one.process.kill();
    await expect(region(page, "Incidents").getByRole("listitem")).toHaveCount(2);
    await expect.poll(events).toHaveLength(2);
    await expect.poll(active).toEqual([...silent, "server_down one"]);
  });

  await test.step("on a phone, it is acknowledged, explained and shown", async () => {
    await page.setViewportSize({ width: 390, height: 800 });
    await press(incident, "Acknowledge");
    await expect(incident).toContainText("acknowledged");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    await expect(link(incident, "Replay its start")).toHaveAttribute("href", /^\/topology\?at=\d{4}-/);
    const report = await link(incident, "Incident report").getAttribute("href");
    expect(await (await page.request.get(two.url + (report ?? ""))).text()).toContain("Incident report: 10 of the 10 agents");
    await link(incident, "Show on the topology").click();
    await expect(page.getByRole("status", { name: "Matches" })).toHaveText("10 of 30");

    await open(page, `${two.url}/alerts?q=dc%3Deast`);
    await link(page, "Who was told?").first().click();
    await expect(rows(page, "Deliveries").filter({ hasText: "pager" })).toHaveText([/acknowledged.*delivered/, /firing.*delivered/]);
    await expect(rows(page, "Deliveries").filter({ hasText: "manager" })).toHaveText([/firing.*delivered/]);
    await page.setViewportSize({ width: 1440, height: 900 });
  });

  await test.step("the agents return, and only the dead server is left", async () => {
    swarm("east");
    await expect.poll(active).toEqual(["server_down one"]);
    await expect.poll(events).toEqual([
      expect.stringMatching(/^trigger 10 of the 10/),
      expect.stringMatching(/^trigger The server one went down.*The master changed/),
      "acknowledge",
      "resolve",
    ]);
    const keys = (await pager.read()).map((it) => it.dedup_key);
    expect(keys.map((key) => key === keys[0])).toEqual([true, false, true, true]);

    await open(page, `${two.url}/alerts`);
    await link(region(page, "Incidents"), "Show resolved incidents").click();
    await expect(incident).toContainText(/10 of the 10 agents with dc=east went silent.*resolved/);

    await open(page, `${two.url}/notifications`);
    await button(page, "New rule").first().click();
    await fill(dialog, { Query: "dc=east" });
    await expect(dialog).toContainText(/would have sent 1 incident .* or 10 alerts/);
  });
});

test("the demo cuts a data centre off, and its alerts are handled together", async ({ page, demo }) => {
  await expect(await page.request.patch(`${demo}/api/v1/settings`, { data: { agent_grace_ms: 1_000 } })).toBeOK();
  await open(page, `${demo}/alerts?q=is:open+kind:agent_down`);
  const dialog = page.getByRole("dialog");
  const incident = region(page, "Incidents").getByRole("listitem");
  await control(page, "Cut dc=west");
  await expect(incident).toHaveText([/19 of the \d+ agents with dc=west .* server west-1, which is up.*19 alerts/], { timeout: 60_000 });

  for (const place of [0, 1]) await rows(page, "Alerts").nth(place).getByRole("checkbox").check();
  await press(page.getByRole("group", { name: "Selection" }), "Acknowledge", "Comment…");
  await submit(page, "Comment", { Comment: "<b>Mine</b>" });
  await expect(rows(page, "Alerts").filter({ hasText: /1 comment.*acknowledged by demo/ })).toHaveCount(2);
  await press(page, "Clear", "All matches");
  await press(page.locator(":popover-open"), "Unacknowledge");
  await expect(dialog).toContainText("It covers 2 open alerts and 2 agents.");
  await submit(page, "Unacknowledge");
  await expect(incident).not.toContainText("acknowledged");

  await press(incident, "Silence for 1 h");
  await expect(dialog).toContainText("It covers 19 open alerts and 19 agents.");
  await submit(page, "Silence");
  await expect(incident).toContainText("silenced");
  await link(page, "Who was told?").first().click();
  await expect(region(page, "Who was told?")).toContainText(/The window silence-\w+ silences it/);
  await control(page, "Mend dc=west");
  await expect(page.getByRole("main")).toContainText("resolved");
});

test("an incident that is acknowledged keeps its place under the pointer", async ({ page, cloud, sandbox }) => {
  const [one, two] = [await cloud.server("one", "--agent-grace", "1s"), await cloud.server("two")];
  const enrolment = ["--server", one.url, "--token", await cloud.token("agent"), "--data-dir", join(sandbox.folder, "web")];
  const agent = sandbox.start("swarm", "--agents", "1", "--prefix", "web", ...enrolment);
  await cloud.signIn(page, one, "admin", "/agents?q=state:home");
  await expect(rows(page, "Agents")).toHaveCount(1);
  await navigate(page, "Alerts");
  const incidents = region(page, "Incidents").getByRole("listitem");
  await agent.kill();
  await expect(incidents).toHaveCount(1);
  await two.process.kill();
  await expect(incidents).toHaveText([/The server two/, /The agent/]);

  await press(incidents.first(), "Acknowledge");
  await expect(incidents).toHaveText([/The server two.*acknowledged/, /The agent/]);
  await page.getByRole("heading", { level: 1 }).hover();
  await expect(incidents).toHaveText([/The agent/, /The server two/]);
});
