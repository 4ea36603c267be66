import { existsSync } from "node:fs";
import * as z from "zod";
import { subordinatesOf } from "../../board/members/delegation.ts";
import { attemptsOf, getMember, readSettings, settingsOf } from "../../board/records.ts";
import { sendBack } from "../../board/tasks/attempts.ts";
import { beginAttempt, type Claim, heldClaim, type Ticket, ticketOf } from "../../board/tasks/claims.ts";
import { addTask, reviewerName } from "../../board/tasks/new-tasks.ts";
import { type Submission, submit, wholeSummary } from "../../board/tasks/submissions.ts";
import { conflictMarkers } from "../../git/inspect/inspect.ts";
import { isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText } from "../../model/plan.ts";
import { PERSON } from "../../model/rights.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import { firstLine } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import { TaskCard, taskCard } from "../../views/tasks.ts";
import { holders, originOf, type TeamContext, teamAction } from "../action.ts";
import { fireHooks, taskInput } from "../hooks.ts";
import { teamPath } from "../places.ts";
import { omittedOf, type Saved } from "../work.ts";
import { harmless, throughHook, titled } from "./commit-message.ts";
import { claimTakenOver, type Holder, holder, resultFor, saveClaim, ticketFor } from "./holding.ts";
import { changedSince, noteIgnored, refuseHalves } from "./left-out.ts";

// Submitting a task, and what a submission must pass before the board takes it.

/** A named member's work with no task gets one, so that it is checked and landed like any other. */
async function claimOnTheSpot({ write, actor }: TeamContext, summary: string): Promise<Ticket> {
  const { session } = actor;
  const base = (await session?.workspace?.startedFrom()) ?? null;
  const claim = await write(async (tx, team) => {
    const spec = { title: firstLine(summary, 72), expects: "either" as const };
    const member = await getMember(tx, team.name, actor.name);
    const task = await addTask(tx, team.name, spec, {
      ...originOf(actor, await settingsOf(tx, team), []),
      assignee: member.name,
    });
    return beginAttempt(tx, task, member, { runner: member.runner, folder: session?.folder, base });
  });
  session?.submitsAs(claim);
  return ticketOf(claim.attempt);
}

interface Inspected extends Saved {
  /** A comment for the task, on the ignored files that will not land. */
  note?: string | null;
  /** The message of its commit, as the `commit-msg` hook left it. */
  message?: string | null;
}

/** Runs the hooks and saves the work. Refuses a submission that is not fit to go on. */
async function inspect(context: TeamContext, ticket: Ticket, words: Words): Promise<Inspected> {
  const { store, actor, team } = context;
  const settings = await readSettings(store, team);

  const { claim, subordinates, began } = await store.read(async (reader) => {
    const claim = await heldClaim(reader, ticket);
    const subordinates = actor.session
      ? await subordinatesOf(reader, await getMember(reader, team.name, actor.name))
      : [];
    const began =
      claim.attempt.base === null && claim.task.expects === "change"
        ? (await attemptsOf(reader, claim.task))[0]?.startedAt
        : undefined;
    return { claim, subordinates, began };
  });
  const { task, attempt } = claim;
  if (isByHand(attempt)) refuseUnready(claim);
  // What an outsider does in a folder that has no workspaces cannot be seen.
  if (!actor.session && team.branch === null && !settings.hooks.handlers.TaskCompleted) return { work: null };
  const busy = subordinates.find((member) => member.errand && !member.isolated);
  if (busy) throw new Problem("refused", prompt("replies#subordinate-busy", { name: busy.name }));
  const input = { ...taskInput("TaskCompleted", task), teammate_name: attempt.member };
  const refusal = await fireHooks(context, { team, settings, input, folder: attempt.folder ?? undefined });
  const saved = await saveClaim(context, claim);
  const { work } = saved;
  if (refusal?.final) {
    const setback = { outcome: "failed" as const, reason: "a hook kept refusing it", evidence: refusal.message, work };
    await context.write(async (tx, team) => sendBack(tx, team, await heldClaim(tx, ticket), setback));
  }
  if (refusal) throw refusal;
  const canBeAsked = actor.role !== "command";
  if (task.expects !== "answer") await refuseHalves(saved, canBeAsked);
  const keepIn = canBeAsked ? null : teamPath(context, team, "outputs", `_ignored-${attempt.id}`);
  const note = task.expects === "answer" ? null : await noteIgnored(saved, keepIn);
  const changed =
    work !== null ||
    (actor.session && began !== undefined && attempt.folder
      ? await changedSince(attempt.folder, began)
      : attempt.base === null);
  if (task.expects === "change" && !changed) throw new Problem("refused", prompt("replies#no-change", { id: task.id }));
  if (work && attempt.base && task.expects !== "answer") {
    const marked = await conflictMarkers((await resultFor(context)).repository, attempt.base, work.commit);
    if (marked.length > 0) throw new Problem("refused", prompt("replies#markers", { files: marked.join(", ") }));
  }
  return { ...saved, note, message: await messageFor(context, settings, { ...saved, task }, words) };
}

interface Words {
  summary: string;
  commit?: string | undefined;
}

/** The commit's message. Null if none was given and no hook has to see one, so that it is worded as the task lands. */
async function messageFor(
  context: TeamContext,
  settings: Settings,
  { task, work, workspace }: Saved & { task: Task },
  { summary, commit }: Words,
): Promise<string | null> {
  const { team, actor } = context;
  if (!work || !workspace || task.expects === "answer") return null;
  const isAgents = actor.role !== "person" && actor.role !== "command";
  const given = commit && (isAgents ? harmless(team, task, commit) : commit);
  if (!settings.commitStyle?.hook) return given ?? null;
  const words = given ?? titled(team, settings, task, wholeSummary(task, summary));
  return throughHook(context, { settings, task, result: workspace.result, folder: workspace.folder }, words);
}

/** The claim that a submission is for. A person who has taken a task over needs no token. */
async function ticketToSubmit(context: TeamContext, given: Holder, summary: string): Promise<Ticket> {
  const { session, role } = context.actor;
  if (session?.ticket === null && given.id === undefined && (role === "teammate" || role === "lead"))
    return claimOnTheSpot(context, summary);
  if (session || (given.token !== undefined && given.id !== undefined)) return ticketFor(context, given);
  return ticketOf((await claimTakenOver(context, given.id)).attempt);
}

/** A person's folder lacks the work of prerequisites that have not landed, and must be there to be read. */
function refuseUnready({ task, attempt }: Claim): void {
  if (attempt.folder === null || !existsSync(attempt.folder))
    throw new Problem("refused", `task "${task.id}" has no folder. Get one with: teamwright task take ${task.id}`);
  if (task.unmet === 0) return;
  const way = "Submit it once they are, or free it with `teamwright task link --remove`. Your folder stays as it is.";
  throw new Problem("refused", `task "${task.id}" comes after tasks that are not done. ${way}`);
}

async function handIn(
  context: TeamContext,
  given: Holder,
  submission: Omit<Submission, "work"> & Words,
): Promise<TaskCard> {
  const ticket = await ticketToSubmit(context, given, submission.summary);
  const saved = await inspect(context, ticket, submission);
  return context.write(async (tx, team) => {
    const claim = await heldClaim(tx, ticket);
    const { work, message, note } = saved;
    const leftBehind = omittedOf(ticket.task, saved);
    return taskCard(tx, await submit(tx, team, claim, { ...submission, work, message, note, leftBehind }));
  });
}

const metadata = z
  .record(z.string(), z.unknown())
  .refine(
    (value) => JSON.stringify(value).length <= limits.textLength,
    `must be at most ${limits.textLength} characters as JSON`,
  );

const commit = filledText.optional().describe("The commit's message, for the whole task");

export const taskSubmit = teamAction({
  summary: "Say that a task is finished",
  route: "POST /teams/:team/tasks/:id/submit",
  who: ["person", ...holders],
  input: {
    ...holder,
    summary: filledText,
    commit,
    metadata: metadata.optional(),
    reviewer: z.string().optional().describe('Asks for a review, by a profile or "person"'),
  },
  output: TaskCard,
  tool: {
    name: "task_submit",
    fields: ["summary", "commit", "metadata", "reviewer"],
    kept: true,
    last: true,
    say: () => prompt("replies#submitted"),
  },
  async handle(context, { summary, commit, metadata, reviewer, ...given }) {
    const review = reviewer ? reviewerName(await readSettings(context.store, context.team), reviewer) : undefined;
    return handIn(context, given, { summary, commit, metadata, review });
  },
});

export const taskAskReview = teamAction({
  summary: "Submit a task, to be reviewed before it lands",
  route: "POST /teams/:team/tasks/:id/review",
  who: ["person", ...holders],
  partOf: taskSubmit,
  input: { ...holder, summary: filledText, reviewer: z.string().optional().describe('A profile. Default: "person"') },
  output: TaskCard,
  async handle(context, { summary, reviewer = PERSON, ...given }) {
    const settings = await readSettings(context.store, context.team);
    return handIn(context, given, { summary, review: reviewerName(settings, reviewer) });
  },
});
