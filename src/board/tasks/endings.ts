import { outdate, unmetCriteria } from "../../model/acceptance.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { goalOf, saveAcceptance } from "../acceptance/criteria.ts";
import { advanceGoal } from "../acceptance/rounds.ts";
import { withdrawAsks } from "../asks/asks.ts";
import { tellLead } from "../mail/post.ts";
import { getTask, hasTaskIn, openAttemptsOf } from "../records.ts";
import { spendingOf } from "../teams/spending.ts";
import { pauseTeam, warn } from "../teams/teams.ts";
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
  if (task.kind === "verify") await endVerification(tx, team, task);
  return done;
}

/** Lets a card go on after its verification has ended. */
export async function endVerification(tx: Tx, team: Team, { partOf }: Task): Promise<void> {
  const card = partOf !== null && (await getTask(tx, team.name, partOf));
  if (card && card.status === "todo") await freeTask(tx, team, card);
}

/** Says in the verdict why it is incomplete. */
export async function noteNoVerdict(tx: Tx, team: Team, { partOf }: Task, gap: string): Promise<void> {
  const goal = await goalOf(tx, team.name, partOf);
  if (goal.card?.status === "cancelled") return;
  const verdict = goal.acceptance.verdict && { ...goal.acceptance.verdict, gap };
  await saveAcceptance(tx, goal, { ...goal.acceptance, verdict }, "its verifier gave no verdict");
  warn(tx, team.name, `The verifier gave no verdict on ${partOf ?? "the goal"}: ${gap}`);
}

/** Puts a task back in line. A task that was split is completed instead, once all its parts are done and accepted. */
export async function freeTask(tx: Tx, team: Team, task: Task, patch: Partial<Task> = {}): Promise<Task> {
  const { acceptance, unmet } = { ...task, ...patch };
  if (acceptance && unmet === 0 && (task.split || task.checksParts)) {
    const outcome = await acceptCard(tx, team, await moveTask(tx, task, "todo", null, patch));
    if (outcome) return outcome;
  }
  const freed = await releaseTask(tx, task, null, patch);
  if (!freed.split || freed.unmet > 0) return freed;
  const parts = (await prerequisitesOf(tx, freed)).filter((part) => part.partOf === task.id);
  const summary = parts
    .map((part) => `${part.id}: ${part.summary ?? part.title}${part.output ? ` (files: ${part.output})` : ""}`)
    .join("\n");
  return completeTask(tx, team, freed, { summary: summary.slice(0, limits.textLength) });
}

/** Has a card whose parts are done judged, fixed or failed. Returns null once nothing stands against it. */
async function acceptCard(tx: Tx, team: Team, { id }: Task): Promise<Task | null> {
  const step = await advanceGoal(tx, await goalOf(tx, team.name, id));
  if (step === "finished") return null;
  const [card, { criteria, acceptance }] = [await getTask(tx, team.name, id), await goalOf(tx, team.name, id)];
  if (step === "open") return card;
  const unmet = unmetCriteria(criteria, acceptance.verdict).map((criterion) => criterion.id);
  // A retry begins with a new verdict, and has its own rounds of fixes.
  const afresh = { ...outdate(acceptance), fixRounds: 0 };
  return failTask(tx, team, card, `its parts leave criteria unmet: ${unmet.join(", ")}`, { acceptance: afresh });
}

export async function failTask(
  tx: Tx,
  team: Team,
  task: Task,
  reason: string,
  patch: Partial<Task> = {},
): Promise<Task> {
  if (task.kind === "verify") {
    // A verifier's failure says nothing against the work, so the goal goes on without its verdict.
    await noteNoVerdict(tx, team, task, reason);
    // The card may be blocked, as when a person denies it more budget, and a blocked task cannot become done.
    return completeTask(tx, team, await releaseTask(tx, task), patch);
  }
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
  const ended = await moveTask(tx, task, status, reason, {
    ...patch,
    attempt: null,
    reviewer: null,
    notBefore: null,
    entrants: null,
  });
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
