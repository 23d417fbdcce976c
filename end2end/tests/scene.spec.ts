// The scene that the demo is for: drag agents, click Maintenance, and kill each server in turn.

import type { Page } from "@playwright/test";
import { agentsOn, control, drag, expectLive, member, names, navigate, open, press, region, row } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";

const SERVERS = ["east-1", "east-2", "west-1"];

/** Resolves once the mark of `agent` is drawn well away from both where it is now and where it lands. */
function inTransit(page: Page, agent: string): Promise<unknown> {
  return page.waitForFunction((name) => {
    const mark = document.querySelector(`[role=option][aria-label="${name}"]`);
    const progress = mark?.getAnimations()[0]?.effect?.getComputedTiming().progress ?? 0;
    return mark && progress > 0 && Math.abs(parseFloat(getComputedStyle(mark).translate)) > 20;
  }, agent);
}

async function expectEveryAgentHome(page: Page): Promise<void> {
  await expect(page.getByTitle(/: home on /)).toHaveCount(60, { timeout: 60_000 });
}

test("dragged agents are seen on their way to the other group", async ({ page, demo }) => {
  await open(page, `${demo}/servers`);
  await navigate(page, "Topology");
  await expectEveryAgentHome(page);
  const chosen = await names(agentsOn(page, "east-1"), 3);
  const [first = ""] = chosen;
  for (const name of chosen) await member(page, name).click();

  await Promise.all([inTransit(page, first), drag(page, member(page, first), "west")]);

  for (const name of chosen) await expect(member(region(page, "west"), name)).toBeVisible();
  await expect(region(page, "Moves")).toContainText(`${first}: east-1 to west-1, reassigned`);
});

test("agents leave a server in maintenance, and come home after it", async ({ page, demo }) => {
  await open(page, `${demo}/topology`);
  await expectEveryAgentHome(page);
  const card = page.getByRole("article", { name: "east-1" });
  const [agent = ""] = await names(agentsOn(page, "east-1"), 1);

  await Promise.all([inTransit(page, agent), press(card, "Maintenance")]);
  await expect(agentsOn(page, "east-1")).toHaveCount(0);
  await expect(member(page, agent)).toHaveAttribute("title", /away on east-2/);
  await expect(region(page, "Moves")).toContainText(`${agent}: east-1 to east-2, maintenance`);

  await navigate(page, "Servers");
  await press(row(page, "Servers", "east-1"), "Normal");
  await navigate(page, "Topology");
  await expectEveryAgentHome(page);
});

test("the page outlives the death of each server in turn", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/topology`);
  let loads = 0;
  page.on("load", () => (loads += 1));

  for (const server of SERVERS) {
    const card = page.getByRole("article", { name: server });
    await expectEveryAgentHome(page);

    await control(page, `Kill ${server}`);
    await expect(card).toContainText("down");
    await expect(agentsOn(page, server)).toHaveCount(0);
    await expect(page.getByTitle(/: (home|away) on /)).toHaveCount(60);
    await expect(region(page, "Moves")).toContainText(new RegExp(`${server} to \\S+, failover`));
    await expectLive(page);

    await control(page, `Start ${server}`);
    await expect(card).toContainText("normal");
  }
  await expectEveryAgentHome(page);
  expect(loads).toBe(0);
});
