// The Users and Tokens pages.

import { PASSWORD } from "../support/cloud.ts";
import { button, expectLive, fill, navigate, press, rows, submit, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("an admin invites, promotes and disables a user", async ({ page, browser, cloud, tolerate }) => {
  tolerate(refusal(409));
  await cloud.signIn(page, await cloud.server("one"), "admin", "/users");
  await press(page, "Disable");
  await expect(page.getByRole("dialog")).toContainText("Disable your own account?");
  await press(page, "Disable my account");
  await expect(page.getByRole("alert")).toContainText("admin is the last admin");
  await press(page, "Cancel", "Actions for user admin", "Change role…");
  await expect(page.getByRole("dialog")).toContainText("Only another admin can make you an admin again");
  await press(page, "Cancel", "Invite user");
  await fill(page, { Name: "Admin" });
  await press(page, "Create link");
  await expect(page.getByRole("alert")).toContainText("already a user admin");
  await fill(page, { Name: "night-shift" });
  await press(page, "Create link");
  const link = await page.getByRole("dialog").getByText("/welcome/").innerText();
  await press(page, "Close");
  await expect(rows(page, "Pending links")).toContainText("night-shift");
  const theirs = await browser.newPage();
  await theirs.goto(link);
  for (const field of await theirs.locator("input[type=password]").all()) await field.fill(PASSWORD);
  await theirs.getByRole("main").getByRole("button").click();
  await expectLive(theirs);
  await navigate(theirs, "Checks");
  await expect(button(theirs, "New check").first()).toBeDisabled();

  const user = rows(page, "Users").filter({ hasText: "night-shift" });
  await press(user, "Actions for user night-shift", "Change role…");
  await page.getByRole("dialog").getByLabel("Role").selectOption("operator");
  await submit(page, "Save");
  await expect(user).toContainText("operator");
  await expect(button(theirs, "New check").first()).toBeEnabled();

  await press(user, "Actions for user night-shift", "Reset password…");
  await press(page, "Create reset link");
  await expect(page.getByRole("dialog")).toContainText("/welcome/");
  await press(page, "Close");
  await press(rows(page, "Pending links").filter({ hasText: "password reset" }), "Revoke");
  await expect(toasts(page)).toContainText("Revoked the password reset link for night-shift");

  await press(user, "Disable");
  await expect(theirs).toHaveURL(/sign-in/);
  await theirs.close();
});

test("removing a user names the tokens that end with them", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/tokens");
  for (const [name, isTheClouds] of [["mine", "false"], ["shared", "true"]] as const) {
    await press(page, "New token");
    await fill(page, { Name: name, "Days until it expires": "never" });
    await page.getByRole("dialog").getByLabel("Owner").selectOption(isTheClouds);
    await press(page, "Create token");
    await expect(page.getByRole("dialog")).toContainText("roost_");
    await press(page, "Close");
  }
  await expect(rows(page, "Tokens").filter({ hasText: "shared" })).toContainText(/the cloud.*never/);

  await navigate(page, "Users");
  await press(page, "Actions for user admin", "Remove…");
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText(["the viewer token mine"]);
});

test("a token is shown once, and works until it is revoked", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/");
  await navigate(page, "Tokens");
  await press(page, "New token");
  await fill(page, { Name: "deploy", "Days until it expires": "7" });
  await press(page, "Create token");
  const token = await page.getByRole("dialog").getByText("roost_").innerText();
  await press(page, "Close");
  const status = async () =>
    (await fetch(`${server.url}/api/v1/servers`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status()).toBe(200);

  await press(rows(page, "Tokens").filter({ hasText: "deploy" }), "Revoke…");
  await submit(page, "Revoke token");
  expect(await status()).toBe(401);
});
