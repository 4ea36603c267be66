import { type CompiledQuery, PostgresQueryCompiler, type QueryResult } from "kysely";
import pg from "pg";
import { Disconnected } from "../disconnected.ts";
import { migrationScript, refuseLiveRunners, schemaVersion } from "../migrations.ts";
import { type EventRow, inSession, toParameter } from "../session.ts";
import type { Reader, StoreOptions, Tx } from "../store.ts";
import type { Connection } from "./connection.ts";
import { CHANNEL } from "./notifications.ts";

// A team's advisory lock is named by one number, and the store's own locks by two, so they cannot collide.
const OWN_LOCKS = 0x7465616d;
const MIGRATION_LOCK = `${OWN_LOCKS}, 1`;
const EVENT_LOCK = `${OWN_LOCKS}, 2`;

/** At this level each statement sees all that committed before it, and so all that a lock's last holder wrote. */
const BEGIN_WRITE = "begin isolation level read committed";
const SELECT_NOW = "select floor(extract(epoch from clock_timestamp()) * 1000) as now";

/** After a write of this many rows, the planner's statistics are out of date. */
const BULK_ROWS = 500;

const compiler = new PostgresQueryCompiler();

/** A row that a transaction writes last, so that it exists only if the transaction committed. */
export interface Receipt {
  connection: string;
  serial: number;
}

let lastSerial = 0;

export async function read<T>(connection: Connection, work: (reader: Reader) => Promise<T>): Promise<T> {
  try {
    const now = Number(await connection.value(`begin isolation level repeatable read read only; ${SELECT_NOW}`));
    return (await inSession({ now, compiler, execute: (query) => execute(connection, query) }, work)).result;
  } finally {
    await connection.rollBack();
  }
}

/** An error means that nothing was committed. `inDoubt` is set if the commit was sent and no answer came. */
export async function write<T>(
  connection: Connection,
  team: string,
  work: (tx: Tx) => Promise<T>,
): Promise<{ result: T; inDoubt?: Receipt }> {
  let changedRows = 0;
  async function executeAndCount(query: CompiledQuery): Promise<QueryResult<unknown>> {
    const answer = await execute(connection, query);
    if (query.query.kind !== "SelectQueryNode") changedRows += Number(answer.numAffectedRows);
    return answer;
  }
  try {
    const now = Number(await connection.value(`${BEGIN_WRITE}; ${locking(team)}`));
    const lock = (key: string): Promise<unknown> => connection.query(locking(key));
    const { result, events } = await inSession({ now, compiler, execute: executeAndCount, lock }, work);
    if (changedRows === 0 && events.length === 0) {
      await connection.rollBack();
      return { result };
    }
    // Autovacuum comes up to a minute later. Until then a large new team would be scanned for each task that finishes.
    if (changedRows >= BULK_ROWS) await connection.query("analyze (skip_locked) tasks, links");
    return { result, inDoubt: await commit(connection, now, events) };
  } catch (error) {
    await connection.rollBack();
    throw error;
  }
}

async function execute(connection: Connection, { sql, parameters }: CompiledQuery): Promise<QueryResult<unknown>> {
  const { rows, rowCount } = await connection.query(sql, parameters.map(toParameter));
  return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
}

/** The query that holds `key` until the transaction ends, and selects the time at which it got the lock. */
function locking(key: string): string {
  return `${SELECT_NOW} from pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(`${toParameter(key)}`)}, 0))`;
}

/** Whoever holds the event lock alone knows that every id drawn so far has committed or never will. */
export async function horizon(connection: Connection): Promise<number> {
  const lastId = `select pg_sequence_last_value('events_id_seq') from pg_advisory_xact_lock(${EVENT_LOCK})`;
  return Number(await connection.value(lastId));
}

/** A transaction shares the event lock from before it draws event ids until it ends. `horizon` relies on that. */
const WRITE_RECEIPT_AND_EVENTS = `
  with receipt as (
    insert into receipts (connection, serial) values ($1, $2)
    on conflict (connection) do update set serial = excluded.serial, at = excluded.at
  ), added as (
    insert into events (at, team, task, member, type, data)
    select $3, event.*
    from pg_advisory_xact_lock_shared(${EVENT_LOCK}),
      unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::json[]) event
    returning team
  )
  select pg_notify('${CHANNEL}', team) from added group by team`;

/** Writes the events and commits. Returns the receipt if the connection was lost before the commit was answered. */
async function commit(connection: Connection, now: number, events: EventRow[]): Promise<Receipt | undefined> {
  const receipt = { connection: connection.id, serial: ++lastSerial };
  const columns = [0, 1, 2, 3, 4].map((index) => events.map((event) => toParameter(event[index])));
  await connection.query(WRITE_RECEIPT_AND_EVENTS, [receipt.connection, receipt.serial, now, ...columns]);
  try {
    await connection.query("commit");
    return undefined;
  } catch (error) {
    if (error instanceof Disconnected) return receipt;
    throw error;
  }
}

/** The transaction in doubt holds its team's lock until it ends, so whoever gets that lock can see how it ended. */
export async function hasCommitted(connection: Connection, team: string, receipt: Receipt): Promise<boolean> {
  await connection.query(locking(team));
  const serial = await connection.value("select serial from receipts where connection = $1", [receipt.connection]);
  return serial === receipt.serial;
}

/** Brings the board up to date in one transaction. Of several processes that try at once, the first does the work. */
export async function migrate(connection: Connection, location: string, options: StoreOptions): Promise<void> {
  if ((await versionOf(connection)) === schemaVersion) return;
  await connection.query(`${BEGIN_WRITE}; select pg_advisory_xact_lock(${MIGRATION_LOCK})`);
  const version = await versionOf(connection);
  const script = migrationScript("postgres", version, location);
  if (script && version > 0) {
    await connection.query("lock table runners");
    refuseLiveRunners((await connection.query("select * from runners")).rows, options);
  }
  await connection.query(`
    create table if not exists teamwright_migrations (version integer primary key);
    ${script}
    insert into teamwright_migrations values (${schemaVersion}) on conflict do nothing;
    commit`);
}

async function versionOf(connection: Connection): Promise<number> {
  const isMigrated = await connection.value(
    "select true from pg_tables where tablename = 'teamwright_migrations' and schemaname = any(current_schemas(false))",
  );
  return isMigrated ? Number(await connection.value("select max(version) from teamwright_migrations")) : 0;
}
