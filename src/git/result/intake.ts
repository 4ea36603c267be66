import { updateRefs } from "../refs.ts";
import { absorbedIn, isAllIn } from "./absorbed.ts";
import { pushedHeads } from "./push.ts";
import type { Result } from "./result.ts";
import { carryOver, removedCommits } from "./rewritten-base.ts";
import { withoutUncommitted } from "./uncommitted.ts";

// How other people's commits come into a result: those of its base, and those made by hand on its branch.

interface Intake {
  /** The head of the commits that come in. */
  commit: string;
  /** A commit with the same files, whose parents make git merge it with the result from the right starting point. */
  work: string;
  /** False if only the changes come in, because the commits sit on history that the result has left behind. */
  withHistory: boolean;
  /** The result's commits after this one are made again on `commit`. Null if the result keeps its history. */
  rebaseFrom: string | null;
}

/**
 * How the base comes in, now that it is at `commit`. Null if the result is up to date. A commit of the old base counts
 * as removed unless `commit` or one of `holders` has it.
 */
export async function baseIntake(
  result: Result,
  { base, tip, commit, holders }: { base: string; tip: string; commit: string; holders: string[] },
): Promise<Intake | null> {
  const { repository } = result;
  const isRewritten = (await removedCommits(repository, base, [commit, ...holders])).length > 0;
  if (!isRewritten && (await repository.isAncestor(commit, tip))) return null;
  const start = await withoutUncommitted(repository, base);
  const absorbed = await absorbedIn(repository, tip, commit);
  // The result's own work begins after what the base has as copies or, if the base was rewritten, after the old base.
  let from = absorbed?.own ?? null;
  if (isRewritten && !(from && (await repository.isAncestor(start, from)))) from = start;
  if (from === null) return { commit, work: commit, withHistory: true, rebaseFrom: null };

  // A commit that was only rebased has a copy in the new base. One that has none must leave the history, pushed or not.
  const withNoCopy = ["rev-list", "--cherry-pick", "--right-only", "--no-merges", `${commit}...${start}`];
  const hasLost = isRewritten && (await repository.git.lines(withNoCopy)).length > 0;
  const keepsHistory = !hasLost && (await isStillProposed(result, commit, absorbed?.at ?? commit));
  const work = await repository.standIn(commit, [from, commit]);
  return { commit, work, withHistory: true, rebaseFrom: keepsHistory ? null : from };
}

/**
 * Whether the result was pushed, before the base's commit `since`, with work that `base` still lacks. Its pull request is
 * then open, and a later push must build on that history.
 */
export async function isStillProposed({ repository, branch }: Result, base: string, since: string): Promise<boolean> {
  for (const { commit } of await pushedHeads(repository, branch))
    if (!(await repository.isAncestor(since, commit)) && !(await isAllIn(repository, commit, base))) return true;
  return false;
}

/** How commits by hand come in. Null if the result has them. */
export async function handIntake(
  result: Result,
  { base, tip, commit }: { base: string; tip: string; commit: string },
): Promise<Intake | null> {
  const { repository } = result;
  if (await repository.isAncestor(commit, tip)) return null;
  // Commits that were made on a tip from before a rebase bring only their changes, or the old history would come back.
  const replaced = [...(await repository.refs(result.ref("replaced/"))).values()];
  const fork = replaced.length > 0 ? await repository.git.answer(["merge-base", commit, tip, ...replaced]) : null;
  if (fork && !(await repository.isAncestor(fork, tip))) {
    if (fork === commit) return null;
    return { commit, work: await repository.standIn(commit, [fork]), withHistory: false, rebaseFrom: null };
  }
  // The user has amended or rebased the branch if it lacks the commit that the team last put there.
  const isLocal = commit === (await repository.resolve(`refs/heads/${result.branch}`));
  const mark = isLocal ? await repository.resolve(result.markRef) : null;
  const isAmended = mark && !(await repository.isAncestor(mark, commit)) && (await repository.isAncestor(base, commit));
  // A colleague may have built on signed copies of the team's commits.
  const from = isAmended ? mark : (await absorbedIn(repository, tip, commit))?.own;
  const work = from ? await repository.standIn(commit, [from, commit]) : commit;
  return { commit, work, withHistory: true, rebaseFrom: isAmended ? mark : null };
}

/**
 * The new tip for a result at `onto` that takes in `commit`, given the `merged` commit that joins the two. It has the
 * same files as `merged`, and is `merged` itself unless the result can fast-forward or is to be rebased.
 */
export async function tipAfterIntake(
  result: Result,
  { commit, rebaseFrom }: Pick<Intake, "commit" | "rebaseFrom">,
  { onto, merged, message }: { onto: string; merged: string; message: string },
): Promise<string> {
  const { repository } = result;
  const tree = await repository.treeOf(merged);
  const isSame = async (other: string): Promise<boolean> => (await repository.treeOf(other)) === tree;
  if (rebaseFrom === null)
    return (await isSame(commit)) && (await repository.isAncestor(onto, commit)) ? commit : merged;

  // Tasks still name their commits in the old history. The ref is never pushed, since it may hold a removed secret.
  await updateRefs(repository.git, [`update ${result.ref(`replaced/${onto}`)} ${onto}`]);
  if (await isSame(commit)) return commit;
  const carried = await carryOver(repository, { base: rebaseFrom, tip: onto, onto: commit });
  const parent = "commit" in carried ? carried.commit : commit;
  return (await isSame(parent)) ? parent : repository.commit(tree, [parent], message);
}
