import { getMember } from "../../board/records.ts";
import type { LogEntry } from "../../model/events.ts";
import type { Member } from "../../model/member.ts";
import { counted } from "../../model/text.ts";
import { readLogs } from "../../views/events.ts";
import { oneLine, plain } from "../text/layout.ts";
import type { Keys } from "./keys.ts";
import type { Controls, Page } from "./page.ts";
import { Pager, scrollHint } from "./page.ts";
import { doing, heldTask, type Subject } from "./sections.ts";
import { dim, inverse, paint, sized, wrap } from "./style.ts";

/** A transcript grows without an event, so one that is open is read again this often. */
export const TRANSCRIPT_POLL_MS = 250;

/** The view holds the end of a transcript. `teamwright logs` has all of it. */
const KEPT = { entries: 400, characters: 200_000 };
/** Lines that a prompt or a tool's result keeps while it is folded. */
const FOLDED_LINES = 3;

const margins: Record<LogEntry["kind"], string> = {
  prompt: " » ",
  text: " ",
  tool: " ● ",
  result: "   │ ",
  output: "   │ ",
  note: " ! ",
};

/** An entry, with its lines as they were last drawn. */
interface Piece {
  entry: LogEntry;
  drawn?: { layout: string; lines: string[] };
}

/** The live transcript of a member, a task or the checks. */
export class TranscriptPage implements Page {
  readonly #controls: Controls;
  readonly #subject: Subject;
  readonly pager = new Pager("end");
  #pieces: Piece[] = [];
  #member: Member | undefined;
  #folded = true;

  constructor(controls: Controls, subject: Subject) {
    this.#controls = controls;
    this.#subject = subject;
  }

  get member(): Member | undefined {
    return this.#member;
  }

  async refresh(): Promise<void> {
    const { app, team } = this.#controls;
    const { store } = app.installation;
    const { kind, id } = this.#subject;
    if (kind === "member") this.#member = await store.read((reader) => getMember(reader, team, id));
    // While the user has scrolled up, nothing is added or dropped, so the lines in sight stay where they are.
    if (this.pager.below > 0) return;
    const of = kind === "task" ? { task: id } : { member: this.#member?.name ?? id };
    const query = { team, ...of, limit: KEPT.entries };
    const fresh = await readLogs(store, { ...query, after: this.#pieces.at(-1)?.entry.id });
    if (fresh.length === 0) return;
    // After a full page there may be many more, so skip to the end.
    const behind = fresh.length === KEPT.entries;
    const added = (behind ? await readLogs(store, query) : fresh).map((entry) => ({ entry }));
    const pieces = [...(behind ? [] : this.#pieces), ...added].slice(-KEPT.entries);
    let room = KEPT.characters;
    const lastDropped = pieces.findLastIndex(({ entry }) => {
      const isFull = room < 0;
      room -= entry.text.length;
      return isFull;
    });
    this.#pieces = pieces.slice(lastDropped + 1);
  }

  draw(width: number, height: number): string[] {
    const layout = `${width} ${this.#folded}`;
    const lines = this.#pieces.flatMap((piece) => {
      if (piece.drawn?.layout !== layout) piece.drawn = { layout, lines: this.#drawEntry(piece.entry, width) };
      return piece.drawn.lines;
    });
    const body = this.pager.draw(lines.length > 0 ? lines : [dim(" Nothing yet.")], height - 1);
    const held = this.pager.below > 0 ? ` ↓ ${counted(this.pager.below, "line")} ` : "";
    const bar = sized(` ${this.#title()}`, width - held.length) + held;
    return [paint(this.#member?.color, inverse(bar)), ...body];
  }

  keys(): Keys {
    const fold = (): void => {
      this.#folded = !this.#folded;
    };
    return [scrollHint, { key: "f", hint: this.#folded ? "unfold" : "fold", run: fold }, { key: "ctrl+o", run: fold }];
  }

  #title(): string {
    const member = this.#member;
    if (member) return [member.name, member.status, heldTask(member), doing(member)].filter(Boolean).join(" · ");
    return this.#subject.kind === "task" ? `Transcript of ${oneLine(this.#subject.id)}` : "Output of the checks";
  }

  #drawEntry({ kind, text }: LogEntry, width: number): string[] {
    const margin = margins[kind];
    const lines = wrap(plain(text.slice(-KEPT.characters)).replace(/\n$/, ""), width - margin.length - 1);
    const folds = this.#folded && kind !== "text" && kind !== "output" && lines.length > FOLDED_LINES + 1;
    const shown = folds
      ? [...lines.slice(0, FOLDED_LINES), `… ${counted(lines.length - FOLDED_LINES, "more line")}`]
      : lines;
    return shown.map((line, row) => {
      const mark = row === 0 || margin.includes("│") ? margin : " ".repeat(margin.length);
      if (kind === "prompt" || kind === "result") return dim(mark + line);
      if (kind === "note") return paint("yellow", mark + line);
      return (kind === "tool" ? paint(this.#member?.color, mark) : dim(mark)) + line;
    });
  }
}
