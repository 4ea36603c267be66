// Brings other people's commits into a result: its base as that moves (`sync`), and commits by hand on its branch (`adopt`).
// Each becomes a task in the landing queue. A function that queues such a task returns it, or null if none is needed.

import * as z from "zod";
import { broughtBy, type Merge, mergeTasks, queueMerge } from "../../board/tasks/upkeep.ts";
import { commitByHand } from "../../git/result/branch.ts";
import { baseIntake, handIntake } from "../../git/result/intake.ts";
import { colleaguesHeads } from "../../git/result/push.ts";
import type { Result } from "../../git/result/result.ts";
import { type BaseBranch, fetchBaseBranch, joined, upstreamRefOf } from "../../git/result/upstream.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import { type TeamContext, teamAction } from "../action.ts";
import type { ResultContext } from "../context.ts";
import { upkeepWords } from "../tasks/commit-message.ts";
import { baseWork, fetchEnds, withResult } from "../work.ts";

async function queue(to: ResultContext, merge: Merge): Promise<Task> {
  const { store, result, team } = to;
  const { kind, commit } = merge;
  const source = kind === "sync" ? team.baseRef : team.branch;
  const title = `Merge ${source} at ${commit.slice(0, 7)}`;
  const gained = kind === "sync" ? `what ${source} has gained since the team took it` : `commits by hand on ${source}`;
  const summary = `Brings in ${gained}.`;
  const { refusal, ...words } = await upkeepWords(to, title, summary);
  const work = baseWork(result, merge.work);
  await result.keep(work.ref, work.commit);
  return store.write(team.name, (tx) => queueMerge(tx, team, { ...merge, refusal }, work, words));
}

/** Queues the base, which is now at `commit`. A commit of the old base leaves the result if it and `holders` all lack it. */
export async function queueBase(
  to: ResultContext,
  commit: string,
  { ifRed = "mend", holders = [] }: { ifRed?: Merge["ifRed"]; holders?: string[] } = {},
): Promise<Task | null> {
  const { result, team } = to;
  const { base, tip } = await fetchEnds(result, team);
  if ((await result.repository.git.answer(["merge-base", commit, tip])) === null) {
    const way = "If this is a shallow clone, run `git fetch --unshallow`.";
    throw new Problem("refused", `"${team.baseRef}" has no history in common with the result. ${way}`);
  }
  const intake = await baseIntake(result, { base, tip, commit, holders });
  return intake && queue(to, { kind: "sync", ifRed, ...intake });
}

/** Queues a commit of a remote's base branch. A commit that the user's own branch still has does not count as removed. */
export async function syncTo(context: TeamContext, commit: string): Promise<Task | null> {
  const to = await withResult(context);
  const local = await to.result.repository.resolve(to.team.baseRef ?? "HEAD");
  return queueBase(to, commit, { holders: local ? [local] : [] });
}

async function queueByHand(to: ResultContext, commit: string): Promise<Task | null> {
  const intake = await handIntake(to.result, { ...(await fetchEnds(to.result, to.team)), commit });
  return intake && queue(to, { kind: "adopt", ifRed: "report", ...intake });
}

/** Queues a commit that someone has made on the result branch, here or on a remote. It must have been fetched. */
export async function adoptCommit(context: TeamContext, commit: string): Promise<Task | null> {
  const to = await withResult(context);
  const tried = await to.store.read((reader) => mergeTasks(reader, to.team.name));
  return tried.findLast((task) => broughtBy(task) === commit) ?? queueByHand(to, commit);
}

/** Whether a runner may queue this commit by itself: it has not been tried, and no other merge is under way. */
export function mayQueue({ store, team }: ResultContext, commit: string, kind: Merge["kind"]): Promise<boolean> {
  return store.read(async (reader) => {
    const tasks = await mergeTasks(reader, team.name);
    // A base can be reset to a commit that has landed before.
    const counts = ({ status }: Task): boolean => kind === "adopt" || status !== "done";
    return tasks.every((task) => hasEnded(task.status) && !(broughtBy(task) === commit && counts(task)));
  });
}

/** Queues the commits by hand on the result branch or, with `pushed`, those of a colleague on a remote too. */
export async function adoptHandCommits(to: ResultContext, { pushed }: { pushed: boolean }): Promise<Task | null> {
  const { result, team } = to;
  const { branch, markRef, repository } = result;
  const tip = team.tip ?? "";
  const local = await commitByHand(repository.git, { branch, markRef, tip });
  const hasTip = pushed && (await repository.resolve(tip)) !== null;
  for (const commit of [...(local ? [local] : []), ...(hasTip ? await colleaguesHeads(result, tip, team.name) : [])]) {
    if (!(await mayQueue(to, commit, "adopt"))) continue;
    const task = await orProblem(queueByHand(to, commit));
    // Another merge may have been queued meanwhile. These commits then have their turn after it.
    if (isProblem(task) && task.code !== "refused") throw task;
    if (task && !isProblem(task)) return task;
  }
  return null;
}

/** The base branch with its upstream freshly fetched, if the team has followed that upstream. Otherwise null. */
export async function followedBranch(result: Result, { mode, baseRef, base }: Team): Promise<BaseBranch | null> {
  const hasFollowed = mode === "standing" && (await result.repository.resolve(upstreamRefOf(result))) !== null;
  return hasFollowed && baseRef && base ? fetchBaseBranch(result, baseRef, base) : null;
}

export const teamSync = teamAction({
  summary: "Bring a base that has moved into the result",
  route: "POST /teams/:team/sync",
  who: ["person"],
  input: {},
  output: z.object({
    team: z.string(),
    baseRef: z.string(),
    /** Where `baseRef` is now. */
    commit: z.string(),
    /** The task that brings it in, once a runner lands it. Null if the result is up to date. */
    task: z.string().nullable(),
  }),
  async handle(context) {
    const to = await withResult(context);
    const { team, result } = to;
    const baseRef = team.baseRef ?? "HEAD";
    let commit = await result.repository.resolve(baseRef);
    if (!commit) {
      const gone = `team "${team.name}" started from "${baseRef}", which names no commit in ${result.repository.root} now.`;
      throw new Problem("unknown", `${gone} Fetch it or make it again.`);
    }
    // A team that follows the upstream may be ahead of the user's branch. Its newer commits must not count as removed.
    const { local, upstream, wasForced } = (await followedBranch(result, team)) ?? {};
    if (upstream) commit = local && !wasForced ? await joined(result.repository, local, upstream) : upstream;
    const task = await queueBase(to, commit, { holders: upstream ? [upstream] : [] });
    return { team: team.name, baseRef, commit, task: task?.id ?? null };
  },
});
