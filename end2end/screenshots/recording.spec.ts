// Records a real failover of the demo, for the top of the README. It needs img2webp, from Debian's package webp.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { control } from "../support/console.ts";
import { OUTAGE, test } from "../support/fixtures.ts";
import { FOLDER } from "../support/screenshots.ts";
import { expectAllHome, expectMarks, openSettled } from "../support/topology.ts";

const FRAME_MS = 45;

test.use({ viewport: { width: 1400, height: 860 } });

test("a failover", async ({ page, demo, context, sandbox, tolerate }) => {
  tolerate(OUTAGE);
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
  await screen.send("Page.stopScreencast");

  mkdirSync(FOLDER, { recursive: true });
  const timed = frames.flatMap(({ file, at }, index) => ["-d", `${Math.round((frames[index + 1]?.at ?? at + 1000) - at)}`, file]);
  execFileSync("img2webp", ["-kmax", "0", "-lossless", ...timed, "-o", join(FOLDER, "failover.webp")]);
});
