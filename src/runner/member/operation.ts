import type { Overrun } from "../../board/teams/spending.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Slots } from "../slots.ts";

/** Why the runner cuts an operation short. */
export type Halt =
  /** The runner is leaving, or a person has killed the member or cancelled its turn. */
  | { stop: "leaving" | "killed" | "cancelled" }
  /** Someone else has ended the member's attempt. */
  | { stop: "withdrawn" }
  | { stop: "overrun"; overrun: Overrun }
  /** Git or the machine has failed. */
  | { stop: "trouble"; error: unknown };

/** Passes mail into a turn while the agent is answering its prompt. */
export interface Steering {
  start(): void;
  /** Mail that is being passed in, and that the model may not have read yet. */
  underWay: Promise<void> | null;
}

/**
 * The one thing that a member is busy with: a turn or a command, with the steps before and after it, or a clean-up.
 * It holds the member's worker slot, and gives the slot up while it waits.
 */
export class Operation {
  /** Set while the agent is answering a prompt. */
  steering: Steering | null = null;
  /** Why it was cut short, if it was. */
  halted: Halt | null = null;
  /** Set by a turn that has seen its budget run out, and will stop by itself as soon as it has submitted. */
  ignoresBudgets = false;
  /** The permission asks that it waits for. */
  readonly asks = new Set<number>();
  /** The calls of Teamwright's actions, and the requests for permission, that are under way. */
  readonly calls = new Set<Promise<unknown>>();
  /** Whom the member has written to. */
  readonly recipients = new Set<string>();
  readonly #slots: Slots | null;
  readonly #abort = new AbortController();
  #waits = 0;
  #needsSlotBack = false;
  #timeTakenAt = awakeNow();

  /** Takes one of `slots`. A clean-up, and a lead's turn, need none. */
  constructor(slots: Slots | null) {
    this.#slots = slots;
    slots?.take(this);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** While it waits it has no slot, spends no time, and does not count as silent. */
  get isWaiting(): boolean {
    return this.#waits > 0;
  }

  /** It waits for a person or another member, and not merely for a slot. */
  get isBlocked(): boolean {
    return this.isWaiting && !this.#needsSlotBack && !this.signal.aborted;
  }

  /** Aborts `signal`. The first reason stands. Without a reason, this only ends the calls that an agent has left hanging. */
  halt(halt: Halt | null): void {
    if (halt?.stop === "overrun" && this.ignoresBudgets) return;
    if (!this.signal.aborted) this.halted = halt;
    this.#abort.abort();
    if (this.#needsSlotBack) this.#slots?.release(this);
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
    try {
      if (this.#waits++ === 0) {
        this.#slots?.release(this);
        await show(true);
      }
      return await work();
    } finally {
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
