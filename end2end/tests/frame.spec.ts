// What surrounds every page: the tabs, the palette, the time zone, and the order of a table.

import { button, expectLive, link, navigate, open, press, rows, submit } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test.use({ timezoneId: "Asia/Tokyo" });

test("Ctrl+K finds things, pages and actions", async ({ page, demo }) => {
  await open(page, demo);
  const palette = page.getByRole("dialog", { name: "Find anything" });
  const active = palette.getByRole("option", { selected: true });
  const find = async (text: string) => {
    await expect(palette).toBeHidden();
    await page.keyboard.press("Control+k");
    await expect(palette.getByRole("combobox")).toBeFocused();
    await page.keyboard.type(text);
  };

  for (const [text, kind, path] of [
    ["web-07", "Agent", "/agents/web-07"],
    ["east-2", "Server", "/servers/east-2"],
    ["west", "Group", "/groups/west"],
    ["backend", "Check", "/checks/backend"],
    ["Drills", "Page", "/drills"],
  ] as const) {
    await find(text);
    await expect(active).toHaveText(`${text} ${kind}`);
    await page.keyboard.press("Enter");
    await expect(page).toHaveURL(demo + path);
  }

  await find("new");
  await page.keyboard.press("ArrowDown");
  await expect(active).toContainText("New check…");
  await page.keyboard.press("ArrowUp");
  await expect(active).toContainText("New group…");
  await page.keyboard.press("Enter");
  await submit(page, "Create", { Name: "north" });

  await find("edit backend");
  await expect(active).toContainText("Edit check backend…");
  await page.getByRole("combobox", { name: /^Find/ }).fill("remove web-07");
  await expect(active).toContainText("Remove agent web-07…");
  await page.keyboard.press("Escape");

  await press(page, "Find anything");
  await page.keyboard.press("Escape");
  await expect(button(page, "Find anything")).toBeFocused();
});

test("a page whose code cannot be fetched says so, and appears once it can", async ({ page, cloud, tolerate }) => {
  tolerate(refusal(404), /WebAssembly/);
  await cloud.signIn(page, await cloud.server("one"), "admin", "/servers");
  await page.route(/\.wasm/, (route) => route.fulfill({ status: 404 }));
  await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Access" }).click();
  await expect(page.getByRole("alert")).toContainText("This page could not be fetched");
  await page.unrouteAll();
  await expect(rows(page, "Users")).toHaveCount(1);
});

test("the palette tells a viewer why an action is disabled", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "viewer", "/");
  await page.keyboard.press("Meta+k");
  await page.getByRole("combobox").fill("drain one");
  const drain = page.getByRole("option", { disabled: true });
  await expect(drain).toContainText("takes the operator role; yours is viewer");
  await page.keyboard.press("Enter");
  await expect(drain).toBeVisible();
});

test("the tab and the order are in the URL, and the time zone is remembered", async ({ page, demo }) => {
  await open(page, demo);
  await expect(page.getByRole("navigation", { name: "Main" }).getByRole("link")).toHaveCount(11);

  await navigate(page, "Partition Events");
  await link(page, "When").click();
  await expect(page).toHaveURL(`${demo}/events?sort=at`);
  await expect(rows(page, "Partition events").first().getByRole("link").first()).toHaveAttribute("href", "/events/1");

  await navigate(page, "Servers");
  await link(page.getByRole("table", { name: "Servers" }), "Name").click();
  await expect(page).toHaveURL(/servers_sort=name/);
  await page.reload();
  await expectLive(page);
  await expect(rows(page, "Servers")).toHaveText([/west-1/, /east-2/, /east-1/]);

  await navigate(page, "Master State");
  const term = rows(page, "Terms").first();
  await expect(term).toContainText(/\d UTC\+9/);
  await press(page, "UTC");
  await expect(term).not.toContainText("UTC+9");
  await page.reload();
  await expectLive(page);
  await expect(page.getByRole("button", { name: "UTC", pressed: true })).toBeVisible();
  await expect(term).not.toContainText("UTC+9");
});
