// The morning after: the timeline tells of a failover, and the topology replays it.

import type { Page } from "@playwright/test";
import { button, control, fill, latestFailover, link, navigate, open, press, region, rows, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";
import { card, expectAllHome, expectMarks, key, openSettled } from "../support/topology.ts";

/** Kills east-1 and brings it back. It returns a time from before that. */
async function failOver(page: Page, demo: string): Promise<string> {
  await openSettled(page, demo);
  const before = new Date().toISOString();
  // A dead server counts as down from its last heartbeat, so one must come after that time.
  await expect(async () => {
    const { last_heartbeat } = (await (await page.request.get(`${demo}/api/v1/servers/east-1`)).json()) as { last_heartbeat: string };
    expect(Date.parse(last_heartbeat)).toBeGreaterThan(Date.parse(before));
  }).toPass();
  await control(page, "Kill east-1");
  await expectMarks(page, "east-2", "20 home, 20 away");
  // A replay that plays must show it down for longer than the second between two looks of an assertion.
  await expect(card(page, "east-1")).toContainText(/down, ([4-9]|\d\d) s/);
  await control(page, "Start east-1");
  await expectAllHome(page);
  return before;
}

test("the topology replays a failover, allows nothing there, and returns to the present", async ({ page, demo, tolerate }) => {
  tolerate(refusal(400), /WebSocket|net::ERR_|status of 50[234]/);
  const before = await failOver(page, demo);
  await open(page, demo + (await latestFailover(page, demo)));
  await link(page, "Replay").click();
  await expect(page).toHaveURL(/\/topology\?at=/);
  await expect(page.getByText("The past:")).toBeVisible();
  await expect(card(page, "east-1")).toContainText("down");
  await expect(button(page, "Maintenance")).toHaveCount(0);
  await expect(region(page, "Just before")).toContainText("east-1 is down.");

  const failover = page.url();
  await press(page, "Next change");
  await expect(page).not.toHaveURL(failover);
  await expect(async () => {
    await page.keyboard.press(",");
    await expect(card(page, "east-1")).toContainText("normal", { timeout: 300 });
  }).toPass();

  await fill(page, { "Go to time": before });
  await page.keyboard.press("Enter");
  await expectAllHome(page);
  await page.reload();
  await expectAllHome(page);
  await page.getByRole("searchbox").fill("server:east-1");
  await expect(page.getByRole("status", { name: "Matches" })).toHaveText("20 of 60");
  await press(page, "Select matches");
  await expect(button(page, "Move to")).toHaveCount(0);
  await page.getByRole("searchbox").fill("");

  await press(page, "Play");
  await expect(card(page, "east-1")).toContainText("down");
  await press(page, "600×");
  await expect(page).not.toHaveURL(/at=/);
  await expect(button(card(page, "east-1"), "Maintenance")).toBeVisible();
  await expectAllHome(page);

  await page.getByRole("slider", { name: "Time" }).press("Home");
  await expect(key(page).getByRole("listitem").first()).toHaveText("0 home");
  await fill(page, { "Go to time": "3" });
  await page.keyboard.press("Enter");
  await expect(toasts(page)).toContainText("is ambiguous");
  await open(page, `${demo}/topology?at=2020-01-01`);
  await expect(page.getByRole("alert")).toContainText("Replay reaches from");
  await press(page, "Back to live");
  await expectAllHome(page);
});

test("the timeline tells of a failover in a few rows, and zooms", async ({ page, demo, tolerate }) => {
  tolerate(/WebSocket|net::ERR_|status of 50[234]/);
  await failOver(page, demo);
  await navigate(page, "Timeline");
  const entries = rows(page, "Timeline");
  await expect(region(page, "Bands").getByRole("img", { name: /^down for/ })).toBeVisible();
  await page.getByRole("searchbox").fill("type:move -cause:started,reassigned");
  await press(page, "20 agents failed over from east-1 to east-2.");
  await expect(page.getByRole("list", { name: "Parts" }).getByRole("listitem")).toHaveCount(20);

  const band = await page.locator(".band").first().boundingBox();
  if (!band) throw new Error("there is no band");
  await page.mouse.move(band.x + 1, band.y + 20);
  await page.mouse.down();
  await page.mouse.move(band.x + 12, band.y + 20, { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(/from=.*to=/);
  await expect(entries).toHaveCount(0);
  const zoomed = page.url();
  await page.getByRole("searchbox").blur();
  await page.keyboard.press("-");
  await expect(page).not.toHaveURL(zoomed);

  await fill(page, { From: "yesterday 03:12", To: "" });
  await press(page, "Show");
  await expect(page).toHaveURL(/from=\d{4}-/);
  await expect(entries.filter({ hasText: /20 agents moved .*, which is earlier on the failover list/ })).toHaveCount(1);

  await open(page, `${demo}/groups/east`);
  await expect(region(page, "History")).toContainText("east-1 is down.");
});
