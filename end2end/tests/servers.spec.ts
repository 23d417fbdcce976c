// What an operator does to servers, and how a console behaves when its own server is in trouble.

import { button, connection, expectLive, fill, link, navigate, open, press, region, row, rows, submit, toasts } from "../support/console.ts";
import { expect, OUTAGE, refusal, test } from "../support/fixtures.ts";

const MARKUP = "</script><img src=x onerror=console.error(1)> 東京";

test("a server is edited, drained and removed", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE, refusal(404));
  await open(page, `${demo}/servers`);
  const server = row(page, "Servers", "east-2");

  await press(server, "More actions for east-2");
  await expect(button(server, "Remove…")).toBeDisabled();
  await expect(button(server, "Remove…")).toHaveAccessibleDescription(/east-2 is normal/);
  await press(server, "Edit endpoint and weight…");
  await fill(page, { Port: "70000" });
  await press(page, "Save");
  await expect(page.getByRole("alert")).toContainText("not a valid port");
  await press(page, "Cancel");

  await press(server, "More actions for east-2", "Edit endpoint and weight…");
  await submit(page, "Save", { Weight: "3" });
  await expect(server.getByRole("cell", { name: "3", exact: true })).toBeVisible();

  await link(server, "east-2").click();
  await expect(rows(page, "Connected agents").first()).toBeVisible();
  await press(page, "More actions for east-2", "Drain…");
  await submit(page, "Drain", { Reason: "new disks" });
  await expect(region(page, "east-2 is draining")).toContainText("remaining");
  await expect(region(page, "east-2 is in maintenance")).toContainText("new disks");
  await expect(region(page, "Connected agents")).toContainText("No agent is connected");
  await expect(region(page, "History")).toContainText("new disks");

  await press(page, "More actions for east-2", "Remove…");
  await submit(page, "Remove server");
  await expect(rows(page, "Servers")).toHaveCount(2);
});

test("an edit previews the whole form, and nothing while a field is wrong", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("only"), "operator", "/servers");
  await press(page, "More actions for only", "Edit endpoint and weight…");
  await fill(page, { Port: "9" });
  await expect(region(page, "Preview")).toContainText("only is running and listens on port");

  await fill(page, { Weight: "heavy" });
  await expect(region(page, "Preview")).toBeHidden();
  await expect(page.getByRole("dialog")).toContainText("There is no preview until this is corrected");
});

test("the last normal server needs force, and a reason is only ever text", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(409));
  await cloud.signIn(page, await cloud.server("only"), "operator", "/servers");

  await press(page, "Maintenance");
  await expect(page.getByRole("dialog")).toContainText("only is the last normal server");
  await submit(page, "Force maintenance");
  await expect(button(page, "Normal")).toBeVisible();
  await press(page, "More actions for only", "Edit reason and end…");
  await submit(page, "Save", { Reason: MARKUP });
  await expect(region(page, "only is in maintenance")).toContainText(MARKUP);

  await page.reload();
  await expectLive(page);
  await expect(region(page, "only is in maintenance")).toContainText(MARKUP);
});

test("a change through one server shows on another, and disturbs nobody there", async ({ page, context, cloud }) => {
  const [one, two] = [await cloud.server("one"), await cloud.server("two")];
  await cloud.signIn(page, one, "operator", "/servers");
  const other = await context.newPage();
  await open(other, `${two.url}/servers`);
  await press(other, "More actions for one", "Edit endpoint and weight…");
  await fill(other, { Weight: "42" });

  await press(row(page, "Servers", "one"), "Maintenance");

  await expect(row(other, "Servers", "one")).toContainText("maintenance");
  await expect(other.getByLabel("Weight", { exact: true })).toBeFocused();
  await expect(other.getByLabel("Weight", { exact: true })).toHaveValue("42");
});

test("a page whose server is silent or dead says so, and offers another", async ({ page, cloud, tolerate }) => {
  tolerate(OUTAGE);
  const [one, two] = [await cloud.server("one"), await cloud.server("two")];
  await cloud.signIn(page, one, "operator", "/servers");

  one.process.signal("SIGSTOP");
  await expect(connection(page)).toContainText("Not live, as of");
  one.process.signal("SIGCONT");
  await expectLive(page);

  await one.process.kill();
  await expect(page.getByRole("alert")).toContainText("one does not answer");
  await press(row(page, "Servers", "two"), "Maintenance");
  await expect(toasts(page)).toContainText("The server did not answer");

  await link(page, "Open on two").click();
  await expect(page).toHaveURL(`${two.url}/servers`);
  await expectLive(page);
  await expect(row(page, "Servers", "one")).toContainText("down");
  await navigate(page, "Overview");
  await expect(region(page, "Health")).toContainText("one has been down");
});
