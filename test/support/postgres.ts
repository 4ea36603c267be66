import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chownSync, existsSync, globSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { afterAll, afterEach, describe, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";

const bin = [
  ...globSync("/usr/lib/postgresql/*/bin").sort().reverse(),
  ...(process.env.PATH ?? "").split(delimiter),
].find((folder) => existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));

export const hasPostgres = bin !== undefined;
/** In CI a missing server fails the tests that need it. */
export const skipPostgres = !hasPostgres && !process.env.CI;

export interface Postgres {
  /** The `postgres` database, as its owner, with a password. */
  url: string;
  /** With `tls`, the file of the server's self-signed certificate, which is for `localhost`. */
  certificate: string;
  /** The folder of its socket, where it asks for no password. */
  sockets: string;
  /** Starts PgBouncer before a database, until the test ends, and returns the URL that goes through it. */
  behindPooler(url: string, settings: string): Promise<string>;
  /** Makes an empty database and returns its URL. */
  newDatabase(): Promise<string>;
  /** `immediate` is a crash: the server recovers from its log. */
  restart(mode?: "fast" | "immediate"): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a real server in a scratch folder, on loopback and on the addresses in `listen`. With `tls` it takes only TLS. */
export async function startPostgres(options: { listen?: string | string[]; tls?: boolean } = {}): Promise<Postgres> {
  if (!bin) throw new Error("PostgreSQL is not installed: there is no initdb in /usr/lib/postgresql/*/bin or on PATH.");
  const folder = mkdtempSync(join(tmpdir(), "teamwright-pg-"));
  const data = join(folder, "data");
  const password = "scratch-s3cret";
  const port = await freePort();

  // PostgreSQL refuses to run as root.
  const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const asOwner = { ...user, cwd: folder, env: { PATH: `${bin}${delimiter}${process.env.PATH}`, LC_ALL: "C" } };
  const run = (program: string, args: string) => promisify(execFile)(program, args.split(" "), asOwner);

  writeFileSync(join(folder, "password"), password);
  await run("initdb", "-D data -U teamwright --pwfile password -E UTF8 --no-sync");
  writeFileSync(
    join(data, "pg_hba.conf"),
    `local all all trust\n${options.tls ? "hostssl" : "host"} all all all scram-sha-256\n`,
  );
  appendFileSync(
    join(data, "postgresql.conf"),
    `listen_addresses = '${["127.0.0.1", options.listen ?? []].flat().join(",")}'
     port = ${port}
     unix_socket_directories = '${folder}'
     max_connections = 200
     ssl = ${options.tls ? "on" : "off"}\n`,
  );
  if (options.tls) {
    const subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost";
    await run("openssl", `req -x509 -newkey rsa:2048 -nodes ${subject} -keyout data/server.key -out data/server.crt`);
  }

  const stop = () => {
    process.off("exit", stop);
    if (existsSync(join(data, "postmaster.pid")))
      execFileSync("pg_ctl", ["stop", "-D", "data", "-m", "immediate"], asOwner);
    rmSync(folder, { recursive: true, force: true });
  };
  process.on("exit", stop);
  await run("pg_ctl", "start -D data -l log");

  const urlOf = (database: string) => `postgres://teamwright:${password}@127.0.0.1:${port}/${database}`;
  let databases = 0;
  return {
    url: urlOf("postgres"),
    certificate: join(data, "server.crt"),
    sockets: folder,
    async behindPooler(url, settings) {
      const pooled = Object.assign(new URL(url), { port: await freePort() });
      writeFileSync(join(folder, "users.txt"), `"teamwright" "${password}"\n`);
      const lines = ["[databases]", `* = host=${folder} port=${port}`, "[pgbouncer]", "listen_addr = 127.0.0.1"];
      lines.push(`listen_port = ${pooled.port}`, "unix_socket_dir =", "auth_file = users.txt", settings);
      writeFileSync(join(folder, "pgbouncer.ini"), lines.join("\n"));
      const env = { PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
      const pooler = spawn("pgbouncer", ["pgbouncer.ini"], { ...asOwner, env });
      onTestFinished(() => void pooler.kill("SIGKILL"));
      await new Promise((resolve, reject) => {
        createInterface(pooler.stderr).on("line", (line) => line.includes("process up") && resolve(line));
        pooler.on("error", reject).on("exit", () => reject(new Error("PgBouncer did not start.")));
      });
      return pooled.href;
    },
    async newDatabase() {
      const name = `board${++databases}`;
      await promisify(execFile)("createdb", ["-h", folder, "-p", `${port}`, "-U", "teamwright", name], asOwner);
      return urlOf(name);
    },
    async restart(mode = "fast") {
      await run("pg_ctl", `restart -D data -l log -m ${mode}`);
    },
    stop: async () => stop(),
  };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export interface OpenedStore {
  store: Store;
  home: string;
  url?: string;
}

/** Declares the same tests for each store. Each `open()` gives an empty board, which is removed after the test. */
export function eachStore(title: string, declare: (open: () => Promise<OpenedStore>) => void): void {
  const suite = (newUrl: () => Promise<string | undefined>) => {
    const opened: OpenedStore[] = [];
    afterEach(async () => {
      for (const { store, home } of opened.splice(0)) {
        await store.close();
        rmSync(home, { recursive: true, force: true });
      }
    });
    declare(async () => {
      const url = await newUrl();
      const home = mkdtempSync(join(tmpdir(), "teamwright-home-"));
      const board = { store: await openStore({ home, url }), home, url };
      opened.push(board);
      return board;
    });
  };

  describe(`${title}, on SQLite`, () => suite(async () => undefined));
  // The quick suite needs no server.
  if (process.env.MODE === "quick") return;
  describe.skipIf(skipPostgres)(`${title}, on PostgreSQL`, () => {
    let server: Promise<Postgres> | undefined;
    afterAll(async () => (await server)?.stop());
    suite(async () => {
      server ??= startPostgres();
      return (await server).newDatabase();
    });
  });
}
