// The wall runs unattended: on a viewer's token, through an outage and through an upgrade.

import { connection, expectLive, fill, press, region } from "../support/console.ts";
import { expect, OUTAGE, test } from "../support/fixtures.ts";

test("the wall takes a viewer's token, goes grey while it is not live, and reloads after an upgrade", async ({ page, cloud, tolerate }) => {
  tolerate(OUTAGE);
  const server = await cloud.server("one");
  await page.goto(`${server.url}/wall`);
  await fill(page, { "Viewer's token": await cloud.token("viewer") });
  await press(page, "Show the wall");
  await expectLive(page);
  await expect(page.getByRole("navigation")).toHaveCount(0);
  await expect(region(page, "Health")).toBeVisible();
  await expect(region(page, "Heartbeats")).toContainText("one");

  const main = page.getByRole("main");
  server.process.signal("SIGSTOP");
  await expect(connection(page)).toContainText("Not live, as of");
  await expect(main).toHaveCSS("filter", "grayscale(1)");
  server.process.signal("SIGCONT");
  await expectLive(page);
  await expect(main).toHaveCSS("filter", "none");

  const reloaded = page.waitForEvent("load", { timeout: 60_000 });
  await page.route("**/assets/build", (route) => route.fulfill({ body: "another build" }));
  await reloaded;
  await page.unrouteAll();
  await expectLive(page);
});
