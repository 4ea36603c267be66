// What a submission would leave behind in its folder. No part of a task's work may be dropped without a word.

import { cp, lstat, opendir } from "node:fs/promises";
import { join } from "node:path";
import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { TeamContext } from "../action.ts";
import { teamPath } from "../places.ts";
import type { Saved } from "../work.ts";

/** The most paths that one message names. */
const NAMED = 20;

/**
 * Refuses work of which only a part would land. Returns a note that names the ignored files which stay behind, if any.
 *
 * An agent or a person who leaves an ignored source file is refused once, and can then say what they meant. A command
 * cannot, so its source files are copied to the team's outputs, where they outlast the workspace.
 */
export async function accountForOmissions(
  context: TeamContext,
  attempt: Attempt,
  { work, omissions, workspace }: Saved,
): Promise<string | null> {
  if (!omissions || !workspace) return null;
  const isCommand = context.actor.role === "command";
  const { inSubmodules, nested, leftOut } = omissions;
  const declared = work && nested[0] ? await workspace.result.repository.read(work.commit, ".gitmodules") : null;
  const submodules = [...inSubmodules, ...nested.filter((path) => declared?.includes(`path = ${path.slice(0, -1)}`))];
  if (submodules.length > 0) throw new Problem("refused", prompt("replies#submodules", { files: listed(submodules) }));
  // A command may have cloned a repository only to use it.
  if (nested.length > 0 && !isCommand)
    throw new Problem("refused", prompt("replies#nested", { folders: listed(nested) }));

  const { sources, others } = await workspace.ignoredFiles();
  const unasked = sources.length > 0 && !isCommand ? await workspace.noteAskedAbout(sources) : [];
  if (unasked.length > 0) throw new Problem("refused", prompt("replies#ignored-sources", { files: listed(unasked) }));
  const copies =
    sources.length > 0 && isCommand && teamPath(context, context.team, "outputs", `_ignored-${attempt.id}`);
  if (copies)
    for (const path of sources) await cp(join(workspace.folder, path), join(copies, path), { verbatimSymlinks: true });
  const files = listed([...new Set([...sources, ...leftOut, ...others])]);
  return files ? prompt("replies#ignored-files", { files, copies }) : null;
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
