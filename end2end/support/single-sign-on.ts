// A cloud whose people come in through an identity provider.

import { type Page } from "@playwright/test";
import { type Server } from "./cloud.ts";
import { link, press } from "./console.ts";
import { test as base } from "./fixtures.ts";
import { IdentityProvider } from "./identity-provider.ts";
import { freePort } from "./processes.ts";

const ROLES = ["admins=admin", "staff=viewer", "east-team=operator:east"];

interface Fixtures {
  /** It knows the subjects `ada`, an admin, `eve`, an operator of east, and `sam`, who has no role. */
  provider: IdentityProvider;
  /** Starts the next of at most two servers that use the provider. */
  serve: (...flags: string[]) => Promise<Server>;
}

export const test = base.extend<Fixtures>({
  provider: async ({}, use) => {
    const provider = new IdentityProvider([`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`]);
    provider.people.set("ada", { name: "ada", groups: ["admins"] });
    provider.people.set("eve", { name: "eve", groups: ["staff", "east-team"] });
    provider.people.set("sam", { name: "sam", groups: ["sales"] });
    await provider.start();
    await use(provider);
    await provider.stop();
  },

  serve: async ({ cloud, provider }, use) => {
    let started = 0;
    await use((...flags) => {
      const { port } = new URL(provider.consoles[started++] ?? "");
      return cloud.server(`east-${started}`, "--port", port, "--group", "east", ...provider.flags(...ROLES), ...flags);
    });
  },
});

/** Starts from a browser with no cookies, on its way to `url`. */
export async function signOn(page: Page, url: string, subject: string): Promise<void> {
  await page.goto("about:blank");
  await page.context().clearCookies();
  await page.goto(url);
  await press(page, "Use single sign-on");
  await link(page, subject).click();
}
