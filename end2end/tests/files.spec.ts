// Spreadsheets in and out, and the command line beside an open console.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { link, member, navigate, open, press, region, row, submit, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

async function choose(page: Page, buffer: Buffer): Promise<void> {
  await page.getByLabel("File", { exact: true }).setInputFiles({ name: "fleet.csv", mimeType: "text/csv", buffer });
}

async function exported(page: Page): Promise<string[]> {
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Export CSV").click()]);
  return (await readFile(await download.path(), "utf8")).trim().split("\r\n");
}

test("a spreadsheet is previewed, refused by line, and imported", async ({ page, demo, tolerate }) => {
  tolerate(refusal(400));
  await open(page, `${demo}/groups`);
  await press(page, "Import…");
  const dialog = page.getByRole("dialog");

  await choose(page, Buffer.alloc(4 * 1024 * 1024 + 1, "a"));
  await expect(dialog).toContainText("A file is at most 4 MiB.");
  await choose(page, Buffer.from("agent,group\nweb-01,north\n<b>ghost</b>,north\nweb-01,south\n"));
  await expect(dialog.getByRole("list", { name: "What to correct" }).getByRole("listitem")).toHaveText([
    'line 3 names "<b>ghost</b>", which is no agent of this cloud',
    "line 4 puts web-01 in south, but line 2 puts it in north",
  ]);
  await press(dialog, "Import");
  await expect(dialog.getByRole("alert")).toContainText("Nothing was imported");

  await choose(page, Buffer.from("\ufeffOur fleet\r\n\r\nGroup\tRack\tAgent\r\nnorth\t4\t Web-01 \r\nnorth\t\tdb-01\r\n", "utf16le"));
  await expect(region(dialog, "Preview")).toContainText("Moved db-01 and web-01 to north.");
  await expect(region(page, "north")).toBeHidden();
  await submit(page, "Import");
  await expect(member(region(page, "north"), "web-01")).toBeVisible();
  await press(toasts(page), "Undo");
  await expect(region(page, "north")).toContainText("0 agents");
});

test("a table is exported whole, as searched, with its formulas made text", async ({ page, demo }) => {
  await open(page, `${demo}/agents`);
  expect(await exported(page)).toHaveLength(1 + 60);
  await open(page, `${demo}/agents?q=group:west`);
  expect(await exported(page)).toHaveLength(1 + 20);

  await navigate(page, "Servers");
  await press(page, "More actions for west-1", "Maintenance with a reason…");
  await submit(page, "Start maintenance", { Reason: "=SUM(A1:A9)" });
  await open(page, `${demo}/events?q=kind:maintenance_started`);
  expect((await exported(page))[1]).toContain(`,"'=SUM(A1:A9)",`);
});

test("every table has an export that answers", async ({ page, demo }) => {
  await expect(await page.request.patch(`${demo}/api/v1/servers/west-1`, { data: { mode: "maintenance" } })).toBeOK();
  const failovers = (await (await page.request.get(`${demo}/api/v1/failovers`)).json()) as { items: { id: number }[] };
  const lists = ["", "servers", "agents", "events", "checks", "alerts", "notifications", "maintenance", "master-state"];
  const things = ["servers/east-1", "agents/web-01", "checks/host", "checks/backend", "events/1"];
  for (const path of [...lists, ...things, "reachability", "drills", "sites", `failovers/${failovers.items[0]?.id}`]) {
    await open(page, `${demo}/${path}`);
    const links = await page.locator("a[download]").all();
    const ofTables = page.locator('a[download]:not([href*="incident-report"], [href*="audit.jsonl"])');
    expect(await ofTables.count(), path).toBe(await page.locator("table, ul.incidents").count());
    for (const each of links) await expect(await page.request.get(demo + ((await each.getAttribute("href")) ?? ""))).toBeOK();
  }
});

test("what the command line does, an open console shows", async ({ page, cloud, sandbox }) => {
  const [one] = [await cloud.server("one"), await cloud.server("two")];
  await cloud.swarm(one, 4);
  await cloud.signIn(page, one, "viewer", "/servers");
  const remote = ["--server", one.url, "--token", await cloud.token("admin")];
  await expect.poll(() => sandbox.run("agents", "state:home", ...remote)).toMatch(/(node-\d+[^]*){4}/);

  const file = join(sandbox.folder, "cloud.toml");
  await writeFile(file, `${await sandbox.run("export", ...remote)}\n[groups.north]\nservers = ["one"]\n`);
  expect(await sandbox.run("apply", file, ...remote)).toContain("Moved one to north.");
  await expect(row(page, "Servers", "one")).toContainText("north");
  expect(await sandbox.run("apply", file, ...remote)).toContain("nothing changed");

  expect(await sandbox.run("drain", "two", "--wait", "--reason", "new disks", ...remote)).toBe("two is in maintenance.");
  await expect(region(page, "two is in maintenance")).toContainText("new disks");
});
