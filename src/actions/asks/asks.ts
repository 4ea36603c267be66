import * as z from "zod";
import { getAsk, openAsk, openAsks } from "../../board/asks/asks.ts";
import { type Decision, decideAsk } from "../../board/asks/decisions.ts";
import { getTask } from "../../board/records.ts";
import { heldClaim } from "../../board/tasks/claims.ts";
import { blockTask } from "../../board/tasks/setbacks.ts";
import { choose } from "../../board/tasks/submissions.ts";
import { leadMayDecide } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { filledText, text } from "../../model/plan.ts";
import { prompt } from "../../prompts/prompt.ts";
import { AskView, askView } from "../../views/status.ts";
import { actingIn, action, everyone, leads, teamAction } from "../action.ts";
import type { Context } from "../context.ts";
import { maskTyped } from "../secrets.ts";
import { hookedOrRefused } from "../tasks/commit-message.ts";
import type { Comments } from "../tasks/reviewing.ts";
import { chosenAttempt, commitId, lineComments, withCode } from "../tasks/reviewing.ts";
import { teamOf } from "../team-of.ts";
import { withResult } from "../work.ts";

const id = z.preprocess(
  (given: string | number) => String(given),
  z.string().regex(/^\d{1,15}$/, "must be an ask's number, as `teamwright asks` shows it"),
);

/** Decides an ask. Ask ids are unique on the board, so the team need not be named. */
async function decide(
  caller: Context,
  { id, team: named, lines, attempt }: { id: string; team?: string | undefined } & Omit<Comments, "text">,
  decision: Omit<Decision, "by">,
): Promise<AskView> {
  const found = await caller.store.read((reader) => getAsk(reader, Number(id)));
  const team = await teamOf(caller, named ?? found.team);
  if (team.name !== found.team)
    throw new Problem("unknown", `ask ${id} belongs to team "${found.team}", not "${team.name}".`);
  if (caller.actor.role !== "person" && !leadMayDecide(found))
    throw new Problem("refused", prompt("replies#for-a-person", { id, kind: found.kind }));
  if (attempt !== undefined && (found.kind !== "review" || found.topic))
    throw new Problem("invalid", `ask ${id} is no choice between a race's submissions, so it takes no attempt.`);
  if (lines?.length && found.kind !== "review")
    throw new Problem("invalid", `ask ${id} is no review, so it has no lines to comment on.`);

  const context = await actingIn(caller, team);
  let { text } = await maskTyped(context, team, { text: decision.text });
  if (found.status === "open" && found.task) {
    text = await withCode(context, found.task, { text, lines, attempt });
    if (found.topic?.kind === "upkeep-message" && decision.status === "answered")
      text = await hookedOrRefused(await withResult(context), text ?? "", "Answer with another.");
  }
  return context.write(async (tx, team) => {
    const ask = await getAsk(tx, found.id);
    if (attempt !== undefined && ask.status === "open")
      await choose(tx, await getTask(tx, team.name, ask.task ?? ""), attempt);
    return askView(await decideAsk(tx, team, ask, { ...decision, text, by: context.actor.name }));
  });
}

const ask = { id, team: z.string().optional() };

export const askList = teamAction({
  summary: "List what waits for a decision",
  route: "GET /teams/:team/asks",
  who: everyone,
  input: {},
  output: z.array(AskView),
  handle: async ({ store, team }): Promise<AskView[]> =>
    (await store.read((reader) => openAsks(reader, team.name))).map(askView),
});

export const askApprove = action({
  summary: "Approve an ask",
  route: "POST /asks/:id/approve",
  who: ["person"],
  input: z.strictObject({
    ...ask,
    text: text.optional(),
    always: z.boolean().optional().describe("Allow the same from now on"),
    commit: commitId
      .optional()
      .describe("For a review: the commit that you read. The approval is refused if the work is another"),
    attempt: chosenAttempt,
    lines: lineComments,
  }),
  output: AskView,
  handle: (context, { text, always, commit, ...input }) =>
    decide(context, input, { status: "approved", text, always, commit }),
});

export const askDeny = action({
  summary: "Deny an ask",
  route: "POST /asks/:id/deny",
  who: ["person"],
  input: z.strictObject({ ...ask, text: text.optional().describe("Why, or what should change"), lines: lineComments }),
  output: AskView,
  handle: (context, { text, ...input }) => decide(context, input, { status: "denied", text }),
});

export const askAnswer = action({
  summary: "Answer a question",
  route: "POST /asks/:id/answer",
  who: ["person"],
  input: z.strictObject({ ...ask, text: filledText }),
  output: AskView,
  handle: (context, { text, ...input }) => decide(context, input, { status: "answered", text }),
});

export const askRespond = action({
  summary: "Decide a teammate's proposal or question",
  route: "POST /asks/:id/respond",
  who: leads,
  input: z.strictObject({
    ...ask,
    approve: z.boolean().optional().describe("For a proposal"),
    text: text.optional().describe("The answer, or feedback"),
  }),
  output: AskView,
  tool: { name: "ask_respond", fields: ["id", "approve", "text"], say: () => prompt("replies#noted") },
  handle(context, { approve, text, ...input }) {
    if (approve === undefined && !text)
      throw new Problem("invalid", "give `approve` for a proposal, or `text` for a question.");
    const status = approve === undefined ? "answered" : approve ? "approved" : "denied";
    return decide(context, input, { status, text });
  },
});

export const askUser = teamAction({
  summary: "Put a question to the user",
  route: "POST /teams/:team/asks",
  who: ["lead", "planner"],
  input: { question: filledText },
  output: z.object({ asked: z.literal(true) }),
  tool: { name: "ask_user", fields: ["question"], kept: true, last: true, say: () => prompt("replies#asked") },
  handle: ({ actor, write }, { question: text }) =>
    write(async (tx, team) => {
      // A lead may not decide an ask that has a subject, so only the user can answer this one.
      const subject = JSON.stringify([actor.name, actor.session?.ticket?.task, text]);
      const question = { kind: "question", from: actor.name, text, subject } as const;
      const ticket = actor.role === "planner" && actor.session?.ticket;
      const claim = ticket && (await heldClaim(tx, ticket));
      await (claim ? blockTask(tx, team, claim.task, claim.attempt, question) : openAsk(tx, team, question));
      return { asked: true as const };
    }),
});
