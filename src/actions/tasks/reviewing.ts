// What a reviewer, whether a person or an agent, can point at: lines of a submission, and its changes since last time.

import * as z from "zod";
import { getTask } from "../../board/records.ts";
import { getChoice } from "../../board/tasks/choices.ts";
import { submissionOf } from "../../board/tasks/submissions.ts";
import type { Range } from "../../git/inspect/changes.ts";
import type { Result } from "../../git/result/result.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText } from "../../model/plan.ts";
import type { Team } from "../../model/team.ts";
import { clip, counted } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Installation } from "../context.ts";
import { maskTyped } from "../secrets.ts";
import { resultOf } from "../work.ts";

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

/** Lines of code that are quoted on each side of the one that a comment is about. */
const CONTEXT = 3;
const LINE_LENGTH = 200;

/** A review's comments as one text, in which each comment on a line is followed by that code. */
export async function withCode(
  installation: Installation,
  team: Team,
  task: string,
  {
    text,
    lines = [],
    attempt,
  }: { text?: string | undefined; attempt?: number | undefined; lines?: LineComment[] | undefined },
): Promise<string | undefined> {
  if (lines.length === 0) return text;
  const { base, work } = await installation.store.read(async (reader) => {
    const reviewed = await getTask(reader, team.name, task);
    return attempt === undefined ? submissionOf(reader, reviewed) : getChoice(reader, reviewed, attempt);
  });
  if (base) await (await resultOf(installation, team)).fetch([base, work?.commit ?? base]);
  return quoteCode(installation, team, base === null ? null : { from: base, to: work?.commit ?? base }, text, lines);
}

/** Joins comments on the change `range` into one text. Without a range there is no code to quote. */
export async function quoteCode(
  installation: Installation,
  team: Team,
  range: Range | null,
  text: string | undefined,
  lines: LineComment[],
): Promise<string> {
  const result = range && (await resultOf(installation, team));
  const parts = text?.trim() ? [text] : [];
  for (const comment of lines) {
    const isOld = comment.side === "old";
    const code = result && range && (await codeAround(result, isOld ? range.from : range.to, comment));
    parts.push(prompt("replies#line-comment", { ...comment, old: isOld, code }));
  }
  const whole = parts.join("\n\n");
  if (whole.length > limits.textLength)
    throw new Problem("invalid", `with their code, the comments pass ${limits.textLength} characters. Give fewer.`);
  return (await maskTyped(installation, team, { text: whole })).text;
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
