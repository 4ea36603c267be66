// Actions of whoever holds a task. A member proves that by its session, and an outside worker by its token.

import * as z from "zod";
import { unreadMail } from "../../board/mail/delivery.ts";
import { heartbeat } from "../../board/members/outsiders.ts";
import { attemptsIn, getTask } from "../../board/records.ts";
import { type Claim, heldClaim, type Ticket } from "../../board/tasks/claims.ts";
import { blockTask, holdTask } from "../../board/tasks/setbacks.ts";
import { takenClaim } from "../../board/tasks/takeover.ts";
import { isWithin, realPath } from "../../guard/paths.ts";
import { type Attempt, isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { filledText } from "../../model/plan.ts";
import { taskStatuses } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import { TaskCard } from "../../views/tasks.ts";
import { holders, type TeamContext, teamAction } from "../action.ts";
import { resultOf, type Saved, saveWork, workspaceAt } from "../work.ts";
import { briefly, id, onTask, writeTask } from "./tasks.ts";

export const holder = { id: id.optional(), token: z.string().optional() };

/** The ticket of the task that the caller holds. */
export function ticketFor(
  { actor: { session }, team }: TeamContext,
  { id, token }: z.output<z.ZodObject<typeof holder>> = {},
): Ticket {
  if (session?.ticket && (id ?? session.ticket.task) === session.ticket.task) return session.ticket;
  if (session) throw new Problem("refused", id ? `you do not hold task "${id}".` : "you hold no task.");
  if (id === undefined || token === undefined)
    throw new Problem("invalid", "give the task's id and the token of your claim.");
  return { team: team.name, task: id, token };
}

/** The claim on a task that the user has taken over: the one that is named, or else the one whose folder they are in. */
export function claimTakenOver({ store, team, cwd }: TeamContext, id: string | undefined): Promise<Claim> {
  return store.read(async (reader) => {
    const taken = (await attemptsIn(reader, team.name, "running")).filter(isByHand);
    const here = taken.filter(({ folder }) => folder !== null && isWithin(realPath(cwd), realPath(folder)));
    const named = id ?? (here.length === 1 ? here[0]?.task : undefined);
    if (named !== undefined) return takenClaim(reader, await getTask(reader, team.name, named));
    const way =
      "Name the task, with the token of your claim if you have one, or get it with `teamwright task take ID`.";
    throw new Problem("invalid", `this is not the folder of a task that you hold. ${way}`);
  });
}

/** Saves the workspace of an attempt, if it has one. */
export async function saveAttempt(context: TeamContext, attempt: Attempt): Promise<Saved> {
  if (attempt.base === null || attempt.folder === null) return { work: null };
  const workspace =
    context.actor.session?.workspace ?? workspaceAt(context, await resultOf(context, context.team), attempt.folder);
  return saveWork(workspace, attempt);
}

export const taskBlock = teamAction({
  summary: "Set a task aside until a question is answered",
  route: "POST /teams/:team/tasks/:id/block",
  who: ["person", "planner", "reviewer", ...holders],
  input: { ...holder, reason: filledText, planIsWrong: z.boolean().optional() },
  output: TaskCard,
  tool: {
    name: "task_block",
    fields: ["reason", "planIsWrong"],
    kept: true,
    last: true,
    say: () => prompt("replies#blocked"),
  },
  async handle(context, { reason, planIsWrong, ...given }): Promise<TaskCard> {
    const { actor, store } = context;
    // A person who holds no claim can set any task aside.
    if (!actor.session && given.token === undefined)
      return onTask(context, given.id, (tx, team, task) => holdTask(tx, team, task, actor.name, reason));
    if (actor.role === "lead" && !actor.session?.ticket) throw new Problem("refused", prompt("replies#ask-instead"));
    const ticket = ticketFor(context, given);
    const { attempt } = await store.read((reader) => heldClaim(reader, ticket));
    const { work } = attempt.job === "work" ? await saveAttempt(context, attempt) : { work: null };
    const question = { kind: "question", from: attempt.member, text: reason, planIsWrong } as const;
    return writeTask(context, async (tx, team) => {
      const held = await heldClaim(tx, ticket);
      return blockTask(tx, team, held.task, held.attempt, question, work);
    });
  },
});

export const taskHeartbeat = teamAction({
  summary: "Show that a task is still being worked on",
  route: "POST /teams/:team/tasks/:id/heartbeat",
  who: ["person", ...holders],
  input: { ...holder, note: z.string().max(limits.titleLength).optional() },
  output: z.object({
    id: z.string(),
    status: z.enum(taskStatuses),
    expiresAt: z.number().nullable(),
    member: z.string(),
    unread: z.number(),
  }),
  tool: { name: "task_heartbeat", fields: ["note"], kept: true, say: briefly },
  handle: (context, { note, ...given }) =>
    context.write(async (tx, team) => {
      const { task, attempt } = await heartbeat(tx, ticketFor(context, given), note);
      const { expiresAt } = attempt;
      // Only an outside worker is told of unread mail. A runner delivers the mail of its own members.
      const unread = expiresAt ? await unreadMail(tx, { team: team.name, name: attempt.member, task: task.id }) : [];
      return { id: task.id, status: task.status, expiresAt, member: attempt.member, unread: unread.length };
    }),
});
