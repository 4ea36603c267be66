// What the board keeps of the repository's `commit-msg` hook: its refusals of commands' messages, and that it cannot run.

import type { Refusal, Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import type { Question } from "../asks/asks.ts";
import { rowsOf } from "../records.ts";
import { heldClaim, type Ticket } from "./claims.ts";
import { blockTask } from "./setbacks.ts";

/** Warns that the hook cannot run, unless the team has been told so before. */
export async function reportBrokenHook(tx: Tx, team: string, text: string): Promise<void> {
  const notices = rowsOf(tx, "events", team).where("type", "=", "notice");
  if ((await notices.execute()).some(({ data }) => data.type === "notice" && data.topic === "commit-hook")) return;
  tx.emit({ team }, { type: "notice", level: "warning", text, topic: "commit-hook" });
}

export function messageQuestion({ id }: Task, from: string, { refused, output }: Refusal): Question {
  const text = `Your commit-msg hook refuses the message of task "${id}". Which should it have?\n\n${refused}\n\nThe hook said:\n${output}`;
  return { kind: "question", from, text, subject: `commit message: ${id}`, topic: { kind: "commit-message" } };
}

/** A command cannot reword its message, so its task waits for a person to do that. */
export async function askForMessage(tx: Tx, team: Team, ticket: Ticket, refusal: Refusal): Promise<void> {
  const { task, attempt } = await heldClaim(tx, ticket);
  await blockTask(tx, team, task, attempt, messageQuestion(task, attempt.member, refusal));
}

/** The commit message that a person has last given for a command's task. */
export async function givenMessage(reader: Reader, { team, id }: Task): Promise<string | null> {
  const asks = rowsOf(reader, "asks", team).where("task", "=", id);
  const answered = await asks.where("status", "=", "answered").orderBy("id").execute();
  return answered.findLast(({ topic }) => topic?.kind === "commit-message")?.response ?? null;
}
