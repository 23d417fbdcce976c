// The Federation page, over a real NATS node and real brokers.

import { fill, navigate, press, region, row, rows, submit } from "../support/console.ts";
import { federate, trust } from "../support/federation.ts";
import { expect, test } from "../support/fixtures.ts";

test("each network shows for itself, and is searched and called", async ({ page, cloud }) => {
  const { hq, london, tokyo, nats, publicKey } = await federate(cloud);
  await trust(london, publicKey);
  await cloud.signIn(page, hq, "operator", "/federation");
  await expect(region(page, "london")).toContainText(/1 of 1 normal.*london-1.*2 of 2 connected.*\d+ ms.*london-broker/);
  await expect(region(page, "tokyo")).toContainText("does not trust the key");
  await expect(region(page, "us-east")).toContainText("No broker serves this network");
  await trust(tokyo, publicKey);
  await expect(region(page, "tokyo")).toContainText("2 of 2 connected");

  await page.getByRole("searchbox").fill("db");
  await expect(rows(page, "Agents found")).toHaveText([/london-db.*home/, /tokyo-db.*home/]);
  await expect(region(page, "Agents found")).toContainText(/us-east\s*not searched/);

  tokyo.broker.signal("SIGSTOP");
  await press(page, "Call the networks");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("To", { exact: true }).selectOption("Agents by name");
  await fill(dialog, { Names: "london-db tokyo-db paris-db" });
  await press(dialog, "Send");
  await expect(dialog.getByRole("listitem")).toHaveText([/london.*complete/, /tokyo.*under way/, /us-east.*failed/]);
  tokyo.broker.signal("SIGCONT");
  await expect(rows(page, "Replies")).toHaveText([/london-db.*pong.*london-broker.*london-1/, /tokyo-db.*pong/]);
  await expect(dialog).toContainText("1 agent not found in london and tokyo: paris-db");
  await press(dialog, "Close");

  await page.setViewportSize({ width: 390, height: 844 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
  await nats.kill();
  await expect(page.getByRole("main")).toContainText("This server has no connection to NATS");
  await expect(region(page, "london")).toContainText("unreachable");

  await page.setViewportSize({ width: 1440, height: 900 });
  await tokyo.cloud.signIn(page, tokyo.server, "viewer", "/commands");
  await expect(row(page, "Commands", "ping")).toContainText(/operator via hq.*through tokyo-broker/);
});

test("a call keeps every reply, and tells a refusal from an agent that is not there", async ({ page, cloud }) => {
  const { hq, london, publicKey } = await federate(cloud);
  await trust(london, publicKey);
  await cloud.signIn(page, hq, "operator", "/federation");
  const dialog = page.getByRole("dialog");

  await press(page, "Call the networks");
  await dialog.getByLabel("To", { exact: true }).selectOption("Agents by name");
  await fill(dialog, { Names: "tokyo-db" });
  await press(dialog, "Send");
  await expect(dialog.getByRole("listitem")).toHaveText([/london.*no agent matched/, /tokyo.*failed.*does not trust/, /failed/]);
  await expect(dialog).toContainText("1 agent not found in london: tokyo-db");
  await press(dialog, "Close");

  // One real reply stands for 150.
  await page.route(/federation\/commands/, async (route) => {
    const roundup = (await (await route.fetch()).json()) as { replies: object[] };
    const replies = Array.from({ length: 150 }, (_, at) => ({ ...roundup.replies[0], agent: `web-${at}` }));
    await route.fulfill({ json: { ...roundup, replies } });
  });
  await press(page, "Call the networks");
  await dialog.getByLabel("Network", { exact: true }).selectOption("london");
  await press(dialog, "Send");
  await expect(rows(page, "Replies")).toHaveCount(50);
  await press(dialog, "Next", "Next");
  await expect(dialog.getByRole("navigation", { name: "Pages" })).toContainText("101–150 of 150");
  await expect(rows(page, "Replies")).toHaveCount(50);
});

test("an admin trusts a caller, changes its role, and ends the trust", async ({ page, cloud, sandbox }) => {
  const key = await sandbox.run("key", "create", `${sandbox.folder}/caller.key`);
  await cloud.signIn(page, await cloud.server("one"), "admin", "/");
  await navigate(page, "Federation");
  await expect(page.getByRole("heading", { name: "Federation is not set up on this server" })).toBeVisible();

  await press(page, "Trust a caller");
  const dialog = page.getByRole("dialog");
  await fill(dialog, { Name: "hq", "Public key": key.slice(1) });
  await press(dialog, "Trust");
  await expect(dialog).toContainText("64 hexadecimal digits");
  await submit(page, "Trust", { "Public key": key });
  await expect(rows(page, "Trusted callers")).toHaveText([new RegExp(`hq.*viewer.*${key}`)]);

  await press(page, "Actions for caller hq", "Edit…");
  await dialog.getByLabel("Role").selectOption("operator");
  await submit(page, "Save");
  await expect(rows(page, "Trusted callers")).toHaveText([/hq.*operator/]);
  await press(page, "Actions for caller hq", "Delete…");
  await submit(page, "Stop trusting");
  await expect(region(page, "Trusted callers")).toContainText("This site trusts no caller");
});
