import {
  type CompiledQuery,
  type DatabaseConnection,
  DefaultQueryExecutor,
  PostgresAdapter,
  type QueryCompiler,
  QueryCreator,
  type QueryResult,
} from "kysely";
import type { EventData } from "../model/events.ts";
import type { Tx } from "./store.ts";
import type { Tables } from "./tables.ts";

/** A transaction that one of the two databases has begun. */
export interface Session {
  now: number;
  compiler: QueryCompiler;
  execute(query: CompiledQuery): QueryResult<unknown> | Promise<QueryResult<unknown>>;
  lock?(key: string): Promise<unknown>;
}

/** An event that the store is to write when it commits. */
export type EventRow = [team: string, task: string | null, member: string | null, type: string, data: EventData];

/** Queries ask the adapter only whether there is RETURNING, which both databases have. */
const adapter = new PostgresAdapter();

/**
 * Runs `work` in a session, and collects the events that it emits. A query that comes after `work` has ended, such as
 * the rest of a `Promise.all` that failed, is refused: by then the connection belongs to another transaction.
 */
export async function inSession<T>(
  { now, compiler, execute, lock }: Session,
  work: (tx: Tx) => Promise<T>,
): Promise<{ result: T; events: EventRow[] }> {
  let ended = false;
  async function executeQuery(query: CompiledQuery): Promise<QueryResult<unknown>> {
    if (ended) throw new Error(`A query came after its transaction had ended: ${query.sql}`);
    return execute(query);
  }
  const connection = { executeQuery } as DatabaseConnection;
  const executor = new DefaultQueryExecutor(compiler, adapter, { provideConnection: (use) => use(connection) });
  const events: EventRow[] = [];
  try {
    const result = await work({
      db: Object.assign(new QueryCreator<Tables>({ executor }), { getExecutor: () => executor }),
      now,
      emit: ({ team, task = null, member = null }, data) => void events.push([team, task, member, data.type, data]),
      lock: async (key) => void (await lock?.(key)),
    });
    return { result, events };
  } finally {
    ended = true;
  }
}

/** A value as both databases take it. PostgreSQL's text cannot hold NUL, so neither store keeps it. */
export function toParameter(value: unknown): string | number | null {
  if (typeof value === "string") return value.replaceAll("\0", "\uFFFD");
  if (typeof value === "number") return value;
  if (typeof value === "boolean") return value ? 1 : 0;
  return value === null || value === undefined ? null : JSON.stringify(value);
}
