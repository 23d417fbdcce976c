// An alert from end to end: it is notified, acknowledged, silenced by a window, and resolved.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { button, control, fill, link, navigate, open, press, row, rows, submit } from "../support/console.ts";
import { test as base, expect } from "../support/fixtures.ts";

/** `receiver` is the URL of a webhook of the test's own, on loopback. */
const test = base.extend<{ receiver: string }>({
  receiver: async ({}, use) => {
    const receiver = createServer((_, response) => response.end("thanks")).listen(0, "127.0.0.1");
    await once(receiver, "listening");
    await use(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/hook`);
    receiver.close().closeAllConnections();
  },
});

test("an alert is notified, acknowledged, silenced and resolved", async ({ page, demo, receiver }) => {
  await open(page, `${demo}/notifications`);
  const dialog = page.getByRole("dialog");
  const alert = row(page, "Alerts", "backend");

  await test.step("a destination shows its secret once, and takes a test", async () => {
    await press(page, "New destination");
    await fill(dialog, { Name: "pager", URL: receiver });
    await press(dialog, "Create");
    await expect(dialog.getByRole("code")).toHaveText(/\S{16}/);
    await submit(page, "Done");
    await press(rows(page, "Destinations").filter({ hasText: "pager" }), "Send a test");
    await expect(dialog.getByRole("status")).toContainText(/Delivered in.*200/);
    await submit(page, "Done");

    await button(page, "New rule").first().click();
    await dialog.getByLabel("Destination").selectOption("pager");
    await expect(dialog.getByLabel("Saved search")).toBeVisible();
    await submit(page, "Create", { Name: "on-call", Query: "check:backend" });
  });

  await test.step("an alert is delivered, counted and acknowledged", async () => {
    await control(page, "Break backend");
    await expect(rows(page, "Delivery log").filter({ hasText: "on-call" })).toHaveText([/firing.*delivered/]);
    await expect(page.getByRole("link", { name: /^Alerts \d+$/ })).toBeVisible();
    await navigate(page, "Alerts");
    await page.getByRole("searchbox").fill("check:backend");
    await expect(rows(page, "Alerts")).toHaveText([/critical.*open/]);
    await press(alert, "Acknowledge");
    await expect(alert).toContainText("acknowledged by demo");
    await expect(button(alert, "Unacknowledge")).toBeFocused();
  });

  await test.step("a window silences it, until it is deleted", async () => {
    await navigate(page, "Maintenance");
    await button(page, "New window").first().click();
    await submit(page, "Create", { Name: "repair", Reason: "<b>New disk</b>", Query: "check:backend" });
    const repair = row(page, "Maintenance windows", "check:backend");
    await expect(repair).toContainText(/active.*<b>New disk<\/b>.*ends in 59 min/);
    await press(repair, "Actions for window repair", "Edit…");
    await dialog.getByLabel("Repeats").selectOption("Every week");
    await submit(page, "Save", { Duration: "2" });
    await expect(repair).toContainText(/active.*days at .*for 2 hours/);
    await link(repair, "check:backend").click();
    await expect(alert).toContainText("silenced by repair");
    await link(alert, "repair").click();
    await press(repair, "Actions for window repair", "Delete…");
    await submit(page, "Delete window");
    await expect(repair).toBeHidden();
  });

  await control(page, "Mend backend");
  await navigate(page, "Alerts");
  await page.getByRole("searchbox").fill("check:backend");
  await expect(alert).toContainText("resolved");
});
