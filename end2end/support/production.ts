// Three servers with TLS, behind the very proxy configurations that deploy/ ships.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type Page } from "@playwright/test";

import { expectLive } from "./console.ts";
import { PASSWORD } from "./cloud.ts";
import { freePort, type Process, type Sandbox } from "./processes.ts";

interface Server {
  name: string;
  port: number;
  securePort: number;
  process?: Process;
}

export class Production {
  private constructor(
    readonly sandbox: Sandbox,
    readonly database: string,
    readonly servers: Server[],
  ) {}

  static async start(sandbox: Sandbox, database: string): Promise<Production> {
    const production = new Production(sandbox, database, []);
    for (const name of ["east-1", "east-2", "west-1"]) {
      const server = { name, port: await freePort(), securePort: await freePort() };
      production.servers.push(server);
      await production.restart(server);
    }
    return production;
  }

  /** Stops a server cleanly if it runs, starts it, and waits until it takes agents. */
  async restart(server: Server): Promise<void> {
    await server.process?.kill("SIGTERM");
    const ports = ["--port", `${server.port}`, "--secure-port", `${server.securePort}`];
    const flags = ["--console-host", "roost.example.com", "--trusted-proxy", "127.0.0.1", "--database-url", this.database];
    server.process = this.sandbox.start("server", "--name", server.name, ...ports, ...flags);
    const status = async () => (await fetch(`http://127.0.0.1:${server.port}/readyz`).catch(() => null))?.status;
    await expect.poll(status, { intervals: [50] }).toBe(200);
  }

  run(...args: string[]): Promise<string> {
    return this.sandbox.run(...args, "--database-url", this.database);
  }

  /** Starts a proxy, and gives its URL. Only addresses and paths differ from the shipped file. */
  async proxy(kind: "haproxy" | "nginx"): Promise<string> {
    const port = await freePort();
    const path = (name: string) => join(this.sandbox.folder, name);
    const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=console", "-keyout", "-"];
    writeFileSync(path("console.pem"), execFileSync("openssl", request, { stdio: "pipe" }));
    writeFileSync(path("authority.pem"), await this.run("authority"));

    const shipped = join(import.meta.dirname, "../../deploy", kind === "nginx" ? "nginx.conf" : "haproxy.cfg");
    let text = readFileSync(shipped, "utf8").replaceAll("/etc/roost", this.sandbox.folder);
    for (const { name, securePort } of this.servers) {
      text = text.replace(`${name}.example.com:7443`, `127.0.0.1:${securePort}`);
    }
    text = text.replace(/(?<=bind |listen ):?443/, `127.0.0.1:${port}`);
    expect(text).not.toMatch(/example\.com:|[ :]443\b/);

    if (kind === "nginx") {
      const uses = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
      const folders = uses.map((use) => `${use}_temp_path ${path(use)};`).join("\n");
      const alone = `daemon off; master_process off; pid ${path("pid")}; events {}`;
      writeFileSync(path(kind), `${alone} http { access_log off; ${folders}\n${text}}`);
      this.sandbox.startOther("/usr/sbin/nginx", ["-e", "stderr", "-c", path(kind)]);
    } else {
      writeFileSync(path(kind), text);
      this.sandbox.startOther("/usr/sbin/haproxy", ["-db", "-f", path(kind)]);
    }
    return `https://127.0.0.1:${port}`;
  }

  /** Makes the first admin by a one-time link, through the proxy at `url`. */
  async signIn(page: Page, url: string): Promise<void> {
    await expect(async () => expect(await page.request.get(`${url}/livez`)).toBeOK()).toPass();
    await page.goto(url + new URL(await this.run("user", "link", "--name", "ops")).pathname);
    for (const field of await page.locator("input[type=password]").all()) await field.fill(PASSWORD);
    await page.getByRole("main").getByRole("button").click();
    await expectLive(page);
  }
}
