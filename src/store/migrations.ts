import { readdirSync, readFileSync } from "node:fs";
import { Problem } from "../model/errors.ts";
import type { RunnerLease } from "../model/team.ts";
import { packageFile } from "../prompts/prompt.ts";
import type { Store, StoreOptions } from "./store.ts";

// The files `VERSION-SUBJECT.sql` bring a board to that version, in the order of their names. Where the two databases
// need different SQL, there is a `.sqlite.sql` and a `.postgres.sql`. Once a version has been released, none of its
// files changes and none is added.

export const schemaVersion = 3;

/** The script that brings a board from `version` up to date. It is empty if there is nothing to do. */
export function migrationScript(kind: Store["kind"], version: number, location: string): string {
  if (version > schemaVersion) {
    throw new Problem(
      "refused",
      `The board at ${location} was written by a newer Teamwright (schema ${version}; this one knows ${schemaVersion}). Upgrade Teamwright to use it.`,
    );
  }
  const folder = packageFile("src", "store", "migrations");
  const isDue = (name: string): boolean => {
    const [, number, only = kind] = /^(\d+)-[\w-]+(?:\.(sqlite|postgres))?\.sql$/.exec(name) ?? [];
    return Number(number) > version && only === kind;
  };
  return readdirSync(folder)
    .filter(isDue)
    .sort()
    .sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10))
    .map((name) => `${readFileSync(`${folder}/${name}`, "utf8")}\n`)
    .join("");
}

/** A runner of an earlier version would go on writing rows in their old form, so no board is migrated under one. */
export function refuseLiveRunners(leases: RunnerLease[], { isAlive }: StoreOptions): void {
  const live = leases.filter(isAlive ?? (({ expiresAt }) => expiresAt > Date.now()));
  if (live.length === 0) return;
  const runners = live.map(({ team, pid, host }) => `team "${team}" (process ${pid} on ${host})`).join(", ");
  throw new Problem(
    "refused",
    `The board must be upgraded, and an earlier Teamwright still runs ${runners}. Let that end, or stop it with Ctrl+C or \`kill -INT ${live[0]?.pid}\`, which saves its work for \`teamwright resume\`.`,
  );
}
