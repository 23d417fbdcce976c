// Groups by rule, pins, labels from three sources, and tokens for hosts that come and go.

import { drag, fill, link, member, open, press, region, row, rows, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("a rule is previewed and followed, and a drag pins against it", async ({ page, demo }) => {
  await open(page, `${demo}/groups`);
  const [east, west] = [region(page, "east"), region(page, "west")];
  await expect(west).toContainText("By the rule dc=west");

  await press(page, "Actions for east", "Edit rule…");
  await fill(page.getByRole("dialog"), { Agents: "name:web-02", Priority: "1" });
  await expect(region(page, "Preview")).toContainText("web-02 changed group.");
  await expect(page.getByRole("list", { name: "Who moves" })).toContainText("web-02");
  await submit(page, "Save");
  await expect(east).toContainText("By the rule name:web-02, priority 1");

  await drag(page, member(east, "web-02"), "west");
  await expect(member(west, "web-02")).toHaveAttribute("title", /pinned here/);
  await open(page, `${demo}/agents/web-02`);
  const why = region(page, "Why is this agent here?");
  await expect(why).toContainText("Unpinned, it would go to east.");
  await press(page, "Unpin…");
  await submit(page, "Unpin");
  await expect(why).toContainText("The rule of west matches too, but east has a higher priority.");
});

test("all matches of a search are labelled, and an agent's page tells the sources apart", async ({ page, demo }) => {
  await open(page, `${demo}/agents?q=name:web-01,db-01+address:127.0.0.0/8`);
  await page.getByRole("checkbox", { name: "Select this page" }).check();
  await press(page, "Labels…");
  await fill(page.getByRole("dialog"), { Set: 'dc=west rack="row 4"' });
  await expect(region(page, "Preview")).toContainText("db-01 and web-01 changed group.");
  await submit(page, "Save");
  await expect(rows(page, "Agents")).toContainText(["rack=row 4", "rack=row 4"]);

  await link(page, "web-01").click();
  const details = region(page, "Details");
  await expect(details).toContainText(/from the host.*role=web.*from the token\s*none.*from an operator\s*dc=west/i);
  await press(page, "Labels…");
  await submit(page, "Save", { Remove: "dc rack" });
  await expect(link(details, "east")).toBeVisible();
});

test("Add agent makes a token whose agents get labels and are ephemeral", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "admin", "/agents");
  await page.getByRole("button", { name: "Add agent" }).first().click();
  await fill(page.getByRole("dialog"), { Labels: "dc=east", "Minutes until a gone agent is removed": "10" });
  await press(page, "Create command");
  const command = await page.getByRole("dialog").getByRole("code").innerText();
  cloud.agent("spot-01", ...command.slice(command.indexOf("--server")).split(" "));
  await press(page, "Close");
  await expect(row(page, "Agents", "spot-01")).toContainText(/ephemeral.*dc=east/);
  await link(page, "spot-01").click();
  await expect(region(page, "Details")).toContainText("when gone for 10 min");
});
