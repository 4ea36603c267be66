// A goal's criteria: a person changes them, and the verifier judges them.

import * as z from "zod";
import { addCriterion, editCriterion, type Goal, goalOf, waiveCriterion } from "../../board/acceptance/criteria.ts";
import { submitVerdict } from "../../board/acceptance/verdicts.ts";
import { heldClaim } from "../../board/tasks/claims.ts";
import { criteriaForVerifier, GOAL_CRITERION, unprovenCriteria } from "../../model/acceptance.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText, taskId, text } from "../../model/plan.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { AcceptanceView, acceptanceView } from "../../views/criteria.ts";
import { everyone, type TeamContext, teamAction } from "../action.ts";
import { ticketFor } from "../tasks/holding.ts";

const task = z.string().optional().describe("A triage card that was split. Default: the team's goal");

async function namedGoal(reader: Reader, team: string, card: string | undefined): Promise<Goal> {
  const goal = await goalOf(reader, team, card ?? null);
  if (goal.card?.acceptance === null)
    throw new Problem("refused", `task "${card}" has no criteria. Only a triage card that was split has them.`);
  return goal;
}

function viewOf({ team, card, text, acceptance }: Goal): AcceptanceView {
  return acceptanceView(acceptance, text, card ? (acceptance.verdict?.commit ?? null) : team.tip);
}

/** Changes the criteria of the team's goal or of a card, and shows them as they are then. */
function change(
  { write }: TeamContext,
  card: string | undefined,
  work: (tx: Tx, goal: Goal) => Promise<void>,
): Promise<AcceptanceView> {
  return write(async (tx, { name }) => {
    await work(tx, await namedGoal(tx, name, card));
    return viewOf(await namedGoal(tx, name, card));
  });
}

export const criterionList = teamAction({
  summary: "List the criteria, each with its verdict",
  route: "GET /teams/:team/criteria",
  who: everyone,
  input: { task },
  output: AcceptanceView,
  handle: ({ store, team }, { task }) => store.read(async (reader) => viewOf(await namedGoal(reader, team.name, task))),
});

export const criterionAdd = teamAction({
  summary: "Add a criterion",
  route: "POST /teams/:team/criteria",
  who: ["person"],
  input: { id: taskId.optional(), text: filledText, run: filledText.optional(), task },
  output: AcceptanceView,
  handle: (context, { id, text, run, task }) =>
    change(context, task, (tx, goal) => addCriterion(tx, goal, { id, text, run })),
});

export const criterionEdit = teamAction({
  summary: "Change a criterion",
  route: "POST /teams/:team/criteria/:id/edit",
  who: ["person"],
  input: {
    id: z.string(),
    text: filledText.optional(),
    run: text.optional().describe("An empty one leaves the criterion to the verifier"),
    task,
  },
  output: AcceptanceView,
  handle(context, { id, text, run, task }) {
    if (text === undefined && run === undefined) throw new Problem("invalid", "give a new text or a new command.");
    const edit = { text, run: run?.trim() === "" ? null : run };
    return change(context, task, (tx, goal) => editCriterion(tx, goal, id, edit));
  },
});

export const criterionWaive = teamAction({
  summary: "Set a criterion aside",
  route: "POST /teams/:team/criteria/:id/waive",
  who: ["person"],
  input: { id: z.string(), reason: text.default(""), task },
  output: AcceptanceView,
  handle: (context, { id, reason, task }) => change(context, task, (tx, goal) => waiveCriterion(tx, goal, id, reason)),
});

const judgement = z.object({
  // A model may well write the id 1 as a number.
  id: z.preprocess((id: string) => (typeof id === "number" ? String(id) : id), z.string()),
  met: z.boolean(),
  evidence: filledText.describe("What you did and saw. If it is not met: what is wrong, and where"),
  command: text.optional().describe("A shell command that exits with 0 only if the criterion is met"),
});

export const verdictSubmit = teamAction({
  summary: "Say which criteria the result meets",
  route: "POST /teams/:team/acceptance",
  who: ["verifier"],
  input: {
    summary: filledText,
    risks: z.array(text).max(100).default([]),
    criteria: z.array(judgement).max(limits.criteria),
  },
  output: z.object({ team: z.string() }),
  tool: {
    name: "verdict_submit",
    fields: ["summary", "risks", "criteria"],
    kept: true,
    last: true,
    say: () => prompt("replies#submitted"),
  },
  async handle(context, { summary, risks, criteria: given }) {
    const { store, actor, team } = context;
    const ticket = ticketFor(context);
    const { criteria, acceptance } = await store.read(async (reader) =>
      goalOf(reader, team.name, (await heldClaim(reader, ticket)).task.partOf),
    );
    const wanted = criteriaForVerifier(criteria, acceptance.verdict).map(({ id }) => id);
    const known = criteria.map(({ id }) => id);
    const mayAddGoal = !known.includes(GOAL_CRITERION);
    const open = [...wanted, ...unprovenCriteria(criteria, acceptance.verdict).map(({ id }) => id)];
    // The verifier cannot overrule a command or a waiver. It may add the goal itself as a criterion, but only as unmet.
    const own = given.filter(({ id, met }) => open.includes(id) || (mayAddGoal && id === GOAL_CRITERION && !met));
    const ids = new Set(own.map(({ id }) => id));
    const hasUnknown = given.some(({ id }) => !known.includes(id) && id !== GOAL_CRITERION);
    if (hasUnknown || ids.size < own.length || !wanted.every((id) => ids.has(id)))
      throw new Problem("invalid", prompt("acceptance#wrong-criteria", { ids: quote(wanted.join(", ")), mayAddGoal }));
    const submitted = own.map(({ command, ...rest }) => ({ ...rest, command: command?.trim() || undefined }));
    const found = await actor.session?.rerunEvidence?.(submitted);
    if (!found) throw new Problem("stale", "this verification is over.");
    await context.write((tx, team) => submitVerdict(tx, team, ticket, { ...found, prose: { summary, risks } }));
    return { team: team.name };
  },
});
