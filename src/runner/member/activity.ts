import type { Overrun } from "../../board/teams/spending.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Transcript } from "./transcript.ts";

/** Why the runner cuts an activity short. */
export type Halt =
  | { why: "leaving" | "killed" | "cancelled" }
  /** Someone else has ended its attempt. */
  | { why: "withdrawn" }
  | { why: "overrun"; overrun: Overrun }
  /** Git or the machine has failed it. */
  | { why: "trouble"; error: unknown };

/** One stretch of work by a member: a turn or a command, with what it takes to prepare and to conclude it. */
export class Activity {
  halted: Halt | null = null;
  /** How many waits it is in. While it waits it has no slot, spends no time and is not silent. */
  waits = 0;
  /** Its wait is over, and it lacks only a slot. */
  returning = false;
  /** The permission asks that it waits for. */
  readonly asks = new Set<number>();
  /** Calls of Teamwright's own actions, and requests for permission, that are under way. */
  readonly calls = new Set<Promise<unknown>>();
  /** Whom it has written to. */
  readonly recipients = new Set<string>();
  /** Mail that it has been given in the middle of its turn, and may not have read yet. */
  steering: Promise<void> | null = null;
  /** Its model has the floor, so mail can reach it. */
  inTurn = false;
  /** Its agent has not turned steering down in this turn. */
  steerable = true;
  transcript: Transcript | null = null;
  readonly #stop = new AbortController();
  #counted = awakeNow();

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The first reason stands. With none, this only lets go of the calls that an agent has left hanging. */
  halt(halt: Halt | null): void {
    if (!this.signal.aborted) this.halted = halt;
    this.#stop.abort();
  }

  /** The turn is not over until `call` is. */
  track<T>(call: Promise<T>): Promise<T> {
    this.calls.add(call);
    return call.finally(() => this.calls.delete(call));
  }

  /** The time that it has worked since this was last asked. */
  takeTime(): number {
    const [last, now] = [this.#counted, awakeNow()];
    this.#counted = now;
    return this.waits > 0 ? 0 : Math.round(now - last);
  }
}
