// Rotating the certificate authority, on the Tokens page.

import { press, region, rows, submit } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";

test("an admin rotates the authority, and is warned of the tokens that depend on the old one", async ({
  page,
  cloud,
}) => {
  await cloud.signIn(page, await cloud.server("one"), "admin", "/tokens");
  const card = region(page, "Certificate authority");
  await expect(card).toContainText("No rotation is under way.");

  await press(card, "Begin a rotation…");
  await submit(page, "Begin");
  await expect(card).toContainText("every agent has learned the new authority");
  const download = card.getByRole("link", { name: "Download certificates" });
  await expect(download).toHaveAttribute("href", /BEGIN%20CERTIFICATE.*BEGIN%20CERTIFICATE/);

  await press(card, "Retire the old authority…");
  await submit(page, "Retire");
  await expect(card).toContainText("still depend on its endorsement");
  await expect(rows(page, "Made under an earlier authority").first()).toBeVisible();

  await press(card, "Forget the retired…");
  await submit(page, "Forget, and cut them off");
  await expect(card).toContainText("The old authority is forgotten.");
});
