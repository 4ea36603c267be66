import { matchesKey } from "@earendil-works/pi-tui";
import type { LineComment } from "../../actions/tasks/reviewing.ts";
import { Problem } from "../../model/errors.ts";
import { counted } from "../../model/text.ts";
import type { AskView } from "../../views/status.ts";
import { LINE_COMMENT, parseLineComment } from "../text/asks.ts";
import { literal, oneLine } from "../text/layout.ts";
import { drawPatch } from "./diff.ts";
import type { Desk, Page } from "./page.ts";
import { Pager } from "./pager.ts";
import { bold, dim, type Hints, inverse, paint, sized, wrap } from "./style.ts";

/** An ask in full. Nothing can be approved before its last line has been on the screen. */
export class AskPage implements Page {
  readonly #desk: Desk;
  readonly #ask: AskView;
  readonly #pager = new Pager("start");
  #wrapped = { width: 0, lines: [] as string[] };
  #read = false;
  /** For a review: the diff that is shown in place of the ask, if one is. */
  #diff: { patch: string; pager: Pager; width: number; lines: string[] } | null = null;
  /** The commit whose diff was last shown. An approval names it, and so cannot be for other work. */
  #commit: string | undefined;
  readonly #comments: LineComment[] = [];

  constructor(desk: Desk, ask: AskView) {
    this.#desk = desk;
    this.#ask = ask;
  }

  draw(width: number, height: number): string[] {
    const { id, kind, from, task, text, rules, effects } = this.#ask;
    if (this.#wrapped.width !== width) {
      const always = rules.map((rule) => wrap(literal(rule), width, "   "));
      const allowed = rules.length > 0 ? ["", ` ${bold("Always")} also allows, in this team:`, ...always.flat()] : [];
      const ways = Object.entries({ Answer: effects.answer, Approve: effects.approve, Deny: effects.deny });
      const outcomes = ways.flatMap(([way, does]) => (does ? wrap(`${bold(way)}: ${literal(does)}`, width, " ") : []));
      // The margin sets the asker's words apart from ours.
      this.#wrapped = {
        width,
        lines: ["", ...wrap(literal(text.trim()), width, dim(" │ ")), "", ...outcomes, ...allowed],
      };
    }
    const title = oneLine(`Ask ${id}: ${kind}, from ${from}${task ? `, on task ${task}` : ""}`);
    const heading = paint("yellow", inverse(sized(` ${title}`, width)));
    const diff = this.#diff;
    if (diff) {
      if (diff.width !== width) Object.assign(diff, { width, lines: drawPatch(diff.patch, width) });
      return [heading, ...diff.pager.draw(diff.lines, height - 1)];
    }
    const body = this.#pager.draw(this.#wrapped.lines, height - 2);
    const { below } = this.#pager;
    this.#read ||= below === 0;
    const more = below > 0 ? paint("yellow", ` ↓ ${counted(below, "more line")}`) : "";
    return [heading, ...body, more];
  }

  hints(): Hints {
    const always: Hints = this.#ask.rules.length > 0 ? [["w", "always"]] : [];
    const answer: Hints = this.#ask.effects.answer ? [["r", "answer"]] : [];
    const review: Hints = this.#isReview
      ? [
          ["d", this.#diff ? "ask" : "diff"],
          ["s", "since last"],
          ["l", "comment"],
        ]
      : [];
    const scroll: Hints = [["↑↓", "scroll"]];
    return [...answer, ["y", "approve"], ...always, ["n", "deny"], ...(this.#isReview ? review : scroll)];
  }

  get #isReview(): boolean {
    return this.#ask.kind === "review";
  }

  async #showDiff(sinceReview: boolean): Promise<string> {
    const { app, team } = this.#desk;
    const { diff, commit } = await app.call("team.diff", { team, task: this.#ask.task ?? "", sinceReview });
    if (diff === "") return "Nothing has changed.";
    this.#diff = { patch: diff, pager: new Pager("start"), width: 0, lines: [] };
    this.#commit = commit ?? undefined;
    return sinceReview ? "What has changed since the last review." : "The whole change.";
  }

  async #addComment(typed: string): Promise<string> {
    const comment = parseLineComment(typed);
    if (!comment) throw new Problem("invalid", `write it as "${LINE_COMMENT}".`);
    // A second comment on a line takes the place of the first.
    const place = this.#comments.findIndex(({ file, line }) => file === comment.file && line === comment.line);
    this.#comments.splice(place < 0 ? this.#comments.length : place, 1, comment);
    return `${counted(this.#comments.length, "comment")} will go with your decision.`;
  }

  press(key: string): void {
    const { app, team, footer } = this.#desk;
    const ask = { id: this.#ask.id, team };
    const lines = this.#comments;
    const told = ({ id, status }: AskView): string => `Ask ${id} is ${status}.`;
    const always = matchesKey(key, "w") && this.#ask.rules.length > 0;
    if (matchesKey(key, "y") || always) {
      if (this.#read)
        footer.do(() => app.call("ask.approve", { ...ask, always, lines, commit: this.#commit }).then(told));
      else footer.say("There is more of it. Scroll to its end first.");
    } else if (matchesKey(key, "n")) {
      footer.prompt({
        label: "Deny:",
        placeholder: "why, or what should change (optional)",
        optional: true,
        submit: (text) => app.call("ask.deny", { ...ask, lines, text: text || undefined }).then(told),
      });
    } else if (matchesKey(key, "r") && this.#ask.effects.answer) {
      footer.prompt({ label: "Answer:", submit: (text) => app.call("ask.answer", { ...ask, text }).then(told) });
    } else if (this.#isReview && matchesKey(key, "d") && this.#diff) this.#diff = null;
    else if (this.#isReview && (matchesKey(key, "d") || matchesKey(key, "s")))
      footer.do(() => this.#showDiff(matchesKey(key, "s")));
    else if (this.#isReview && matchesKey(key, "l"))
      footer.prompt({ label: "Comment:", placeholder: LINE_COMMENT, submit: (typed) => this.#addComment(typed) });
    else (this.#diff?.pager ?? this.#pager).press(key);
  }
}
