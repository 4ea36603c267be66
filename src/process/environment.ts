import type { Env } from "./marks.ts";

// Variables that a child process must not inherit as they are.

/** The variables that open the board. */
export function boardVariables({ TEAMWRIGHT_DB: url }: Env): string[] {
  // If the board's address has a password of its own, PGPASSWORD is for the project's database.
  return url && !URL.parse(url)?.password ? ["TEAMWRIGHT_DB", "PGPASSWORD"] : ["TEAMWRIGHT_DB"];
}

const isAnchored = (entry: string): boolean => /^(\/|\$ORIGIN\b|\$\{ORIGIN\})/.test(entry);
/** A bare name is looked for on the library path, and not in the current folder. */
const isAnchoredOrBare = (entry: string): boolean => isAnchored(entry) || !entry.includes("/");

/** The dynamic loader's lists, each with its separators and a test for the entries that may stay. */
const lists = [
  ["LD_LIBRARY_PATH", /[:;]/, isAnchored],
  ["LD_PRELOAD", /[: ]/, isAnchoredOrBare],
  ["LD_AUDIT", /:/, isAnchoredOrBare],
] as const;

/**
 * New values for those of the loader's variables that have an empty or relative entry, without these entries. A program
 * that starts in a workspace, outside the sandbox, would otherwise load a library that an agent has put there.
 */
export function withoutRelativeLibraries(env: Env): Record<string, string> {
  const changes: Record<string, string> = {};
  for (const [name, separator, mayStay] of lists) {
    const entries = env[name] ? env[name].split(separator) : [];
    if (!entries.every(mayStay)) changes[name] = entries.filter(mayStay).join(":");
  }
  return changes;
}
