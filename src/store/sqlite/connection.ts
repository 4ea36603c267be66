import { chmodSync } from "node:fs";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { QueryResult } from "kysely";
import type { Pooled } from "../pool.ts";
import { toParameter } from "../session.ts";

interface Prepared {
  statement: StatementSync;
  /** A column's declared type follows it through aliases, joins and subqueries. */
  columns: { name: string; type: string | null }[];
  /** Copies of one row share its shape, which keeps them quick to make and to read. */
  blank: Record<string, unknown>;
}

const CACHED_STATEMENTS = 500;
/** A longer statement is a bulk insert or a long list, which seldom comes twice. */
const CACHED_LENGTH = 4_000;

/** One connection, which keeps its prepared statements and speaks the model's types. It never waits for a lock. */
export class Connection implements Pooled {
  readonly usable = true;
  readonly #db: DatabaseSync;
  readonly #prepared = new Map<string, Prepared>();

  constructor(file: string) {
    this.#db = new (loadSqlite().DatabaseSync)(file);
    try {
      // The home may be a folder that others can read. SQLite gives the WAL the same mode.
      chmodSync(file, 0o600);
      this.#db.exec("pragma synchronous = full");
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  get inTransaction(): boolean {
    return this.#db.isTransaction;
  }

  script(sql: string): void {
    this.#db.exec(sql);
  }

  run<R>(sql: string, parameters: readonly unknown[] = []): QueryResult<R> {
    const { statement, columns, blank } = this.#prepared.get(sql) ?? this.#prepare(sql);
    const values = parameters.map(toParameter);
    if (columns.length === 0) return { rows: [], numAffectedRows: BigInt(statement.run(...values).changes) };
    const rows = (statement.all(...values) as unknown as unknown[][]).map((cells) => {
      const row = { ...blank };
      for (const [index, { name, type }] of columns.entries()) row[name] = fromCell(cells[index], type);
      return row as R;
    });
    return { rows };
  }

  /** Ends the transaction, unless it has committed or SQLite has already given it up. */
  rollBack(): void {
    if (this.inTransaction) this.run("rollback");
  }

  close(): void {
    this.#db.close();
  }

  #prepare(sql: string): Prepared {
    const statement = this.#db.prepare(sql);
    // node:sqlite takes several times as long to make an object as an array.
    statement.setReturnArrays(true);
    const columns = statement.columns();
    const prepared = { statement, columns, blank: Object.fromEntries(columns.map(({ name }) => [name, null])) };
    if (this.#prepared.size >= CACHED_STATEMENTS) this.#prepared.clear();
    if (sql.length <= CACHED_LENGTH) this.#prepared.set(sql, prepared);
    return prepared;
  }
}

function fromCell(cell: unknown, type: string | null): unknown {
  if (cell === null) return null;
  if (type === "json_text") return JSON.parse(cell as string);
  return type === "boolean" ? cell === 1 : cell;
}

/** Node 22 warns on loading that the module is experimental, which a user can do nothing about. */
function loadSqlite(): typeof import("node:sqlite") {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return process.getBuiltinModule("node:sqlite");
  } finally {
    process.emitWarning = emitWarning;
  }
}
