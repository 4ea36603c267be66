import { CompiledQuery } from "kysely";
import { Disconnected } from "../disconnected.ts";
import { type Emitted, inSession, toParameter } from "../session.ts";
import type { Reader, Tx } from "../store.ts";
import type { Answer, Statement } from "./batch.ts";
import type { Connection } from "./connection.ts";
import { Pipeline } from "./pipeline.ts";
import { statements } from "./statements.ts";

/** The row that a transaction writes last, and that exists only if it committed. */
export interface Receipt {
  connection: string;
  serial: number;
}

export interface Written<T> {
  result: T;
  /** How many rows it added to each table. */
  inserted: Map<string, number>;
  /** Set when the commit was sent and no answer came. */
  inDoubt?: Receipt;
}

let lastSerial = 0;

export async function read<T>(connection: Connection, work: (reader: Reader) => Promise<T>): Promise<T> {
  try {
    const now = await begin(connection, statements.beginRead, { sql: statements.now });
    return await inSession(new Pipeline(connection), now, work);
  } finally {
    connection.post("rollback");
  }
}

/** Costs two round trips beyond the queries of `work`. An error means that nothing was committed. */
export async function write<T>(
  connection: Connection,
  team: string,
  work: (tx: Tx) => Promise<T>,
): Promise<Written<T>> {
  try {
    const now = await begin(connection, statements.beginWrite, { sql: statements.lock, values: [toParameter(team)] });
    const events: Emitted[] = [];
    const pipeline = new Pipeline(connection);
    const result = await inSession(pipeline, now, (session) =>
      work(
        Object.assign(session, {
          emit: ({ team, task, member }, data) => void events.push({ team, task, member, data }),
          lock: async (key) => session.send(CompiledQuery.raw(statements.lock, [key])),
        } satisfies Omit<Tx, keyof typeof session>),
      ),
    );
    const { changed, inserted } = pipeline;
    if (changed || events.length > 0)
      return { result, inserted, inDoubt: await commit(connection, pipeline, now, events) };
    connection.post("rollback");
    return { result, inserted };
  } catch (error) {
    connection.post("rollback");
    throw error;
  }
}

/** The transaction in doubt holds its team's lock until it ends, so once we have that lock its fate is settled. */
export async function hasCommitted(connection: Connection, team: string, receipt: Receipt): Promise<boolean> {
  await connection.query(statements.lock, [toParameter(team)]);
  const { count } = await connection.query(statements.receipt, [receipt.connection, receipt.serial]);
  connection.post(statements.notify, [toParameter(team)]);
  return count === 1;
}

async function begin(connection: Connection, how: string, clock: Statement): Promise<number> {
  const [, { rows }] = (await connection.batch([{ sql: how }, clock])) as [Answer, Answer<{ now: number }>];
  return Number(rows[0]?.now);
}

async function commit(
  connection: Connection,
  pipeline: Pipeline,
  now: number,
  events: Emitted[],
): Promise<Receipt | undefined> {
  const receipt = { connection: connection.id, serial: ++lastSerial };
  const column = (pick: (event: Emitted) => unknown): (string | number | null)[] =>
    events.map((event) => toParameter(pick(event)));
  const teams = column((event) => event.team);
  const values = [
    receipt.connection,
    receipt.serial,
    now,
    teams,
    column((event) => event.task),
    column((event) => event.member),
    column((event) => event.data.type),
    column((event) => event.data),
  ];
  try {
    await connection.together(() => {
      const answers = pipeline.flush({ sql: statements.seal, values }, { sql: "commit" });
      // Within the transaction, NOTIFY would hold a server-wide lock during the flush, and commits could not share one.
      for (const team of new Set(teams)) connection.post(statements.notify, [team]);
      return answers;
    });
    return undefined;
  } catch (error) {
    if (error instanceof Disconnected) return receipt;
    throw error;
  }
}
