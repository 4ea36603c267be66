import {
  type Acceptance,
  type Criterion,
  criteriaFrom,
  criteriaOrGoal,
  outdate,
  unjudged,
} from "../../model/acceptance.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { asked, suggest, USER } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { getTask, getTeam } from "../records.ts";
import { changeTask } from "../tasks/tasks.ts";
import { changeTeam, reopenTeam } from "../teams/teams.ts";

// Where criteria are kept, and how a person changes them. No agent can.

/** What is to be accepted: a team's goal, or a triage card that was split. */
export interface Goal {
  team: Team;
  /** Null for the team's own goal. */
  card: Task | null;
  text: string;
  acceptance: Acceptance;
  /** The criteria that apply. If none were given, that is the goal itself. */
  criteria: Criterion[];
}

export async function goalOf(reader: Reader, name: string, cardId: string | null): Promise<Goal> {
  const team = await getTeam(reader, name);
  const card = cardId === null ? null : await getTask(reader, name, cardId);
  const text = card ? `${card.title}\n\n${card.body}`.trim() : team.goal;
  const acceptance = card ? (card.acceptance ?? unjudged) : team.acceptance;
  return { team, card, text, acceptance, criteria: criteriaOrGoal(acceptance, text) };
}

/** `what` tells the event log what has changed. */
export async function saveAcceptance(
  tx: Tx,
  { team, card }: Goal,
  acceptance: Acceptance,
  what: string,
): Promise<void> {
  await (card ? changeTask(tx, card, { acceptance }, what) : changeTeam(tx, team, { acceptance }, what));
}

function findCriterion({ criteria }: Goal, id: string): Criterion {
  const found = criteria.find((criterion) => criterion.id === id);
  if (found) return found;
  const ids = criteria.map((criterion) => criterion.id);
  throw new Problem(
    "unknown",
    `there is no criterion ${asked(id)}.${suggest(id, ids) || ` Known: ${ids.join(", ")}.`}`,
  );
}

export async function waiveCriterion(tx: Tx, goal: Goal, id: string, reason: string): Promise<void> {
  const waived = findCriterion(goal, id);
  const criteria = goal.criteria.map((other) => (other === waived ? { ...other, waiver: { reason } } : other));
  await saveAcceptance(tx, goal, { ...goal.acceptance, criteria }, `criterion ${id} was waived`);
}

/** Gives a criterion new words or a new command, and ends its waiver. Its earlier judgement no longer counts. */
export async function editCriterion(
  tx: Tx,
  goal: Goal,
  id: string,
  { text, run }: { text?: string | undefined; run?: string | null | undefined },
): Promise<void> {
  const old = findCriterion(goal, id);
  // An agent's command stays an agent's, and must still pass the guard, until a person replaces it.
  const edited = { ...old, text: text ?? old.text, ...(run !== undefined && { run, createdBy: USER }), waiver: null };
  const criteria = goal.criteria.map((other) => (other === old ? edited : other));
  await replaceCriteria(tx, goal, criteria, id);
}

export async function addCriterion(
  tx: Tx,
  goal: Goal,
  spec: { id?: string | undefined; text: string; run?: string | undefined },
): Promise<void> {
  if (goal.criteria.length >= limits.criteria)
    throw new Problem("refused", `a goal has at most ${limits.criteria} criteria.`);
  const kept = goal.criteria.map(({ id, text }) => ({ id, text }));
  const added = criteriaFrom([...kept, spec], USER).at(-1) as Criterion;
  await replaceCriteria(tx, goal, [...goal.criteria, added], added.id);
}

/** A team that has ended is reopened, so that `resume` judges the criterion that has changed. */
async function replaceCriteria(tx: Tx, goal: Goal, criteria: Criterion[], changed: string): Promise<void> {
  const { verdict, fixRounds } = outdate(goal.acceptance);
  const judgements = verdict?.judgements.filter(({ id }) => id !== changed) ?? [];
  const acceptance = { criteria, verdict: verdict && { ...verdict, judgements }, fixRounds };
  await saveAcceptance(tx, goal, acceptance, `criterion ${changed} was written by a person`);
  if (!goal.card) await reopenTeam(tx, goal.team.name);
}
