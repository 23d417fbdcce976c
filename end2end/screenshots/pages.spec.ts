// Saves every page of the real demo, light and dark, wide and narrow, to look at.

import { join } from "node:path";
import type { Page } from "@playwright/test";
import { agentsOn, control, fill, latestFailover, navigate, open, press, region, row, submit } from "../support/console.ts";
import { expect, OUTAGE, refusal, test } from "../support/fixtures.ts";

const FOLDER = join(import.meta.dirname, "../../target/screenshots");

const PAGES = {
  overview: "/",
  servers: "/servers",
  server: "/servers/east-2",
  agents: "/agents",
  agent: "/agents/web-01",
  groups: "/groups",
  topology: "/topology",
  events: "/events",
  event: "/events/1",
  heartbeats: "/heartbeats",
  "master-state": "/master-state",
  failovers: "/failovers",
  "sign-in": "/sign-in",
};

async function save(page: Page, name: string): Promise<void> {
  for (const width of [390, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: join(FOLDER, `${name}-${colorScheme}-${width}.png`),
        fullPage: width < 900,
        animations: "disabled",
        style: '[aria-label="Demo controls"] { display: none !important }',
      });
    }
  }
}

test.use({ bypassCSP: true });

test("every page, after a crash and during a maintenance", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/master-state`);
  const master = await region(page, "Lease").getByRole("heading").innerText();
  await navigate(page, "Servers");
  await control(page, `Kill ${master}`);
  await expect(row(page, "Servers", master)).toContainText(/down, [3-9] s/);
  const failover = await latestFailover(page, demo);
  await control(page, `Start ${master}`);
  await navigate(page, "Topology");
  await expect(page.getByTitle(/: home on /)).toHaveCount(60, { timeout: 60_000 });

  await navigate(page, "Servers");
  await press(page, "More actions for east-1", "Maintenance with a reason…");
  await save(page, "dialog");
  await submit(page, "Start maintenance", { Reason: "Kernel upgrade" });
  await navigate(page, "Topology");
  await expect(agentsOn(page, "east-1")).toHaveCount(0);

  for (const [name, path] of Object.entries({ ...PAGES, failover })) {
    await (name === "sign-in" ? page.goto(demo + path) : open(page, demo + path));
    await save(page, name);
  }

  await open(page, `${demo}/topology`);
  await page.getByTitle(/: away on /).first().click();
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
