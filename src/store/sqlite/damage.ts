import { columns } from "../columns.ts";
import type { Connection } from "./connection.ts";

/** What is wrong with the board's file. SQLite checks its pages and indexes, but not the JSON that they hold. */
export function findDamage(connection: Connection): string[] {
  const texts = (sql: string): string[] => connection.run<{ text: string }>(sql).rows.map(({ text }) => text);
  const faults = texts("select integrity_check as text from pragma_integrity_check limit 3");
  if (faults[0] !== "ok") return faults;
  return Object.entries(columns).flatMap(([table, kinds]) => {
    const present = texts(`select name as text from pragma_table_info('${table}')`);
    if (present.length === 0) return `the table ${table} is missing`;
    return Object.entries<string>(kinds).flatMap(([name, kind]) => {
      if (!present.includes(name)) return `the column ${table}.${name} is missing`;
      if (!kind.startsWith("json")) return [];
      const rows = texts(`select rowid as text from "${table}" where not json_valid(coalesce("${name}", 0)) limit 3`);
      return rows.map((row) => `${table}.${name} cannot be read in row ${row}`);
    });
  });
}
