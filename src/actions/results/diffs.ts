// Reading a change, as one patch or file by file, and commenting on it.

import * as z from "zod";
import { sendMail } from "../../board/mail/mail.ts";
import { attemptsOf, getTask, settingsOf } from "../../board/records.ts";
import { lastRejected } from "../../board/tasks/advance.ts";
import { addTask } from "../../board/tasks/new-tasks.ts";
import { partsOf } from "../../board/tasks/tasks.ts";
import { FileChange, fileChanges, type Range } from "../../git/inspect/changes.ts";
import type { Repository } from "../../git/repository.ts";
import type { Result } from "../../git/result/result.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { text } from "../../model/plan.ts";
import type { Task } from "../../model/task.ts";
import { shellWord } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import { commandLine } from "../../views/command-line.ts";
import { everyone, originOf, teamAction } from "../action.ts";
import type { ResultContext } from "../context.ts";
import { lineComments, quoteCode, rangeBetweenRounds } from "../tasks/reviewing.ts";
import { fetchEnds, withResult } from "../work.ts";

const subject = z.object({
  task: z.string().optional(),
  attempt: z.number().int().min(1).optional().describe("The `number` of one of the task's attempts"),
  sinceReview: z.boolean().optional().describe("Only what a task has changed since a review sent it back"),
});

const Shown = z.object({
  team: z.string(),
  task: z.string().nullable(),
  /** Whether the change is on the result branch. */
  landed: z.boolean(),
  /** The commit of a task's work that has not landed, which an approval may name. */
  commit: z.string().optional(),
});

/** A card that was split has a range for each of its parts. */
type Change = Pick<z.infer<typeof Shown>, "landed" | "commit"> & { ranges: Range[] };

export const teamDiff = teamAction({
  summary: "Show the result against its base, or one task's work",
  route: "GET /teams/:team/diff",
  who: everyone,
  input: { ...subject.shape, stat: z.boolean().optional() },
  output: Shown.extend({
    /** Empty when nothing has changed. */
    diff: z.string(),
  }),
  async handle(outer, { stat, ...input }) {
    const context = await withResult(outer);
    const { repository } = context.result;
    const { ranges, ...change } = await changeOf(context, input);
    let diff = "";
    for (const { from, to } of ranges) {
      // Git's output is refused only for its size.
      const part = await orProblem(repository.diff(from, to, { stat }));
      if (isProblem(part) && part.code !== "refused") throw part;
      if (isProblem(part) || diff.length + part.length > limits.capturedOutput) throw tooLarge(repository, ranges);
      diff += part;
    }
    return { team: context.team.name, task: input.task ?? null, ...change, diff };
  },
});

function tooLarge({ root }: Repository, ranges: Range[]): Problem {
  const commands = ranges.map(({ from, to }) => `\n  git -C ${shellWord(root)} diff ${from} ${to}`).join("");
  const size = `the diff is larger than ${limits.capturedOutput / 1e6} MB, which is too much to show`;
  return new Problem("refused", `${size}. --stat lists its files, and git prints all of it:${commands}`);
}

const objectId = z.string().regex(/^[0-9a-f]{40,64}$/, "must be the whole id of a commit");
const range = z.strictObject({ from: objectId, to: objectId });

export const Changes = Shown.extend({
  /** What was compared. Null if nothing was, or if the files are those of several tasks. */
  range: range.nullable(),
  files: z.array(FileChange),
});
export type Changes = z.infer<typeof Changes>;

export const teamChanges = teamAction({
  summary: "Show the result, or one task's work, file by file, with large files folded",
  route: "GET /teams/:team/changes",
  who: ["person"],
  input: { ...subject.shape, file: z.string().optional().describe("Only this file, unfolded if it is at most 16 MiB") },
  output: Changes,
  async handle(outer, { file, ...input }): Promise<Changes> {
    const context = await withResult(outer);
    const { ranges, ...change } = await changeOf(context, input);
    const files: FileChange[][] = [];
    for (const range of ranges) files.push(await fileChanges(context.result.repository, range, file));
    const range = (ranges.length === 1 && ranges[0]) || null;
    return { team: context.team.name, task: input.task ?? null, ...change, range, files: files.flat() };
  },
});

export const teamReview = teamAction({
  summary: "Send comments on a change back as one piece of work",
  route: "POST /teams/:team/review",
  who: ["person"],
  input: {
    task: z.string().optional().describe("They go to this task as mail. Default: they become a new task"),
    range: range.describe("The `range` of the changes that were read"),
    text: text.optional(),
    lines: lineComments,
  },
  output: z.object({ task: z.string().describe("The task that will act on them") }),
  async handle(context, { task: id, range, ...comments }) {
    const { actor } = context;
    const body = await quoteCode(context, range, comments);
    if (body.trim() === "") throw new Problem("invalid", "the review is empty. Say what should change.");
    return context.write(async (tx, team) => {
      if (id === undefined) {
        const spec = { title: prompt("replies#review-title"), body };
        return { task: (await addTask(tx, team.name, spec, originOf(actor, await settingsOf(tx, team)))).id };
      }
      const to = (await getTask(tx, team.name, id)).id;
      const [receipt] = await sendMail(tx, team, { from: actor.name, to, text: body, hops: 0 });
      return { task: receipt?.followUp ?? to };
    });
  },
});

async function changeOf(context: ResultContext, input: z.infer<typeof subject>): Promise<Change> {
  const { store, team, result } = context;
  const { task: id, attempt, sinceReview } = input;
  if (sinceReview && (id === undefined || attempt !== undefined))
    throw new Problem("invalid", "the changes since a review need a task, and take no attempt.");
  if (attempt !== undefined && id === undefined)
    throw new Problem("invalid", "an attempt belongs to a task. Name the task too.");
  const { base, tip } = await fetchEnds(result, team);
  if (id === undefined) return { landed: true, ranges: [{ from: base, to: tip }] };
  const task = await store.read((reader) => getTask(reader, team.name, id));
  if (sinceReview) return changeSinceReview(context, task);
  return attempt === undefined ? changeOfTask(context, task, tip) : changeOfAttempt(context, task, attempt);
}

/** What one commit changed or, given `since`, all that has changed on the way to it since the two parted. */
async function rangeOf({ repository: { git } }: Result, to: string, since?: string): Promise<Range> {
  return { from: await git.line(["merge-base", since ?? `${to}^`, to]), to };
}

async function changeOfTask({ store, result }: ResultContext, task: Task, tip: string): Promise<Change> {
  const tasks = [...(await store.read((reader) => partsOf(reader, task))), task];
  const changed = tasks.filter(({ commit, work }) => commit ?? work);
  await result.fetch(changed.flatMap(({ work }) => work?.commit ?? []));
  const ranges: Range[] = [];
  for (const { commit, work, merges } of changed)
    ranges.push(await rangeOf(result, commit ?? work?.commit ?? "", !commit && merges ? tip : undefined));
  const landed = changed.length > 0 && changed.every(({ commit }) => commit);
  return { landed, ...(task.work && { commit: task.work.commit }), ranges };
}

async function changeSinceReview({ store, result }: ResultContext, task: Task): Promise<Change> {
  const earlier = (await store.read((reader) => lastRejected(reader, task)))?.commit;
  const commit = task.commit ?? task.work?.commit;
  if (!earlier || !commit) throw new Problem("refused", `task "${task.id}" has not been sent back by a review.`);
  return { landed: task.commit !== null, commit, ranges: [await rangeBetweenRounds(result, earlier, commit)] };
}

async function changeOfAttempt({ store, team, result }: ResultContext, task: Task, number: number): Promise<Change> {
  const attempts = (await store.read((reader) => attemptsOf(reader, task))).filter(({ job }) => job === "work");
  const attempt = attempts[number - 1];
  if (!attempt) {
    const way = `To list them: ${commandLine(team.name, "task show", task.id)}`;
    throw new Problem("unknown", `task "${task.id}" has no attempt ${number}: it has had ${attempts.length}. ${way}`);
  }
  const { outcome, work, base } = attempt;
  if (outcome === "done" && task.commit) return { landed: true, ranges: [await rangeOf(result, task.commit)] };
  if (!work) return { landed: false, ranges: [] };
  if (!(await result.fetchWork(work)))
    throw new Problem("unavailable", `the work of attempt ${number} at task "${task.id}" is no longer on ${work.ref}.`);
  return {
    landed: false,
    commit: work.commit,
    ranges: [await rangeOf(result, work.commit, base ?? team.tip ?? undefined)],
  };
}
