// The tools that page people, on loopback: a real Alertmanager, and a receiver that enforces PagerDuty's API.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { freePort, type Sandbox } from "./processes.ts";

interface PagerDutyEvent {
  event_action: string;
  dedup_key: string;
  payload?: { summary: string };
}

interface Tool<T> {
  /** The body that makes it a destination. */
  destination: Record<string, string>;
  read: () => Promise<T[]>;
}

async function json<T>(url: string): Promise<T> {
  return (await (await fetch(url)).json()) as T;
}

async function answering<T>(tool: Tool<T>): Promise<Tool<T>> {
  await expect(tool.read).toPass();
  return tool;
}

/** It reads as its events, oldest first, and demands that PagerDuty would have refused or dropped none. */
export async function pagerDuty(sandbox: Sandbox): Promise<Tool<PagerDutyEvent>> {
  const port = `${await freePort()}`;
  sandbox.startOther("/usr/bin/python3", [join(import.meta.dirname, "../../crates/testkit/src/pagerduty.py"), port]);
  return answering({
    destination: { kind: "pagerduty", url: `http://127.0.0.1:${port}/v2/enqueue`, secret: "k".repeat(32) },
    read: async () => {
      const { events, faults } = await json<{ events: PagerDutyEvent[]; faults: string[] }>(`http://127.0.0.1:${port}/`);
      expect(faults).toEqual([]);
      return events;
    },
  });
}

/** It reads as its active alerts. Clustering is off, and its route leads nowhere. */
export async function alertmanager(sandbox: Sandbox): Promise<Tool<{ labels: Record<string, string> }>> {
  const [address, config] = [`127.0.0.1:${await freePort()}`, join(sandbox.folder, "alertmanager.yml")];
  writeFileSync(config, "{route: {receiver: none}, receivers: [{name: none}]}");
  const files = [`--config.file=${config}`, `--storage.path=${join(sandbox.folder, "alertmanager")}`];
  sandbox.startOther("prometheus-alertmanager", [...files, `--web.listen-address=${address}`, "--cluster.listen-address="]);
  return answering({
    destination: { kind: "alertmanager", url: `http://${address}` },
    read: () => json(`http://${address}/api/v2/alerts`),
  });
}
