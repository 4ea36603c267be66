import { setTimeout } from "node:timers/promises";
import { messageOf, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { Disconnected } from "../disconnected.ts";
import { Listeners } from "../listeners.ts";
import { Pool } from "../pool.ts";
import type { Reader, Store, StoreOptions, Tx } from "../store.ts";
import { type Address, parseAddress } from "./address.ts";
import { Connection } from "./connection.ts";
import { explain, isDeadlock } from "./errors.ts";
import { Notifications } from "./notifications.ts";
import { refuseSharedSessions } from "./pooler.ts";
import { hasCommitted, horizon, migrate, type Receipt, read, write } from "./transaction.ts";
import { dump, findDamage } from "./upkeep.ts";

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
    this.#listeners = new Listeners(new Notifications(address, (team) => this.#listeners.wake(team)));
  }

  read<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
    return this.#persist(() => this.#pool.use((connection) => read(connection, work)));
  }

  write<T>(team: string, work: (tx: Tx) => Promise<T>): Promise<T> {
    return this.#persist(async () => {
      const { result, inDoubt } = await this.#pool.use((connection) => write(connection, team, work));
      if (inDoubt && !(await this.#settle(team, inDoubt))) throw new Disconnected("the commit did not go through");
      return result;
    });
  }

  horizon(): Promise<number> {
    return this.#persist(() => this.#pool.use(horizon));
  }

  watch(team: string | null, listener: () => void): () => void {
    return this.#listeners.add(team, listener);
  }

  async verify(): Promise<void> {
    const faults = await this.#persist(() => this.#pool.use(findDamage));
    if (faults.length === 0) return;
    throw new Problem(
      "unavailable",
      `The board at ${this.location} is damaged (${faults.join("; ")}). Restore it from a backup.`,
    );
  }

  copyTo(file: string): Promise<void> {
    return dump(this.#address, file);
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#listeners.clear();
    return this.#pool.close();
  }

  async #settle(team: string, receipt: Receipt): Promise<boolean> {
    try {
      return await this.#persist(() => this.#pool.use((connection) => hasCommitted(connection, team, receipt)));
    } catch (error) {
      const message = `${messageOf(error)} The last change may or may not have been saved.`;
      throw new Problem("unavailable", message, { cause: error });
    }
  }

  /** Tries again after a deadlock or a lost connection, until the database has been trouble for too long. */
  async #persist<T>(step: () => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 2, 500)) {
      try {
        return await step();
      } catch (error) {
        deadline ??= performance.now() + limits.storeWaitMs;
        const passing = error instanceof Disconnected || isDeadlock(error);
        if (passing) await setTimeout(pauseMs * (0.5 + Math.random()));
        if (!passing || this.#closed || performance.now() > deadline) throw explain(error, this.location);
      }
    }
  }
}
