// Signing in and out, and what a viewer is not allowed.

import { PASSWORD } from "../support/cloud.ts";
import { button, drag, expectLive, fill, navigate, press, region, toasts } from "../support/console.ts";
import { expect, OUTAGE, refusal, test } from "../support/fixtures.ts";

test("the first start's link makes an admin, once", async ({ page, context, cloud, tolerate }) => {
  tolerate(refusal(400), refusal(401), refusal(404), OUTAGE);
  const server = await cloud.server("one");
  const welcome = server.url + (await server.process.says("stderr", /\/welcome\/[\w-]+/));

  await page.goto(welcome);
  await fill(page, { Name: "alice", Password: "short" });
  await press(page, "Save and sign in");
  await expect(page.getByRole("alert")).toContainText("A password has 10");
  await fill(page, { Password: PASSWORD });
  await press(page, "Save and sign in");
  await expectLive(page);

  await press(page, "Sign out");
  await expect(page).toHaveURL(/\/sign-in/);
  await page.goto(welcome);
  await expect(page.getByRole("link", { name: "Go to sign-in" })).toBeVisible();

  await page.goto(`${server.url}/agents?q=web`);
  await fill(page, { Name: "alice", Password: "not the password" });
  await press(page, "Sign in");
  await expect(page.getByRole("alert")).toBeVisible();
  await fill(page, { Password: PASSWORD });
  await press(page, "Sign in");
  await expect(page).toHaveURL(`${server.url}/agents?q=web`);
  await expectLive(page);

  await context.clearCookies();
  await expect(page).toHaveURL(/\/sign-in\?next=%2Fagents/);
});

test("a viewer's actions are disabled, and say why", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "viewer", "/servers");
  const actions = [
    ["Servers", "Maintenance", "operator"],
    ["Agents", "Add agent", "admin"],
    ["Checks", "New check", "operator"],
    ["Commands", "Send a command", "operator"],
    ["Federation", "Trust a caller", "admin"],
    ["Partition Events", "Rebalance…", "operator"],
    ["Partition Events", "Purge…", "admin"],
    ["Affinity Groups", "New group", "operator"],
  ] as const;
  for (const [where, name, role] of actions) {
    await navigate(page, where);
    const action = button(page, name).first();
    await expect(action).toBeDisabled();
    await expect(action).toHaveAccessibleDescription(new RegExp(`takes the ${role} role; yours is viewer`));
  }

  await drag(page, region(page, "No group").getByRole("option", { name: "one" }), "No group");
  await expect(toasts(page)).toContainText("Changing groups takes the operator role");
});
