// Runs the tests one at a time, in the Chromium that is already on this machine.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function chromium(): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const candidates = folders.flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")]);
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH: install it, or name it in CHROMIUM.");
  return found;
}

export default defineConfig({
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // Deadlines are for a busy machine; a test that passes never waits them out.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  projects: [
    { name: "tests", testDir: "tests" },
    { name: "screenshots", testDir: "screenshots" },
    { name: "benches", testDir: "benches" },
  ],
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: chromium(),
      args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
    },
  },
});
