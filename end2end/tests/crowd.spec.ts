// A cloud with too many agents to show every name at once.

import { member, navigate, press, region, submit } from "../support/console.ts";
import { card, expectMarks, marks, matched } from "../support/topology.ts";
import { expect, test } from "../support/fixtures.ts";

test("the topology zooms to one of a crowd, and the board shows part of it and moves all", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.server("two");
  await cloud.signIn(page, server, "operator", "/topology");
  await cloud.swarm(server, 2100);
  for (const name of ["one", "two"]) await expectMarks(page, name, "1,050 home", 120_000);

  const area = await marks(page, "one").boundingBox();
  if (!area) throw new Error("The card is not on the screen.");
  await page.mouse.move(area.x + 1, area.y + area.height - 2);
  await page.mouse.down();
  await page.mouse.move(area.x + area.width + 4, area.y - 4, { steps: 4 });
  await page.mouse.up();
  await expect(page.getByRole("group", { name: "Selection" })).toContainText(/1,0\d\d agents selected/);
  await page.keyboard.press("Escape");

  await page.getByRole("searchbox").fill("node-1777");
  await expect.poll(async () => (await member(page, "node-1777").boundingBox())?.width).toBeGreaterThan(75);
  await expect(member(page, "node-1777")).toBeInViewport();
  const { x, y } = await matched(page, "node-1777");
  await page.mouse.click(x, y);
  await expect(region(page, "node-1777")).toContainText("home");
  await page.getByRole("searchbox").fill("");
  await press(page, "Clear", "All of the cloud");

  await press(card(page, "two"), "Maintenance");
  await expect(page.getByRole("dialog")).toContainText("This is a large change: it moves 1,050 agents.");
  await submit(page, "Start maintenance");
  await expectMarks(page, "one", "1,050 home, 1,050 away");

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
