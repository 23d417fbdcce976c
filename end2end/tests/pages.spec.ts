// What holds for every page: it is whole before the wasm, it comes to life, and it fits a phone.

import type { Route } from "@playwright/test";
import { control, fill, latestFailover, link, open, press, region, row } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

/** Each page, and something on it that only the API can have supplied. */
const PAGES = {
  "/": "west-1",
  "/servers": "127.0.0.1:",
  "/servers/east-1": "127.0.0.1:",
  "/agents": "cache-01",
  "/agents/web-01": "2nd choice",
  "/groups": "web-01",
  "/topology": "20 connected",
  "/groups/west": "west-1",
  "/timeline": "created the cloud",
  "/events": "Group created",
  "/events/1": "Agents with a new primary",
  "/checks": "backend-http",
  "/checks/host": "web-01",
  "/checks/backend": "Epoch",
  "/commands": "No commands yet",
  "/federation": "This site trusts no caller",
  "/alerts": "Alerts",
  "/notifications": "Notifications",
  "/maintenance": "Maintenance",
  "/heartbeats": "Database latency",
  "/availability": "cache-01",
  "/master-state": "The cloud was new",
  "/failovers": "handed the lease over",
  "/topology?what-if=on&failed=east-1": "20 agents would move to east-2",
  "/reachability": "west-1",
  "/drills": "Drills",
  "/sites": "london",
  "/users": "There is no user yet",
  "/tokens": "by demo",
  "/wall": "west-1",
};

test("every page is readable without scripts, comes to life, and fits a phone", async ({ page, browser, demo }) => {
  await open(page, `${demo}/master-state`);
  const standby = await region(page, "Standbys").getByRole("cell").getByRole("link").first().innerText();
  await control(page, `Make ${standby} master`);
  const failover = await latestFailover(page, demo);

  const plain = await browser.newPage({ javaScriptEnabled: false });
  await page.setViewportSize({ width: 390, height: 844 });
  for (const [path, text] of Object.entries({ ...PAGES, [failover]: "What to check next" })) {
    await test.step(path, async () => {
      await plain.goto(demo + path);
      await expect(plain.getByRole("main")).toContainText(text);
      await open(page, demo + path);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
    });
  }
  await plain.close();

  await press(page, "Navigation");
  await link(page.getByRole("navigation", { name: "Main" }), "Servers").click();
  await expect(row(page, "Servers", "east-1")).toBeVisible();
  await expect(page).toHaveTitle("Servers · Roost");
});

test("what is not there answers 404, and the chosen theme is kept", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(404));
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "viewer", "/");
  await press(page, "Dark theme");

  for (const path of ["/nowhere", "/serversnine", "/servers/one/more", "/%C3%A9", "/servers/nine", "/agents/%3Cb%3E", "/events/first"]) {
    expect((await page.goto(server.url + path))?.status()).toBe(404);
    await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
  }
  await expect(page.getByRole("button", { name: "Dark theme", pressed: true })).toBeVisible();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("what is typed before the wasm arrives is kept, with the focus", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  const wasm = new Promise<Route>((hold) => void page.route(/roost_bg\.wasm/, hold));
  await page.goto(`${server.url}/sign-in`, { waitUntil: "commit" });
  await fill(page, { Name: "ops", Password: "half of it" });
  await (await wasm).continue();
  await expect(page.getByRole("button", { name: "Sign in" })).toBeEnabled();
  await page.keyboard.type(", and the rest");
  await expect(page.getByLabel("Name", { exact: true })).toHaveValue("ops");
  await expect(page.getByLabel("Password", { exact: true })).toHaveValue("half of it, and the rest");
});
