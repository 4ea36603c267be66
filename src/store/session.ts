import {
  type CompiledQuery,
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  type QueryCompiler,
  type QueryResult,
} from "kysely";
import type { EventData, EventSubject } from "../model/events.ts";
import type { Db } from "./store.ts";

type Execute = (query: CompiledQuery) => QueryResult<unknown> | Promise<QueryResult<unknown>>;

/** An event that is written when its transaction commits. */
export interface Emitted extends EventSubject {
  data: EventData;
}

/** A value as both databases take it. PostgreSQL's text cannot hold NUL, so neither store keeps it. */
export function toParameter(value: unknown): string | number | null {
  if (typeof value === "string") return value.replaceAll("\0", "\uFFFD");
  if (typeof value === "number") return value;
  if (typeof value === "boolean") return value ? 1 : 0;
  return value === null || value === undefined ? null : JSON.stringify(value);
}

/**
 * Gives `work` a query builder for one transaction. A query that comes after `work` has ended, such as the rest of a
 * `Promise.all` that failed, is refused: by then the connection belongs to another transaction.
 */
export async function inSession<T>(
  compiler: QueryCompiler,
  execute: Execute,
  work: (db: Db) => Promise<T>,
): Promise<T> {
  let ended = false;
  const driver = new SessionDriver((query) => {
    if (ended) throw new Error(`A query came after its transaction had ended: ${query.sql}`);
    return execute(query);
  });
  const dialect = {
    createDriver: () => driver,
    createQueryCompiler: () => compiler,
    // Queries ask the adapter only whether there is RETURNING, which both databases have.
    createAdapter: () => new PostgresAdapter(),
    createIntrospector: unsupported,
  };
  try {
    return await work(new Kysely({ dialect }));
  } finally {
    ended = true;
  }
}

class SessionDriver extends DummyDriver implements DatabaseConnection {
  readonly #execute: Execute;

  constructor(execute: Execute) {
    super();
    this.#execute = execute;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    return this;
  }

  override beginTransaction(): never {
    return unsupported();
  }

  async executeQuery<R>(query: CompiledQuery): Promise<QueryResult<R>> {
    return this.#execute(query) as QueryResult<R>;
  }

  streamQuery(): never {
    return unsupported();
  }
}

function unsupported(): never {
  throw new Error("A store's transaction cannot stream, introspect or begin another.");
}
