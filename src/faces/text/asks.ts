import type { LineComment } from "../../actions/tasks/reviewing.ts";
import { RUNTIME } from "../../model/names.ts";
import type { AskView } from "../../views/status.ts";
import { indent, literal } from "./layout.ts";

/** Whether this is the runtime's own question whether a paused team should go on. Resuming the team answers it. */
export function asksToGoOn({ kind, from, task }: Pick<AskView, "kind" | "from" | "task">): boolean {
  return kind === "question" && from === RUNTIME && task === null;
}

/** The commands that decide an ask. */
export function howToDecide({ id, kind, from, task }: Pick<AskView, "id" | "kind" | "from" | "task">): string {
  const wantsWords = kind === "question" && !asksToGoOn({ kind, from, task });
  return wantsWords ? `teamwright answer ${id} "TEXT"` : `teamwright approve ${id}, or teamwright deny ${id}`;
}

export function askTitle({ id, kind, from, task }: AskView): string {
  return `Ask ${id}: ${kind}, from ${from}${task ? `, on task ${task}` : ""}`;
}

export function drawAsk(ask: AskView): string {
  const { id, text, rules, effects } = ask;
  const ways = [
    effects.answer && `answer ${id} "TEXT": ${effects.answer}`,
    `approve ${id}: ${effects.approve}`,
    rules.length > 0 && `approve ${id} --always allows ${rules.join(", ")} from now on`,
    `deny ${id}: ${effects.deny}`,
  ];
  const details = literal([text.trim(), ...ways.flatMap((way) => (way ? `→ teamwright ${way}` : []))].join("\n"));
  return `${askTitle(ask)}\n${indent(details)}`;
}

export const LINE_COMMENT = "FILE:LINE: TEXT";

/** Reads a comment on a line, as it is typed. Null if it has another form. */
export function parseLineComment(typed: string): LineComment | null {
  const [, file, line, text] = /^(.+?):(\d+)(?::\s*|\s+)(\S.*)$/s.exec(typed.trim()) ?? [];
  return file && text ? { file, line: Number(line), text } : null;
}
