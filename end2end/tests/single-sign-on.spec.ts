// Single sign-on against a real OpenID Connect provider, and `roost login`.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Page } from "@playwright/test";

import { PASSWORD, type Server } from "../support/cloud.ts";
import { button, expectLive, fill, link, press, rows } from "../support/console.ts";
import { expect, OUTAGE, refusal } from "../support/fixtures.ts";
import { signOn, test } from "../support/single-sign-on.ts";

async function me(page: Page, server: Server): Promise<unknown> {
  const answer = await page.request.get(`${server.url}/api/v1/me`);
  return answer.ok() ? answer.json() : answer.status();
}

test("a sign-in that one server begins is finished by another, also after the key has changed", async ({
  page,
  provider,
  serve,
}) => {
  const [first, second] = [await serve(), await serve()];
  provider.divertTo = second.url;
  await signOn(page, `${first.url}/servers`, "eve");
  await expectLive(page);
  await expect(page).toHaveURL(`${second.url}/servers`);
  expect(provider.last.authorization).toContain("code_challenge_method=S256");
  expect(await me(page, first)).toMatchObject({ name: "eve", role: "operator", groups: ["east"] });

  provider.rotateKey();
  await signOn(page, `${first.url}/users`, "ada");
  await expectLive(page);
  await expect(rows(page, "Users")).toContainText([/ada.*single sign-on/, /eve.*single sign-on/]);
});

test("a person with no role gets nothing, and a matching name takes over no account", async ({
  page,
  cloud,
  provider,
  serve,
  tolerate,
}) => {
  tolerate(refusal(403));
  const server = await serve();
  await cloud.signIn(page, server, "admin", "/");

  await signOn(page, server.url, "sam");
  await expect(page.getByRole("alert")).toContainText("None of your groups");
  expect(await me(page, server)).toBe(401);

  provider.people.set("namesake", { name: "admin", groups: ["staff"] });
  await signOn(page, server.url, "namesake");
  await expectLive(page);
  expect(await me(page, server)).toMatchObject({ name: "admin-2", role: "viewer" });
});

test("an ID token for another audience, or one that is expired or badly signed, is refused", async ({
  page,
  provider,
  serve,
  tolerate,
}) => {
  tolerate(refusal(401));
  const server = await serve();
  const expectRefused = async (cause: string) => {
    await signOn(page, server.url, "ada");
    await expect(page.getByRole("alert")).toContainText(cause);
    expect(await me(page, server)).toBe(401);
  };
  for (const [claims, cause] of [
    [{ aud: "another-client" }, "Invalid audiences"],
    [{ exp: Math.floor(Date.now() / 1000) - 60 }, "Expired"],
    [{ iss: "https://other.invalid" }, "Invalid issuer"],
    [{ nonce: "another" }, "Invalid nonce"],
  ] as const) {
    provider.forgedClaims = claims;
    await expectRefused(cause);
  }
  provider.forgedClaims = {};
  provider.signsWithUnknownKey = true;
  await expectRefused("Signature verification failed");
});

test("a state works once, and only in the browser that began with it", async ({ page, context, provider, serve, tolerate }) => {
  tolerate(refusal(401));
  const [first, second] = [await serve(), await serve()];
  await page.goto(first.url);
  await press(page, "Use single sign-on");
  await expect(link(page, "ada")).toBeVisible();
  const attempt = (await context.cookies()).filter(({ name }) => name === "roost_sign_in_attempt");
  expect(attempt).toMatchObject([{ httpOnly: true }]);
  await link(page, "ada").click();
  await expectLive(page);

  await page.goto("about:blank");
  await context.clearCookies();
  await page.goto(provider.last.callback);
  await expect(page.getByRole("alert")).toContainText("began in another browser");

  // Even its own cookie and a fresh code do not revive it, at any server.
  await context.addCookies(attempt);
  provider.divertTo = second.url;
  await page.goto(provider.last.authorization);
  await link(page, "ada").click();
  await expect(page.getByRole("alert")).toContainText("has been used already. Sign in again.");
  expect(await me(page, first)).toBe(401);
});

test("an open console follows the provider's groups, and closes when its user is removed there", async ({
  page,
  provider,
  sandbox,
  serve,
  tolerate,
}) => {
  tolerate(OUTAGE, refusal(401));
  const [first, second] = [await serve("--oidc-recheck", "5s"), await serve("--oidc-recheck", "5s")];
  await signOn(page, first.url, "ada");
  await expectLive(page);

  // The provider takes each refresh token once, and ends the grant if two servers send the same.
  const renewals = async () => {
    expect(await Promise.all([me(page, first), me(page, second)])).toMatchObject([{ role: "admin" }, { role: "admin" }]);
    return provider.refreshTokens.length;
  };
  await expect.poll(renewals, { intervals: [50] }).toBeGreaterThan(3);
  const folder = join(sandbox.folder, "cloud");
  const files = readdirSync(folder).map((name) => join(folder, name));
  const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, "latin1"));
  expect(stored.join()).toContain(provider.issuer);
  expect(provider.refreshTokens.filter((token) => stored.join().includes(token))).toEqual([]);

  provider.people.set("ada", { name: "ada", groups: ["staff"] });
  await expect.poll(() => me(page, second)).toMatchObject({ role: "viewer" });

  provider.people.delete("ada");
  await expect(page).toHaveURL(/\/sign-in/);
  expect(await me(page, second)).toBe(401);
});

test("the topology's feed alone keeps a sign-in confirmed, and ends with it", async ({ page, provider, serve }) => {
  const server = await serve("--oidc-recheck", "5s");
  await signOn(page, server.url, "ada");
  await expectLive(page);
  // This page asks nothing by itself.
  await page.goto(`${server.url}/sign-in`);
  const follow = (ms: number) =>
    page.evaluate(
      (ms) =>
        new Promise<string>((resolve) => {
          const [feed, end] = [new WebSocket(`ws://${location.host}/api/v1/topology/live`), Date.now() + ms];
          feed.onclose = () => resolve("closed");
          feed.onmessage = () => {
            if (Date.now() < end) return;
            resolve("open");
            feed.close();
          };
        }),
      ms,
    );
  expect(await follow(7_000)).toBe("open");

  const opened = page.waitForEvent("websocket").then((feed) => feed.waitForEvent("framereceived"));
  const following = follow(15_000);
  await opened;
  provider.people.delete("ada");
  expect(await following).toBe("closed");
});

test("while the provider is down and passwords are off, only the host lets an admin in", async ({
  page,
  browser,
  provider,
  sandbox,
  serve,
  tolerate,
}) => {
  tolerate(OUTAGE, refusal(401));
  const server = await serve("--oidc-recheck", "5s", "--no-password-sign-in");
  await signOn(page, `${server.url}/users`, "ada");
  await expectLive(page);
  await expect(button(page, "Invite user")).toBeDisabled();
  await expect(button(page, "Invite user")).toHaveAttribute("title", /Password sign-in is turned off/);

  await provider.stop();
  await expect(page).toHaveURL(/\/sign-in/);
  await expect(button(page, "Use single sign-on")).toBeVisible();
  await expect(page.getByLabel("Password", { exact: true })).toHaveCount(0);
  await press(page, "Use single sign-on");
  await expect(page.getByRole("alert")).toContainText("The identity provider cannot be used now");

  const rescue = await browser.newPage();
  await rescue.goto(await sandbox.run("user", "link", "--name", "rescue", "--data-dir", join(sandbox.folder, "cloud")));
  await fill(rescue, { Password: PASSWORD });
  await press(rescue, "Save and sign in");
  await expectLive(rescue);
  expect(await me(rescue, server)).toMatchObject({ name: "rescue", role: "admin" });
  await rescue.close();

  await provider.start();
  await expect.poll(() => me(page, server)).toMatchObject({ name: "ada" });
});

test("roost login signs the command line in, until its user is removed at the provider", async ({
  page,
  provider,
  sandbox,
  serve,
  tolerate,
}) => {
  // The command may have ended by the time that the browser asks it for an icon.
  tolerate(/ERR_CONNECTION_REFUSED.*favicon/);
  const server = await serve("--oidc-recheck", "5s");
  const login = sandbox.start("login", "--server", server.url);
  await signOn(page, await login.says("stderr", /http:\S+port=\d+(?=\n)/), "eve");
  await press(page, "Approve");
  await link(page, "eve").click();
  await expect(page.getByText("The command line is signed in.")).toBeVisible();
  await login.says("stdout", /as eve \(operator of east\)/);
  expect(statSync(join(sandbox.folder, "config/roost/logins.json")).mode & 0o777).toBe(0o600);

  // Two sign-ins have had a refresh token each, so a third shows that the command line's has been used.
  const servers = () => sandbox.run("servers").catch((error: unknown) => String(error));
  await expect.poll(async () => (await servers()).includes("east-1") && provider.refreshTokens.length > 2).toBe(true);
  provider.people.delete("eve");
  await expect.poll(servers).toContain("no longer valid");
});

test("roost login takes a pasted code from a user with a password, and roost logout ends it", async ({
  page,
  cloud,
  sandbox,
}) => {
  const server = await cloud.server("east-1");
  await cloud.signIn(page, server, "viewer", "/");
  const login = sandbox.converse("login", "--server", server.url, "--no-browser");
  await page.goto(await login.says("stderr", /http:\S+challenge=\w{64}/));
  await press(page, "Approve");
  login.type(await page.getByRole("code").innerText());
  await login.says("stdout", /as viewer/);
  expect(await sandbox.run("servers")).toContain("east-1");

  const [saved] = JSON.parse(readFileSync(join(sandbox.folder, "config/roost/logins.json"), "utf8")) as { secret: string }[];
  await expect(sandbox.run("servers", "--server", server.url.replace("127.0.0.1", "localhost"))).rejects.toThrow("roost login");
  expect(await sandbox.run("logout")).toContain("Signed out");
  await expect(sandbox.run("servers", "--server", server.url, "--token", saved?.secret ?? "")).rejects.toThrow("no longer valid");
});
