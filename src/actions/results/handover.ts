// Handing a result over: what `merge` and `pr` both check and warn of, and `merge` itself.

import * as z from "zod";
import { openRepository } from "../../git/repository.ts";
import { commitByHand } from "../../git/result/branch.ts";
import { mergeIntoCurrent } from "../../git/result/handover.ts";
import { handIntake, tipAfterIntake } from "../../git/result/intake.ts";
import { criteriaOrGoal, isAccepted } from "../../model/acceptance.ts";
import { plain } from "../../model/controls.ts";
import { Problem } from "../../model/errors.ts";
import { filledText } from "../../model/plan.ts";
import { clip, counted } from "../../model/text.ts";
import { inWords } from "../../model/transitions.ts";
import { commandLine } from "../../views/command-line.ts";
import { type TeamContext, teamAction } from "../action.ts";
import type { ResultContext } from "../context.ts";
import { hookedOrRefused } from "../tasks/commit-message.ts";
import { commitId } from "../tasks/reviewing.ts";
import { providerKeysOf } from "../withheld.ts";
import { withResult } from "../work.ts";
import { carriedOver, type Landed } from "./carry-over.ts";
import { removeMergedWorkspaces } from "./clean.ts";
import { reportOf } from "./reports.ts";

/** The result as it is now, with warnings for whoever merges or pushes it. */
export async function landedResult(outer: TeamContext): Promise<Landed> {
  const context = await withResult(outer);
  const { result } = context;
  const report = await reportOf(context);
  const { team, branch, base, tip, missing, status, passing, verification } = report;
  // A tip that equals the base may still hold work: the base has taken that in, and the team has followed the base.
  const isEmpty = tip === base && !report.outputs.some(({ commit }) => commit);
  if (branch === null || base === null || tip === null || isEmpty)
    throw new Problem("refused", `team "${team}" has landed nothing. To see why: ${commandLine(team, "why")}`);
  await result.fetch([base, tip]);
  const head = await headToHandOver(context, base, tip);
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
    result,
    repository: result.repository,
    report,
    branch,
    base,
    tip: head,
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

/** The tip, with the user's commits on the result branch that have yet to be adopted. */
async function headToHandOver(context: ResultContext, base: string, tip: string): Promise<string> {
  const { result, team } = context;
  const { repository, branch, markRef } = result;
  const commit = await commitByHand(repository.git, { branch, markRef, tip });
  const intake = commit && (await handIntake(result, { base, tip, commit }));
  if (!intake) return tip;
  if (await repository.isAncestor(tip, commit)) return commit;
  const { clean, tree } = await repository.merge(tip, intake.work);
  const way = `To have them joined: ${commandLine(team.name, "resume")}`;
  if (!clean || !intake.withHistory)
    throw new Problem("refused", `${branch} has commits of yours that do not fit what has landed since. ${way}`);
  const words = `Merge ${branch} at ${commit.slice(0, 7)}\n\nTeamwright-Team: ${team.name}`;
  const message = `${await hookedOrRefused(context, words, `${branch} has commits of yours. ${way}`)}\n`;
  const merged = await repository.commit(tree, [tip, commit], message);
  return tipAfterIntake(result, intake, { onto: tip, merged, message });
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
  input: {
    commit: commitId.optional().describe("The result's tip as you read it. The merge is refused if it has moved since"),
    message: filledText.optional().describe("The message of the merge commit, if one is needed"),
  },
  output: Merged,
  neverGuess: () => true,
  async handle(context, input): Promise<Merged> {
    const landed = await landedResult(context);
    const { result, repository } = landed;
    const read = input.commit?.toLowerCase();
    if (read && !landed.report.tip?.startsWith(read))
      throw new Problem(
        "refused",
        `nothing was merged: the result has moved since ${read.slice(0, 12)}. Read it again.`,
      );
    // The user may be in a linked worktree, which has a current branch of its own.
    const here = await openRepository(context.cwd);
    const checkout = here?.commonFolder === repository.commonFolder ? here : repository;
    const before = await checkout.resolve("HEAD");
    const { report, branch, tip, warnings } = await carriedOver(landed, context.team, before);
    const words = input.message ?? `Merge ${branch}\n\n${plain(report.goal)}`.trim();
    const message = async (): Promise<string> =>
      `${await hookedOrRefused({ ...context, result }, words, "Give another with --message.")}\n`;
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
