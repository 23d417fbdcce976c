// A rotation of the certificate authority, with an agent that is off.

import { open, press, region, rows, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { save } from "../support/screenshots.ts";

test.use({ bypassCSP: true });

test("a rotation", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  const agent = cloud.agent("web-01", "--server", server.url, "--token", await cloud.token("agent"));
  await cloud.signIn(page, server, "admin", "/agents");
  await expect(page.getByRole("main")).toContainText("home");
  await agent.kill("SIGTERM");

  await open(page, `${server.url}/tokens`);
  await press(page, "Begin a rotation…");
  await submit(page, "Begin");
  await expect(rows(page, "Agents that have not learned the new authority")).toHaveCount(1);
  await save(page, "authority-rotating");
  await press(page, "Retire the old authority…");
  await save(page, "authority-retire");
  await submit(page, "Retire");
  await expect(region(page, "Certificate authority")).toContainText("still depend");
  await save(page, "authority-retired");
  await press(page, "Forget the retired…");
  await save(page, "authority-forget");
});
