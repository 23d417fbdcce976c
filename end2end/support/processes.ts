// Real `roost` processes, on free loopback ports, in a folder that is thrown away with them.

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect } from "@playwright/test";

export const BINARY = resolve(process.env.ROOST_BIN ?? join(import.meta.dirname, "../../target/debug/roost"));

/** Settings in the developer's own environment must not point a test at a real cloud. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("ROOST_")));

/** Below the ports that the system gives to outgoing connections, so that none of those takes one first. */
const [FIRST_PORT, BLOCKS, BLOCK] = [30_000, 56, 48];
let block = process.pid;

async function isFree(port: number): Promise<boolean> {
  const listener = createServer().listen(port, "127.0.0.1");
  const isListening = await once(listener, "listening").then(() => true, () => false);
  if (isListening) await once(listener.close(), "close");
  return isListening;
}

/** A port that is free, as are those after it that the demo takes for its servers and sites. */
export async function freePort(): Promise<number> {
  for (let tries = 0; tries < BLOCKS; tries++) {
    const first = FIRST_PORT + (block++ % BLOCKS) * BLOCK;
    const ports = Array.from({ length: BLOCK }, (_, at) => first + at);
    if ((await Promise.all(ports.map(isFree))).every(Boolean)) return first;
  }
  throw new Error(`No ${BLOCK} ports in a row are free from ${FIRST_PORT} on.`);
}

export class Process {
  readonly output = { stdout: "", stderr: "" };
  readonly #child: ChildProcess;

  constructor(
    readonly args: string[],
    program = BINARY,
    { variables = env, hasInput = false } = {},
  ) {
    this.#child = spawn(program, args, { env: variables, stdio: [hasInput ? "pipe" : "ignore", "pipe", "pipe"] });
    for (const stream of ["stdout", "stderr"] as const) {
      this.#child[stream]?.on("data", (chunk: Buffer) => (this.output[stream] += chunk.toString()));
    }
  }

  /** The first text on `stream` that matches, once there is any. */
  async says(stream: "stdout" | "stderr", pattern: RegExp): Promise<string> {
    await expect.poll(() => this.output[stream], { timeout: 90_000, intervals: [50] }).toMatch(pattern);
    return pattern.exec(this.output[stream])?.[0] ?? "";
  }

  type(line: string): void {
    this.#child.stdin?.write(`${line}\n`);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    if (this.#child.kill(signal)) await once(this.#child, "exit");
  }
}

export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), "roost-end2end-"));
  readonly #processes: Process[] = [];
  readonly #others: Process[] = [];
  /** The developer's own `roost login` is neither used nor replaced. */
  readonly #variables = { ...env, XDG_CONFIG_HOME: join(this.folder, "config") };

  start(...args: string[]): Process {
    const started = new Process(args, BINARY, { variables: this.#variables });
    this.#processes.push(started);
    return started;
  }

  /** Starts a command that reads what the test types. */
  converse(...args: string[]): Process {
    const started = new Process(args, BINARY, { variables: this.#variables, hasInput: true });
    this.#processes.push(started);
    return started;
  }

  /** Starts another program than `roost`. It ends with the tests' own process at the latest. */
  startOther(program: string, args: string[], privileges: string[] = []): Process {
    const started = new Process([...privileges, "--pdeathsig=TERM", program, ...args], "setpriv");
    this.#others.push(started);
    return started;
  }

  /** Starts a real NATS node, and gives its URL with it. Debian keeps the program off a user's path. */
  async nats(): Promise<{ url: string; process: Process }> {
    const address = ["--addr", "127.0.0.1", "--port", `${await freePort()}`];
    const started = new Process(address, ["/usr/sbin/nats-server"].find(existsSync) ?? "nats-server");
    this.#processes.push(started);
    await started.says("stderr", /Server is ready/);
    return { url: `nats://${await started.says("stderr", /127\.0\.0\.1:\d+/)}`, process: started };
  }

  /** Runs a command to its end, and gives what it printed. */
  async run(...args: string[]): Promise<string> {
    return (await promisify(execFile)(BINARY, args, { env: this.#variables })).stdout.trim();
  }

  logs(): string {
    const all = [...this.#processes, ...this.#others];
    return all.map(({ args, output }) => `$ ${args.join(" ")}\n${output.stderr}`).join("\n");
  }

  async dispose(): Promise<void> {
    await Promise.all(this.#processes.map((started) => started.kill()));
    // These have children of their own, which they end when they are interrupted.
    await Promise.all(this.#others.map((started) => started.kill("SIGINT")));
    // The demo's own children end a moment after it does, and may write until then.
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 20 });
  }
}
