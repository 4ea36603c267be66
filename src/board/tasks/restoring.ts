import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { findTask, getAttempt, getTeam } from "../records.ts";
import { changeTeam, warn } from "../teams/teams.ts";
import { completeDrop } from "./dropping.ts";
import { endAttempt } from "./end-attempt.ts";
import { completeTask } from "./endings.ts";

/** A task's commit on the result, as the commit itself tells of it. */
export interface LandedCommit {
  commit: string;
  /** The commit of the base that it brought in, if it is a merge. */
  merges: string | null;
  at: number;
  task: string;
  title: string;
  summary: string;
}

/**
 * Records what landed after this copy of the board was made, oldest first. `seen` is the team as it was before the
 * result was read: if it has landed anything since, a live runner made these commits, and records them itself.
 */
export async function recordLanded(tx: Tx, seen: Team, tip: string, commits: LandedCommit[]): Promise<Team> {
  const current = await getTeam(tx, seen.name);
  if (current.tip !== seen.tip || current.intent?.to !== seen.intent?.to) return current;
  // The copy may lack the task, so only its id tells a merge of commits by hand from one of the base.
  const base =
    commits.findLast(({ merges, task }) => merges !== null && !task.startsWith("adopt"))?.merges ?? current.base;
  // No record says that the new tip has passed the check, so the next runner checks it before anything else lands.
  const patch = { base, tip, intent: null, prepared: false, verified: false };
  const team = await changeTeam(tx, current, patch, "it caught up with its result");
  const unknown: string[] = [];
  for (const landed of commits) {
    const task = await findTask(tx, team.name, landed.task);
    if (!task || isNamesake(task, landed)) unknown.push(landed.task);
    else if (task.status !== "done" && !task.dropped) await finish(tx, team, task, landed);
  }
  const text =
    `The result was ahead of the board, as after a restore. Tasks that had landed meanwhile: ${commits.length}.` +
    (unknown.length > 0
      ? ` The board does not know ${unknown.slice(0, 20).join(", ")}, whose work stays in the result.`
      : "");
  warn(tx, team.name, text);
  return team;
}

/** Whether the task was added after the restore, and got the id of one that the copy lacks. Git's times are seconds. */
function isNamesake(task: Task, { at, title }: LandedCommit): boolean {
  return task.createdAt >= at + 1_000 && task.title !== title;
}

async function finish(tx: Tx, team: Team, task: Task, { commit, summary }: LandedCommit): Promise<void> {
  if (task.attempt !== null) await endAttempt(tx, await getAttempt(tx, task.attempt), "done");
  tx.emit({ team: team.name, task: task.id, member: task.owner }, { type: "task.landed", commit });
  if (task.upkeep?.kind === "drop") await completeDrop(tx, team, task.upkeep);
  // Whatever its status in the copy, the task went on from there to land.
  await completeTask(tx, team, { ...task, status: "landing" }, { commit, summary, work: null });
}
