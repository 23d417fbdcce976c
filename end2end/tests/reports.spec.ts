// Availability and the incident report, after a server has been killed.

import { readFile } from "node:fs/promises";
import { control, latestFailover, link, navigate, open, press, row, rows } from "../support/console.ts";
import { expect, refusal, test } from "../support/fixtures.ts";

test("a killed server shows in the availability and in its failover's incident report", async ({ page, demo, tolerate }) => {
  tolerate(refusal(400));
  await open(page, `${demo}/failovers`);
  await control(page, "Kill west-1");
  await expect(rows(page, "Failovers")).toHaveText([/west-1's process ended/]);

  await open(page, demo + (await latestFailover(page, demo)));
  await press(page, "Incident report");
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "As HTML").click()]);
  expect(await readFile(await download.path(), "utf8")).toMatch(/<h1>Incident report: west-1's process ended[^]*Detection/);

  await navigate(page, "Availability");
  await link(page.getByRole("group", { name: "Rows" }), "Servers").click();
  await expect(rows(page, "Availability").first()).toContainText(/west-1\s*[\d.]+%\s*[\d.]+ m?s/);
  await expect(row(page, "Availability", "east-1")).toContainText("100%");

  await page.getByLabel("To", { exact: true }).fill("2001-01-01");
  await press(page, "Show");
  await expect(page.getByRole("alert")).toContainText("before the oldest record");
  await link(page, "Hour").click();
  await expect(rows(page, "Availability")).toHaveCount(3);
});
