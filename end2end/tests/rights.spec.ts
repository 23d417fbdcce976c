// An operator who is limited to one group.

import { PASSWORD } from "../support/cloud.ts";
import { button, drag, expectLive, fill, navigate, press, row, rows, submit, toasts } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("an operator of one group changes that group, and is told why not the other", async ({ page, browser, cloud }) => {
  const server = await cloud.server("one", "--group", "east");
  await cloud.server("two", "--group", "west");
  await cloud.signIn(page, server, "admin", "/users");
  const dialog = page.getByRole("dialog");
  await press(page, "Invite user");
  await fill(page, { Name: "erin" });
  await dialog.getByLabel("Role", { exact: true }).selectOption("operator");
  await dialog.getByLabel("May change").selectOption("true");
  await expect(dialog.getByRole("checkbox")).toHaveCount(2);
  await press(page, "Create link");
  await expect(dialog).toContainText("Groups must have at least one ticked");
  await dialog.getByRole("checkbox", { name: "east" }).check();
  await press(page, "Create link");
  const link = await dialog.getByText("/welcome/").innerText();
  await press(page, "Close");

  const theirs = await browser.newPage();
  await theirs.goto(link);
  for (const field of await theirs.locator("input[type=password]").all()) await field.fill(PASSWORD);
  await theirs.getByRole("main").getByRole("button").click();
  await expectLive(theirs);
  const user = rows(page, "Users").filter({ hasText: "erin" });
  await expect(user).toContainText("operator of east");

  await navigate(theirs, "Affinity Groups");
  await expect(button(theirs, "New group").first()).toHaveAccessibleDescription(/affects the whole cloud/);
  const mark = (name: string) => theirs.locator(`[data-member="server:${name}"]`);
  await drag(theirs, mark("one"), "west");
  await expect(toasts(theirs)).toContainText("This move affects the group west");
  await mark("two").click();
  await press(theirs, "Move to");
  await expect(button(theirs, "east")).toHaveAccessibleDescription(/two is in the group west/);
  await theirs.keyboard.press("Escape");
  await navigate(theirs, "Servers");
  const other = button(row(theirs, "Servers", "two"), "Maintenance");
  await expect(other).toBeDisabled();
  await expect(other).toHaveAccessibleDescription(/two is in the group west, and you are an operator only of east/);
  await press(row(theirs, "Servers", "one"), "Maintenance");
  await expect(toasts(theirs)).toContainText("one is in maintenance");

  await press(user, "Actions for user erin", "Change role…");
  await expect(dialog.getByRole("checkbox", { name: "east" })).toBeChecked();
  await dialog.getByRole("checkbox", { name: "west" }).check();
  await submit(page, "Save");
  await expect(user).toContainText("operator of east and west");
  await expect(other).toBeEnabled();
  await theirs.close();
});
