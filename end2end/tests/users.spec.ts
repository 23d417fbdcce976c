// The Users and Tokens pages.

import { PASSWORD } from "../support/cloud.ts";
import { expectLive, fill, navigate, press, rows, submit, toasts } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("an admin invites, promotes and disables a user", async ({ page, browser, cloud, tolerate }) => {
  tolerate(refusal(409));
  await cloud.signIn(page, await cloud.server("one"), "admin", "/users");
  await press(page, "Disable");
  await expect(toasts(page)).toContainText("admin is the last admin");

  await press(page, "Invite user");
  await fill(page, { Name: "night-shift" });
  await press(page, "Create link");
  const link = await page.getByRole("dialog").getByText("/welcome/").innerText();
  await press(page, "Close");
  const theirs = await browser.newPage();
  await theirs.goto(link);
  for (const field of await theirs.locator("input[type=password]").all()) await field.fill(PASSWORD);
  await theirs.getByRole("main").getByRole("button").click();
  await expectLive(theirs);

  const user = rows(page, "Users").filter({ hasText: "night-shift" });
  await press(user, "Actions for user night-shift", "Change role…");
  await page.getByRole("dialog").getByLabel("Role").selectOption("operator");
  await submit(page, "Save");
  await expect(user).toContainText("operator");
  await press(user, "Disable");
  await expect(theirs).toHaveURL(/sign-in/);
  await theirs.close();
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
