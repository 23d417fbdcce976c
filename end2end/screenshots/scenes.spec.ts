// Dialogs, and pages in the middle of some work. states.spec.ts has every page as it opens.

import { button, control, fill, navigate, open, press, region, row, submit } from "../support/console.ts";
import { federate, trust } from "../support/federation.ts";
import { expect, OUTAGE, refusal, test } from "../support/fixtures.ts";
import { freePort } from "../support/processes.ts";
import { save } from "../support/screenshots.ts";
import { expectAllHome, expectMarks, marks } from "../support/topology.ts";

test.use({ bypassCSP: true });

test("the palette, a dialog and a selection, during a maintenance", async ({ page, demo }) => {
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await navigate(page, "Servers");
  await press(page, "Find anything");
  await page.getByRole("combobox").fill("east");
  await expect(page.getByRole("option", { name: "east-1 Server" })).toBeVisible();
  await save(page, "palette");
  await page.keyboard.press("Escape");
  await press(page, "More actions for east-1", "Maintenance with a reason…");
  await save(page, "dialog");
  await submit(page, "Start maintenance", { Reason: "Kernel upgrade" });
  await navigate(page, "Topology");
  await expectMarks(page, "east-1", "No agents");
  await save(page, "topology-maintenance");
  for (const key of ["End", "Space"]) await marks(page, "east-2").press(key);
  await expect(page.getByRole("list", { name: "Failover list" })).toBeVisible();
  await save(page, "topology-selection");
});

test("checks, after an outage of the backend and a crash of its monitor's owner", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE, refusal(400));
  await open(page, `${demo}/checks/backend`);
  const monitor = region(page, "Monitor");
  await expect(monitor).toContainText(/ok, [5-9] s/);
  await control(page, "Break backend");
  await expect(monitor).toContainText(/critical, [5-9] s/);
  await save(page, "monitor-critical");
  await control(page, "Mend backend");
  await expect(monitor).toContainText(/ok, [3-9] s/);
  await control(page, `Kill ${await monitor.getByRole("link").first().innerText()}`);
  await expect(monitor.getByRole("link", { name: /Taken over/ }).first()).toBeVisible();
  await expect(monitor).toContainText(/ok, [5-9] s/);
  const owner = await monitor.getByRole("link").first().innerText();

  const pages = {
    monitor: "/checks/backend",
    "monitor-owner": `/servers/${owner}`,
    "agent-results": "/agents/web-01",
    check: "/checks/backend-http",
    checks: "/checks",
  };
  for (const [name, path] of Object.entries(pages)) {
    await open(page, demo + path);
    if (name === "agent-results") await region(page, "Delivery").scrollIntoViewIfNeeded();
    await save(page, name);
  }

  const dialog = page.getByRole("dialog");
  await press(row(page, "Checks", "backend-http"), "Run now");
  await expect(dialog.getByRole("status")).toHaveText(/answered\.$/);
  await save(page, "check-run");
  await press(page, "Close", "New check");
  await fill(dialog, { Name: "shop", Target: "shop", Query: "role=web", "Certificate life: warning at": "1" });
  await press(dialog, "Create");
  await expect(dialog.getByRole("alert")).toBeVisible();
  await save(page, "check-form");
  await press(page, "Cancel", "Actions for host", "Edit…");
  await save(page, "check-form-host");
});

test("alerts, notifications and windows, during an outage of the backend", async ({ page, demo }) => {
  const dialog = page.getByRole("dialog");
  await open(page, `${demo}/notifications`);
  await save(page, "notifications-empty");
  await press(page, "New destination");
  // Nothing listens there, so the log shows retries.
  await fill(dialog, { Name: "pager", URL: `http://127.0.0.1:${await freePort()}/hook` });
  await press(dialog, "Create");
  await expect(dialog.getByRole("code")).toBeVisible();
  await save(page, "signing-secret");
  await submit(page, "Done");
  await button(page, "New rule").first().click();
  await expect(dialog.getByRole("combobox")).toHaveCount(3);
  await submit(page, "Create", { Name: "on-call", Query: "check:backend" });
  await control(page, "Break backend");

  await navigate(page, "Maintenance");
  await button(page, "New window").first().click();
  await submit(page, "Create", { Name: "web-deploy", Reason: "Release 4.2", Query: "agent:web-01,web-02" });
  await button(page, "New window").first().click();
  await dialog.getByLabel("Server").selectOption("west-1");
  await dialog.getByLabel("Begins").selectOption("At a set time");
  await dialog.getByLabel("Repeats").selectOption("Every week");
  await fill(dialog, { Name: "patching", Reason: "Kernel updates", Start: "2027-01-05T02:00", "Time zone": "Europe/Berlin" });
  await save(page, "window-form");
  await submit(page, "Create");
  await open(page, `${demo}/maintenance`);
  await save(page, "maintenance");

  await navigate(page, "Alerts");
  await press(row(page, "Alerts", "backend"), "Acknowledge");
  for (const name of ["alerts", "notifications"]) {
    await open(page, `${demo}/${name}`);
    await save(page, name);
  }
});

test("an incident, when a data centre is cut off", async ({ page, demo }) => {
  const api = `${demo}/api/v1`;
  await page.request.patch(`${api}/settings`, { data: { agent_grace_ms: 6_000 } });
  // Nothing listens there, so the deliveries show retries.
  await page.request.put(`${api}/destinations/chat`, { data: { kind: "slack", url: `http://127.0.0.1:${await freePort()}/` } });
  await page.request.put(`${api}/rules/on-call`, { data: { destination: "chat", query: "dc=west" } });
  await open(page, `${demo}/alerts`);
  await control(page, "Cut dc=west");
  await control(page, "Break backend");
  const incident = region(page, "Incidents").getByRole("listitem").filter({ hasText: "dc=west" });
  await expect(incident).toContainText("19 alerts", { timeout: 60_000 });
  await save(page, "incidents");
  await press(incident, "Silence for 1 h");
  await expect(page.getByRole("dialog")).toContainText("It covers");
  await save(page, "silence");
  await press(page, "Cancel");
  await page.getByRole("row", { name: /is down/ }).last().getByText("Who was told?").click();
  await press(page, "Comment…");
  await submit(page, "Comment", { Comment: "The uplink is being repaired." });
  await save(page, "alert");
  await open(page, `${demo}/notifications`);
  await press(page, "Actions for rule on-call", "Edit…");
  await expect(page.getByRole("dialog")).toContainText("1 incident");
  await save(page, "rule-form");
});

test("commands and federation", async ({ page, cloud }) => {
  const { hq, london, tokyo, publicKey } = await federate(cloud);
  for (const site of [london, tokyo]) await trust(site, publicKey);
  await cloud.signIn(page, hq, "admin", "/federation");
  await expect(region(page, "tokyo")).toContainText("2 of 2 connected");
  await save(page, "federation");
  await page.getByRole("searchbox").fill("db");
  await expect(region(page, "Agents found")).toContainText("tokyo-db");
  await save(page, "federation-search");
  await london.agents[0]?.kill();
  await press(page, "Call the networks", "Send");
  await expect(page.getByRole("dialog")).toContainText("did not answer");
  await save(page, "federation-call");

  await london.cloud.signIn(page, london.server, "admin", "/federation");
  await save(page, "federation-site");
  await navigate(page, "Commands");
  await press(page, "Send a command");
  await page.getByLabel("Action", { exact: true }).selectOption("facts");
  await save(page, "command-form");
  await press(page, "Send");
  await expect(page.getByRole("main")).toContainText("did not answer");
  await save(page, "command");
  await navigate(page, "Commands");
  await expect(row(page, "Commands", "facts")).toBeVisible();
  await save(page, "commands");
});
