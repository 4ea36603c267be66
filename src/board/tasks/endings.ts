import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task, Team } from "../../model/state.ts";
import type { Tx } from "../../store/store.ts";
import { withdrawAsks } from "../asks/asks.ts";
import { tellLead } from "../mail/post.ts";
import { hasTaskIn, openAttemptsOf } from "../records.ts";
import { spendingOf } from "../teams/spending.ts";
import { pauseTeam } from "../teams/teams.ts";
import { endAttempt, reportUnusedWork } from "./end-attempt.ts";
import { answerFollowUp, forwardUnread } from "./follow-ups.ts";
import { abandonRevision, isRevision } from "./revision-requests.ts";
import { moveTask, prerequisitesOf, releaseTask } from "./tasks.ts";

// The three ways in which a task ends, and what follows from each.

/** Takes a prerequisite off the count of each task that comes after it. */
function countDown({ db }: Tx, team: string, done: string): Promise<Task[]> {
  const dependants = db.selectFrom("links").select("task").where("team", "=", team).where("after", "=", done);
  const counted = db.updateTable("tasks").set((row) => ({ unmet: row("unmet", "-", 1) }));
  return counted.where("team", "=", team).where("id", "in", dependants).returningAll().execute();
}

export async function completeTask(tx: Tx, team: Team, task: Task, patch: Partial<Task> = {}): Promise<Task> {
  const done = await endTask(tx, team, task, "done", null, patch);
  await answerFollowUp(tx, done);
  for (const dependant of await countDown(tx, team.name, task.id)) {
    if (dependant.unmet === 0 && dependant.status === "todo") await freeTask(tx, team, dependant);
  }
  return done;
}

/** Puts a task back in line. A task that was split is completed instead, once all its parts are done. */
export async function freeTask(tx: Tx, team: Team, task: Task, patch: Partial<Task> = {}): Promise<Task> {
  const freed = await releaseTask(tx, task, null, patch);
  if (!freed.split || freed.unmet > 0) return freed;
  const parts = (await prerequisitesOf(tx, freed)).filter((part) => part.partOf === task.id);
  const summary = parts
    .map((part) => `${part.id}: ${part.summary ?? part.title}${part.output ? ` (files: ${part.output})` : ""}`)
    .join("\n");
  return completeTask(tx, team, freed, { summary: summary.slice(0, limits.textLength) });
}

export async function failTask(
  tx: Tx,
  team: Team,
  task: Task,
  reason: string,
  patch: Partial<Task> = {},
): Promise<Task> {
  const failed = await endTask(tx, team, task, "failed", reason, patch);
  if (failed.signature === null || !(await hasTaskIn(tx, team.name, ["ready", "triage"]))) return failed;
  const tasks = tx.db.selectFrom("tasks").select("id").where("team", "=", team.name).where("status", "=", "failed");
  const alike = (await tasks.where("signature", "=", failed.signature).execute()).map(({ id }) => id);
  if (alike.length < limits.sameFailures) return failed;
  await tx.db
    .updateTable("tasks")
    .set({ signature: null })
    .where("team", "=", team.name)
    .where("id", "in", alike)
    .execute();
  const text = `Tasks ${alike.join(", ")} failed in the same way: ${reason}. Mend the cause, then approve or resume to go on.`;
  await pauseTeam(tx, team.name, { kind: "question", subject: "same failures", text });
  return failed;
}

/** Ends a task with every attempt that it still has, and tells the lead. */
export async function endTask(
  tx: Tx,
  team: Team,
  task: Task,
  status: "done" | "failed" | "cancelled",
  reason: string | null,
  patch: Partial<Task> = {},
): Promise<Task> {
  for (const attempt of await openAttemptsOf(tx, task)) {
    await endAttempt(tx, attempt, status === "done" ? "lost" : "cancelled", { reason });
    if (status === "done") reportUnusedWork(tx, attempt);
  }
  const ended = await moveTask(tx, task, status, reason, { ...patch, attempt: null, reviewer: null, notBefore: null });
  await withdrawAsks(tx, team.name, (ask) => ask.task === task.id);
  await forwardUnread(tx, ended);
  if (isRevision(ended) && status !== "done") await abandonRevision(tx, team, ended);
  if (team.lead && task.kind === "task") {
    const spent = await spendingOf(tx, team.name, `task:${task.id}`);
    await tellLead(tx, team, {
      kind: "notification",
      from: RUNTIME,
      task: task.id,
      summary: task.title,
      text: (status === "done" ? ended.summary : reason) ?? "",
      wakes: status === "failed" ? "now" : status === "done" ? "quiet" : "never",
      data: {
        id: task.id,
        status: { done: "completed", failed: "failed", cancelled: "killed" }[status],
        tokens: spent.tokens,
        toolUses: spent.toolUses,
        durationMs: spent.activeMs,
      },
    });
  }
  return ended;
}
