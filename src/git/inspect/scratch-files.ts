import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { Repository } from "../repository.ts";
import { isTestFile } from "./inspect.ts";

/** A file as git's index lists it. */
export interface AddedFile {
  mode: string;
  blob: string;
  path: string;
}

/** The files that `to` has and `from` has not. */
export async function addedFiles({ git }: Repository, from: string, to: string): Promise<AddedFile[]> {
  const listed = await git.text(["diff-tree", "-r", "-z", "--diff-filter=A", "--end-of-options", from, to]);
  const entries = listed.matchAll(/:\d+ (\d+) \w+ (\w+) A\0([^\0]+)\0/g);
  return [...entries].map(([, mode = "", blob = "", path = ""]) => ({ mode, blob, path }));
}

/**
 * Whether a file that a verifier added only tests the result. Any other file could be a missing piece of the work, and
 * so make a command pass that fails on the real result. `asked` is the text of the goal and its criteria.
 */
export function isScratchTest(path: string, commands: string[], asked: string): boolean {
  if (path.startsWith("scratch/")) return true;
  const name = posix.basename(path);
  const names = (text: string): boolean =>
    text.split(/[\s/'"`()<>|&;,:=]+/).some((word) => word.replace(/[.?!]$/, "") === name);
  return !names(asked) && (isTestFile(path) || commands.some(names));
}

/** A commit on top of `parent` that adds `files` and changes nothing else. With no files, that is `parent` itself. */
export async function commitWith(
  repository: Repository,
  parent: string,
  files: AddedFile[],
  message: string,
): Promise<string> {
  if (files.length === 0) return parent;
  const { git } = repository;
  const folder = await mkdtemp(join(tmpdir(), "teamwright-index-"));
  try {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    await git.text(["read-tree", "--no-sparse-checkout", parent], { env });
    const input = files.map(({ mode, blob, path }) => `${mode} ${blob}\t${path}\0`).join("");
    await git.text(["update-index", "-z", "--index-info"], { env, input });
    return await repository.commit(await git.line(["write-tree"], { env }), [parent], message);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
