import type { Preference } from "../actions/context.ts";
import type { Task } from "../model/task.ts";
import type { Slots } from "./slots.ts";

export interface RunOptions {
  /** Saves all work, and leaves the team `interrupted`. */
  signal?: AbortSignal;
  /** Takes no new work, and leaves when what it holds is finished. */
  drain?: AbortSignal;
  /** Someone is there to answer, so the runner waits for asks where it would otherwise leave the team `paused`. */
  stay?: boolean;
  /** Keeps a standing team up until it is stopped. Without this, the runner leaves such a team once it is idle. */
  up?: boolean;
  /** Ends a standing team when its work is over, as a batch ends, unless another runner keeps it up. */
  toEnd?: boolean;
  /** One more machine for a team that others run. It waits for work, and its leaving interrupts nothing else. */
  joins?: boolean;
  /** `mark-interrupted` saves what a dead runner left, and runs nothing. */
  mode?: "retry-stale" | "mark-interrupted";
  /** This runner's own number of workers, in place of the team's. */
  workers?: number;
  /** The workers that it shares with other teams' runners in this process, which all have the same `workers`. */
  slots?: Slots;
  /** This runner's own agent or model, in place of the team's. */
  prefers?: Preference;
  /** Runs only these tasks, and leaves when they have ended. */
  only?: (task: Task) => boolean;
  /** Told what the board cannot be told: that the runner has lost it or the remote, and that it has joined again. */
  say?: (text: string) => void;
  /** Called once, when the plan is known and before any work on it. False leaves the team `interrupted`. */
  confirm?: () => Promise<boolean>;
  /** `confirm` only shows the plan and agrees, so no other runner need wait for it. */
  agreed?: boolean;
}
