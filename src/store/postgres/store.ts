import { execFile } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { messageOf, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { columns } from "../columns.ts";
import { Disconnected } from "../disconnected.ts";
import { Listeners } from "../listeners.ts";
import { Pool } from "../pool.ts";
import type { Reader, Store, StoreOptions, Tx } from "../store.ts";
import { type Address, parseAddress } from "./address.ts";
import { Connection } from "./connection.ts";
import { explain, isDeadlock } from "./errors.ts";
import { listenForCommits } from "./notifications.ts";
import { refuseSharedSessions } from "./pooler.ts";
import { hasCommitted, horizon, migrate, type Receipt, read, write } from "./transaction.ts";

const CONNECTIONS = 8;

/** Does not wait for a server that is away: at the start, a wrong address is the likelier cause. */
export async function openPostgres(url: string, options: StoreOptions): Promise<Store> {
  const address = parseAddress(url);
  const pool = new Pool(CONNECTIONS, () => Connection.open(address));
  try {
    await refuseSharedSessions(pool, address.location);
    await pool.use(async (connection) => {
      await migrate(connection, address.location, options);
      await connection.query("delete from receipts where at < now() - interval '7 days'");
    });
    return new PostgresStore(address, pool);
  } catch (error) {
    await pool.close();
    throw explain(error, address.location);
  }
}

class PostgresStore implements Store {
  readonly kind = "postgres";
  readonly location: string;
  readonly #address: Address;
  readonly #pool: Pool<Connection>;
  readonly #listeners: Listeners;
  #closed = false;

  constructor(address: Address, pool: Pool<Connection>) {
    this.location = address.location;
    this.#address = address;
    this.#pool = pool;
    this.#listeners = new Listeners((wake) => {
      const stop = new AbortController();
      void listenForCommits(address, wake, stop.signal);
      return () => stop.abort();
    });
  }

  read<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
    return this.#use((connection) => read(connection, work));
  }

  write<T>(team: string, work: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#retry(async () => {
      const { result, inDoubt } = await this.#pool.use((connection) => write(connection, team, work));
      if (inDoubt && !(await this.#hasCommitted(team, inDoubt)))
        throw new Disconnected("the commit did not go through");
      return result;
    });
  }

  horizon(): Promise<number> {
    return this.#use(horizon);
  }

  watch(team: string | null, listener: () => void): () => void {
    return this.#listeners.add(team, listener);
  }

  async verify(): Promise<void> {
    const faults = await this.#use(findDamage);
    if (faults.length === 0) return;
    throw new Problem(
      "unavailable",
      `The board at ${this.location} is damaged (${faults.join("; ")}). Restore it from a backup.`,
    );
  }

  /** The password goes to `pg_dump` in its environment, so that the list of processes does not show it. */
  async copyTo(file: string): Promise<void> {
    const { url, password } = this.#address.forLibpq;
    const env = { ...process.env, ...(password && { PGPASSWORD: password }) };
    const args = ["--no-owner", "--no-privileges", "--no-password", `--file=${file}`, `--dbname=${url}`];
    await promisify(execFile)("pg_dump", args, { env }).catch((error) => {
      const cause =
        error.code === "ENOENT" ? "pg_dump was not found. Install PostgreSQL's client programs." : error.stderr;
      throw new Problem("unavailable", `Cannot back up ${this.location}: ${cause.trim()}`);
    });
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#listeners.clear();
    return this.#pool.close();
  }

  #hasCommitted(team: string, receipt: Receipt): Promise<boolean> {
    return this.#use((connection) => hasCommitted(connection, team, receipt)).catch((error) => {
      const message = `${messageOf(error)} The last change may or may not have been saved.`;
      throw new Problem("unavailable", message, { cause: error });
    });
  }

  #use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    return this.#retry(() => this.#pool.use(work));
  }

  /** Tries again after a deadlock or a lost connection, for up to `limits.storeWaitMs`. */
  async #retry<T>(step: () => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 2, 500)) {
      try {
        return await step();
      } catch (error) {
        deadline ??= performance.now() + limits.storeWaitMs;
        const isTemporary = error instanceof Disconnected || isDeadlock(error);
        if (isTemporary) await setTimeout(pauseMs * (0.5 + Math.random()));
        if (!isTemporary || this.#closed || performance.now() > deadline) throw explain(error, this.location);
      }
    }
  }
}

/** What the server says of each table that it cannot scan, or that lacks a column. */
async function findDamage(connection: Connection): Promise<string[]> {
  const faults: string[] = [];
  for (const [table, kinds] of Object.entries(columns)) {
    const counts = Object.keys(kinds).map((name) => `count("${name}")`);
    await connection.query(`select ${counts.join(", ")} from "${table}"`).catch((error) => {
      if (error instanceof Disconnected) throw error;
      faults.push(`${table}: ${messageOf(error)}`);
    });
  }
  return faults;
}
