// The dialog of a user's sessions.

import { PASSWORD } from "../support/cloud.ts";
import { press } from "../support/console.ts";
import { expect, test } from "../support/fixtures.ts";
import { save } from "../support/screenshots.ts";

test.use({ bypassCSP: true });

test("sessions", async ({ page, cloud }) => {
  const server = await cloud.server("one");
  await cloud.signIn(page, server, "admin", "/users");
  for (const client of ["Mozilla/5.0 (iPhone) Safari/604.1", "roost/0.1.1"]) {
    const body = JSON.stringify({ name: "admin", password: PASSWORD });
    await fetch(`${server.url}/api/v1/sign-in`, { method: "POST", headers: { "user-agent": client }, body });
  }
  await press(page, "Your sessions");
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveCount(3);
  await save(page, "sessions");
});
