import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findTask, getTask, settingsOf, updateTask } from "../records.ts";
import type { Claim } from "./claims.ts";
import { cancelTask } from "./edits.ts";
import { completeTask, endAttempt, freeTask } from "./endings.ts";
import { mailForTask } from "./follow-ups.ts";
import { linkTasks, unlinkTasks } from "./links.ts";
import { checkGraph, fieldsOf, refuseBadRace } from "./new-tasks.ts";
import { addPlanned, inheritFromCard, type SubmittedPlan, withFreeIds } from "./planning.ts";
import { objectorsAmong, tasksOfPlan } from "./revision-requests.ts";
import { afresh, prerequisitesOf } from "./tasks.ts";

/** Those of a plan's tasks that a revision replaces: those that failed, that objected to it, or that have not started. */
export async function replaceableAmong(reader: Reader, team: string, tasks: Task[]): Promise<Task[]> {
  const objectors = await objectorsAmong(reader, team, tasks);
  const isUnstarted = ({ status, attempts, entrants }: Task): boolean =>
    attempts === 0 && !entrants && ["todo", "ready"].includes(status);
  return tasks.filter((task) => task.status === "failed" || isUnstarted(task) || objectors.includes(task));
}

/**
 * Applies a revised plan. A replaceable task is rewritten if the plan has its id, and is dropped if not. Tasks that are
 * under way or done stay as they are, and so do the criteria.
 */
export async function submitRevision(tx: Tx, team: Team, claim: Claim, submitted: SubmittedPlan): Promise<Task[]> {
  const { task: revision, attempt } = claim;
  const { rationale, notes } = submitted;
  const { name } = team;
  const by = attempt.member;
  // Unread mail tells of further failures, which the planner must know of before its plan is applied.
  if ((await mailForTask(tx, name, revision.id)).length > 0) throw new Problem("refused", prompt("replies#plan-news"));
  const plan = revision.plan ?? "";
  const tasks = await tasksOfPlan(tx, name, plan);
  const replaced = await replaceableAmong(tx, name, tasks);
  const reusable = new Set(replaced.map(({ id }) => id));
  const changed: TaskSpec[] = [];
  for (const spec of submitted.specs) {
    // A planner often repeats a task that stays, such as one that is done or that a person has made their own.
    const old = spec.id && !reusable.has(spec.id) ? await findTask(tx, name, spec.id) : undefined;
    const isRepeat = old?.title === spec.title && old.status !== "cancelled" && (old.plan ?? plan) === plan;
    if (!isRepeat) changed.push(spec);
  }
  const specs = await withFreeIds(tx, name, changed, reusable);
  const dropped = replaced.filter((task) => !specs.some(({ id }) => id === task.id));
  const missed = dropped.find(({ id }) => specs.some(({ after }) => after?.includes(id)));
  if (missed) throw new Problem("invalid", prompt("replies#after-dropped", { id: missed.id }));

  for (const task of replaced) await removePrerequisites(tx, task);
  const card = await getTask(tx, name, plan);
  const fresh = specs.filter(({ id }) => !reusable.has(id ?? ""));
  const made = await addPlanned(tx, card, fresh, { createdBy: by });
  // Workers are told the first rationale, so the reasons for a revision join the notes.
  const told = [card.notes, prompt("briefs#revised", { rationale }), notes].filter(Boolean).join("\n\n");
  const unmet = card.kind === "goal" ? 0 : card.unmet + made.length;
  await updateTask(tx, card, { notes: told.slice(-limits.textLength).toWellFormed(), unmet });
  for (const spec of specs.filter((one) => !fresh.includes(one))) made.push(await rewrite(tx, team, card, claim, spec));
  for (const task of dropped) await drop(tx, team, task, `${by} dropped it from the plan`);

  const lost = dropped.map(({ id, title }) => `"${id}" (${title})`).join(", ");
  const caveats = lost ? [{ by, text: `${clip(rationale, 1_000)} Dropped: ${lost}.` }] : [];
  await endAttempt(tx, attempt, "done", { summary: rationale });
  await completeTask(tx, team, revision, { rough: false, summary: rationale, caveats });
  tx.emit({ team: name, task: plan, member: by }, { type: "task.planned", rationale, parts: made.map(({ id }) => id) });
  return made;
}

async function removePrerequisites(tx: Tx, { team, id }: Task): Promise<void> {
  let task = await getTask(tx, team, id);
  for (const prerequisite of await prerequisitesOf(tx, task)) task = await unlinkTasks(tx, task, prerequisite);
}

/** Gives a task new words and all its attempts again. It keeps its work so far, and its conversation. */
async function rewrite(
  tx: Tx,
  team: Team,
  card: Task,
  { task: revision, attempt }: Claim,
  spec: TaskSpec,
): Promise<Task> {
  const settings = await settingsOf(tx, team);
  await checkGraph(tx, team, [{ ...spec, id: undefined }]);
  const old = await getTask(tx, team.name, spec.id ?? "");
  const fields = fieldsOf(inheritFromCard(settings, card, spec), {
    team,
    settings,
    createdBy: attempt.member,
    now: tx.now,
  });
  const blank = { body: "", profile: null, race: null, entrants: null, run: null, check: null, touches: [] };
  // A person may have asked for the task's review, so a planner cannot take that away.
  const review = old.review ?? fields.review ?? null;
  const conversation = old.conversation?.id === revision.conversation?.id ? revision.conversation : old.conversation;
  const patch = { ...blank, ...afresh, ...fields, review, conversation, createdBy: attempt.member };
  refuseBadRace(team, { ...old, ...patch });
  return freeTask(tx, team, await linkTasks(tx, old, spec.after ?? []), patch);
}

/** Cancels a task that the revised plan leaves out. It is archived too, so that the team can still end as done. */
async function drop(tx: Tx, team: Team, { id, partOf, work }: Task, reason: string): Promise<void> {
  const cancelled = await cancelTask(tx, team, await getTask(tx, team.name, id), reason);
  const archived = await updateTask(tx, cancelled, { archived: true });
  if (work)
    tx.emit({ team: team.name, task: id }, { type: "work.kept", where: work.ref, reason: `task "${id}": ${reason}` });
  if (partOf) await unlinkTasks(tx, await getTask(tx, team.name, partOf), archived);
}
