// Fits a result to the branch that receives it. If the user has removed commits from the base, or has already merged a
// part of the result by squash or rebase, only the rest of the team's work is handed over.

import { broughtBy, mergeTasks } from "../../board/tasks/upkeep.ts";
import type { Repository } from "../../git/repository.ts";
import { absorbedIn } from "../../git/result/absorbed.ts";
import { isStillProposed } from "../../git/result/intake.ts";
import { branchToPush } from "../../git/result/push.ts";
import type { Result } from "../../git/result/result.ts";
import { carryOver, removedCommits, removedUpstream } from "../../git/result/rewritten-base.ts";
import { type BaseBranch, fetchBaseBranch, upstreamRefOf } from "../../git/result/upstream.ts";
import { plain } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import type { Team } from "../../model/team.ts";
import { clip, counted } from "../../model/text.ts";
import { hasEnded } from "../../model/transitions.ts";
import { commandLine } from "../../views/command-line.ts";
import type { Report } from "../../views/report.ts";
import type { TeamContext } from "../action.ts";
import { adoptCommit, followedBranch } from "./bring-in.ts";

/** A result that is about to be merged or pushed. */
export interface Landed {
  result: Result;
  repository: Repository;
  report: Report;
  branch: string;
  base: string;
  tip: string;
  /** Tasks are missing, the check has not passed, or criteria are unmet. */
  partial: boolean;
  warnings: string[];
}

/** The commits after `from` are to be made again on `onto`, which is null if there is no such commit. */
interface Rebase {
  from: string;
  onto: string | null;
  cause: string;
}

/**
 * The result as it is to be handed over to the commit `target`. For a push, `tracking` is that commit's remote-tracking
 * ref. The team's own result does not change: `sync` does that.
 */
export async function carriedOver(
  landed: Landed,
  team: Team,
  target: string | null,
  tracking?: string,
): Promise<Landed> {
  const { result, repository, report, base, tip } = landed;
  const branch = await (tracking
    ? fetchBaseBranch(result, team.baseRef ?? "HEAD", base)
    : followedBranch(result, team));
  // The user may not have fetched since the last pull request was merged.
  const isNewer = tracking && branch?.upstream && branch.tracking === tracking;
  const receiver = isNewer ? branch.upstream : target;
  const logs = tracking ? [tracking, ...(isNewer ? [upstreamRefOf(result)] : [])] : [];
  const rebase =
    (await withoutRemoved(landed, team, { receiver, branch, logs })) ??
    (await withoutMerged(landed, receiver, !!tracking));
  if (!rebase) return landed;

  const { from, onto, cause } = rebase;
  const carried = onto === null ? { conflicts: [] } : await carryOver(repository, { base: from, tip, onto });
  if (onto === null || "conflicts" in carried) {
    const files = "conflicts" in carried ? clip(carried.conflicts.join(", "), 300) : "";
    const conflict = files && ` Without that, the team's work conflicts in ${files}.`;
    const way = `Bring ${team.baseRef} up to date, and run: ${commandLine(team.name, "sync")}`;
    throw new Problem("refused", `nothing was changed: ${cause}.${conflict} ${way}`);
  }
  const { check } = report.verification;
  const differs = (await repository.treeOf(carried.commit)) !== (await repository.treeOf(tip));
  const isUnchecked = check !== null && differs && carried.commit !== onto;
  const note = `${cause}, so only the team's own work was carried over.`;
  const text = `The result is not verified: it was moved onto another base, where the check \`${check}\` has not run.`;
  const verification = { ...report.verification, text };
  return {
    ...landed,
    base: onto,
    tip: carried.commit,
    partial: landed.partial || isUnchecked,
    report: isUnchecked ? { ...report, passing: false, verified: false, verification } : report,
    warnings: [...landed.warnings, ...(carried.commit === onto ? [] : [note]), ...(isUnchecked ? [text] : [])],
  };
}

/** Where the branch that the team started from is now. Null if it started from none, or that branch is gone. */
async function baseHeadOf(repository: Repository, { baseRef }: Team): Promise<string | null> {
  return baseRef === null || /^(HEAD|@)([~^@{]|$)/.test(baseRef) ? null : repository.resolve(baseRef);
}

/** Leaves out the commits that have left the base. `logs` are the refs whose reflogs would show a forced push to it. */
async function withoutRemoved(
  { repository, base, branch: own }: Landed,
  team: Team,
  { receiver, branch, logs }: { receiver: string | null; branch: BaseBranch | null; logs: string[] },
): Promise<Rebase | null> {
  for (const log of logs) {
    const forced = await removedUpstream(repository, base, log);
    if (forced.length > 0) return { from: base, onto: receiver, cause: sayRemoved(forced, logs[0] ?? log) };
  }
  const head = await baseHeadOf(repository, team);
  const holders = head ? [head] : ["--exclude=teamwright/*", `--exclude=${own}`, "--branches"];
  // A team that follows the upstream may be ahead of the user's branch. So a commit that only the upstream has counts as
  // removed only if the user's branch once had it.
  if (branch?.upstream && (await removedUpstream(repository, base, team.baseRef ?? "")).length === 0)
    holders.push(branch.upstream);
  const removed = await removedCommits(repository, base, receiver ? [receiver, ...holders] : holders);
  if (removed.length === 0) return null;
  return { from: base, onto: head ?? receiver, cause: sayRemoved(removed, (head && team.baseRef) || "any branch") };
}

/** Leaves out the work that `receiver` already has as other commits. An open pull request keeps its history. */
async function withoutMerged(landed: Landed, receiver: string | null, isPush: boolean): Promise<Rebase | null> {
  const { result, repository, tip } = landed;
  const absorbed = receiver && (await absorbedIn(repository, tip, receiver));
  if (!absorbed || (isPush && (await isStillProposed(result, receiver, absorbed.at)))) return null;
  const cause = `The work up to ${absorbed.own.slice(0, 12)} has been merged already, as ${absorbed.at.slice(0, 12)}`;
  return { from: absorbed.own, onto: absorbed.at, cause };
}

function sayRemoved(removed: string[], from: string): string {
  const commits = clip(removed.map((commit) => JSON.stringify(plain(commit))).join(", "), 300);
  const verb = removed.length === 1 ? "is" : "are";
  return `${counted(removed.length, "commit")} that the team started from ${verb} no longer on ${from} (${commits})`;
}

/** The branch of `remote` that is to get `commit`. If a colleague has pushed to it, queues their commits and refuses. */
export async function branchFor(
  context: TeamContext,
  { result }: Landed,
  { remote, commit }: { remote: string; commit: string },
): Promise<string> {
  const team = context.team.name;
  const merges = await context.store.read((reader) => mergeTasks(reader, team));
  const adopted = merges.flatMap((task) => (task.status === "done" ? (broughtBy(task) ?? []) : []));
  const { branch, foreign } = await branchToPush(result, { remote, commit, team, adopted });
  const task = foreign && (await adoptCommit(context, foreign));
  if (!task) return branch;
  const way = hasEnded(task.status)
    ? `Their commits have not been adopted: ${task.reason}. To try again: ${commandLine(team, "task", "retry", task.id)}`
    : `Task "${task.id}" adopts their commits. Let it land with ${commandLine(team, "resume")}, and push again.`;
  throw new Problem("refused", `nothing was pushed, since someone has pushed to ${branch}. ${way}`);
}
