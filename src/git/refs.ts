import { createHash } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../model/limits.ts";
import type { Captured } from "../process/run.ts";
import type { Git } from "./command.ts";
import { entryAt } from "./files.ts";

/** Turns any id into one level of a ref or a path. Different ids get different names, even where the file system ignores letter case. */
export function refPart(id: string): string {
  if (/^[a-z0-9][a-z0-9_-]{0,63}$/.test(id)) return id;
  const readable = id.toLowerCase().match(/[a-z0-9]+/g) ?? ["id"];
  return `${readable.join("-").slice(0, 40)}+${createHash("sha256").update(id, "utf16le").digest("hex").slice(0, 12)}`;
}

/** Applies commands of `git update-ref --stdin`, all or none. */
export async function updateRefs(git: Git, commands: string[], flags: string[] = []): Promise<void> {
  const args = ["update-ref", "--no-deref", ...flags, "--stdin"];
  const outcome = await despiteLocks(git, () =>
    git.run(args, { input: ["start", ...commands, "commit", ""].join("\n") }),
  );
  if (outcome.code !== 0) throw git.failure(args, outcome);
}

/** Runs a command that writes refs. Git holds a ref's lock for moments, so one that stays was left by a killed git. */
export async function despiteLocks(git: Git, command: () => Promise<Captured>): Promise<Captured> {
  const giveUp = performance.now() + 4 * limits.staleLockMs;
  for (;;) {
    const outcome = await command();
    const lock = outcome.code === 0 ? null : await lockInTheWay(git, outcome.stderr);
    if (!lock || performance.now() > giveUp) return outcome;
    const held = await entryAt(lock);
    if (held && Math.abs(Date.now() - held.mtimeMs) > limits.staleLockMs) {
      if (lock.endsWith("/packed-refs.lock")) await rm(lock.replace(/lock$/, "new"), { force: true });
      await rm(lock, { force: true });
    } else if (held) await delay(100);
  }
}

/** The lock file that git's error is about. A lock on the remote is reported behind "remote:", and is not ours to break. */
async function lockInTheWay(git: Git, stderr: string): Promise<string | null> {
  const named = /^(?:fatal|error): .*Unable to create '(.+\.lock)': File exists/m.exec(stderr)?.[1];
  if (named || !/^(?:fatal|error): .*cannot lock references/m.test(stderr)) return named ?? null;
  // A reftable repository has one lock for all refs, and git does not name it.
  const commonFolder = await git.line(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  return join(commonFolder, "reftable", "tables.list.lock");
}
