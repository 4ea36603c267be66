// Submitting a task: `teamwright task submit`, and the agents' tool `task_submit`. `handIn` has the steps in order.

import { existsSync } from "node:fs";
import * as z from "zod";
import { subordinatesOf } from "../../board/members/delegation.ts";
import { attemptsOf, getMember, readSettings, settingsOf } from "../../board/records.ts";
import { type Claim, heldClaim, type Ticket, ticketOf } from "../../board/tasks/claims.ts";
import { addTask, reviewerName } from "../../board/tasks/new-tasks.ts";
import { sendBack } from "../../board/tasks/setbacks.ts";
import { beginAttempt } from "../../board/tasks/starts.ts";
import { type Submission, submit } from "../../board/tasks/submissions.ts";
import { conflictMarkers } from "../../git/inspect/conflict-markers.ts";
import { isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText } from "../../model/plan.ts";
import { PERSON } from "../../model/rights.ts";
import type { Settings } from "../../model/settings.ts";
import { firstLine } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import { TaskCard } from "../../views/tasks.ts";
import { holders, originOf, type TeamContext, teamAction } from "../action.ts";
import type { Session } from "../context.ts";
import { fireHooks, taskInput } from "../hooks.ts";
import { omittedOf, type Saved } from "../work.ts";
import { submittedMessage } from "./commit-message.ts";
import { claimTakenOver, holder, saveAttempt, ticketFor } from "./holding.ts";
import { accountForOmissions, changedSince } from "./left-out.ts";
import { writeTask } from "./tasks.ts";

const input = {
  ...holder,
  summary: filledText,
  commit: filledText.optional().describe("The commit's message, for the whole task"),
  metadata: z
    .record(z.string(), z.unknown())
    .refine(
      (value) => JSON.stringify(value).length <= limits.textLength,
      `must be at most ${limits.textLength} characters as JSON`,
    )
    .optional(),
  reviewer: z.string().optional().describe('Asks for a review, by a profile or "person"'),
};
type Input = z.output<z.ZodObject<typeof input>>;

export const taskSubmit = teamAction({
  summary: "Say that a task is finished",
  route: "POST /teams/:team/tasks/:id/submit",
  who: ["person", ...holders],
  input,
  output: TaskCard,
  tool: {
    name: "task_submit",
    fields: ["summary", "commit", "metadata", "reviewer"],
    kept: true,
    last: true,
    say: () => prompt("replies#submitted"),
  },
  handle: handIn,
});

export const taskAskReview = teamAction({
  summary: "Submit a task, to be reviewed before it lands",
  route: "POST /teams/:team/tasks/:id/review",
  who: ["person", ...holders],
  partOf: taskSubmit,
  input: { ...holder, summary: filledText, reviewer: z.string().optional().describe('A profile. Default: "person"') },
  output: TaskCard,
  handle: (context, input) => handIn(context, { ...input, reviewer: input.reviewer || PERSON }),
});

/** Any step may refuse. The attempt then goes on, and its holder can mend the fault and submit again. */
async function handIn(context: TeamContext, input: Input): Promise<TaskCard> {
  const { store, team } = context;
  const settings = await readSettings(store, team);
  const review = input.reviewer ? reviewerName(settings, input.reviewer) : undefined;

  const ticket = await ticketToSubmit(context, input);
  const claim = await store.read((reader) => heldClaim(reader, ticket));
  await refuseTooEarly(context, claim);
  const saved = await saveAfterHooks(context, settings, claim);
  // The files of a task that expects an answer do not land, so nothing is asked of them.
  const landing = claim.task.expects === "answer" ? {} : await prepareToLand(context, claim, saved, input);

  // This write wakes the runner, whose scheduler then sends the task to the landing queue or to its reviewer.
  const { summary, metadata } = input;
  const leftBehind = omittedOf(ticket.task, saved);
  const submission = { summary, metadata, review, work: saved.work, leftBehind, ...landing };
  return writeTask(context, async (tx, team) => submit(tx, team, await heldClaim(tx, ticket), submission));
}

/** Finds the attempt that is being submitted. A person who has taken a task over needs no token. */
async function ticketToSubmit(context: TeamContext, { id, token, summary }: Input): Promise<Ticket> {
  const { session, role } = context.actor;
  if (session?.ticket === null && id === undefined && (role === "teammate" || role === "lead"))
    return claimForEdits(context, session, summary);
  if (session || (token !== undefined && id !== undefined)) return ticketFor(context, { id, token });
  return ticketOf((await claimTakenOver(context, id)).attempt);
}

/** A lead or a teammate may submit edits that belong to no task. They get one, and so are checked like all other work. */
async function claimForEdits({ write, actor }: TeamContext, session: Session, summary: string): Promise<Ticket> {
  const base = (await session.workspace?.startedFrom()) ?? null;
  const claim = await write(async (tx, team) => {
    const member = await getMember(tx, team.name, actor.name);
    const origin = { ...originOf(actor, await settingsOf(tx, team)), assignee: member.name };
    const task = await addTask(tx, team.name, { title: firstLine(summary, 72), expects: "either" }, origin);
    return beginAttempt(tx, task, member, { runner: member.runner, folder: session.folder, base });
  });
  session.submitsAs(claim);
  return ticketOf(claim.attempt);
}

/** Refuses while the folder is not whole: a subordinate still writes in it, or it lacks the work of a prerequisite. */
async function refuseTooEarly({ store, team, actor }: TeamContext, { task, attempt }: Claim): Promise<void> {
  if (actor.session) {
    const subordinates = await store.read(async (reader) =>
      subordinatesOf(reader, await getMember(reader, team.name, actor.name)),
    );
    const busy = subordinates.find((member) => member.assignment && !member.isolated);
    if (busy) throw new Problem("refused", prompt("replies#subordinate-busy", { name: busy.name }));
  }
  if (!isByHand(attempt)) return;
  if (attempt.folder === null || !existsSync(attempt.folder))
    throw new Problem("refused", `task "${task.id}" has no folder. Get one with: teamwright task take ${task.id}`);
  const way = "Submit it once they are, or free it with `teamwright task link --remove`. Your folder stays as it is.";
  if (task.unmet > 0) throw new Problem("refused", `task "${task.id}" comes after tasks that are not done. ${way}`);
}

/** Runs the `TaskCompleted` hooks, which may still edit files, and then saves the workspace as a commit. */
async function saveAfterHooks(context: TeamContext, settings: Settings, claim: Claim): Promise<Saved> {
  const { task, attempt } = claim;
  const input = { ...taskInput("TaskCompleted", task), teammate_name: attempt.member };
  const refusal = await fireHooks(context, { team: context.team, settings, input, folder: attempt.folder });
  const saved = await saveAttempt(context, attempt);
  if (refusal?.final) {
    const setback = { reason: "a hook kept refusing it", evidence: refusal.message, work: saved.work };
    await context.write(async (tx, team) =>
      sendBack(tx, team, await heldClaim(tx, ticketOf(attempt)), { outcome: "failed", ...setback }),
    );
  }
  if (refusal) throw refusal;
  return saved;
}

/** Refuses work that is partial, empty or has conflict markers. Returns its commit's message, and a note on what stays. */
async function prepareToLand(
  context: TeamContext,
  { task, attempt }: Claim,
  saved: Saved,
  words: Pick<Input, "summary" | "commit">,
): Promise<Pick<Submission, "note" | "message">> {
  const { work, workspace } = saved;
  const [note, marked] = await Promise.all([
    accountForOmissions(context, attempt, saved),
    work && workspace && attempt.base ? conflictMarkers(workspace.result.repository, attempt.base, work.commit) : [],
  ]);
  if (task.expects === "change" && !work && !(await hasChangedInPlace(context, { task, attempt })))
    throw new Problem("refused", prompt("replies#no-change", { id: task.id }));
  if (marked.length > 0) throw new Problem("refused", prompt("replies#markers", { files: marked.join(", ") }));
  return { note, message: work && workspace ? await submittedMessage(context, workspace, task, words) : null };
}

/** Whether a task that works in a plain folder, with no commit to show for it, has changed something there. */
async function hasChangedInPlace({ store, actor }: TeamContext, { task, attempt }: Claim): Promise<boolean> {
  if (attempt.base !== null) return false;
  // An outside worker may have worked anywhere, and is taken at its word.
  if (!actor.session || attempt.folder === null) return true;
  const [first = attempt] = await store.read((reader) => attemptsOf(reader, task));
  return changedSince(attempt.folder, first.startedAt);
}
