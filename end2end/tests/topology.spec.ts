// The topology with the demo's real agents: drag them, click Maintenance, and kill each server in turn.

import { centre, control, expectLive, link, navigate, press, region, row, rows, toasts } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { card, dragMark, expectAllHome, expectMarks, firstMarks, key, marks, openSettled, pixelOf, watchFlights } from "../support/topology.ts";

const SERVERS = ["east-1", "east-2", "west-1"];

test("agents are hovered, selected and dragged, and are seen on their way to the other group", async ({ page, demo }) => {
  await openSettled(page, demo);
  const selection = page.getByRole("group", { name: "Selection" });
  const [first, , third = first, fourth = first] = await firstMarks(page, "east-1", 4);

  await page.mouse.click(first.x, first.y);
  await expect(page.locator(".hint")).toContainText(`${first.name}home on east-1in the group east`);
  await expect(page.getByRole("list", { name: "Failover list" }).getByRole("link")).toHaveText(SERVERS);
  await expect(page.locator(".lines text")).toHaveText(["1", "2", "3"]);
  await page.keyboard.down("Shift");
  await page.mouse.click(third.x, third.y);
  await expect(selection).toContainText("3 agents selected");
  await page.mouse.move(fourth.x - 8, fourth.y - 8);
  await page.mouse.down();
  await page.mouse.move(fourth.x + 8, fourth.y + 8, { steps: 3 });
  await page.mouse.up();
  await page.keyboard.up("Shift");
  await expect(selection).toContainText("4 agents selected");

  const flights = await watchFlights(page);
  expect(await flights()).toBe(0);
  await dragMark(page, first, "west");
  await expect.poll(flights).toBeGreaterThan(0);
  await expect(region(page, "west")).toContainText("24 agents");
  await expectMarks(page, "west-1", "24 home");
  await expect(region(page, "Moves")).toContainText(`${first.name}: east-1 to west-1, reassigned`);
  await press(toasts(page), "Undo");
  await expectMarks(page, "west-1", "20 home");
});

test("agents leave a server in maintenance, and come home after it", async ({ page, demo }) => {
  await openSettled(page, demo);
  const [{ name }] = await firstMarks(page, "east-1", 1);
  const flights = await watchFlights(page);

  await press(card(page, "east-1"), "Maintenance");
  await expect.poll(flights).toBeGreaterThan(0);
  await expectMarks(page, "east-1", "No agents");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await expect(region(page, "Moves")).toContainText(`${name}: east-1 to east-2, maintenance`);
  await link(page, "Show table").click();
  await expect(row(page, "Agents in the topology", name).getByRole("cell")).toHaveText(["", name, "away", "east-2", "east-1", "east"]);

  await navigate(page, "Servers");
  await press(row(page, "Servers", "east-1"), "Normal");
  await navigate(page, "Topology");
  await expectAllHome(page);
});

test("the page outlives the death of each server in turn", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await openSettled(page, demo);
  let loads = 0;
  page.on("load", () => (loads += 1));

  for (const server of SERVERS) {
    await expectAllHome(page);
    await control(page, `Kill ${server}`);
    await expect(card(page, server)).toContainText("down");
    await expectMarks(page, server, "No agents");
    await expect(key(page).getByRole("listitem")).toHaveText(["40 home", "20 away", "0 searching", "0 down"]);
    await expect(region(page, "Moves")).toContainText(new RegExp(`${server} to \\S+, failover`));
    await expectLive(page);

    const flights = await watchFlights(page);
    await control(page, `Start ${server}`);
    await expect(card(page, server)).toContainText("normal");
    await expectAllHome(page);
    await expect.poll(flights).toBeGreaterThan(0);
  }
  expect(loads).toBe(0);
});

test("a search lights up its matches, and marks are coloured by check, version and label", async ({ page, demo }) => {
  await openSettled(page, demo);
  const [mark] = await firstMarks(page, "east-1", 1);
  const green = [28, 159, 98, 255];
  await expect.poll(() => pixelOf(page, mark)).toEqual(green);

  await page.getByRole("searchbox").fill("group:west");
  await expect(page.getByRole("status", { name: "Matches" })).toHaveText("20 of 60");
  await expect.poll(async () => (await pixelOf(page, mark))[3]).toBeLessThan(100);
  await press(page, "Select matches");
  await expect(page.getByRole("group", { name: "Selection" })).toContainText("20 agents selected");
  await link(page, "Show table").click();
  await expect(rows(page, "Agents in the topology")).toHaveCount(20);
  await link(page, "Hide table").click();
  await page.getByRole("searchbox").fill("");

  for (const [by, entry] of [["Label env", /\d+ prod/], ["Version", /60 \d+\.\d+/], ["Worst check", /\d+ ok/]] as const) {
    await press(page, "Colour by");
    await link(page, by).click();
    await expect(key(page)).toContainText(entry);
    if (by === "Version") await expect.poll(() => pixelOf(page, mark)).toEqual([42, 127, 201, 255]);
  }
  await expect(page).toHaveURL(/colour=check/);
});

test("the keyboard alone selects agents and moves them", async ({ page, demo }) => {
  await openSettled(page, demo);
  const selection = page.getByRole("group", { name: "Selection" });
  await marks(page, "east-1").focus();
  for (const name of ["Home", "Space", "Shift+ArrowRight"]) await page.keyboard.press(name);
  await expect(marks(page, "east-1").getByRole("option", { selected: true })).toHaveAccessibleDescription(/home on east-1/);
  await expect(selection).toContainText("2 agents selected");
  await page.keyboard.press("Control+a");
  await expect(selection).toContainText("20 agents selected");
  for (const name of ["Escape", "Space", "m", "ArrowDown", "Enter"]) await page.keyboard.press(name);
  await expectMarks(page, "west-1", "21 home");
});

test.describe("on a touch screen", () => {
  test.use({ hasTouch: true });

  test("a finger selects and drags, and two fingers zoom", async ({ page, demo, context }) => {
    await openSettled(page, demo);
    const screen = await context.newCDPSession(page);
    interface Finger { x: number; y: number }
    const slide = async (...fingers: [Finger, Finger][]) => {
      const at = (share: number) => fingers.map(([a, b], id) => ({ id, x: a.x + share * (b.x - a.x), y: a.y + share * (b.y - a.y) }));
      await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
      for (const share of [0.25, 0.5, 0.75, 1]) await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(share) });
      await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    };
    const [first, second = first] = await firstMarks(page, "east-1", 2);
    await page.touchscreen.tap(first.x, first.y);
    await press(page, "Select area");
    await slide([{ x: second.x - 20, y: second.y - 8 }, { x: second.x + 30, y: second.y + 9 }]);
    await expect(page.getByRole("group", { name: "Selection" })).toContainText("2 agents selected");
    await slide([first, await centre(region(page, "west").getByRole("heading"))]);
    await expectMarks(page, "west-1", "22 home");

    const width = async () => (await card(page, "east-2").boundingBox())?.width ?? 0;
    const [before, { x, y }] = [await width(), await centre(marks(page, "east-2"))];
    await slide([{ x: x + 30, y }, { x: x + 10, y }], [{ x: x + 50, y }, { x: x + 110, y }]);
    await expect.poll(width).toBeGreaterThan(before);
  });
});

test("with reduced motion, no mark flies", async ({ page, demo }) => {
  await page.emulateMedia({ reducedMotion: "reduce" });
  await openSettled(page, demo);
  const flights = await watchFlights(page);
  await press(card(page, "east-1"), "Maintenance");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await press(card(page, "east-1"), "Normal");
  await expectAllHome(page);
  expect(await flights()).toBe(0);
});
