// A cloud with too many agents to draw one by one.

import { navigate, press, region, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("the topology counts a crowd, and the board shows part of it and moves all", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.server("two");
  await cloud.signIn(page, server, "operator", "/topology");
  await cloud.swarm(server, 2100);
  const card = (name: string) => page.getByRole("article", { name });
  for (const name of ["one", "two"]) await expect(card(name)).toContainText("1,050 home", { timeout: 120_000 });

  await press(card("two"), "Maintenance");
  await expect(page.getByRole("dialog")).toContainText("This is a large change: it moves 1,050 agents.");
  await submit(page, "Start maintenance");
  await expect(card("one")).toContainText("1,050 away", { timeout: 60_000 });

  await navigate(page, "Affinity Groups");
  await press(page, "New group");
  await page.getByRole("dialog").getByLabel("Name").fill("all");
  await press(page, "Create");
  await expect(page.getByRole("listbox", { name: "Agents in No group" }).getByRole("option")).toHaveCount(100);
  await press(page, "Select all 2,100");
  await expect(page.getByRole("group", { name: "Selection" })).toContainText("2,100 agents selected");
  await press(page, "Move to", "all");
  await expect(region(page, "all")).toContainText("2,100 agents");
});
