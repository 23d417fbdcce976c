// Knowing what a failure would do: what-if, proven lists, why an agent is where it is, and drills.

import { control, link, navigate, open, press, region, row, rows, submit } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { freePort } from "../support/processes.ts";
import { dragMark, expectAllHome, expectMarks, firstMarks, listedOn, openSettled } from "../support/topology.ts";

test("what-if draws where agents would land, and then they do", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await link(page, "What if").click();
  const panel = region(page, "What if");

  await page.getByLabel("All of east fails").check();
  await expect(panel).toContainText("40 agents would move to west-1. 40 agents would be outside their group.");
  await expect(panel.getByRole("list", { name: "Outside their group" }).getByRole("link")).toHaveCount(40);
  await page.getByLabel("west-1 fails").check();
  await expect(panel).toContainText("60 agents would have nowhere to go.");
  await expect(region(page, "Without a server")).toContainText("60 agents");

  await page.getByLabel("All of east fails").uncheck();
  await expectMarks(page, "east-1", "20 home, 10 away");
  const foretold = await listedOn(page, "east-1");
  expect(foretold).toHaveLength(30);
  await link(page, "As it is").click();
  await expectMarks(page, "east-1", "20 home");
  await control(page, "Kill west-1");
  await expectMarks(page, "east-1", "20 home, 10 away");
  expect(await listedOn(page, "east-1")).toEqual(foretold);
});

test("a drag during what-if changes only the scenario, until that is applied", async ({ page, demo }) => {
  const western = async () => ((await (await page.request.get(`${demo}/api/v1/groups/west`)).json()) as { agent_count: number }).agent_count;
  await openSettled(page, demo);
  await link(page, "What if").click();
  const panel = region(page, "What if");
  const [first, second = first] = await firstMarks(page, "east-1", 2);

  await dragMark(page, first, "west");
  await expectMarks(page, "west-1", "21 home");
  await dragMark(page, second, "west");
  await expect(panel.getByRole("list", { name: "Supposed moves" }).getByRole("listitem")).toHaveCount(2);
  await page.keyboard.press("Control+z");
  await expect(panel.getByRole("list", { name: "Supposed moves" })).toHaveText(`${first.name} to west`);
  await page.getByLabel("west-1 fails").check();
  await expect(panel.getByRole("list", { name: "Outside their group" }).getByRole("link")).toHaveCount(21);
  expect(await western()).toBe(20);

  await press(panel, "Apply…");
  await submit(page, "Apply");
  expect(await western()).toBe(21);
  await link(page, "As it is").click();
  await expectMarks(page, "west-1", "21 home");
});

test("with capacities, the overview says how many can fail and which loss hurts most", async ({ page, demo }) => {
  await open(page, demo);
  const prospects = region(page, "If servers fail");
  await expect(prospects).toContainText("2 of 3");

  await navigate(page, "Servers");
  await press(page, "More actions for east-1", "Edit endpoint and weight…");
  await submit(page, "Save", { Capacity: "35" });
  await navigate(page, "Overview");
  await expect(prospects).toContainText(/0 of 3.*hurts most\s*east-2.*Capacity would be exceeded on east-1 by 5/);
  await link(prospects, "The loss that hurts most").click();
  await expect(page.getByLabel("east-2 fails")).toBeChecked();
  await expect(region(page, "What if")).toContainText("40 of 35");
});

test("the matrix shows who cannot reach what, and an agent says why it is where it is", async ({ page, demo }) => {
  await open(page, `${demo}/reachability`);
  await expect(page.getByRole("main")).toContainText("Every connected agent has reached every server");

  const port = await freePort();
  await expect(await page.request.patch(`${demo}/api/v1/servers/east-2`, { data: { port } })).toBeOK();
  await expect(page.getByRole("main")).toContainText("30 agents cannot reach their second choice.");
  await expect(row(page, "Reachability", "west")).toContainText(new RegExp(`20 of 20 cannot reach it.*:${port}.*refused`));

  await navigate(page, "Topology");
  await expectAllHome(page);
  const [{ name: agent }] = await firstMarks(page, "east-1", 1);
  await link(page, "What if").click();
  await page.getByLabel("east-1 fails").check();
  await expect(region(page, "What if")).toContainText("20 agents would move to west-1.");
  await link(page, "As it is").click();
  await press(page.getByRole("article", { name: "east-1" }), "Maintenance");
  await expectMarks(page, "west-1", "20 home, 20 away");

  await open(page, `${demo}/agents/${agent}`);
  const why = region(page, "Why is this agent here?");
  await expect(why).toContainText("Its group is east, so east-1 and east-2 come first");
  await expect(why.getByRole("listitem")).toHaveText([/east-1 is in maintenance/, /east-2 cannot be reached at/]);
});

test("one click runs a drill, which leaves its receipt although the master dies", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/topology`);
  await expectAllHome(page);
  await navigate(page, "Servers");
  await press(page, "More actions for east-2", "Run a drill");
  await expect(page.getByRole("heading", { name: "Drill of east-2" })).toBeVisible();
  await expect(page.getByRole("main")).toContainText("20 of 20 agents landed as predicted", { timeout: 90_000 });
  await expect(rows(page, "Landings")).toHaveText([/east-1\s*20\s*20/]);
  await expect(region(page, "Receipt")).toContainText(/Worst time to move\s*[\d.]+ m?s.*produced\s*([1-9][\d,]*)Results stored\s*\1Results lost\s*0/);

  await navigate(page, "Drills");
  await expect(rows(page, "Drills")).toHaveText([/east-2 out for 1\d s\s*passed/]);
  const handover = await page.request.post(`${demo}/api/v1/master/handover`, { data: { to: "west-1" } });
  await expect(handover).toBeOK();
  await press(page, "Run a drill…");
  await expect(region(page, "Prediction")).toContainText("20 agents would move to east-2.");
  await submit(page, "Begin drill");
  await control(page, "Kill west-1");
  await expect(page.getByRole("main")).toContainText("20 of 20 agents landed as predicted", { timeout: 90_000 });
  await navigate(page, "Servers");
  await expect(row(page, "Servers", "east-1")).toContainText("normal");
});
