import {
  type Criterion,
  criteriaForVerifier,
  criteriaOrGoal,
  GOAL_CRITERION,
  goalCriterion,
  type Judgement,
  judgementOf,
  unprovenCriteria,
  type Verdict,
} from "../../model/acceptance.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { type Claim, heldClaim, type Ticket } from "../tasks/claims.ts";
import { completeClaim } from "../tasks/endings.ts";
import { goalOf, saveAcceptance } from "./criteria.ts";

// What an attempt on a verification card writes to the board.

type Found = Pick<Verdict, "judgements"> & Partial<Pick<Verdict, "prose" | "scratchTests">>;

/** Keeps what the criteria's own commands showed. Ends the attempt, and returns true, if no verifier is to follow. */
export async function recordCommands(tx: Tx, team: Team, ticket: Ticket, judgements: Judgement[]): Promise<boolean> {
  const claim = await heldClaim(tx, ticket);
  const { criteria, verdict } = await addToVerdict(tx, claim, { judgements });
  const open = [...criteriaForVerifier(criteria, verdict), ...unprovenCriteria(criteria, verdict)];
  const forVerifier = claim.task.profile === null ? [] : open.map(({ id }) => id);
  // A command that passed before the work too may yet be overruled, so its criterion is not announced as met.
  const decided = judgements.filter(({ id }) => !forVerifier.includes(id));
  announce(tx, claim, decided);
  if (forVerifier.length === 0) await completeClaim(tx, team, claim);
  return forVerifier.length === 0;
}

export async function submitVerdict(tx: Tx, team: Team, ticket: Ticket, found: Found): Promise<void> {
  const claim = await heldClaim(tx, ticket);
  const { criteria, verdict } = await addToVerdict(tx, claim, found);
  const ids = [...found.judgements, ...unprovenCriteria(criteria, verdict)].map(({ id }) => id);
  const decided = verdict.judgements.filter(({ id }) => ids.includes(id));
  announce(tx, claim, decided);
  await completeClaim(tx, team, claim);
}

async function addToVerdict(
  tx: Tx,
  { task, attempt }: Claim,
  found: Found,
): Promise<{ criteria: Criterion[]; verdict: Verdict }> {
  const goal = await goalOf(tx, task.team, task.partOf);
  const { verdict: old } = goal.acceptance;
  if (!old) throw new Error(`the card "${task.id}" has no verdict to add to.`);
  // More may have landed between the making of the card and the start of this attempt.
  const holding = old.commit === attempt.base ? old.judgements : [];
  const kept = holding.filter(({ id }) => !found.judgements.some((judgement) => judgement.id === id));
  const verdict = { ...old, ...found, commit: attempt.base, judgements: [...kept, ...found.judgements] };
  // If the verifier has found a part of the goal that the criteria leave out, the goal becomes one of them.
  const addsGoal = judgementOf(verdict, GOAL_CRITERION) && !goal.criteria.some(({ id }) => id === GOAL_CRITERION);
  const criteria = addsGoal ? [...goal.criteria, goalCriterion(goal.text)] : goal.acceptance.criteria;
  await saveAcceptance(tx, goal, { ...goal.acceptance, criteria, verdict }, "criteria were judged");
  return { criteria: criteriaOrGoal({ ...goal.acceptance, criteria }, goal.text), verdict };
}

function announce(tx: Tx, { task, attempt }: Claim, judgements: Judgement[]): void {
  const subject = { team: task.team, task: task.partOf, member: attempt.member };
  for (const { id, met, evidence } of judgements)
    tx.emit(subject, { type: "criterion.judged", criterion: id, met, evidence: evidence.slice(0, 500).toWellFormed() });
}
