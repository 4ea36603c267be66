import { messageOf, Problem } from "../../model/errors.ts";
import { columns } from "../columns.ts";
import type { Connection } from "./connection.ts";

// https://sqlite.org/rescode.html
const codes = { busy: 5, readOnly: 8, io: 10, corrupt: 11, full: 13, cannotOpen: 14, protocol: 15, notADatabase: 26 };

function primaryCode(error: unknown): number | undefined {
  return error instanceof Error && "errcode" in error ? Number(error.errcode) & 0xff : undefined;
}

export function isBusy(error: unknown): boolean {
  const code = primaryCode(error);
  return code === codes.busy || code === codes.protocol;
}

/** Turns trouble with the board's files into a Problem, and leaves any other error as it is. */
export function explain(error: unknown, file: string): unknown {
  const advice = adviceFor(error);
  return advice ? new Problem("unavailable", `The board at ${file} ${advice}`, { cause: error }) : error;
}

function adviceFor(error: unknown): string | undefined {
  const code = primaryCode(error);
  if (isBusy(error))
    return "stays locked by another process. End that process, or let it go on if it is suspended, and try again.";
  if (code === codes.full) return "cannot be written, because the disk is full. Free some space and try again.";
  if (code === codes.corrupt || code === codes.notADatabase) return damaged(messageOf(error));
  return code === codes.io || code === codes.readOnly || code === codes.cannotOpen ? unusable(error) : undefined;
}

/** Like `explain`, for code that touches only the board's files, where every system error is about them. */
export function explainOpening(error: unknown, file: string): unknown {
  if (!(error instanceof Error && "syscall" in error)) return explain(error, file);
  return new Problem("unavailable", `The board at ${file} ${unusable(error)}`, { cause: error });
}

export function damaged(how: string): string {
  return `is damaged (${how}). Restore it from a backup, or move it aside to start an empty board. Work that is in git is not affected.`;
}

function unusable(error: unknown): string {
  return `cannot be used: ${messageOf(error)}. Check that the disk is not full, and that you may write the file and its folder.`;
}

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
