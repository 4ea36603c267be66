import { hash } from "node:crypto";
import { limits } from "../../model/limits.ts";

/** A tool call that has waited this long for a person or a teammate may be made again without that being a loop. */
const REAL_WAIT_MS = 5_000;

/** Notices an agent that gets nowhere: it stays silent, or it makes the same tool calls with the same results. */
export class Watchdog {
  /** How many turns in a row have ended in silence. */
  silentTurns = 0;
  #recentCalls: string[] = [];
  #repeats = 0;

  /** The agent has gone on repeating itself after it was told so. */
  get isStuck(): boolean {
    return this.#repeats >= limits.repeatedCalls;
  }

  /** Notes a tool call with its result. Returns true if the turn must stop, to tell the agent so or to give up on it. */
  sawCall(call: { name: string; input: unknown; text: string }): boolean {
    const digest = hash("sha256", JSON.stringify([call.name, call.input, call.text]));
    this.#repeats = this.#recentCalls.includes(digest) ? this.#repeats + 1 : 0;
    this.#recentCalls = [...this.#recentCalls, digest].slice(-limits.callCycle);
    return this.#repeats === limits.repeatedCallsUntold || this.isStuck;
  }

  /** Repeated calls go on counting only into a turn that takes the place of one which was cut short. */
  sawTurnEnd(stop: string): void {
    this.silentTurns = stop === "silent" ? this.silentTurns + 1 : 0;
    if (stop !== "repeating" && stop !== "unavailable") this.#forgetCalls();
  }

  sawWait(ms: number): void {
    if (ms >= REAL_WAIT_MS) this.#forgetCalls();
  }

  #forgetCalls(): void {
    this.#recentCalls = [];
    this.#repeats = 0;
  }

  reset(): void {
    this.silentTurns = 0;
    this.#forgetCalls();
  }
}
