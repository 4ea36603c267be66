import { lstat, opendir } from "node:fs/promises";
import { join } from "node:path";
import { refPart } from "../../git/refs.ts";
import type { Result } from "../../git/result/result.ts";
import type { Omissions } from "../../git/workspace/capture.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import type { Attempt } from "../../model/attempt.ts";
import type { Task, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Installation } from "../context.ts";
import { teamPath } from "../places.ts";

/** The folder of a task that has no workspace: the team's own, a scratch one or a named one. Else null. */
export function plainFolderOf(installation: Pick<Installation, "home">, team: Team, task: Task): string | null {
  if (task.workspace === "scratch") return teamPath(installation, team, "outputs", refPart(task.follows ?? task.id));
  if (task.workspace !== "repository") return task.workspace;
  return team.branch === null ? team.folder : null;
}

export interface Saved {
  /** Null if nothing has changed. */
  work: Work | null;
  omissions?: Omissions;
  /** Absent, like `omissions`, if the task has no workspace. */
  workspace?: Workspace;
}

/** Saves a workspace's files on the attempt's own ref. */
export async function saveWork(
  result: Result,
  workspace: Workspace,
  attempt: Pick<Attempt, "id" | "task">,
): Promise<Saved> {
  const ref = result.workRef("task", attempt.task, attempt.id);
  const { commit, changed, ...omissions } = await workspace.snapshot(ref, `Work on ${attempt.task}\n`);
  return { work: changed ? { commit, ref } : null, omissions, workspace };
}

/** An upkeep task's first work, on a ref that takes it to every machine. */
export function baseWork(result: Result, commit: string): Work {
  return { commit, ref: result.workRef("task", commit, 0) };
}

/** What only a task's folder holds, in words. Null if the snapshot has everything. */
export function omittedOf(task: string, { omissions }: Saved): string | null {
  const ignored = omissions?.leftOut.map((path) => `the ignored file ${path}`) ?? [];
  const all = [...(omissions?.uncaptured ?? []), ...ignored];
  return all.length > 0 ? `task "${task}" left what cannot land: ${all.slice(0, 20).join("; ")}` : null;
}

/** File systems stamp files with a clock that ticks more coarsely than ours. */
const CLOCK_SLACK_MS = 20;

/** Whether anything in a folder that git does not watch for us has been written, added or removed since `time`. */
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
