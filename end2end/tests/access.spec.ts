// Signing in and out, and what a viewer is not allowed.

import { once } from "node:events";
import { type IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";

import { PASSWORD } from "../support/cloud.ts";
import { button, drag, expectLive, fill, navigate, press, region, submit, toasts } from "../support/console.ts";
import { expect, OUTAGE, refusal, test } from "../support/fixtures.ts";
import { Production } from "../support/production.ts";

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

test("a viewer changes their own password, and stays signed in", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(400));
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "viewer", "/");
  const password = "a better password";
  await press(page, "Change password");
  await fill(page, { "Current password": "a guess", "New password": password, "Repeat it": password });
  await press(page, "Save");
  await expect(page.getByRole("dialog")).toContainText("Current password is wrong");
  await submit(page, "Save", { "Current password": PASSWORD });

  await page.reload();
  await expectLive(page);
  await expect(await page.request.post(`${server.url}/api/v1/sign-in`, { data: { name: "viewer", password } })).toBeOK();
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

for (const kind of ["haproxy", "nginx"] as const) {
  test(`behind ${kind}, wrong passwords count against the client's own address`, async ({ sandbox }) => {
    const cloud = await Production.start(sandbox, `sqlite://${join(sandbox.folder, "roost.db")}`);
    // Each server counts for itself, so only one is left to answer.
    for (const server of cloud.servers.slice(1)) await server.process?.kill("SIGTERM");
    const url = `${await cloud.proxy(kind)}/api/v1/sign-in`;
    let forged = 0;
    const guessFrom = (localAddress: string) => async () => {
      const headers = { "x-forwarded-for": `192.0.2.${(forged += 1)}` };
      const post = request(url, { method: "POST", localAddress, headers, rejectUnauthorized: false, agent: false });
      const answer = once(post.end(JSON.stringify({ name: "ops", password: "a guess" })), "response");
      const [response] = (await answer.catch(() => [])) as IncomingMessage[];
      return response?.resume().statusCode;
    };

    await expect.poll(guessFrom("127.0.0.2"), { intervals: [50] }).toBe(429);
    await expect.poll(guessFrom("127.0.0.3")).toBe(401);
  });
}
