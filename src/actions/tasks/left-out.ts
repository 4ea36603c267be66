import { cp, lstat, opendir } from "node:fs/promises";
import { join } from "node:path";
import { Problem } from "../../model/errors.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Saved } from "../work.ts";

// What a submission would leave behind in its workspace. No part of a task's work may be dropped without a word.

/** The most paths that one message names. */
const NAMED = 20;

/** Refuses a change of which only a part would land. A task's command cannot be asked what it meant. */
export async function refuseHalves({ work, omissions, workspace }: Saved, canBeAsked: boolean): Promise<void> {
  if (!omissions || !workspace) return;
  const { inSubmodules, nested } = omissions;
  const declared = work && nested[0] ? await workspace.result.repository.read(work.commit, ".gitmodules") : null;
  const added = nested.filter((path) => declared?.includes(`path = ${path.slice(0, -1)}`));
  const files = listed([...inSubmodules, ...added]);
  if (files) throw new Problem("refused", prompt("replies#submodules", { files }));
  // A command may have cloned something only to use it.
  if (nested.length > 0 && canBeAsked)
    throw new Problem("refused", prompt("replies#nested", { folders: listed(nested) }));
}

/**
 * Returns a note for the task that names the ignored files which will not land, or null if there are none.
 * A submission goes back the first time that it leaves a source file behind. A command cannot be asked what it meant, so
 * its source files are copied to the folder `keepIn`, where they outlast the workspace.
 */
export async function noteIgnored({ omissions, workspace }: Saved, keepIn: string | null): Promise<string | null> {
  if (!omissions || !workspace) return null;
  const { sources, others } = await workspace.ignoredFiles();
  const unasked = keepIn === null && sources.length > 0 ? await workspace.query(sources) : [];
  if (unasked.length > 0) throw new Problem("refused", prompt("replies#ignored-sources", { files: listed(unasked) }));
  if (keepIn !== null)
    for (const path of sources) await cp(join(workspace.folder, path), join(keepIn, path), { verbatimSymlinks: true });
  const files = listed([...new Set([...sources, ...omissions.leftOut, ...others])]);
  return files ? prompt("replies#ignored-files", { files, copies: sources.length > 0 && keepIn }) : null;
}

function listed(paths: string[]): string {
  const more = paths.length > NAMED ? ` and ${paths.length - NAMED} more` : "";
  return paths.slice(0, NAMED).join(", ") + more;
}

/** File systems stamp files with a clock that ticks more coarsely than ours. */
const CLOCK_SLACK_MS = 20;

/** Whether anything in a folder that is no workspace has been written, added or removed since `time`. */
export async function changedSince(folder: string, time: number): Promise<boolean> {
  if ((await lstat(folder)).mtimeMs > time + CLOCK_SLACK_MS) return true;
  for await (const entry of await opendir(folder)) {
    if (entry.name === ".git") continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory() ? await changedSince(path, time) : (await lstat(path)).ctimeMs >= time - CLOCK_SLACK_MS)
      return true;
  }
  return false;
}
