import { appendLogs, type Speaker } from "../../board/members/logs.ts";
import type { LogEntry } from "../../model/events.ts";
import { limits } from "../../model/limits.ts";
import type { Store } from "../../store/store.ts";

type Kind = LogEntry["kind"];

const FLUSH_MS = 250;
/** Characters of one prompt, tool call or result that are kept. */
const ENTRY_LENGTH = 20_000;

/** Writes what one turn, command or check says to the board, in batches, with secrets masked and up to a limit. */
export class Transcript {
  readonly #store: Store;
  readonly #speaker: Speaker;
  readonly #redact: (text: string) => string;
  #entries: Pick<LogEntry, "kind" | "text">[] = [];
  /** The line that is still streaming. It is held until it is whole, since a secret may arrive in two pieces. */
  #open: { kind: Kind; text: string } = { kind: "text", text: "" };
  #room: number = limits.logLength;
  #timer: NodeJS.Timeout | undefined;
  #written: Promise<void> = Promise.resolve();

  constructor(store: Store, speaker: Speaker, redact: (text: string) => string) {
    this.#store = store;
    this.#speaker = speaker;
    this.#redact = redact;
  }

  /** Adds an entry that is whole. */
  add(kind: Kind, text: string): void {
    this.#endLine();
    const safe = this.#redact(text.slice(0, 2 * ENTRY_LENGTH));
    this.#keep(kind, safe.length > ENTRY_LENGTH ? `${safe.slice(0, ENTRY_LENGTH)}…` : safe);
  }

  /** Adds a piece of a stream. */
  stream(kind: "text" | "output", text: string): void {
    if (this.#room < 0) return;
    if (this.#open.kind !== kind) this.#endLine();
    const all = this.#open.text + text;
    const whole = all.lastIndexOf("\n") + 1;
    this.#open = { kind, text: all.slice(whole) };
    this.#keep(kind, this.#redact(all.slice(0, whole)));
    if (this.#open.text.length > ENTRY_LENGTH) this.#endLine();
  }

  /** Writes what is left. If the limit cut the stream short, `tail` is how it ended. */
  close(tail = ""): Promise<void> {
    this.#endLine();
    if (this.#room < 0 && tail) this.#entries.push({ kind: "output", text: this.#redact(tail) });
    return this.#flush();
  }

  #endLine(): void {
    const { kind, text } = this.#open;
    this.#open = { kind, text: "" };
    this.#keep(kind, this.#redact(text));
  }

  #keep(kind: Kind, text: string): void {
    if (text === "" || this.#room < 0) return;
    this.#room -= text.length;
    const last = this.#entries.at(-1);
    if (last?.kind === kind && (kind === "text" || kind === "output")) last.text += text;
    else this.#entries.push({ kind, text });
    if (this.#room < 0) this.#entries.push({ kind: "note", text: `Cut after ${limits.logLength} characters.` });
    this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  #flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const entries = this.#entries.splice(0).map(({ kind, text }) => ({ kind, text: text.toWellFormed() }));
    if (entries.length === 0) return this.#written;
    const write = (): Promise<void> =>
      this.#store.write(this.#speaker.team, (tx) => appendLogs(tx, this.#speaker, entries));
    // A board that cannot be written stops the runner by other ways. A transcript alone is not worth failing for.
    this.#written = this.#written.then(write).catch(() => {});
    return this.#written;
  }
}
