// A cloud that a test puts together from plain commands, as an administrator would.

import { dirname, join } from "node:path";
import { expect, type Page } from "@playwright/test";
import { expectLive, fill, press } from "./console.ts";
import { BINARY, freePort, type Process, type Sandbox } from "./processes.ts";

export const PASSWORD = "correct horse battery";

export interface Server {
  url: string;
  process: Process;
}

export class Cloud {
  /** Clouds that share a sandbox have a `folder` each. */
  constructor(readonly sandbox: Sandbox, readonly folder = "cloud") {}

  async server(name: string, ...flags: string[]): Promise<Server> {
    const port = flags.includes("--port") ? [] : ["--port", `${await freePort()}`];
    const process = this.sandbox.start("server", "--name", name, ...port, ...this.#database(), ...flags);
    const url = `http://127.0.0.1:${process.args[process.args.indexOf("--port") + 1]}`;
    const status = async () => (await fetch(`${url}/readyz`).catch(() => null))?.status;
    await expect.poll(status, { intervals: [50] }).toBe(200);
    return { url, process };
  }

  token(role: "admin" | "agent" | "viewer"): Promise<string> {
    return this.sandbox.run("token", "create", "--role", role, "--name", "test", ...this.#database());
  }

  /** Starts an agent with `flags`, which name at least its server and its token. */
  agent(name: string, ...flags: string[]): Process {
    return this.sandbox.start("agent", "--name", name, "--data-dir", join(this.sandbox.folder, name), ...flags);
  }

  async swarm(server: Server, agents: number): Promise<void> {
    const flags = ["--server", server.url, "--token", await this.token("agent")];
    const folder = join(this.sandbox.folder, "swarm");
    this.sandbox.start("swarm", "--agents", `${agents}`, "--prefix", "node", "--data-dir", folder, ...flags);
  }

  /** Enrols agents and commits their moves without running them, which needs `cargo build --example crowd`. */
  crowd(agents: number): void {
    this.sandbox.startOther(join(dirname(BINARY), "examples/crowd"), [join(this.sandbox.folder, this.folder), `${agents}`]);
  }

  /** Makes a user with `role`, and signs the page in as them on its way to `path`. */
  async signIn(page: Page, server: Server, role: "admin" | "operator" | "viewer", path: string): Promise<void> {
    const created = await page.request.post(`${server.url}/api/v1/users`, {
      headers: { authorization: `Bearer ${await this.token("admin")}` },
      data: { name: role, role, password: PASSWORD },
    });
    await expect(created).toBeOK();
    await page.goto(server.url + path);
    await fill(page, { Name: role, Password: PASSWORD });
    await press(page, "Sign in");
    await expectLive(page);
  }

  #database(): string[] {
    return ["--data-dir", join(this.sandbox.folder, this.folder)];
  }
}
