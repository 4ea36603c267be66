import { join } from "node:path";
import { type CompiledQuery, type QueryResult, SqliteQueryCompiler } from "kysely";
import { Problem } from "../../model/errors.ts";
import type { RunnerLease } from "../../model/team.ts";
import { Listeners } from "../listeners.ts";
import { migrationScript, refuseLiveRunners, schemaVersion } from "../migrations.ts";
import { Pool } from "../pool.ts";
import { inSession, type Session } from "../session.ts";
import type { Reader, Store, StoreOptions, Tx } from "../store.ts";
import { Connection } from "./connection.ts";
import { damaged, explain, explainOpening, findDamage } from "./errors.ts";
import { WriteLock, whenFree } from "./lock.ts";
import { SharedNumbers } from "./shared-numbers.ts";

class Compiler extends SqliteQueryCompiler {
  /** SQLite prepares a statement again on every run if its planner has looked at a bound value. The plus hides it. */
  protected override getCurrentParameterPlaceholder(): string {
    return "+?";
  }
}

const compiler = new Compiler();
const insertEvent = "insert into events (at, team, task, member, type, data) values (?, ?, ?, ?, ?, ?)";

export async function openSqlite(home: string, options: StoreOptions): Promise<Store> {
  const file = join(home, "board.db");
  let store: SqliteStore | undefined;
  try {
    store = new SqliteStore(file, options);
    await store.migrate();
    return store;
  } catch (error) {
    await store?.close();
    throw explainOpening(error, file);
  }
}

class SqliteStore implements Store {
  readonly kind = "sqlite";
  readonly location: string;
  /** Readers and the writer share these, because a connection drops its page cache whenever another has written. */
  readonly #connections: Pool<Connection>;
  /** Lines up this process's writers, so that only one of them waits for SQLite's lock. */
  readonly #writers = new Pool(1, () => ({ usable: true, close() {} }));
  readonly #queue: SharedNumbers;
  readonly #lock: WriteLock;
  /** A store wakes the other processes after a commit by writing its `#id` here. */
  readonly #signal: SharedNumbers;
  readonly #id = Math.random();
  readonly #listeners: Listeners;
  readonly #options: StoreOptions;
  #closed: Promise<void> | undefined;

  constructor(file: string, options: StoreOptions) {
    this.location = file;
    this.#options = options;
    this.#connections = new Pool(5, () => whenFree(() => new Connection(file)));
    this.#queue = new SharedNumbers(`${file}-queue`);
    this.#lock = new WriteLock(this.#queue);
    this.#signal = new SharedNumbers(`${file}-signal`);
    // If this store wrote last, it then woke its own listeners, which also covers any signal that it overwrote.
    this.#listeners = new Listeners((wake) => this.#signal.watch(() => this.#signal.read(0) !== this.#id && wake()));
  }

  migrate(): Promise<void> {
    return this.#connections.use(async (connection) => {
      const version = (): number =>
        Number(connection.run<{ user_version: number }>("pragma user_version").rows[0]?.user_version);
      await whenFree(() => connection.script("pragma journal_mode = wal"));
      if ((await whenFree(version)) === schemaVersion) return;
      await this.#locked(connection, async () => {
        const script = migrationScript(this.kind, version(), this.location);
        if (script && version() > 0) refuseLiveRunners(leasesOn(connection), this.#options);
        connection.script(`${script} pragma user_version = ${schemaVersion}; commit`);
      });
      // Another process may have made the tables, after this one had loaded an empty schema.
      await whenFree(() => connection.run("select 1 from teams limit 0"));
    });
  }

  read<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
    return this.#use(async (connection) => {
      connection.run("begin");
      try {
        return (await inSession(sessionOn(connection, "read"), work)).result;
      } finally {
        connection.rollBack();
      }
    });
  }

  write<T>(_team: string, work: (tx: Tx) => Promise<T>): Promise<T> {
    const write = (connection: Connection): Promise<T> =>
      this.#locked(connection, () => this.#commit(connection, work));
    return this.#writers.use(() => this.#connections.use(write)).catch((error) => this.#fail(error));
  }

  /** With one writer at a time, ids become visible in order. */
  horizon(): Promise<number> {
    const lastId = "select seq from sqlite_sequence where name = 'events'";
    return this.#use((connection) => connection.run<{ seq: number }>(lastId).rows[0]?.seq ?? 0);
  }

  watch(team: string | null, listener: () => void): () => void {
    return this.#listeners.add(team, listener);
  }

  async verify(): Promise<void> {
    const faults = await this.#use(findDamage);
    if (faults.length > 0)
      throw new Problem("unavailable", `The board at ${this.location} ${damaged(faults.join("; "))}`);
  }

  async copyTo(file: string): Promise<void> {
    await this.#use((connection) => connection.run("vacuum into ?", [file]));
  }

  close(): Promise<void> {
    this.#listeners.clear();
    this.#closed ??= this.#writers.close().then(async () => {
      await this.#connections.close();
      this.#queue.close();
      this.#signal.close();
    });
    return this.#closed;
  }

  /** Lends a connection to work that needs no write lock. */
  #use<T>(work: (connection: Connection) => T | Promise<T>): Promise<T> {
    return whenFree(() => this.#connections.use(async (connection) => work(connection))).catch((error) =>
      this.#fail(error),
    );
  }

  /** Runs `work` in a transaction that holds the write lock. What it does not commit is undone. */
  async #locked<T>(connection: Connection, work: () => Promise<T>): Promise<T> {
    await this.#lock.take(
      () => connection.run("begin immediate"),
      (holder) => this.#options.say?.(waitingFor(holder, connection, this.location)),
    );
    try {
      return await work();
    } finally {
      connection.rollBack();
      this.#lock.released();
    }
  }

  async #commit<T>(connection: Connection, work: (tx: Tx) => Promise<T>): Promise<T> {
    const session = sessionOn(connection, "write");
    const { result, events } = await inSession(session, work);
    assertInTransaction(connection);
    for (const event of events) connection.run(insertEvent, [session.now, ...event]);
    connection.run("commit");
    if (events.length > 0) {
      this.#signal.write(0, this.#id);
      this.#listeners.wake();
    }
    return result;
  }

  #fail(error: unknown): never {
    throw explain(error, this.location);
  }
}

function leasesOn(connection: Connection): RunnerLease[] {
  const hasTables = connection.run("select 1 from sqlite_schema where name = 'runners'").rows.length > 0;
  return hasTables ? connection.run<RunnerLease>("select * from runners").rows : [];
}

function waitingFor(pid: number | null, connection: Connection, file: string): string {
  if (pid === null) return `Waiting for another program, which has locked the board at ${file}.`;
  const team = leasesOn(connection).find((lease) => lease.pid === pid)?.team;
  const holder = team ? `the runner of team "${team}" (process ${pid})` : `process ${pid}`;
  return `Waiting for ${holder}, which has locked the board. If it is suspended, let it go on with \`fg\` or \`kill -CONT ${pid}\`.`;
}

/** It needs no `lock`, since the write lock covers the whole board. */
function sessionOn(connection: Connection, access: "read" | "write"): Session {
  function execute({ query, sql, parameters }: CompiledQuery): QueryResult<unknown> {
    assertInTransaction(connection);
    if (access === "read" && query.kind !== "SelectQueryNode" && query.kind !== "RawNode") {
      throw new Error(`A read-only transaction cannot run this: ${sql}`);
    }
    return connection.run(sql, parameters);
  }
  return { now: Date.now(), compiler, execute };
}

/** After some errors, such as a full disk, SQLite rolls back by itself, and would commit each later statement alone. */
function assertInTransaction(connection: Connection): void {
  if (!connection.inTransaction) throw new Error("The transaction was rolled back after an earlier error.");
}
