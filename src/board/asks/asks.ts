import { type Ask, leadMayDecide } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { tellLead } from "../mail/post.ts";

export type Question = Pick<Ask, "kind" | "from" | "text"> &
  Partial<Pick<Ask, "task" | "subject" | "topic" | "rules" | "pauses">>;

/** Opens an ask, unless the same thing is being asked already. */
export async function openAsk(tx: Tx, team: Team, question: Question): Promise<Ask> {
  const open = question.subject ? await openAsks(tx, team.name) : [];
  const same = open.find((ask) => ask.subject === question.subject);
  if (same) return same;
  const ask = await tx.db
    .insertInto("asks")
    .values({
      task: null,
      subject: null,
      topic: null,
      rules: [],
      pauses: false,
      ...question,
      team: team.name,
      status: "open",
      response: null,
      decidedBy: null,
      used: false,
      notified: false,
      createdAt: tx.now,
      decidedAt: null,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  const { id, kind, from, task, text } = ask;
  tx.emit({ team: team.name, task, member: from }, { type: "ask.opened", ask: id, kind, text });
  if (leadMayDecide(ask)) await tellLead(tx, team, { kind: "ask", from, task, text, data: { ask: id, about: kind } });
  return ask;
}

export function openAsks({ db }: Reader, team: string): Promise<Ask[]> {
  return db
    .selectFrom("asks")
    .selectAll()
    .where("team", "=", team)
    .where("status", "=", "open")
    .orderBy("id")
    .execute();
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
  tx.emit(
    { team: ask.team, task: ask.task, member: ask.from },
    { type: "ask.closed", ask: ask.id, status: end.status },
  );
  return { ...ask, ...change };
}

/** Withdraws the open asks that no longer need a decision. */
export async function withdrawAsks(tx: Tx, team: string, moot: (ask: Ask) => boolean): Promise<void> {
  for (const ask of (await openAsks(tx, team)).filter(moot)) await closeAsk(tx, ask, { status: "withdrawn" });
}

/** Withdraws the questions that a member has put to the user outside any task. */
export function withdrawQuestionsOf(tx: Tx, team: string, member: string): Promise<void> {
  return withdrawAsks(tx, team, ({ kind, from, task }) => kind === "question" && from === member && task === null);
}

/** Uses up a decision on `subject`. One approval allows one call, also when it was given between two runners. */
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
