// The pages of single sign-on and of `roost login`.

import { button, press } from "../support/console.ts";
import { expect, refusal } from "../support/fixtures.ts";
import { save } from "../support/screenshots.ts";
import { signOn, test } from "../support/single-sign-on.ts";

test.use({ bypassCSP: true });

test("signing in through a provider", async ({ page, serve, tolerate }) => {
  tolerate(refusal(403));
  const { url } = await serve("--oidc-name", "Example Corp");
  await page.goto(url);
  await expect(button(page, "Use single sign-on")).toBeEnabled();
  await save(page, "single-sign-on");

  await signOn(page, url, "sam");
  await expect(page.getByRole("alert")).toBeVisible();
  await save(page, "single-sign-on-refused");

  await signOn(page, `${url}/login?challenge=${"0".repeat(64)}`, "ada");
  await expect(button(page, "Approve")).toBeEnabled();
  await save(page, "login");
  await press(page, "Approve");
  await page.getByRole("link", { name: "ada" }).click();
  await expect(page.getByRole("code")).toBeVisible();
  await save(page, "login-code");
});
