// One gesture is one press, and nothing lies over the buttons of a page.

import { button, open, press, region, row } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("a second click within a moment does nothing", async ({ page, demo }) => {
  const changes: string[] = [];
  page.on("request", (request) => {
    if (request.method() === "PATCH" && !request.url().includes("dry_run")) changes.push(request.postData() ?? "");
  });
  await open(page, `${demo}/servers`);
  const server = row(page, "Servers", "east-2");

  // The second half of a slow double click finds the opposite action under the pointer.
  await press(server, "Maintenance");
  await expect(button(server, "Normal")).toBeEnabled();
  await button(server, "Normal").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  // Two presses that the browser does not count as a double click, as from the keyboard.
  await button(server, "Normal").evaluate((normal: HTMLElement) => {
    normal.click();
    normal.click();
  });
  await expect(button(server, "Maintenance")).toBeEnabled();
  expect(changes).toEqual([expect.stringContaining('"mode":"maintenance"'), expect.stringContaining('"mode":"normal"')]);
});

test("the demo's controls take room of their own", async ({ page, demo }) => {
  await open(page, `${demo}/agents`);
  await expect(button(region(page, "Demo controls"), "Kill east-1")).toBeVisible();
  const overlap = async () => {
    await page.evaluate(() => {
      scrollTo(0, document.documentElement.scrollHeight);
    });
    const [main, controls] = [await page.getByRole("main").boundingBox(), await region(page, "Demo controls").boundingBox()];
    return main && controls ? main.y + main.height - controls.y : Infinity;
  };
  await expect.poll(overlap).toBeLessThanOrEqual(1);
});
