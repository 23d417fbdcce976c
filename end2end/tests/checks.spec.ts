// Defining and running checks, a monitor's failover, and an agent's results and ledger.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Locator } from "@playwright/test";
import { button, control, fill, link, navigate, open, press, region, row, rows, submit } from "../support/console.ts";
import { test as base, expect, OUTAGE, refusal } from "../support/fixtures.ts";

/** `shop` is the URL of a web server of the test's own, on loopback. At `echo` it repeats what it was sent. */
const test = base.extend<{ shop: string }>({
  shop: async ({}, use) => {
    const shop = createServer(({ url, method, headers }, response) => {
      const echo = [method, headers["x-key"], headers["content-length"], headers.authorization].join(" ");
      response.end(url === "/echo" ? echo : "open for business");
    }).listen(0, "127.0.0.1");
    await once(shop, "listening");
    await use(`http://127.0.0.1:${(shop.address() as AddressInfo).port}/`);
    shop.close().closeAllConnections();
  },
});

/** The value of one term in a list of facts. */
function fact(scope: Locator, term: string): Locator {
  return scope.locator(`dt:text-is("${term}") + dd`);
}

test("a check is refused field by field, created, edited, run and deleted", async ({ page, cloud, shop, tolerate }) => {
  tolerate(refusal(400), refusal(404), refusal(409));
  const server = await cloud.server("one");
  const flags = ["--server", server.url, "--token", await cloud.token("agent")];
  cloud.agent("web-01", ...flags, "--label", "role=web");
  const second = cloud.agent("web-02", ...flags, "--label", "role=web");
  cloud.agent("db-01", ...flags);
  await cloud.signIn(page, server, "operator", "/checks");
  await expect(page.getByRole("heading", { name: "No checks yet" })).toBeVisible();
  const dialog = page.getByRole("dialog");
  const field = (label: string) => dialog.getByLabel(label, { exact: true });

  await test.step("the form follows the kind and the place", async () => {
    await button(page, "New check").first().click();
    await expect(field("Agents that match")).toContainText("Matches 3 agents");
    await field("Runs on").selectOption("cloud");
    await expect(field("Preferred group")).toBeVisible();
    await field("Kind").selectOption("host");
    await expect(field("Memory: critical at")).toHaveAttribute("placeholder", "97");
    for (const label of ["Target", "Runs on", "Preferred group"]) await expect(field(label)).toBeHidden();
    await field("Kind").selectOption("http");
    await field("Runs on").selectOption("agents");
  });

  await test.step("each fault stands beside its field", async () => {
    await fill(dialog, { Name: "the shop", Target: "shop", Query: "role=web", "Interval (ms)": "5" });
    await fill(dialog, { "Latency: warning at": "9000", "Latency: critical at": "10" });
    await expect(field("Agents that match")).toHaveText("Matches 2 agents: web-01 and web-02.");
    await press(dialog, "Create");
    await expect(field("Name")).toHaveAccessibleDescription(/not a valid check name/);
    await fill(dialog, { Name: "shop" });
    await press(dialog, "Create");
    await expect(field("Target")).toHaveAccessibleDescription(/must be a URL/);
    await expect(field("Target")).toBeFocused();
    await expect(field("Interval (ms)")).toHaveAccessibleDescription(/must be from 100/);
    await expect(field("Latency: critical at")).toHaveAccessibleDescription(/must reach its warning before/);
    await expect(field("Name")).not.toHaveAttribute("aria-invalid");
    await submit(page, "Create", { Target: shop, "Interval (ms)": "500", "Latency: critical at": "" });
    await expect(page).toHaveURL(/\/checks\/shop$/);
    await expect(rows(page, "Agents")).toContainText([/web-01ok/, /web-02ok/]);
  });

  await test.step("an edit keeps what it does not touch", async () => {
    await press(page, "Edit…");
    await submit(page, "Save", { "Body text": "<b>closed</b>" });
    await expect(region(page, "Agents")).toContainText("2 critical");
    await expect(fact(region(page, "Definition"), "Body text")).toHaveText("<b>closed</b>");
    await expect(fact(region(page, "Definition"), "Latency")).toHaveText("warning at 9,000 ms");
    await expect(rows(page, "History")).toHaveCount(2);
  });

  await test.step("a run names who answered, and who has not", async () => {
    await press(page, "Run now");
    await expect(dialog.getByRole("status")).toHaveText("2 of 2 answered.");
    await expect(rows(page, "Replies").first()).toContainText(/web-0\dcritical.*[\d.]+ m?s$/);
    await press(dialog, "Close");

    await second.kill();
    await expect(row(page, "Agents", "web-02")).toContainText("unknown");
    await press(page, "Run now");
    await expect(dialog.getByRole("status")).toContainText("1 of 2 answered.");
    await expect(dialog).toContainText(/1 agent (to come|did not answer): web-02/);
    await press(dialog, "Close");
    await link(page, "web-02").click();
    await expect(page.getByRole("article", { name: "shop" })).toHaveAttribute("data-stale");
    await expect(button(page, "Run now")).toHaveAccessibleDescription(/web-02 has no server/);
  });

  await test.step("its name is taken until it is deleted", async () => {
    await navigate(page, "Checks");
    await press(page, "New check");
    await fill(dialog, { Name: "shop", Target: shop });
    await press(dialog, "Create");
    await expect(dialog.getByRole("alert")).toContainText("shop");
    await press(dialog, "Cancel");
    await link(page, "shop").click();
    await press(page, "Delete…");
    await submit(page, "Delete check");
    await expect(page.getByRole("heading", { name: "No checks yet" })).toBeVisible();
  });
});

test("a check sends the request that its form describes", async ({ page, cloud, shop, tolerate }) => {
  tolerate(refusal(400));
  const server = await cloud.server("one");
  cloud.agent("web-01", "--server", server.url, "--token", await cloud.token("agent"));
  await cloud.signIn(page, server, "operator", "/checks");
  const dialog = page.getByRole("dialog");
  const field = (label: string) => dialog.getByLabel(label, { exact: true });
  const body = "</textarea><b>";

  await button(page, "New check").first().click();
  await fill(dialog, { Name: "echo", Target: `${shop}echo`, "Interval (ms)": "500" });
  await fill(dialog, { "Body text": `PUT a:b ${body.length} Basic ${btoa("ann:pass")}` });
  await dialog.getByText("Method, headers, password and certificate").click();
  await fill(dialog, { Method: "put", Headers: "X-Key", "Request body": body, User: "ann", Password: "pass" });
  await press(dialog, "Create");
  await expect(field("Headers")).toHaveAccessibleDescription(/Name: value/);
  await fill(dialog, { Headers: "X-Key: a:b", "Trusted certificate": "ca.pem" });
  await press(dialog, "Create");
  await expect(field("Trusted certificate")).toHaveAccessibleDescription(/PEM form/);
  await submit(page, "Create", { "Trusted certificate": "" });
  await expect(rows(page, "Agents")).toContainText([/web-01ok/]);

  await press(page, "Edit…");
  await expect(field("Request body")).toHaveValue(body);
  await submit(page, "Save", { Method: "", "Request body": "" });
  await expect(rows(page, "Agents")).toContainText([/web-01critical/]);
  await press(page, "Edit…");
  await submit(page, "Save", { "Body text": `GET a:b  Basic ${btoa("ann:pass")}` });
  await expect(rows(page, "Agents")).toContainText([/web-01ok/]);
});

test("a monitor sees its backend break and mend, and outlives its owner", async ({ page, demo, tolerate }) => {
  tolerate(OUTAGE);
  await open(page, `${demo}/checks`);
  const [monitor, onAgents] = [row(page, "Checks", "backend"), row(page, "Checks", "backend-http")];
  await expect(monitor).toContainText("ok, ");
  await control(page, "Break backend");
  await expect(monitor).toContainText("critical, ");
  await expect(onAgents).toContainText(/[1-9]\d* critical/);
  await control(page, "Mend backend");
  await expect(onAgents).toContainText(/[1-9]\d* ok0 warning0 critical/);

  await link(monitor, "backend").click();
  const changes = rows(page, "Moves and status changes");
  await expect(changes).toContainText(["ok", "critical", "ok"]);
  const owner = fact(region(page, "Monitor"), "Owner").getByRole("link");
  const first = await owner.innerText();
  await control(page, `Kill ${first}`);
  await expect(owner).not.toHaveText(first);
  await expect(changes).toContainText(["ok", "unknown", "ok", "critical"]);
  await expect(region(page, "Monitor").getByRole("img", { name: /^critical for/ })).toBeVisible();

  await press(page, "Run now");
  await expect(rows(page, "Replies")).toContainText([await owner.innerText()]);
  await press(page, "Close");
  await owner.click();
  await expect(row(page, "Monitors", "backend")).toContainText("ok");
  await expect(fact(page.getByRole("main"), "Results a second")).toHaveText(/[1-9]/);
});

test("an agent's page plots its results, and accounts for each", async ({ page, demo }) => {
  await open(page, demo);
  await expect(region(page, "Database size")).toContainText(/\d [KM]iB/);
  await open(page, `${demo}/agents/web-01`);
  await expect(fact(region(page, "Host"), "Memory")).toHaveText(/\d [MGT]iB/);
  const check = page.getByRole("article", { name: "backend-http" });
  await expect(check.getByRole("img", { name: /latency.* ms/ })).toBeVisible();
  await expect(page.getByRole("article", { name: "host" }).getByRole("img", { name: /^memory/ })).toBeVisible();

  const ledger = async () => (await region(page, "Delivery").getByRole("definition").allInnerTexts()).map(Number);
  const [, before = 0] = await ledger();
  await expect.poll(async () => (await ledger())[1]).toBeGreaterThan(before);
  const [produced, stored = 0, spooled = 0, dropped] = await ledger();
  expect({ produced, dropped }).toEqual({ produced: stored + spooled, dropped: 0 });

  await press(check, "Run now");
  await expect(rows(page, "Replies")).toContainText([/web-01ok/]);
});
