import { criteriaFrom, unjudged } from "../../model/acceptance.ts";
import { freeName } from "../../model/names.ts";
import type { CriterionSpec, TaskSpec } from "../../model/plan.ts";
import { PERSON, profileNames } from "../../model/rights.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findTask, getTeam, settingsOf, updateTeam } from "../records.ts";
import type { Claim } from "./claims.ts";
import { completeTask, endAttempt } from "./endings.ts";
import { refuseCycle } from "./links.ts";
import { addTasks, checkGraph, fieldsOf, type Origin, refuseBadRace } from "./new-tasks.ts";
import { addComment, linkParts, releaseTask } from "./tasks.ts";

/** Adds a number to each id of a plan that the board has already, unless it is `reusable`. A planner cannot know them all. */
export async function withFreeIds(
  reader: Reader,
  team: string,
  specs: readonly TaskSpec[],
  reusable: ReadonlySet<string> = new Set(),
): Promise<TaskSpec[]> {
  const planned = new Set(specs.map((spec) => spec.id));
  const renamed = new Map<string, string>();
  for (const id of planned) {
    if (id === undefined || reusable.has(id)) continue;
    const taken = async (name: string): Promise<boolean> =>
      (name !== id && planned.has(name)) || !!(await findTask(reader, team, name));
    renamed.set(id, await freeName(id, taken));
  }
  const rename = (id: string): string => renamed.get(id) ?? id;
  return specs.map((spec) => ({ ...spec, id: spec.id && rename(spec.id), after: spec.after?.map(rename) }));
}

/** What a planner hands in. */
export interface SubmittedPlan {
  rationale: string;
  notes?: string | undefined;
  accept?: readonly CriterionSpec[] | undefined;
  specs: readonly TaskSpec[];
}

/**
 * Applies a plan. For a goal, its tasks become the team's. For a triage card, a single task with no criteria
 * replaces the card. Otherwise the tasks become its parts, and the card is judged when they are done.
 */
export async function submitPlan(
  tx: Tx,
  team: Team,
  { task: card, attempt }: Claim,
  { rationale, notes, accept = [], specs }: SubmittedPlan,
): Promise<Task[]> {
  const createdBy = attempt.member;
  const acceptance = { ...unjudged, criteria: criteriaFrom(accept, createdBy) };
  const planned = { rough: false, attempt: null, failures: 0, createdBy, notes: notes?.trim() || null };
  const [only] = specs;
  const settings = await settingsOf(tx, team);
  await endAttempt(tx, attempt, "done", { summary: rationale });
  let tasks: Task[];
  if (card.kind === "goal") {
    // The criteria that the team has already are not a planner's to replace.
    if (team.acceptance.criteria.length === 0) await updateTeam(tx, team, { acceptance });
    // The planner has read all that a single task needs, so that task goes on in the planner's conversation.
    const conversation = specs.length === 1 && !only?.run ? card.conversation : null;
    tasks = await addPlanned(tx, card, specs, { createdBy, conversation });
    await completeTask(tx, team, card, { ...planned, summary: rationale });
  } else if (only && specs.length === 1 && !only.after?.length && accept.length === 0) {
    await checkGraph(tx, team, [{ ...only, id: undefined }]);
    const { profile } = inheritFromCard(settings, card, only);
    const given = { profile, expects: card.expects === "change" ? undefined : card.expects };
    const fields = fieldsOf({ ...given, ...only }, { team, settings, createdBy, now: tx.now });
    await addComment(tx, card, card.createdBy, `${card.title}\n\n${card.body}`.trim());
    tasks = [await releaseTask(tx, card, null, { ...fields, ...planned, ...setByWriter(card) })];
    for (const task of tasks) refuseBadRace(team, task);
  } else {
    tasks = await addPlanned(tx, card, specs, { createdBy });
    // The card's own check can only be run by a task, so a card that has one stays a task, after its parts.
    const checking = { run: "echo 'Its parts are done.'", checksParts: true, expects: "either" as const };
    const rest = card.check ? { ...checking, maxAttempts: card.maxAttempts + 1 } : { split: true };
    await releaseTask(tx, card, null, { ...planned, ...rest, acceptance, unmet: tasks.length });
  }
  const parts = tasks.map(({ id }) => id);
  tx.emit({ team: team.name, task: card.id, member: createdBy }, { type: "task.planned", rationale, parts });
  return tasks;
}

/** A task of a card's plan, with the profile, reviewer and workspace that the card's author chose. */
export function inheritFromCard(settings: Settings, card: Task, spec: TaskSpec): TaskSpec {
  // A profile that has been deleted since the card was written is not passed on. A person then reviews in its place.
  const exists = (name: string | null): name is string => profileNames(settings).includes(name ?? "");
  const profile = exists(card.profile) ? card.profile : undefined;
  const review = card.review && (exists(card.review) ? card.review : PERSON);
  return {
    ...spec,
    profile: spec.profile ?? (spec.run || spec.race ? undefined : profile),
    review: review ?? spec.review,
    workspace: card.workspace === "repository" ? spec.workspace : undefined,
  };
}

/** Adds tasks to a card's plan. A triage card comes after them, and the caller counts them into its `unmet`. */
export async function addPlanned(tx: Tx, card: Task, specs: readonly TaskSpec[], origin: Origin): Promise<Task[]> {
  const { team, id: plan, ceiling, priority, workspace, budget } = card;
  if (card.kind === "goal") return addTasks(tx, team, specs, { ...origin, plan, ceiling });
  const settings = await settingsOf(tx, await getTeam(tx, team));
  const parts = specs.map((spec) => inheritFromCard(settings, card, spec));
  const inherited = { plan, partOf: plan, ceiling, priority, workspace, budget };
  const tasks = await addTasks(tx, team, parts, { ...origin, ...inherited });
  const ids = tasks.map(({ id }) => id);
  await refuseCycle(tx, card, ids);
  await linkParts(tx, card, ids);
  return tasks;
}

/** The fields that the card's author set, which a planner may not change. */
function setByWriter({ check, review, budget, workspace }: Task): Partial<Task> {
  const place = workspace !== "repository" && { workspace };
  return { ...(check && { check }), ...(review && { review }), ...(budget && { budget }), ...place };
}
