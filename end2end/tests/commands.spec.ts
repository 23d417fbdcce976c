// Sending a command from the console, and watching its replies.

import { fill, link, navigate, open, press, region, row, rows } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("replies come in live, and the silent are named until they answer", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(404));
  const server = await cloud.server("one");
  const enrolment = ["--server", server.url, "--token", await cloud.token("agent")];
  const [quick, slow] = [cloud.agent("quick", ...enrolment), cloud.agent("slow", ...enrolment)];
  await cloud.signIn(page, server, "operator", "/agents");
  for (const name of ["quick", "slow"]) await expect(row(page, "Agents", name)).toContainText("home");
  await navigate(page, "Commands");

  await press(page, "Send a command");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("To", { exact: true }).selectOption("Agents by name");
  await fill(dialog, { Names: "quick, slwo" });
  await press(dialog, "Send");
  await expect(dialog.getByRole("alert")).toContainText("no agent named slwo");
  await fill(dialog, { Names: "quick slow" });
  slow.signal("SIGSTOP");
  await press(dialog, "Send");

  await expect(row(page, "Replies", "quick")).toContainText("pong");
  await expect(page.getByRole("main")).toContainText("1 agent to come: slow");
  slow.signal("SIGCONT");
  await expect(rows(page, "Replies")).toHaveCount(2);
  await expect(page.getByRole("main").getByRole("status")).toHaveText("2 of 2 answered.");

  await quick.kill();
  await navigate(page, "Commands");
  await press(page, "Send a command");
  await dialog.getByLabel("Action").selectOption("Show the failover list");
  await press(dialog, "Send");
  await expect(row(page, "Replies", "slow")).toContainText("one (current)");
  await expect(page.getByRole("main")).toContainText("1 agent did not answer: quick");

  await open(page, `${server.url}/commands`);
  await expect(row(page, "Commands", "ping")).toContainText(/quick and slow.*operator.*complete.*2 of 2/);
  await expect(row(page, "Commands", "failover-list")).toContainText(/all agents.*partial.*1 of 2/);
  await link(page, "ping").click();
  await expect(rows(page, "Replies")).toHaveCount(2);
  await open(page, page.url());
  await expect(rows(page, "Replies")).toHaveCount(2);
});

test("a switch has no default audience, and is previewed", async ({ page, cloud }) => {
  const one = await cloud.server("one");
  cloud.agent("web", "--server", one.url, "--token", await cloud.token("agent"));
  await cloud.signIn(page, one, "operator", "/agents");
  await expect(row(page, "Agents", "web")).toContainText("home");
  await open(page, `${one.url}/commands`);

  await press(page, "Send a command");
  const dialog = page.getByRole("dialog");
  const audience = dialog.getByLabel("To", { exact: true });
  await dialog.getByLabel("Action").selectOption("Switch to a server");
  await expect(audience).toHaveValue("");
  await fill(dialog, { Server: "two" });
  await press(dialog, "Send");
  await expect(dialog).toContainText("must say which agents are to move");

  await audience.selectOption("All agents");
  await expect(region(dialog, "Preview")).toContainText("This cloud has no server named two.");
  await fill(dialog, { Server: "one" });
  await expect(region(dialog, "Preview")).not.toContainText("no server named");
  await expect(region(dialog, "Preview")).toContainText("No agent would move.");
  await press(dialog, "Send");
  await expect(row(page, "Replies", "web")).toBeVisible();
});
