// What a test can ask for: the demo, or a cloud of its own. Any error in the browser fails the test.

import { test as base, expect } from "@playwright/test";
import { Cloud } from "./cloud.ts";
import { freePort, Sandbox } from "./processes.ts";

export { expect };

/** What the browser logs when a test has killed or frozen the server behind the page. */
export const OUTAGE = /WebSocket (connection|is closed)|net::ERR_|status of 50[234]/;

/** What the browser logs when a test has provoked a refusal. */
export function refusal(status: number): RegExp {
  return new RegExp(`status of ${status}`);
}

interface Fixtures {
  sandbox: Sandbox;
  /** The URL of a fresh demo. */
  demo: string;
  cloud: Cloud;
  /** Excuses the browser's errors that match. */
  tolerate: (...patterns: RegExp[]) => void;
}

export const test = base.extend<Fixtures>({
  sandbox: async ({}, use, info) => {
    const sandbox = new Sandbox();
    await use(sandbox);
    if (info.status !== info.expectedStatus) await info.attach("logs", { body: sandbox.logs() });
    await sandbox.dispose();
  },

  demo: async ({ sandbox }, use) => {
    // Tests count the agents, so none is replaced while one runs.
    const demo = sandbox.start("demo", "--port", `${await freePort()}`, "--data-dir", sandbox.folder, "--turnover", "1d");
    await use(await demo.says("stdout", /http:\/\/[\w.]+:\d+/));
  },

  cloud: async ({ sandbox }, use) => {
    await use(new Cloud(sandbox));
  },

  // It asks for the sandbox so as to end before that does: the end of its servers is no error.
  tolerate: [
    async ({ context, sandbox }, use) => {
      const errors: string[] = [];
      const excuses: RegExp[] = [];
      context.on("weberror", (error) => errors.push(String(error.error())));
      context.on("console", (message) => {
        if (message.type() === "error") errors.push(`${message.text()} (${message.location().url})`);
      });
      await use((...patterns) => excuses.push(...patterns));
      const unexcused = errors.filter((error) => !excuses.some((excuse) => excuse.test(error)));
      expect(unexcused, `errors in the browser, against ${sandbox.folder}`).toEqual([]);
    },
    { auto: true },
  ],
});
