import { Problem } from "../../model/errors.ts";
import { isBeingLanded } from "../../model/gates.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded, inWords } from "../../model/transitions.ts";
import type { Tx } from "../../store/store.ts";
import { withdrawAsksAbout } from "../asks/asks.ts";
import { isPooled, post } from "../mail/post.ts";
import { getMember, getTask, openAttemptsOf, updateTask } from "../records.ts";
import { reopenTeam } from "../teams/teams.ts";
import { endTask, endVerification, freeTask, noteNoVerdict } from "./endings.ts";
import { withdrawDependants } from "./setbacks.ts";
import { addComment, afresh, changeTask, partsOf, refuseIfSplit, releaseTask } from "./tasks.ts";

// What people and agents change about a task from outside its attempts.

const textFields = new Set(["title", "body", "activeForm"]);
/** The fields that may change while a task is under way, since they do not affect how an attempt is judged. */
const liveFields = new Set([...textFields, "priority", "touches", "maxAttempts", "budget"]);

export async function editTask(tx: Tx, task: Task, patch: Partial<Task>, by: string): Promise<Task> {
  const fields = Object.keys(patch);
  if (fields.length === 0) return task;
  const fixed = fields.find((field) => !liveFields.has(field));
  const appliesToCard = (field: string): boolean => textFields.has(field) || (field === "check" && task.check !== null);
  if (!fields.every(appliesToCard)) await refuseIfSplit(tx, task, "Edit");
  if (patch.body !== undefined && (task.status === "review" || task.status === "landing")) {
    const way = `To ask for more, send mail to "${task.id}".`;
    throw new Problem("refused", `task "${task.id}" has been submitted, so no one would read a new body. ${way}`);
  }
  if (task.status === "done" || (fixed && (await isUnderWay(tx, task)))) {
    throw new Problem(
      "refused",
      `task "${task.id}" ${inWords(task.status)}, so its ${fixed ?? fields[0]} cannot change.`,
    );
  }
  // A revision could take away a check that a person has set, so the task stops being the planner's.
  const taken = by === USER && patch.check !== undefined && { plan: null };
  const edited = await changeTask(tx, task, { ...patch, ...taken }, `${by} changed its ${fields.join(", ")}`);
  if (task.status === "running" && patch.body !== undefined && by !== task.owner) {
    const summary = "The task has changed";
    await post(tx, task.team, { kind: "assignment", from: by, task: task.id, text: patch.body, summary });
  }
  return task.status === "todo" || task.status === "ready" ? releaseTask(tx, edited) : edited;
}

/** Whether a task has open attempts. A race may have a submission on standby while it is `ready` for its next profile. */
async function isUnderWay(tx: Tx, task: Task): Promise<boolean> {
  if (["running", "review", "landing"].includes(task.status)) return true;
  return task.race !== null && (await openAttemptsOf(tx, task)).length > 0;
}

/** Adds a comment. Whoever is at work on the task has read its brief already, and so gets the comment as mail. */
export async function commentOn(tx: Tx, task: Task, by: string, text: string): Promise<void> {
  await addComment(tx, task, by, text);
  const holder = (await openAttemptsOf(tx, task)).find(({ status, job }) => status === "running" && job !== "review");
  if (holder && task.run === null && holder.member !== by)
    await post(tx, task.team, { kind: "comment", from: by, task: task.id, text });
}

/** The name of a member that can still take a task. */
export async function assigneeName(tx: Tx, team: string, name: string): Promise<string> {
  const member = await getMember(tx, team, name);
  if (member.role === "subordinate" || (member.status === "stopped" && !isPooled(member))) {
    const why = member.role === "subordinate" ? "is a subordinate" : "has shut down";
    throw new Problem("refused", `member "${member.name}" ${why}, and can take no task.`);
  }
  return member.name;
}

/** Cancels a task and its unfinished parts. Their work is kept, and whoever runs them is stopped by its runner. */
export async function cancelTask(tx: Tx, team: Team, task: Task, reason: string): Promise<Task> {
  if (task.status === "cancelled") return task;
  if (task.status === "done") {
    const way = "To take its work out of the result, use `task drop`.";
    throw new Problem("refused", `task "${task.id}" is done, and cannot become cancelled. ${way}`);
  }
  if (isBeingLanded(team, task.id)) {
    throw new Problem(
      "refused",
      `task "${task.id}" has passed its check and is being landed. It is too late to cancel it.`,
    );
  }
  if (task.status === "landing") await withdrawDependants(tx, team, task, "was cancelled");
  const cancelled = await endTask(tx, team, task, "cancelled", reason);
  if (task.kind === "verify") {
    await noteNoVerdict(tx, team, task, "its verification was cancelled");
    await endVerification(tx, team, task);
  }
  for (const { id, status } of await partsOf(tx, task))
    if (!hasEnded(status)) await cancelTask(tx, team, await getTask(tx, team.name, id), reason);
  return cancelled;
}

/** Who is to work on a task from now on. */
export type Reassignment = Pick<Task, "override"> & Partial<Pick<Task, "profile">>;

/** Gives a task that failed, or was cancelled or interrupted, all its attempts again. A card's parts get theirs too. */
export async function retryTask(tx: Tx, team: Team, task: Task, to?: Reassignment): Promise<Task> {
  const canRetry = ({ status }: Task): boolean => ["failed", "cancelled", "interrupted"].includes(status);
  const parts = (await partsOf(tx, task)).filter(canRetry);
  if (!canRetry(task) && parts.length === 0) {
    throw new Problem(
      "refused",
      `task "${task.id}" ${inWords(task.status)}. Only a failed, cancelled or interrupted task can be retried.`,
    );
  }
  await reopenTeam(tx, team.name);
  for (const part of parts) await retryTask(tx, team, part, part.run ? undefined : to);
  if (!canRetry(task)) return getTask(tx, team.name, task.id);
  // The new agent gets the work so far, and why it failed, but not the conversation that led there.
  const reassigned = to && { ...to, race: null, assignee: null, conversation: null };
  return freeTask(tx, team, task, { ...afresh, ...reassigned });
}

/** Puts a blocked task back in line, for the member that has its conversation. The answer becomes its first mail. */
export async function unblockTask(tx: Tx, team: Team, task: Task, by: string, answer?: string): Promise<Task> {
  if (task.status !== "blocked")
    throw new Problem("refused", `task "${task.id}" is not blocked: it ${inWords(task.status)}.`);
  await withdrawAsksAbout(tx, task);
  if (answer) {
    if (by !== RUNTIME) await addComment(tx, task, by, answer);
    const question = task.reason?.slice(0, 200);
    await post(tx, team.name, { kind: "decision", from: by, task: task.id, text: answer, summary: question });
  }
  const asker =
    task.conversation && !task.rough && !task.race ? await getMember(tx, team.name, task.conversation.member) : null;
  const usable = asker && (isPooled(asker) || asker.status !== "stopped");
  return freeTask(tx, team, task, { assignee: task.assignee ?? (usable ? asker.name : null) });
}

export function archiveTask(tx: Tx, task: Task, archived: boolean): Promise<Task> {
  if (archived && !hasEnded(task.status)) {
    throw new Problem("refused", `task "${task.id}" ${inWords(task.status)}. Cancel it before you archive it.`);
  }
  return changeTask(tx, task, { archived }, archived ? "archived" : "taken out of the archive");
}

/** Notes that a task's `run` and `check` have passed the guard. */
export function markCommandsAllowed(tx: Tx, task: Task): Promise<Task> {
  return updateTask(tx, task, { commandsAllowed: true });
}
