import { spawnSync } from "node:child_process";
import { cleanEnvironment } from "../command.ts";
import type { Repository } from "../repository.ts";

// Searches commits for the values of known secrets.

const FILES_AT_ONCE = 1_000;
const SEARCH_MS = 10_000;

/**
 * Prints each match on a line, whatever the user's settings for `git grep` are. The texts to look for go in by the
 * input, and not on a command line that anyone can read.
 */
const GREP = "grep --no-color --no-line-number --no-column --no-recurse-submodules -a -o -F -f -".split(" ");

function asPatterns(values: string[]): string {
  return values.filter((value) => !value.includes("\n")).join("\n");
}

/** One version of a file. */
export interface FileVersion {
  path: string;
  blob: string;
}

/** The files in which any commit after `from` has one of these secrets, unless `from` had that secret already. */
export async function filesWithKeys(
  repository: Repository,
  from: string,
  to: string,
  secrets: string[],
): Promise<string[]> {
  const leaks = await holdingSecrets(repository, await versionsAdded(repository, from, to), secrets, from);
  return [...new Set(leaks.map(({ path }) => path))];
}

/** Every version of a file that the commits after `from` bring, including those that a later commit replaces. */
export async function versionsAdded({ git }: Repository, from: string, to: string): Promise<FileVersion[]> {
  const objects = await git.text(["rev-list", "--objects", "--filter=object:type=blob", to, `^${from}`]);
  return [...objects.matchAll(/^(\w+) (.+)$/gm)].map(([, blob = "", path = ""]) => ({ path, blob }));
}

/** Those of `versions` that hold one of these secrets, other than a secret that the commit `base` holds too. */
export async function holdingSecrets(
  { git }: Repository,
  versions: FileVersion[],
  secrets: string[],
  base: string,
): Promise<FileVersion[]> {
  const input = asPatterns(secrets);
  const matches: { blob: string; secret: string }[] = [];
  for (let at = 0; input !== "" && at < versions.length; at += FILES_AT_ONCE) {
    const blobs = versions.slice(at, at + FILES_AT_ONCE).map(({ blob }) => blob);
    const found = await git.answer([...GREP, ...blobs, "--"], { input });
    for (const [, blob = "", secret = ""] of (found ?? "").matchAll(/^(\w+):(.*)$/gm)) matches.push({ blob, secret });
  }
  if (matches.length === 0) return [];
  const found = asPatterns([...new Set(matches.map(({ secret }) => secret))]);
  const inBase = (await git.answer([...GREP, "-h", base, "--"], { input: found })) ?? "";
  const leaking = new Set(matches.filter(({ secret }) => !inBase.includes(secret)).map(({ blob }) => blob));
  return versions.filter(({ blob }) => leaking.has(blob));
}

/**
 * Those of `values` that a commit's files hold, or none if git cannot tell. It blocks, because masking must answer at
 * once, and is called only when a secret has turned up in some text.
 */
export function trackedValues(folder: string, commit: string, values: string[]): string[] {
  const input = asPatterns(values);
  if (input === "") return [];
  const options = { cwd: folder, env: cleanEnvironment(), input, timeout: SEARCH_MS, encoding: "utf8" } as const;
  const { stdout } = spawnSync("git", ["-c", "core.fsmonitor=false", ...GREP, "-h", commit, "--"], options);
  return values.filter((value) => stdout?.includes(value));
}

/** Those of `words` that stand as whole words in a commit's files, other than the files that `except` matches. */
export async function wordsInTree(
  { git }: Repository,
  commit: string,
  words: string[],
  except: string[],
): Promise<string[]> {
  const paths = except.map((glob) => `:(exclude,glob)${glob}`);
  const { stdout } = await git.run([...GREP, "-I", "-h", "-w", commit, "--", ...paths], {
    input: asPatterns(words),
  });
  return [...new Set(stdout.split("\n"))].filter(Boolean);
}
