import type { LineComment } from "../../actions/tasks/reviewing.ts";
import { Problem } from "../../model/errors.ts";
import { counted } from "../../model/text.ts";
import type { AskView } from "../../views/status.ts";
import { askTitle, LINE_COMMENT, parseLineComment } from "../text/asks.ts";
import { literal, oneLine } from "../text/layout.ts";
import type { Prompt } from "./footer.ts";
import type { Keys } from "./keys.ts";
import { type Controls, type Page, Pager, scrollHint } from "./page.ts";
import { bold, cachedByWidth, dim, inverse, paint, sized, wrap } from "./style.ts";

/** An ask in full. Nothing can be approved before its last line has been on the screen. */
export class AskPage implements Page {
  readonly #controls: Controls;
  readonly #ask: AskView;
  readonly #text = { pager: new Pager("start"), linesFor: cachedByWidth((width) => drawAsk(this.#ask, width)) };
  #wasReadToEnd = false;
  /** For a review: the diff that is shown in place of the ask, if one is. */
  #diff: { pager: Pager; linesFor(width: number): string[] } | null = null;
  /** The commit whose diff was last shown. An approval names it, and so cannot be for other work. */
  #commit: string | undefined;
  /** By their place, so that a second comment on a line replaces the first. */
  readonly #comments = new Map<string, LineComment>();

  constructor(controls: Controls, ask: AskView) {
    this.#controls = controls;
    this.#ask = ask;
  }

  get pager(): Pager {
    return (this.#diff ?? this.#text).pager;
  }

  draw(width: number, height: number): string[] {
    const heading = paint("yellow", inverse(sized(` ${oneLine(askTitle(this.#ask))}`, width)));
    if (this.#diff) return [heading, ...this.pager.draw(this.#diff.linesFor(width), height - 1)];
    const body = this.pager.draw(this.#text.linesFor(width), height - 2);
    const { below } = this.pager;
    this.#wasReadToEnd ||= below === 0;
    return [heading, ...body, below > 0 ? paint("yellow", ` ↓ ${counted(below, "more line")}`) : ""];
  }

  keys(): Keys {
    const { app, team, footer } = this.#controls;
    const { id, kind, rules, effects } = this.#ask;
    const lines = [...this.#comments.values()];
    const told = ({ status }: AskView): string => `Ask ${id} is ${status}.`;
    const approve = (always: boolean): unknown =>
      this.#wasReadToEnd
        ? footer.report(app.call("ask.approve", { id, team, always, lines, commit: this.#commit }).then(told))
        : footer.say("There is more of it. Scroll to its end first.");
    const answer: Prompt = {
      label: "Answer:",
      submit: (text) => app.call("ask.answer", { id, team, text }).then(told),
    };
    const deny: Prompt = {
      label: "Deny:",
      placeholder: "why, or what should change (optional)",
      optional: true,
      submit: (text) => app.call("ask.deny", { id, team, lines, text: text || undefined }).then(told),
    };
    return [
      !!effects.answer && { key: "r", hint: "answer", run: () => footer.prompt(answer) },
      { key: "y", hint: "approve", run: () => approve(false) },
      rules.length > 0 && { key: "w", hint: "always", run: () => approve(true) },
      { key: "n", hint: "deny", run: () => footer.prompt(deny) },
      ...(kind === "review" ? this.#reviewKeys() : [scrollHint]),
    ];
  }

  #reviewKeys(): Keys {
    const { footer } = this.#controls;
    const comment: Prompt = { label: "Comment:", placeholder: LINE_COMMENT, submit: (text) => this.#addComment(text) };
    return [
      this.#diff
        ? { key: "d", hint: "ask", run: () => this.#hideDiff() }
        : { key: "d", hint: "diff", run: () => footer.report(this.#showDiff(false)) },
      { key: "s", hint: "since last", run: () => footer.report(this.#showDiff(true)) },
      { key: "l", hint: "comment", run: () => footer.prompt(comment) },
    ];
  }

  async #showDiff(sinceReview: boolean): Promise<string> {
    const { app, team } = this.#controls;
    const { diff, commit } = await app.call("team.diff", { team, task: this.#ask.task ?? "", sinceReview });
    if (diff === "") return "Nothing has changed.";
    this.#diff = { pager: new Pager("start"), linesFor: cachedByWidth((width) => drawPatch(diff, width)) };
    this.#commit = commit ?? undefined;
    return sinceReview ? "What has changed since the last review." : "The whole change.";
  }

  #hideDiff(): void {
    this.#diff = null;
  }

  async #addComment(typed: string): Promise<string> {
    const comment = parseLineComment(typed);
    if (!comment) throw new Problem("invalid", `write it as "${LINE_COMMENT}".`);
    this.#comments.set(`${comment.file}:${comment.line}`, comment);
    return `${counted(this.#comments.size, "comment")} will go with your decision.`;
  }
}

function drawAsk({ text, rules, effects }: AskView, width: number): string[] {
  const always = rules.flatMap((rule) => wrap(literal(rule), width, "   "));
  const allowed = rules.length > 0 ? ["", ` ${bold("Always")} also allows, in this team:`, ...always] : [];
  const ways = Object.entries({ Answer: effects.answer, Approve: effects.approve, Deny: effects.deny });
  const outcomes = ways.flatMap(([way, does]) => (does ? wrap(`${bold(way)}: ${literal(does)}`, width, " ") : []));
  // The margin sets the asker's words apart from Teamwright's own.
  return ["", ...wrap(literal(text.trim()), width, dim(" │ ")), "", ...outcomes, ...allowed];
}

/** A patch in colour. Each line that the new file has is numbered, so that a comment can name it. */
function drawPatch(patch: string, width: number): string[] {
  /** The number of the next line. Null in a file's header. */
  let next: number | null = null;
  const rows = patch.replace(/\n$/, "").split("\n");
  return rows.flatMap((row) => {
    const hunk = /^@@ -\S+ \+(\d+)/.exec(row);
    if (hunk) next = Number(hunk[1]);
    else if (row.startsWith("diff ")) next = null;
    const text = literal(row);
    if (hunk || next === null) return wrap(hunk ? paint("cyan", text) : bold(text), width, " ");
    const number = row.startsWith("+") || row.startsWith(" ") ? String(next++) : "";
    const coloured = row.startsWith("+") ? paint("green", text) : row.startsWith("-") ? paint("red", text) : text;
    const parts = wrap(coloured, width - 7, "");
    return parts.map((part, place) => `${dim((place === 0 ? number : "").padStart(6))} ${part}`);
  });
}
