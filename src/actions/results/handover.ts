import * as z from "zod";
import { queueSync } from "../../board/tasks/syncing.ts";
import { mergeIntoCurrent } from "../../git/handover.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import type { Result } from "../../git/result.ts";
import { carryOver, removedCommits, removedUpstream } from "../../git/rewritten-base.ts";
import { criteriaOrGoal, isAccepted } from "../../model/acceptance.ts";
import { plain } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import type { Team } from "../../model/state.ts";
import { clip, counted } from "../../model/text.ts";
import { inWords } from "../../model/transitions.ts";
import { commandLine } from "../../views/command-line.ts";
import type { Report } from "../../views/report.ts";
import { type TeamContext, teamAction } from "../action.ts";
import { resultOf } from "../places.ts";
import { providerKeysOf } from "../secrets.ts";
import { baseWork } from "../tasks/work.ts";
import { reportOf } from "./reports.ts";
import { removeMergedWorkspaces } from "./tidy.ts";

export interface Landed {
  repository: Repository;
  report: Report;
  branch: string;
  base: string;
  tip: string;
  /** Tasks are missing, the check has not passed, or criteria are unmet. */
  partial: boolean;
  warnings: string[];
}

/** The result as it is now, with all that its taker should know of it. */
export async function landedResult(context: TeamContext): Promise<Landed> {
  const result = await resultOf(context, context.team);
  const report = await reportOf(context);
  const { team, branch, base, tip, missing, status, passing, verification } = report;
  if (branch === null || base === null || tip === null || tip === base)
    throw new Problem("refused", `team "${team}" has landed nothing. To see why: ${commandLine(team, "why")}`);
  await result.fetch([base, tip]);
  const head = await headToHandOver(result, branch, tip);
  const keys = clip(verification.filesWithKeys.join(", "), 300);
  const ids = clip(missing.map(({ id }) => id).join(", "), 300);
  const left =
    missing.length > 0 ? `it lacks ${counted(missing.length, "task")} (${ids})` : `the team ${inWords(status)}`;
  // A sync leaves the result without a verdict, and is no reason to think that unmet criteria are met now.
  const { acceptance, goal } = context.team;
  const unmet = isAccepted(criteriaOrGoal(acceptance, goal), acceptance.verdict) === false;
  const unfinished =
    context.team.mode === "standing" ? missing.some((task) => task.status !== "cancelled") : status !== "done";
  return {
    ...{ repository: result.repository, report, branch, base, tip: head },
    partial: unfinished || (!passing && verification.check !== null) || unmet,
    warnings: [
      ...(unfinished ? [`The result is unfinished: ${left}.`] : []),
      ...(unmet ? [`It does not meet its criteria. To see which: ${commandLine(team, "report")}`] : []),
      ...(passing ? [] : [verification.text]),
      ...(keys ? [`One of your keys is written out in: ${keys}. Take it out of the history before you push.`] : []),
      ...(head === tip ? [] : [`Your own commits on ${branch} go with it.`]),
    ],
  };
}

/** The tip, with whatever the user has committed on top of it. */
async function headToHandOver({ repository, tipRef }: Result, branch: string, tip: string): Promise<string> {
  const head = await repository.resolve(`refs/heads/${branch}`);
  if (head === null || (await repository.isAncestor(head, tip))) return tip;
  if (await repository.isAncestor(tip, head)) return head;
  const way = `Check it out and run \`git merge ${tipRef}\`, or take either of the two with git.`;
  throw new Problem("refused", `${branch} has commits of yours, and lacks some that have landed. ${way}`);
}

/** Where the branch that the team started from is now. Null if it started from none, or that branch is gone. */
async function baseHeadOf(repository: Repository, { baseRef }: Team): Promise<string | null> {
  return baseRef === null || /^(HEAD|@)([~^@{]|$)/.test(baseRef) ? null : repository.resolve(baseRef);
}

function sayRemoved(removed: string[], from: string): string {
  const commits = clip(removed.map((commit) => JSON.stringify(plain(commit))).join(", "), 300);
  return `${counted(removed.length, "commit")} that the team started from ${removed.length === 1 ? "is" : "are"} no longer on ${from} (${commits})`;
}

/**
 * The result without the commits that the user has taken out of its base since: the team's own commits, made again on
 * the base as it is now. `target` is the commit that is to receive the result, and `tracking` its remote-tracking ref.
 */
export async function withoutRemoved(
  landed: Landed,
  team: Team,
  target: string | null,
  tracking?: string,
): Promise<Landed> {
  const { repository, report, branch, base, tip } = landed;
  const baseHead = await baseHeadOf(repository, team);
  const holders = baseHead ? [baseHead] : ["--exclude=teamwright/*", `--exclude=${branch}`, "--branches"];
  const upstream = tracking ? await removedUpstream(repository, base, tracking) : [];
  const removed =
    upstream.length > 0 ? upstream : await removedCommits(repository, base, target ? [target, ...holders] : holders);
  if (removed.length === 0) return landed;
  const onto = upstream.length > 0 ? target : (baseHead ?? target);
  const name = upstream.length > 0 ? tracking : baseHead && team.baseRef;
  const cause = sayRemoved(removed, name || "any branch");
  const carried = onto === null ? { conflicts: [] } : await carryOver(repository, { base, tip, onto });
  if (onto === null || "conflicts" in carried) {
    const files = "conflicts" in carried ? clip(carried.conflicts.join(", "), 300) : "";
    const way = `Move the work with \`git rebase --onto ${name || "BRANCH"} ${base.slice(0, 12)} ${branch}\`, and take it with git.`;
    const conflict = files && ` Without that, the team's work conflicts in ${files}.`;
    throw new Problem("refused", `nothing was changed: ${cause}, and must not come back.${conflict} ${way}`);
  }
  const { check } = report.verification;
  const isUnchecked = check !== null && (await repository.treeOf(carried.commit)) !== (await repository.treeOf(tip));
  const note = `${cause}, so only the team's own work was carried over.`;
  const text = `The result is not verified: it was moved onto a rewritten base, where the check \`${check}\` has not run.`;
  const verification = { ...report.verification, text };
  return {
    ...landed,
    base: onto,
    tip: carried.commit,
    partial: landed.partial || isUnchecked,
    report: isUnchecked ? { ...report, passing: false, verified: false, verification } : report,
    warnings: [...landed.warnings, note, ...(isUnchecked ? [text] : [])],
  };
}

export const Merged = z.object({
  team: z.string(),
  branch: z.string(),
  /** The user's branch. Null on a detached head. */
  into: z.string().nullable(),
  commit: z.string(),
  how: z.enum(["fast-forward", "merge-commit", "up-to-date"]),
  /** What the user should know: that the result is unfinished, or not verified. */
  warnings: z.array(z.string()),
});
export type Merged = z.infer<typeof Merged>;

export const teamMerge = teamAction({
  summary: "Merge the result into the current branch",
  route: "POST /teams/:team/merge",
  who: ["person"],
  input: {},
  output: Merged,
  neverGuess: () => true,
  async handle(context): Promise<Merged> {
    const landed = await landedResult(context);
    const { repository } = landed;
    // The user may be in a linked worktree, which has a current branch of its own.
    const here = await openRepository(context.cwd);
    const checkout = here?.commonFolder === repository.commonFolder ? here : repository;
    const before = await checkout.resolve("HEAD");
    const { report, branch, tip, warnings } = await withoutRemoved(landed, context.team, before);
    const message = `${[`Merge ${branch}`, plain(report.goal).trim()].filter(Boolean).join("\n\n")}\n`;
    const withheld = await providerKeysOf(context);
    const { commit, fastForward } = await mergeIntoCurrent(checkout, { tip, branch, message, withheld });
    if (checkout !== here) warnings.push(`The team's repository is ${checkout.root}, and it was merged there.`);
    const how = commit === before ? "up-to-date" : fastForward ? "fast-forward" : "merge-commit";
    if (how === "merge-commit" && report.passing && (await checkout.treeOf(commit)) !== (await checkout.treeOf(tip))) {
      const { check } = report.verification;
      warnings.push(`Your branch has changes that the team never saw. Run \`${check}\` to verify the two together.`);
    }
    await removeMergedWorkspaces(context);
    return { team: report.team, branch, into: await checkout.currentBranch(), commit, how, warnings };
  },
});

export const Synced = z.object({
  team: z.string(),
  baseRef: z.string(),
  /** Where `baseRef` is now. */
  commit: z.string(),
  /** The task that brings it in, once a runner lands it. Null if the result is up to date. */
  task: z.string().nullable(),
});
export type Synced = z.infer<typeof Synced>;

export const teamSync = teamAction({
  summary: "Bring a base that has moved into the result",
  route: "POST /teams/:team/sync",
  who: ["person"],
  input: {},
  output: Synced,
  async handle(context): Promise<Synced> {
    const { team } = context;
    const result = await resultOf(context, team);
    const { repository } = result;
    const [baseRef, tip] = [team.baseRef ?? "HEAD", team.tip ?? ""];
    const commit = await repository.resolve(baseRef);
    if (!commit) {
      const gone = `team "${team.name}" started from "${baseRef}", which names no commit in ${repository.root} now.`;
      throw new Problem("unknown", `${gone} Fetch it or make it again.`);
    }
    await result.fetch([tip]);
    const synced = { team: team.name, baseRef, commit };
    if ((await repository.git.answer(["merge-base", commit, tip])) === null) {
      const way = "If this is a shallow clone, run `git fetch --unshallow`.";
      throw new Problem("refused", `"${baseRef}" has no history in common with the result. ${way}`);
    }
    const removed = await removedCommits(repository, team.base ?? tip, [commit]);
    if (removed.length > 0) {
      const way = "`teamwright merge` and `teamwright pr` carry over only the team's own work.";
      throw new Problem("refused", `${sayRemoved(removed, baseRef)}, and a sync would keep that in the result. ${way}`);
    }
    if (await repository.isAncestor(commit, tip)) return { ...synced, task: null };
    const work = baseWork(result, commit);
    await result.keep(work.ref, commit);
    return { ...synced, task: (await context.write((tx, team) => queueSync(tx, team, work))).id };
  },
});
