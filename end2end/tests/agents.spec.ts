// Finding, moving, adding and removing agents.

import { expectLive, link, open, press, region, row, rows, submit } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("agents are paged, sorted, searched, and moved or removed together", async ({ page, demo }) => {
  await open(page, `${demo}/agents`);
  const listed = rows(page, "Agents");
  const search = page.getByRole("searchbox", { name: "Search agents" });
  await expect(listed).toHaveCount(50);
  await link(page, "Next").click();
  await expect(listed).toHaveCount(10);
  await link(page, "Name").click();
  await expect(listed).toHaveCount(50);
  await expect(listed.first()).toContainText("web-");

  await page.keyboard.press("/");
  await page.keyboard.type("grop:");
  await expect(page.getByRole("alert")).toContainText('There is no filter "grop"');
  await search.fill("");
  await search.pressSequentially("name:db-01,db-02");
  await expect(listed).toHaveCount(2);
  await expect(page).toHaveURL(/q=name%3Adb-01%2Cdb-02/);

  await page.getByRole("checkbox", { name: "Select this page" }).check();
  await press(page, "Move to", "No group");
  await expect(page.getByRole("group", { name: "Selection" })).toBeHidden();
  await search.fill("");
  await press(page, "Group");
  await link(page, "No group").click();
  await expect(search).toHaveValue("-group:*");
  await expect(listed).toHaveCount(2);

  await page.getByRole("checkbox", { name: "Select db-01" }).check();
  await press(page, "Select all 2", "Remove…");
  await expect(page.getByRole("dialog")).toContainText("db-01, db-02");
  await submit(page, "Remove");
  await link(page, "Show all agents").click();
  await expect(page.getByRole("paragraph").getByText("58 agents")).toBeVisible();
});

test("rows keep their order under the pointer", async ({ page, demo }) => {
  await open(page, `${demo}/agents?q=name:db-01,db-02&sort=group`);
  const listed = rows(page, "Agents");
  const agents = await listed.getByRole("link", { name: /^db-/ }).allInnerTexts();
  const [upper = "", lower = ""] = agents;
  await listed.first().hover();

  await page.request.post(`${demo}/api/v1/groups`, { data: { name: "aaa" } });
  await page.request.post(`${demo}/api/v1/groups/aaa/members`, { data: { agents: [lower] } });
  await expect(listed).toContainText([upper, "aaa"]);

  await page.getByRole("heading", { name: "Agents" }).hover();
  await expect(listed).toContainText([lower, upper]);
});

test("the command of Add agent enrols one, whose label is only ever text", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(404));
  const server = await cloud.server("one");
  await cloud.server("two");
  await cloud.signIn(page, server, "admin", "/agents");
  await expect(page.getByRole("heading", { name: "No agents yet" })).toBeVisible();

  await page.getByRole("button", { name: "Add agent" }).first().click();
  await press(page, "Create command");
  const command = await page.getByRole("dialog").getByRole("code").innerText();
  const label = "note=<b>bold</b>, 100%25 & more";
  cloud.agent("web-01", ...command.slice(command.indexOf("--server")).split(" "), "--label", label);
  await press(page, "Close");

  await expect(row(page, "Agents", "web-01")).toContainText("home");
  await link(page, label).click();
  await expect(page.getByRole("searchbox")).toHaveValue(/^note=/);
  await page.reload();
  await expectLive(page);
  await link(page, "web-01").click();
  const list = page.getByRole("list", { name: "Failover list" }).getByRole("listitem");
  await expect(list).toHaveText([/primary.*connected/, /2nd choice/]);
  await expect(region(page, "Details")).toContainText(label);
  await expect(rows(page, "Moves").first()).toContainText("started");

  await press(page, "Remove…");
  await submit(page, "Remove");
  await expect(page.getByRole("heading", { name: "No agents yet" })).toBeVisible();
});
