// Reviews: comments on the lines of a change, what has changed since the last round, and a reviewing agent's verdict.

import * as z from "zod";
import { getTask } from "../../board/records.ts";
import { getChoice } from "../../board/tasks/advance.ts";
import { heldClaim } from "../../board/tasks/claims.ts";
import { submissionOf, submitReview } from "../../board/tasks/submissions.ts";
import type { Range } from "../../git/inspect/changes.ts";
import type { Result } from "../../git/result/result.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText, text } from "../../model/plan.ts";
import { clip, counted } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import { TaskCard } from "../../views/tasks.ts";
import type { TeamContext } from "../action.ts";
import { teamAction } from "../action.ts";
import { maskTyped } from "../secrets.ts";
import { resultOf } from "../work.ts";
import { ticketFor } from "./holding.ts";
import { writeTask } from "./tasks.ts";

const LineComment = z.strictObject({
  file: filledText.describe("Its path from the repository's root"),
  line: z.number().int().min(1),
  side: z.enum(["new", "old"]).optional().describe("`old` counts lines in the file as it was, for deleted code"),
  text: filledText,
});
export type LineComment = z.infer<typeof LineComment>;

export const lineComments = z.array(LineComment).max(100).optional().describe("Comments on single lines");

export const chosenAttempt = z
  .number()
  .int()
  .min(1)
  .optional()
  .describe("In a race: the number of the attempt that is to land");

export const commitId = z.string().regex(/^[0-9a-f]{7,64}$/i, "must be a commit's id, or at least its first 7 digits");

/** Lines of code that are quoted on each side of the one that a comment is about. */
const CONTEXT = 3;
const LINE_LENGTH = 200;

export interface Comments {
  text?: string | undefined;
  lines?: LineComment[] | undefined;
  /** In a race: the number of the submission that is meant. */
  attempt?: number | undefined;
}

/** The comments on a task's submission as one text, in which each comment on a line is followed by that code. */
export async function withCode(context: TeamContext, id: string, comments: Comments): Promise<string | undefined> {
  const { text, lines, attempt } = comments;
  if (!lines?.length) return text;
  const { base, work } = await context.store.read(async (reader) => {
    const task = await getTask(reader, context.team.name, id);
    return attempt === undefined ? submissionOf(reader, task) : getChoice(reader, task, attempt);
  });
  if (base === null) return quoteCode(context, null, comments);
  const to = work?.commit ?? base;
  await (await resultOf(context, context.team)).fetch([base, to]);
  return quoteCode(context, { from: base, to }, comments);
}

/** Joins comments on the change `range` into one text. Without a range there is no code to quote. */
export async function quoteCode(
  context: TeamContext,
  range: Range | null,
  { text, lines = [] }: Comments,
): Promise<string> {
  const result = range && (await resultOf(context, context.team));
  const parts = text?.trim() ? [text] : [];
  for (const comment of lines) {
    const isOld = comment.side === "old";
    const code = result && range && (await codeAround(result, isOld ? range.from : range.to, comment));
    parts.push(prompt("replies#line-comment", { ...comment, old: isOld, code }));
  }
  const whole = parts.join("\n\n");
  if (whole.length > limits.textLength)
    throw new Problem("invalid", `with their code, the comments pass ${limits.textLength} characters. Give fewer.`);
  return (await maskTyped(context, context.team, { text: whole })).text;
}

async function codeAround({ repository }: Result, commit: string, { file, line }: LineComment): Promise<string> {
  const all = (await repository.read(commit, file.replace(/^\.\//, "")))?.replace(/\r?\n$/, "").split(/\r?\n/);
  if (!all)
    throw new Problem("invalid", `the submission has no file ${file}. Give its path from the repository's root.`);
  if (line > all.length)
    throw new Problem("invalid", `${file} has ${counted(all.length, "line")}, so no line ${line}.`);
  const first = Math.max(1, line - CONTEXT);
  const width = String(line + CONTEXT).length;
  const show = (code: string, number: number): string =>
    `${number === line ? ">" : " "} ${String(number).padStart(width)} | ${clip(code, LINE_LENGTH)}`;
  return all
    .slice(first - 1, line + CONTEXT)
    .map((code, offset) => show(code, first + offset))
    .join("\n");
}

/**
 * What the commit `now` has changed since the submission `earlier`. The earlier one is first merged onto the base of
 * the new one, so that what other tasks landed in between does not show.
 */
export async function rangeBetweenRounds(result: Result, earlier: string, now: string): Promise<Range> {
  await result.fetch([earlier, now]);
  return { from: (await result.repository.apply(`${now}^`, earlier)).tree, to: now };
}

export async function diffBetweenRounds(result: Result, earlier: string, now: string): Promise<string> {
  const { from, to } = await rangeBetweenRounds(result, earlier, now);
  return result.repository.diff(from, to);
}

export const taskJudge = teamAction({
  summary: "Approve a submission, or send it back",
  route: "POST /teams/:team/verdict",
  who: ["reviewer"],
  input: { approve: z.boolean(), comments: text.optional(), lines: lineComments, attempt: chosenAttempt },
  output: TaskCard,
  tool: {
    name: "task_review",
    fields: ["approve", "comments", "lines", "attempt"],
    kept: true,
    last: true,
    say: () => prompt("replies#submitted"),
  },
  async handle(context, { approve: approved, comments: text, lines, attempt }) {
    const ticket = ticketFor(context);
    const comments = await withCode(context, ticket.task, { text, lines, attempt });
    if (!approved && !comments?.trim()) throw new Problem("invalid", "comments: say what has to change.");
    const verdict = { approved, comments, choice: attempt };
    return writeTask(context, async (tx, team) => submitReview(tx, team, await heldClaim(tx, ticket), verdict));
  },
});
