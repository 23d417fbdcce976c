// The master: its pulse, its lease, a handover, and failovers that explain themselves.

import type { Page } from "@playwright/test";
import { control, navigate, open, press, region, row, rows, submit } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";

function holder(page: Page) {
  return region(page, "Lease").getByRole("heading");
}

function epoch(page: Page) {
  return region(page, "Lease").getByRole("definition").first();
}

async function readLease(page: Page): Promise<{ master: string; term: number }> {
  return { master: await holder(page).innerText(), term: Number(await epoch(page).innerText()) };
}

test("a frozen master's pulse stops, its lease runs out, and another takes it", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/master-state`);
  const { master, term } = await readLease(page);
  let loads = 0;
  page.on("load", () => (loads += 1));

  await navigate(page, "Heartbeats");
  const counter = (server: string) => region(page, server).getByText(/^heartbeat \d+$/);
  const expectBeat = async (server: string) => {
    await expect(counter(server)).not.toHaveText(await counter(server).innerText());
  };
  await expectBeat(master);

  await control(page, `Freeze ${master}`);
  await expect(region(page, master)).toContainText("(the lease is 5 s)");
  await expect(region(page, master)).toContainText("down");
  const last = await counter(master).innerText();
  const survivor = master === "west-1" ? "east-1" : "west-1";
  await expectBeat(survivor);
  await expectBeat(survivor);
  await expect(counter(master)).toHaveText(last);

  await navigate(page, "Master State");
  await expect(epoch(page)).toHaveText(`${term + 1}`);
  await expect(holder(page)).not.toHaveText(master);
  await expect(region(page, "Lease")).toContainText("The last master's lease expired");

  await control(page, `Resume ${master}`);
  await expect(row(page, "Standbys", master).getByText("ready", { exact: true })).toBeVisible();
  await expect(epoch(page)).toHaveText(`${term + 1}`);
  expect(loads).toBe(0);
});

test("the lease is handed over from the console and from the demo", async ({ page, demo }) => {
  await open(page, `${demo}/master-state`);
  const { master, term } = await readLease(page);
  const successor = await rows(page, "Standbys").first().getByRole("link").innerText();

  await press(row(page, "Standbys", successor), "Make master…");
  await submit(page, "Hand over", { Reason: "rehearsal" });
  await expect(holder(page)).toHaveText(successor);
  await expect(rows(page, "Terms").first()).toContainText("The lease was handed over");

  await control(page, `Make ${master} master`);
  await expect(holder(page)).toHaveText(master);
  await expect(epoch(page)).toHaveText(`${term + 2}`);
});

test("a failover tells what happened and where the agents went", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/master-state`);
  const { master } = await readLease(page);
  await navigate(page, "Failovers");

  await control(page, `Kill ${master}`);
  await page.getByRole("link", { name: `${master}'s process ended` }).click();

  await expect(page.getByRole("heading", { level: 1 })).toContainText(master);
  await expect(region(page, "What happened")).toContainText("heartbeat");
  await expect(region(page, "What to check next").getByRole("listitem").first()).toBeVisible();
  await expect(region(page, "Evidence")).toContainText("Without a master");
  await expect(rows(page, "Readings")).toHaveCount(3);
  await expect(rows(page, "Arrivals").first()).toBeVisible();
  await expect(rows(page, "Moves").first()).toContainText("2nd choice");
});
