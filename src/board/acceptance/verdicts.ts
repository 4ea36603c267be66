import { criteriaForVerifier } from "../../model/acceptance.ts";
import type { Judgement, Verdict } from "../../model/criteria.ts";
import type { Team } from "../../model/state.ts";
import type { Tx } from "../../store/store.ts";
import { heldClaim, type Ticket } from "../tasks/claims.ts";
import { endAttempt } from "../tasks/end-attempt.ts";
import { completeTask } from "../tasks/endings.ts";
import { goalOf, saveAcceptance } from "./criteria.ts";

// What an attempt on a verification card writes to the board.

type Found = Pick<Verdict, "judgements"> & Partial<Pick<Verdict, "prose" | "scratchTests">>;

/** Keeps what the criteria's own commands showed. Ends the attempt, and returns true, if no verifier is to follow. */
export async function recordCommands(tx: Tx, team: Team, ticket: Ticket, judgements: Judgement[]): Promise<boolean> {
  const { task } = await heldClaim(tx, ticket);
  await addToVerdict(tx, ticket, { judgements });
  const { criteria, acceptance } = await goalOf(tx, team.name, task.partOf);
  if (task.profile !== null && criteriaForVerifier(criteria, acceptance.verdict).length > 0) return false;
  await finish(tx, team, ticket);
  return true;
}

export async function submitVerdict(tx: Tx, team: Team, ticket: Ticket, found: Found): Promise<void> {
  await addToVerdict(tx, ticket, found);
  await finish(tx, team, ticket);
}

async function addToVerdict(tx: Tx, ticket: Ticket, found: Found): Promise<void> {
  const { task, attempt } = await heldClaim(tx, ticket);
  const goal = await goalOf(tx, task.team, task.partOf);
  const { verdict: old } = goal.acceptance;
  if (!old) throw new Error(`the card "${task.id}" has no verdict to add to.`);
  // More may have landed between the making of the card and the start of this attempt.
  const holding = old.commit === attempt.base ? old.judgements : [];
  const kept = holding.filter(({ id }) => !found.judgements.some((judgement) => judgement.id === id));
  const verdict = { ...old, ...found, commit: attempt.base, judgements: [...kept, ...found.judgements] };
  await saveAcceptance(tx, goal, { ...goal.acceptance, verdict }, "criteria were judged");
  const subject = { team: task.team, task: task.partOf, member: attempt.member };
  for (const { id, met, evidence } of found.judgements)
    tx.emit(subject, { type: "criterion.judged", criterion: id, met, evidence: evidence.slice(0, 500).toWellFormed() });
}

async function finish(tx: Tx, team: Team, ticket: Ticket): Promise<void> {
  const { task, attempt } = await heldClaim(tx, ticket);
  await endAttempt(tx, attempt, "done");
  await completeTask(tx, team, task);
}
