import { criteriaFrom, unjudged } from "../../model/acceptance.ts";
import { freeName } from "../../model/names.ts";
import type { CriterionSpec, TaskSpec } from "../../model/plan.ts";
import { PERSON, profileNames } from "../../model/rights.ts";
import type { Task, Team } from "../../model/state.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findTask, settingsOf, updateTeam } from "../records.ts";
import type { Claim } from "./claims.ts";
import { endAttempt } from "./end-attempt.ts";
import { completeTask } from "./endings.ts";
import { refuseCycle } from "./links.ts";
import { addTasks, checkGraph, fieldsOf } from "./new-tasks.ts";
import { raiseRanks } from "./ranks.ts";
import { addComment, releaseTask } from "./tasks.ts";

/** A planner does not know every id on a standing board, so one that is taken gets a number. */
export async function withFreeIds(reader: Reader, team: string, specs: readonly TaskSpec[]): Promise<TaskSpec[]> {
  const planned = new Set(specs.map((spec) => spec.id));
  const renamed = new Map<string, string>();
  for (const id of planned) {
    if (id === undefined) continue;
    const taken = async (name: string): Promise<boolean> =>
      (name !== id && planned.has(name)) || !!(await findTask(reader, team, name));
    renamed.set(id, await freeName(id, taken));
  }
  const rename = (id: string): string => renamed.get(id) ?? id;
  return specs.map((spec) => ({ ...spec, id: spec.id && rename(spec.id), after: spec.after?.map(rename) }));
}

/**
 * Applies a plan. For a goal, its tasks become the team's. For a triage card, a single task replaces the card, and
 * several become its parts.
 */
export async function submitPlan(
  tx: Tx,
  team: Team,
  { task: card, attempt }: Claim,
  rationale: string,
  specs: readonly TaskSpec[],
  accept: readonly CriterionSpec[] = [],
): Promise<Task[]> {
  const createdBy = attempt.member;
  const acceptance = { ...unjudged, criteria: criteriaFrom(accept, createdBy) };
  const planned = { rough: false, attempt: null, failures: 0, createdBy };
  const [only] = specs;
  const settings = await settingsOf(tx, team);
  // A profile that has been deleted since the card was written is not passed on. A person then reviews in its place.
  const exists = (name: string | null): name is string => profileNames(settings).includes(name ?? "");
  const profile = exists(card.profile) ? card.profile : undefined;
  const review = card.review && (exists(card.review) ? card.review : PERSON);
  await endAttempt(tx, attempt, "done", { summary: rationale });
  let tasks: Task[];
  if (card.kind === "goal") {
    // The criteria that the team has already are not a planner's to replace.
    if (team.acceptance.criteria.length === 0) await updateTeam(tx, team, { acceptance });
    tasks = await addTasks(tx, team.name, specs, { createdBy, ceiling: card.ceiling });
    await completeTask(tx, team, card, { ...planned, summary: rationale });
  } else if (only && specs.length === 1 && !only.after?.length) {
    await checkGraph(tx, team, [{ ...only, id: undefined }]);
    const given = { profile, expects: card.expects === "change" ? undefined : card.expects };
    const fields = fieldsOf({ ...given, ...only }, { team, settings, createdBy, now: tx.now });
    await addComment(tx, card, card.createdBy, `${card.title}\n\n${card.body}`.trim());
    tasks = [await releaseTask(tx, card, null, { ...fields, ...planned, ...setByWriter(card) })];
  } else {
    const { id: partOf, ceiling, priority, workspace, budget } = card;
    const parts = specs.map((spec) => ({
      ...spec,
      profile: spec.profile ?? (spec.run ? undefined : profile),
      review: review ?? spec.review,
      workspace: workspace === "repository" ? spec.workspace : undefined,
    }));
    tasks = await addTasks(tx, team.name, parts, { createdBy, partOf, ceiling, priority, workspace, budget });
    await refuseCycle(
      tx,
      card,
      tasks.map(({ id }) => id),
    );
    await tx.db
      .insertInto("links")
      .values(tasks.map(({ id }) => ({ team: team.name, task: partOf, after: id })))
      .execute();
    await raiseRanks(tx, team.name, new Map(tasks.map(({ id }) => [id, card.rank + 1])));
    // The card's own check can only be run by a task, so a card that has one stays a task, after its parts.
    const rest = card.check
      ? {
          run: "echo 'Its parts are done.'",
          checksParts: true,
          expects: "either" as const,
          maxAttempts: card.maxAttempts + 1,
        }
      : { split: true };
    await releaseTask(tx, card, null, { ...planned, ...rest, acceptance, unmet: tasks.length });
  }
  const parts = tasks.map(({ id }) => id);
  tx.emit({ team: team.name, task: card.id, member: createdBy }, { type: "task.planned", rationale, parts });
  return tasks;
}

/** The fields that the card's author set, which a planner may not change. */
function setByWriter({ check, review, budget, workspace }: Task): Partial<Task> {
  const place = workspace !== "repository" && { workspace };
  return { ...(check && { check }), ...(review && { review }), ...(budget && { budget }), ...place };
}
