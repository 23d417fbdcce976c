// Seeing an agent that was refused, and admitting it.

import { press, region, row, rows, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("an agent that was refused is listed, and connects once it is admitted", async ({ page, cloud }, info) => {
  const server = await cloud.server("one", "--group", "east");
  await cloud.swarm(server, 2);
  await cloud.signIn(page, server, "admin", "/agents");
  await expect(rows(page, "Agents")).toHaveCount(2);
  await expect(region(page, "Refused agents")).toBeHidden();

  const flags = ["--server", server.url, "--token", "mistyped", "--label", "env=<b>prod</b>"];
  cloud.agent("web-01", ...flags);
  await expect(rows(page, "Refused agents")).toHaveText([/web-01.*127\.0\.0\.1.*token is not known/]);
  await page.screenshot({ path: info.outputPath("listed.png") });

  await press(page, "Admit…");
  await expect(page.getByRole("dialog")).toContainText("web-01, with the labels env=<b>prod</b>");
  await page.getByLabel("Affinity group").selectOption("east");
  await page.screenshot({ path: info.outputPath("dialog.png") });
  await submit(page, "Admit");
  await expect(region(page, "Refused agents")).toBeHidden();

  // Its first enrolment ended its process, which a service manager would start again.
  cloud.agent("web-01", ...flags);
  await expect(row(page, "Agents", "web-01")).toContainText(/home.*east/);
});
