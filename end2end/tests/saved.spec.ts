// Saved searches, table views and topology layouts.

import { button, fill, link, navigate, open, press, rows, submit } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("searches, views and layouts are kept in the URL, saved and applied", async ({ page, demo, tolerate }) => {
  tolerate(refusal(409));
  const dialog = page.getByRole("dialog");
  const search = page.getByRole("searchbox");
  await open(page, `${demo}/agents?q=db-01`);
  await press(page, "Saved searches", "Save this search…");
  await expect(dialog).toContainText("shared with everyone");
  await submit(page, "Save", { Name: "first-db", Folder: "<b>Données</b>" });

  await search.fill("web");
  await press(page, "Saved searches", "Save this search…");
  await fill(dialog, { Name: "first-db" });
  await press(dialog, "Save");
  await expect(dialog.getByRole("alert")).toContainText("first-db");
  await press(page, "Cancel", "Saved searches");
  await link(page.getByRole("group", { name: "<b>Données</b>" }), "first-db shared").click();
  await expect(search).toHaveValue("db-01");
  await expect(rows(page, "Agents")).toHaveCount(1);

  const heads = page.getByRole("columnheader").filter({ hasText: /\w/ });
  const arranged = ["Name", "Group", "Connected to", "Primary", "Labels", "Version"];
  await press(page, "Columns");
  await page.getByRole("checkbox", { name: "State" }).press("Space");
  await button(page, "Move Group up").focus();
  for (const after of ["connected_to", "-state"]) {
    await page.keyboard.press("Enter");
    await expect(page).toHaveURL(new RegExp(`${after}%2Cgroup`));
    await expect(button(page, "Move Group up")).toBeFocused();
  }
  await expect(heads).toHaveText(arranged);
  await page.keyboard.press("Escape");
  await link(page, "Version").click();
  await press(page, "Views", "Save this view…");
  await submit(page, "Save", { Name: "by-version" });
  await open(page, `${demo}/agents`);
  await press(page, "Views");
  await link(page, "by-version shared").click();
  await expect(heads).toHaveText(arranged);
  await expect(heads.last()).toHaveAttribute("aria-sort", "ascending");

  await press(page, "Saved searches", "Rename first-db");
  await submit(page, "Rename", { "New name": "main-db" });
  await press(page, "Saved searches", "Delete main-db");
  await submit(page, "Delete");
  await press(page, "Saved searches");
  await expect(link(page, "first-db shared")).toBeHidden();
  await expect(link(page, "main-db shared")).toBeHidden();

  const boxes = page.getByRole("heading", { name: /^(east|west)$/ });
  await navigate(page, "Topology");
  await press(page, "Arrange", "Move west up", "Layouts", "Save this layout…");
  await submit(page, "Save", { Name: "west-first" });
  await press(page, "Arrange", "Reset");
  await expect(boxes).toHaveText(["east", "west"]);
  await press(page, "Layouts");
  await link(page, "west-first shared").click();
  await expect(boxes).toHaveText(["west", "east"]);
  await page.reload();
  await expect(boxes).toHaveText(["west", "east"]);

  await open(page, `${demo}/checks`);
  await search.fill("name:nothing");
  await expect(page.getByRole("heading", { name: "No check matches" })).toBeVisible();
});

test("a viewer keeps a search private, and then shares it", async ({ page, cloud }) => {
  await cloud.signIn(page, await cloud.server("one"), "viewer", "/events?q=one");
  await press(page, "Saved searches", "Save this search…");
  await submit(page, "Save", { Name: "mine" });
  await press(page, "Saved searches");
  await expect(link(page, "mine private")).toBeVisible();
  await press(page, "Save this search…");
  await page.getByLabel("Who sees it").selectOption("shared");
  await page.getByLabel("If the name is taken").selectOption("replace");
  await submit(page, "Save", { Name: "mine" });
  await press(page, "Saved searches");
  await expect(link(page, "mine shared")).toBeVisible();
});
