// People see and end their sessions, and admins see who was last here.

import { PASSWORD } from "../support/cloud.ts";
import { expectLive, fill, navigate, press, rows } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("a user ends a session in another browser", async ({ page, browser, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "viewer", "/");
  const other = await browser.newPage();
  await other.goto(server.url);
  await fill(other, { Name: "viewer", Password: PASSWORD });
  await press(other, "Sign in");
  await expectLive(other);

  await press(page, "Your sessions");
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([/Chrome.*127\.0\.0\.1.*this session/, /Chrome.*End/]);
  await press(dialog, "End");
  await expect(dialog).toContainText("You are signed in nowhere else.");
  await expect(other).toHaveURL(/sign-in/);
  await other.close();
});

test("an admin sees last uses, and ends another user's sessions", async ({ page, browser, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/users");
  const theirs = await browser.newPage();
  await cloud.signIn(theirs, server, "operator", "/");

  const user = rows(page, "Users").filter({ hasText: "operator" });
  await expect(user).toContainText(/ago.*from 127\.0\.0\.1/);
  await press(user, "Actions for user operator", "Sessions…");
  await press(page.getByRole("dialog"), "End all sessions");
  await expect(page.getByRole("dialog")).toContainText("They are signed in nowhere.");
  await expect(theirs).toHaveURL(/sign-in/);
  await theirs.close();

  await press(page, "Close");
  await navigate(page, "Tokens");
  await expect(rows(page, "Tokens").first()).toContainText("from 127.0.0.1");
});
