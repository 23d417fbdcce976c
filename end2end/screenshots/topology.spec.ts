// The topology at four sizes, light and dark: at rest, zoomed, and in the middle of a failover.

import { join } from "node:path";
import { press } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { FOLDER } from "../support/screenshots.ts";
import { card, expectAllHome, key } from "../support/topology.ts";

for (const agents of [60, 2_000, 10_000, 100_000]) {
  test(`${agents} agents`, async ({ page, cloud }) => {
    test.setTimeout(600_000);
    const server = await cloud.server("east-1");
    await cloud.server("east-2");
    const victim = await cloud.server("west-1");
    await cloud.signIn(page, server, "operator", "/topology");
    if (agents <= 2_000) await cloud.swarm(server, agents);
    else cloud.crowd(agents);
    await expectAllHome(page, agents, 500_000);
    await page.reload();
    await expectAllHome(page, agents);
    const save = async (state: string) => {
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(200);
        await page.screenshot({ path: join(FOLDER, `topology-${agents}-${state}-${colorScheme}.png`) });
      }
    };
    await save("rest");
    await page.getByRole("searchbox").fill("name:*77");
    await expect(page.getByRole("status", { name: "Matches" })).toBeVisible();
    await save("search");
    await press(page, "Next match");
    await save("names");
    await page.getByRole("searchbox").fill("");
    await press(page, "All of the cloud");

    // The picture's clock is stopped a little way into the flights, so that both themes show one moment.
    await page.evaluate((enough) => {
      const now = performance.now.bind(performance);
      const stop = new MutationObserver(() => {
        const away = /([\d,]+) away/.exec(document.querySelector("[aria-label=Key]")?.textContent ?? "")?.[1] ?? "0";
        if (Number(away.replace(",", "")) < enough) return;
        const end = now() + 520;
        performance.now = () => Math.min(now(), end);
        stop.disconnect();
        setTimeout(() => document.documentElement.toggleAttribute("data-stopped"), 600);
      });
      stop.observe(document.body, { subtree: true, childList: true, characterData: true });
    }, agents / 8);
    await victim.process.kill();
    await expect(key(page)).toContainText(/[1-9][\d,]* away/);
    await expect(page.locator("html")).toHaveAttribute("data-stopped");
    await expect(card(page, "west-1")).toContainText("down");
    await save("failover");
  });
}
