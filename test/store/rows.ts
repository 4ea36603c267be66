import type { Insertable } from "kysely";
import { columns } from "../../src/store/columns.ts";
import type { Store, Tx } from "../../src/store/store.ts";
import type { Tables } from "../../src/store/tables.ts";

const blanks: Record<string, unknown> = { text: "", int: 0, real: 0, bool: false, json: [] };

/** A row with the given fields, and a blank in every other column. */
export function row<T extends keyof Tables>(table: T, fields: Partial<Insertable<Tables[T]>>): Insertable<Tables[T]> {
  const rest = Object.entries<string>(columns[table])
    .filter(([, kind]) => kind !== "serial")
    .map(([name, kind]) => [name, blanks[kind] ?? null]);
  return { ...Object.fromEntries(rest), ...fields };
}

export function notice(tx: Tx, team: string, text = ""): void {
  tx.emit({ team }, { type: "notice", level: "info", text });
}

export async function comment(tx: Tx, text: string): Promise<number> {
  const insert = tx.db.insertInto("comments").values(row("comments", { text }));
  return (await insert.returning("id").executeTakeFirstOrThrow()).id;
}

export async function comments(store: Store): Promise<string[]> {
  const rows = await store.read(({ db }) => db.selectFrom("comments").select("text").orderBy("id").execute());
  return rows.map(({ text }) => text);
}

export async function addTasks(store: Store, count: number): Promise<void> {
  for (let first = 0; first < count; first += 500) {
    const tasks = Array.from({ length: Math.min(500, count - first) }, (_, n) =>
      row("tasks", { team: "a", id: `t${first + n}`, status: "ready" }),
    );
    await store.write("a", ({ db }) => db.insertInto("tasks").values(tasks).execute());
  }
}

/** Takes the next ready task of team `a`, and returns its id. */
export function claim(store: Store): Promise<string | undefined> {
  const work = async (tx: Tx) => {
    const ready = tx.db.selectFrom("tasks").select("seq").where("team", "=", "a").where("status", "=", "ready");
    const next = ready.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq").limit(1);
    const update = tx.db.updateTable("tasks").set({ status: "running" }).where("seq", "=", next);
    const task = await update.returning("id").executeTakeFirst();
    if (task) notice(tx, "a", task.id);
    return task?.id;
  };
  return store.write("a", work);
}
