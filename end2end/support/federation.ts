// A headquarters whose server calls london, tokyo, and a network that has no broker.

import { join } from "node:path";
import { expect } from "@playwright/test";
import { Cloud, type Server } from "./cloud.ts";
import type { Process, Sandbox } from "./processes.ts";

export interface Site {
  cloud: Cloud;
  server: Server;
  broker: Process;
  /** `NETWORK-web` and `NETWORK-db`. */
  agents: Process[];
}

export interface Federation {
  hq: Server;
  london: Site;
  tokyo: Site;
  nats: Process;
  publicKey: string;
}

async function site(sandbox: Sandbox, network: string, nats: string): Promise<Site> {
  const cloud = new Cloud(sandbox, network);
  const server = await cloud.server(`${network}-1`);
  const enrolment = ["--server", server.url, "--token", await cloud.token("agent")];
  const agents = ["web", "db"].map((role) => cloud.agent(`${network}-${role}`, ...enrolment));
  const way = ["--nats", nats, "--server", server.url, "--token", await cloud.token("viewer")];
  const broker = sandbox.start("broker", "--name", `${network}-broker`, "--network", network, ...way);
  await broker.says("stderr", /serves the network/);
  for (const agent of agents) await agent.says("stderr", /connected to/);
  return { cloud, server, broker, agents };
}

/** No site trusts the headquarters yet. */
export async function federate(cloud: Cloud): Promise<Federation> {
  const { url, process: nats } = await cloud.sandbox.nats();
  const key = join(cloud.sandbox.folder, "caller.key");
  const publicKey = await cloud.sandbox.run("key", "create", key);
  const [hq, london, tokyo] = await Promise.all([
    cloud.server("hq", "--networks", "london,tokyo,us-east", "--nats", url, "--key", key),
    site(cloud.sandbox, "london", url),
    site(cloud.sandbox, "tokyo", url),
  ]);
  return { hq, london, tokyo, nats, publicKey };
}

export async function trust({ cloud, server }: Site, publicKey: string): Promise<void> {
  const response = await fetch(`${server.url}/api/v1/callers/hq`, {
    method: "PUT",
    headers: { authorization: `Bearer ${await cloud.token("admin")}` },
    body: JSON.stringify({ public_key: publicKey, role: "operator" }),
  });
  expect(response.status).toBe(200);
}
