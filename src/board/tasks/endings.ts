import { outdate, unmetCriteria } from "../../model/acceptance.ts";
import type { Attempt, Outcome } from "../../model/attempt.ts";
import { limits } from "../../model/limits.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { goalOf, saveAcceptance } from "../acceptance/criteria.ts";
import { advanceGoal } from "../acceptance/rounds.ts";
import { withdrawAsksAbout } from "../asks/asks.ts";
import { tellLead } from "../mail/post.ts";
import { moveMember } from "../members/members.ts";
import { dismissSubordinates } from "../members/stopping.ts";
import { findMember, getMember, getTask, hasTaskIn, openAttemptsOf, rowsOf, updateAttempt } from "../records.ts";
import { spendingOf } from "../teams/spending.ts";
import { pauseTeam, warn } from "../teams/teams.ts";
import type { Claim } from "./claims.ts";
import { answerFollowUp, forwardUnread } from "./follow-ups.ts";
import { abandonRevision, isRevision } from "./revision-requests.ts";
import { changeUnmetAfter, moveTask, prerequisitesOf, releaseTask, unheld } from "./tasks.ts";

// How attempts and tasks end, and what follows from that.

/** Ends an attempt. The caller decides what becomes of its task. */
export async function endAttempt(
  tx: Tx,
  attempt: Attempt,
  outcome: Outcome,
  patch: Partial<Attempt> = {},
): Promise<void> {
  await updateAttempt(tx, attempt, { ...patch, status: "ended", outcome, endedAt: tx.now });
  const subject = { team: attempt.team, task: attempt.task, member: attempt.member };
  tx.emit(subject, { type: "attempt.ended", attempt: attempt.id, outcome, reason: patch.reason ?? null });
  await idleOutsider(tx, attempt);
  if (outcome === "done" || attempt.status !== "running" || attempt.runner === null) return;
  // Subordinates that share the attempt's folder must stop: what they wrote there now would belong to no task.
  const member = await getMember(tx, attempt.team, attempt.member);
  await dismissSubordinates(tx, member, ({ assignment, isolated }) => assignment !== null && !isolated);
}

/** Makes an outside member idle once its attempt stops running, since it has no runner to do that. */
export async function idleOutsider(tx: Tx, attempt: Attempt): Promise<void> {
  if (attempt.runner !== null || attempt.status !== "running") return;
  const member = await findMember(tx, attempt.team, attempt.member);
  if (member?.outside && member.status === "working" && member.task === attempt.task)
    await moveMember(tx, member, "idle");
}

/** Reports the work of an attempt that gave way to a rival. No later attempt builds on it, so it is listed as kept. */
export function reportUnusedWork(tx: Tx, { team, task, member, work }: Attempt): void {
  const reason = `the attempt of ${member} at "${task}" gave way to another`;
  if (work) tx.emit({ team, task, member }, { type: "work.kept", where: work.ref, reason });
}

/** Ends an attempt that has done its task, and with it the task. */
export async function completeClaim(
  tx: Tx,
  team: Team,
  { task, attempt }: Claim,
  patch?: Partial<Task>,
): Promise<Task> {
  await endAttempt(tx, attempt, "done");
  return completeTask(tx, team, task, patch);
}

/** Marks a task as done, and frees the tasks that waited only for it. */
export async function completeTask(tx: Tx, team: Team, task: Task, patch: Partial<Task> = {}): Promise<Task> {
  const done = await endTask(tx, team, task, "done", null, patch);
  await answerFollowUp(tx, done);
  for (const dependant of await changeUnmetAfter(tx, task, -1)) {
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
    const outcome = await judgeCard(tx, team, await moveTask(tx, task, "todo", null, patch));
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

/** Has a card whose parts are done judged, fixed or failed. Returns null if it meets its criteria. */
async function judgeCard(tx: Tx, team: Team, { id }: Task): Promise<Task | null> {
  const step = await advanceGoal(tx, await goalOf(tx, team.name, id));
  if (step === "finished") return null;
  const card = await getTask(tx, team.name, id);
  if (step === "open") return card;
  const { criteria, acceptance } = await goalOf(tx, team.name, id);
  const unmet = unmetCriteria(criteria, acceptance.verdict).map((criterion) => criterion.id);
  // A retry begins with a new verdict, and has its own rounds of fixes.
  const patch = { acceptance: { ...outdate(acceptance), fixRounds: 0 } };
  return failTask(tx, team, card, `its parts leave criteria unmet: ${unmet.join(", ")}`, patch);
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
  if (failed.signature !== null) await pauseIfFailuresRepeat(tx, failed);
  return failed;
}

/** Several tasks that fail in the same way point to a fault of the machine or the setup, which the next would meet too. */
async function pauseIfFailuresRepeat(tx: Tx, { team, signature, reason }: Task): Promise<void> {
  if (!(await hasTaskIn(tx, team, ["ready", "triage"]))) return;
  const alike = await rowsOf(tx, "tasks", team)
    .where("status", "=", "failed")
    .where("signature", "=", signature)
    .execute();
  if (alike.length < limits.sameFailures) return;
  const ids = alike.map(({ id }) => id);
  await tx.db.updateTable("tasks").set({ signature: null }).where("team", "=", team).where("id", "in", ids).execute();
  const text = `Tasks ${ids.join(", ")} failed in the same way: ${reason}. Mend the cause, then approve or resume to go on.`;
  await pauseTeam(tx, team, { kind: "question", subject: "same failures", text });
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
  const ended = await moveTask(tx, task, status, reason, { ...patch, ...unheld, notBefore: null, entrants: null });
  await withdrawAsksAbout(tx, task);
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
      wakes: status === "failed" ? "now" : status === "done" ? "when-idle" : "never",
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
