// Makes the pictures in docs/images from real failovers of the demo. The recording needs img2webp, from Debian's package webp.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { control, latestFailover, link, open, press, region } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";
import { shoot } from "../support/screenshots.ts";
import { card, expectAllHome, expectMarks, openSettled } from "../support/topology.ts";

const IMAGES = join(import.meta.dirname, "../../docs/images");
const FRAME_MS = 45;

test.use({ bypassCSP: true });

test("the tutorial's failover: predicted, watched and replayed", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  const picture = async (name: string) => {
    await page.mouse.move(0, 0);
    // Marks in flight land within this time.
    await page.waitForTimeout(2000);
    await shoot(page, join(IMAGES, `${name}.png`));
  };
  await openSettled(page, demo);
  await picture("topology");

  await page.setViewportSize({ width: 1280, height: 800 });
  await link(page, "What if").click();
  await page.getByLabel("east-1 fails").check();
  await expect(region(page, "What if")).toContainText("20 agents would move to east-2.");
  await picture("tutorial-predict");

  await link(page, "As it is").click();
  await expectMarks(page, "east-1", "20 home");
  await control(page, "Kill east-1");
  await expectMarks(page, "east-2", "20 home, 20 away");
  await expect(card(page, "east-1")).toContainText("down");
  await picture("tutorial-watch");

  await control(page, "Start east-1");
  await expectAllHome(page);
  await open(page, demo + (await latestFailover(page, demo)));
  await link(page, "Replay").click();
  await expect(region(page, "Just before")).toContainText("east-1 is down.");
  await picture("tutorial-replay");
});

test("the README's recording", async ({ page, demo, context, sandbox, tolerate }) => {
  tolerate(OUTAGE);
  await page.setViewportSize({ width: 1400, height: 900 });
  await openSettled(page, demo);
  const frames: { file: string; at: number }[] = [];
  const screen = await context.newCDPSession(page);
  screen.on("Page.screencastFrame", ({ data, sessionId, metadata }) => {
    const frame = { file: join(sandbox.folder, `${frames.length}.png`), at: 1000 * (metadata.timestamp ?? 0) };
    if (frame.at - (frames.at(-1)?.at ?? 0) >= FRAME_MS) {
      writeFileSync(frame.file, data, "base64");
      frames.push(frame);
    }
    screen.send("Page.screencastFrameAck", { sessionId }).catch(() => null);
  });

  await screen.send("Page.startScreencast", { format: "png" });
  await page.waitForTimeout(1500);
  await control(page, "Kill east-2");
  await expectMarks(page, "east-1", "20 home, 20 away");
  await page.waitForTimeout(2500);
  await control(page, "Start east-2");
  await expectAllHome(page);
  await page.waitForTimeout(2000);
  // A click could land on a neighbouring marker.
  await region(page, "Replay").locator("[data-failover]").first().press("Enter");
  await expect(region(page, "Just before")).toContainText("east-2 is down.");
  await page.waitForTimeout(2500);
  await press(page, "Back to live");
  await expectAllHome(page);
  await page.waitForTimeout(1000);
  await screen.send("Page.stopScreencast");

  const timed = frames.flatMap(({ file, at }, index) => ["-d", `${Math.round((frames[index + 1]?.at ?? at + 1000) - at)}`, file]);
  execFileSync("img2webp", ["-kmax", "0", "-lossless", ...timed, "-o", join(IMAGES, "failover.webp")]);
});
