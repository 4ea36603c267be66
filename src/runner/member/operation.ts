import type { Overrun } from "../../board/teams/spending.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Slots } from "../slots.ts";
import type { Transcript } from "./transcript.ts";

/** Why the runner cuts an operation short. */
export type Halt =
  /** The runner is leaving, or a person has killed the member or cancelled its turn. */
  | { stop: "leaving" | "killed" | "cancelled" }
  /** Someone else has ended the member's attempt. */
  | { stop: "withdrawn" }
  | { stop: "overrun"; overrun: Overrun }
  /** Git or the machine has failed. */
  | { stop: "trouble"; error: unknown };

/** The part of an operation during which the agent is answering a prompt, so that mail can reach it. */
export interface LiveTurn {
  transcript: Transcript;
  /** Mail that is being passed into the turn, and that the model may not have read yet. */
  steering: Promise<void> | null;
  /** False once the agent has refused mail in this turn. */
  steerable: boolean;
}

/**
 * The one thing that a member is busy with: a turn or a command, with the steps before and after it, or a clean-up.
 * It holds the member's worker slot, and gives the slot up while it waits.
 */
export class Operation {
  turn: LiveTurn | null = null;
  /** The permission asks that it waits for. */
  readonly asks = new Set<number>();
  /** The calls of Teamwright's actions, and the requests for permission, that are under way. */
  readonly calls = new Set<Promise<unknown>>();
  /** Whom the member has written to. */
  readonly recipients = new Set<string>();
  readonly #slots: Slots | null;
  readonly #abort = new AbortController();
  #halted: Halt | null = null;
  #waits = 0;
  #waitedMs = 0;
  #needsSlotBack = false;
  #ignoresBudgets = false;
  #timeTakenAt = awakeNow();

  /** Takes one of `slots`, unless that is null. */
  constructor(slots: Slots | null) {
    this.#slots = slots;
    slots?.take(this);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  get halted(): Halt | null {
    return this.#halted;
  }

  /** While it waits it has no slot, spends no time, and does not count as silent. */
  get isWaiting(): boolean {
    return this.#waits > 0;
  }

  /** The total length of the waits that have ended. */
  get waitedMs(): number {
    return this.#waitedMs;
  }

  /** It waits for a person or another member, and not merely for a slot. */
  get isBlocked(): boolean {
    return this.isWaiting && !this.#needsSlotBack && !this.signal.aborted;
  }

  /** The first reason stands. Without a reason, this only ends the calls that an agent has left hanging. */
  halt(halt: Halt | null): void {
    if (halt?.stop === "overrun" && this.#ignoresBudgets) return;
    if (!this.signal.aborted) this.#halted = halt;
    this.#abort.abort();
    if (this.#needsSlotBack) this.#slots?.release(this);
  }

  /** For a turn that has seen its budget run out, and will stop by itself as soon as it has submitted. */
  ignoreBudgets(): void {
    this.#ignoresBudgets = true;
  }

  end(): void {
    this.halt(null);
    this.#slots?.release(this);
  }

  /** Keeps the turn from ending before `call` has. */
  track<T>(call: Promise<T>): Promise<T> {
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }

  /** Gives up the slot while `work` runs. Waits may overlap: `show` is told when the first begins and the last ends. */
  async wait<T>(work: () => Promise<T>, show: (waiting: boolean) => Promise<unknown>): Promise<T> {
    const began = awakeNow();
    try {
      if (this.#waits++ === 0) {
        this.#slots?.release(this);
        await show(true);
      }
      return await work();
    } finally {
      this.#waitedMs += awakeNow() - began;
      if (this.#waits === 1 && !this.signal.aborted) {
        this.#needsSlotBack = true;
        await this.#slots?.regain(this);
      }
      this.takeTime();
      this.#needsSlotBack = false;
      if (--this.#waits === 0) await show(false);
    }
  }

  /** The milliseconds that it has worked since this was last called. */
  takeTime(): number {
    const [last, now] = [this.#timeTakenAt, awakeNow()];
    this.#timeTakenAt = now;
    return this.isWaiting ? 0 : Math.round(now - last);
  }
}
