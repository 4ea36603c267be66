import { type Ask, leadMayDecide, OVERAGE_RULE } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { tellLead } from "../mail/post.ts";
import { rowsOf } from "../records.ts";

export type Question = Pick<Ask, "kind" | "from" | "text"> &
  Partial<Pick<Ask, "task" | "subject" | "topic" | "rules" | "pauses">>;

/** Opens an ask, unless the same thing is being asked already. */
export async function openAsk(tx: Tx, team: Team, question: Question): Promise<Ask> {
  const open = question.subject ? await openAsks(tx, team.name) : [];
  const same = open.find((ask) => ask.subject === question.subject);
  if (same) return same;
  const unanswered = { status: "open", used: false, notified: false, createdAt: tx.now } as const;
  const row = { team: team.name, rules: [], pauses: false, ...question, ...unanswered };
  const ask = await tx.db.insertInto("asks").values(row).returningAll().executeTakeFirstOrThrow();
  const { id, kind, from, task, text } = ask;
  tx.emit({ team: team.name, task, member: from }, { type: "ask.opened", ask: id, kind, text });
  if (leadMayDecide(ask)) await tellLead(tx, team, { kind: "ask", from, task, text, data: { ask: id, about: kind } });
  return ask;
}

export function openAsks(reader: Reader, team: string): Promise<Ask[]> {
  return rowsOf(reader, "asks", team).where("status", "=", "open").orderBy("id").execute();
}

export async function getAsk({ db }: Reader, id: number): Promise<Ask> {
  const ask = await db.selectFrom("asks").selectAll().where("id", "=", id).executeTakeFirst();
  if (ask) return ask;
  throw new Problem("unknown", `there is no ask ${id}. \`teamwright asks\` lists those that are open.`);
}

export async function closeAsk(
  tx: Tx,
  ask: Ask,
  end: Pick<Ask, "status"> & Partial<Pick<Ask, "response" | "decidedBy">>,
): Promise<Ask> {
  const change = { ...end, decidedAt: tx.now };
  await tx.db.updateTable("asks").set(change).where("id", "=", ask.id).execute();
  const subject = { team: ask.team, task: ask.task, member: ask.from };
  tx.emit(subject, { type: "ask.closed", ask: ask.id, status: end.status });
  return { ...ask, ...change };
}

/** Withdraws the open asks that no longer need a decision. */
export async function withdrawAsks(tx: Tx, team: string, which: (ask: Ask) => boolean): Promise<void> {
  for (const ask of (await openAsks(tx, team)).filter(which)) await closeAsk(tx, ask, { status: "withdrawn" });
}

/** Withdraws a task's open asks, or only some of them. */
export function withdrawAsksAbout(tx: Tx, task: Task, which: (ask: Ask) => boolean = () => true): Promise<void> {
  return withdrawAsks(tx, task.team, (ask) => ask.task === task.id && which(ask));
}

/** Withdraws the questions that a member has put to the user outside any task. */
export function withdrawQuestionsOf(tx: Tx, team: string, member: string): Promise<void> {
  return withdrawAsks(tx, team, ({ kind, from, task }) => kind === "question" && from === member && task === null);
}

/** Uses up a decision on `subject`. One approval allows one call, even if no runner was alive when it was given. */
export async function takeDecision({ db }: Tx, team: string, subject: string): Promise<Ask | undefined> {
  return db
    .updateTable("asks")
    .set({ used: true })
    .where("team", "=", team)
    .where("status", "in", ["approved", "denied"])
    .where("subject", "=", subject)
    .where("used", "=", false)
    .returningAll()
    .executeTakeFirst();
}

/** A lead has read these asks, so those that it left open need a person after all. */
export async function notifyAgain({ db }: Tx, ids: number[]): Promise<void> {
  if (ids.length > 0) await db.updateTable("asks").set({ notified: false }).where("id", "in", ids).execute();
}

/** The open asks of which no one has been notified. Each is returned once. */
export function takeUnnotified({ db }: Tx, team: string): Promise<Ask[]> {
  const asks = db.updateTable("asks").set({ notified: true }).where("team", "=", team).where("status", "=", "open");
  return asks.where("notified", "=", false).returningAll().execute();
}

/** Returns the decision that a person has already made on the same request, or else opens an ask. */
export async function askPermission(tx: Tx, team: Team, question: Question & { subject: string }): Promise<Ask> {
  return (await takeDecision(tx, team.name, question.subject)) ?? openAsk(tx, team, question);
}

/** Ends a member's wait for a permission: a decision is used up, and an ask that is still open is withdrawn. */
export async function closePermission(tx: Tx, ask: Ask): Promise<void> {
  await takeDecision(tx, ask.team, ask.subject ?? "");
  await withdrawAsks(tx, ask.team, ({ id }) => id === ask.id);
}

/** Asks, once in a team's life, whether it may pay for use beyond a subscription. Nothing waits for the answer. */
export async function askAboutOverage(tx: Tx, team: Team, cause: string): Promise<void> {
  const subject = "overage";
  const asks = rowsOf(tx, "asks", team.name).where("subject", "=", subject);
  if (await asks.where("status", "=", "denied").executeTakeFirst()) return;
  const text = `${cause}\nUnless you approve, that agent waits for the limit to reset.`;
  await openAsk(tx, team, { kind: "permission", from: RUNTIME, subject, rules: [OVERAGE_RULE], text });
}
