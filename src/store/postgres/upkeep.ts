import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf, Problem } from "../../model/errors.ts";
import { columns } from "../columns.ts";
import { Disconnected } from "../disconnected.ts";
import type { Address } from "./address.ts";
import type { Connection } from "./connection.ts";

/** What the server says of each table that it cannot scan, or that lacks a column. */
export async function findDamage(connection: Connection): Promise<string[]> {
  const faults: string[] = [];
  for (const [table, kinds] of Object.entries(columns)) {
    const counts = Object.keys(kinds).map((name) => `count("${name}")`);
    await connection.query(`select ${counts.join(", ")} from "${table}"`).catch((error) => {
      if (error instanceof Disconnected) throw error;
      faults.push(`${table}: ${messageOf(error)}`);
    });
  }
  return faults;
}

/** Writes the database to `file` as SQL, with `pg_dump`. The password stays out of the list of processes. */
export async function dump({ forLibpq, location }: Address, file: string): Promise<void> {
  const env = { ...process.env, ...(forLibpq.password && { PGPASSWORD: forLibpq.password }) };
  const args = ["--no-owner", "--no-privileges", "--no-password", `--file=${file}`, `--dbname=${forLibpq.url}`];
  await promisify(execFile)("pg_dump", args, { env }).catch((error) => {
    const cause =
      error.code === "ENOENT" ? "pg_dump was not found. Install PostgreSQL's client programs." : error.stderr;
    throw new Problem("unavailable", `Cannot back up ${location}: ${cause.trim()}`);
  });
}
