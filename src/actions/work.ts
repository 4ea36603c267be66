// Opens a team's result and its workspaces, and saves the work that is in them.

import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { openRepository, type Repository } from "../git/repository.ts";
import { Result, tipRefOf } from "../git/result/result.ts";
import type { Omissions } from "../git/workspace/capture.ts";
import { Workspace } from "../git/workspace/workspace.ts";
import type { Attempt } from "../model/attempt.ts";
import { Problem } from "../model/errors.ts";
import { isBranchWork, type Task, type Work } from "../model/task.ts";
import type { Team } from "../model/team.ts";
import type { TeamContext } from "./action.ts";
import type { Installation, ResultContext } from "./context.ts";
import type { Homes } from "./places.ts";
import {
  enclosingFolder,
  isUsersName,
  namespaceOf,
  teamPath,
  workspaceFolder,
  workspaceName,
  YOURS,
} from "./places.ts";

/** The team's result, in the repository that it was made in or, if its code travels by a remote, in the current clone. */
export async function resultOf(installation: Pick<Installation, "home" | "cwd">, team: Team): Promise<Result> {
  const { branch, base, remote } = team;
  if (branch === null || base === null)
    throw new Problem("refused", `team "${team.name}" works in its folder as it is, and has no result branch.`);
  const repository = await repositoryOf(installation.cwd, team);
  if (!repository) {
    const way =
      remote === null
        ? "The team has no remote, so it works only in that repository. Run this wherever it is now, or delete the team."
        : "Run this in a clone of it.";
    throw new Problem("unavailable", `the repository of team "${team.name}" is not at ${team.folder}. ${way}`);
  }
  const stateFolder = teamPath(installation, team, "git");
  return new Result({ repository, team: namespaceOf(team), branch, remote, stateFolder });
}

export async function withResult(context: TeamContext): Promise<TeamContext & ResultContext> {
  return { ...context, result: await resultOf(context, context.team) };
}

/** The team's repository. If its folder has been moved or removed, that is the one at `cwd` if this has the team's refs. */
export async function repositoryOf(cwd: string, team: Team): Promise<Repository | null> {
  if (team.remote !== null) return cloneFor(cwd, team, team.base ?? "");
  const original = await openRepository(team.folder);
  if (original) return original;
  const here = await openRepository(cwd);
  return (await here?.resolve(tipRefOf(namespaceOf(team)))) ? here : null;
}

/**
 * Chooses between the clone at `cwd` and the team's folder. The first may not have fetched the base yet. On another
 * machine, the second may be missing or be another repository.
 */
async function cloneFor(cwd: string, team: Team, base: string): Promise<Repository | null> {
  const found = await openRepository(cwd);
  // A folder from `open` or `task take` has no remote, so it stands for the clone whose objects it borrows.
  const lender = found?.root.includes(`/${YOURS}/`) && found.objects[1];
  const here = lender ? await openRepository(dirname(dirname(lender))) : found;
  if (await here?.resolve(base)) return here;
  const original = await openRepository(team.folder);
  if (!(await original?.resolve(base))) return here ?? original;
  const [ours, theirs] = await Promise.all([here, original].map((clone) => clone?.firstCommits()));
  return ours?.some((commit) => theirs?.includes(commit)) ? here : original;
}

/** The team's base and tip, which are fetched first if its code travels by a remote. */
export async function fetchEnds(result: Result, team: Team): Promise<{ base: string; tip: string }> {
  const [base, tip] = [team.base ?? "", team.tip ?? ""];
  await result.fetch([base, tip]);
  return { base, tip };
}

/** The workspace of this name, whether or not it has been made. */
export function workspaceOf(
  installation: Homes,
  team: Pick<Team, "name" | "folder" | "base">,
  result: Result,
  name: string,
): Workspace {
  const enclosing = enclosingFolder(installation, team, name);
  // Workspaces hold copies of the included files, which other users must not read.
  mkdirSync(dirname(enclosing), { recursive: true, mode: 0o700 });
  const folder = workspaceFolder(installation, team, name);
  // The records of a user's folder must outlast `clean`, as the folder does.
  const stateFolder = isUsersName(name) ? join(enclosing, ".state") : teamPath(installation, team, "git", name);
  return new Workspace({ result, folder, stateFolder, base: team.base ?? "" });
}

/** The workspace at `folder`, which is that of an attempt. */
export function workspaceAt(context: TeamContext, result: Result, folder: string): Workspace {
  return workspaceOf(context, context.team, result, workspaceName(context, context.team, folder));
}

/** Resets a workspace to `tip`, with a task's work so far on top. Returns the files in which the two conflict. */
export async function checkOutWork(workspace: Workspace, tip: string, task: Task): Promise<string[]> {
  const carry = task.work?.commit;
  await workspace.result.fetch(carry ? [tip, carry] : [tip]);
  return (await workspace.reset(tip, { carry, isBranch: isBranchWork(task, carry) })).conflicts;
}

export interface Saved {
  /** Null if nothing has changed. */
  work: Work | null;
  omissions?: Omissions;
  /** Absent, like `omissions`, if the task has no workspace. */
  workspace?: Workspace;
}

/** Saves a workspace's files on the attempt's own ref. */
export async function saveWork(workspace: Workspace, attempt: Pick<Attempt, "id" | "task">): Promise<Saved> {
  const ref = workspace.result.workRef("task", attempt.task, attempt.id);
  const { commit, changed, ...omissions } = await workspace.snapshot(ref, `Work on ${attempt.task}\n`);
  return { work: changed ? { commit, ref } : null, omissions, workspace };
}

/** The commit that a sync, an adoption or a drop starts with, and the ref that takes it to every machine. */
export function baseWork(result: Result, commit: string): Work {
  return { commit, ref: result.workRef("task", commit, 0) };
}

/** What only a task's folder holds, in words. Null if the snapshot has everything. */
export function omittedOf(task: string, { omissions }: Saved): string | null {
  const ignored = omissions?.leftOut.map((path) => `the ignored file ${path}`) ?? [];
  const all = [...(omissions?.uncaptured ?? []), ...ignored];
  return all.length > 0 ? `task "${task}" left what cannot land: ${all.slice(0, 20).join("; ")}` : null;
}
