import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Problem } from "../model/errors.ts";
import type { RunnerLease } from "../model/state.ts";
import { packageFile } from "../prompts/prompt.ts";
import type { Store, StoreOptions } from "./store.ts";

// The files `VERSION-SUBJECT.sql` bring a board to that version, in the order of their names. Where the two databases
// need different SQL, there is a `.sqlite.sql` and a `.postgres.sql`. Once a version has been released, none of its
// files changes and none is added.

const folder = packageFile("src", "store", "migrations");

const files = readdirSync(folder)
  .sort()
  .flatMap((name) => {
    const [, version, only] = /^(\d+)-[\w-]+(?:\.(sqlite|postgres))?\.sql$/.exec(name) ?? [];
    return version ? [{ name, version: Number(version), only }] : [];
  })
  .sort((a, b) => a.version - b.version);

export const schemaVersion = Math.max(...files.map(({ version }) => version));

/** The script that brings a board from `version` up to date. It is empty if there is nothing to do. */
export function migrationScript(kind: Store["kind"], version: number, location: string): string {
  if (version > schemaVersion) {
    throw new Problem(
      "refused",
      `The board at ${location} was written by a newer Teamwright (schema ${version}; this one knows ${schemaVersion}). Upgrade Teamwright to use it.`,
    );
  }
  return files
    .filter((file) => file.version > version && (file.only ?? kind) === kind)
    .map(({ name }) => `${readFileSync(join(folder, name), "utf8")}\n`)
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
