// Real PostgreSQL clusters in a sandbox. PostgreSQL refuses to run as root, so root runs them as nobody.

import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

import { freePort, type Process, type Sandbox } from "./processes.ts";

const NOBODY = 65_534;
const IS_ROOT = process.getuid?.() === 0;
const PRIVILEGES = IS_ROOT ? [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"] : [];

function program(name: string): string {
  const versions = existsSync("/usr/lib/postgresql") ? readdirSync("/usr/lib/postgresql") : [];
  const debian = versions.map((version) => `/usr/lib/postgresql/${version}/bin`);
  const folders = [process.env.PG_BIN ?? [], process.env.PATH?.split(delimiter) ?? [], debian].flat();
  const found = folders.find((folder) => ["postgres", "pg_basebackup"].every((it) => existsSync(join(folder, it))));
  if (!found) throw new Error("PostgreSQL is missing: install the Debian package postgresql, or set PG_BIN.");
  return join(found, name);
}

function run(name: string, ...args: string[]): void {
  execFileSync("setpriv", [...PRIVILEGES, "--pdeathsig=KILL", program(name), ...args], { cwd: "/", stdio: "pipe" });
}

export class Postgres {
  private constructor(
    readonly address: string,
    readonly process: Process,
  ) {}

  /** A new cluster or, given a `primary`, a standby that streams from it. */
  static async start(sandbox: Sandbox, primary?: Postgres): Promise<Postgres> {
    const port = await freePort();
    const data = join(sandbox.folder, `postgres-${port}`);
    chmodSync(sandbox.folder, 0o711);
    mkdirSync(data, { mode: 0o700 });
    if (IS_ROOT) chownSync(data, NOBODY, NOBODY);
    if (primary) {
      const source = `postgres://roost@${primary.address}/postgres`;
      run("pg_basebackup", "-D", data, "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "-d", source);
    } else {
      run("initdb", "--username=roost", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", data);
    }
    const flags = ["-D", data, "-h", "127.0.0.1", "-k", "", "-p", `${port}`, "--shared_buffers=16MB"];
    const process = sandbox.startOther(program("postgres"), flags, PRIVILEGES);
    await process.says("stderr", /ready to accept/);
    return new Postgres(`127.0.0.1:${port}`, process);
  }

  promote(): void {
    run("psql", "-c", "SELECT pg_promote()", `postgres://roost@${this.address}/postgres`);
  }
}
