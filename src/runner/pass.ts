import type { Agent } from "../agents/agent.ts";
import type { Ticket } from "../board/tasks/claims.ts";
import type { Profile } from "../model/settings.ts";
import type { Task } from "../model/state.ts";
import type { Runner } from "./context.ts";
import type { Members } from "./members.ts";
import type { Scene } from "./scene.ts";

/** One round of scheduling: a scene, and what has been found out and done since it was read. */
export interface Pass {
  runner: Runner;
  members: Members;
  scene: Scene;
  /** The members that were busy as the scene was read. What it says of them may be out of date. */
  busy: ReadonlySet<string>;
  /** The claims that were held then. */
  tickets: ReadonlyMap<string, Ticket | null>;
  /** The named members that would take a task. */
  available: Set<string>;
  /** The tasks that this runner may take. */
  takes(task: Task): boolean;
  /** Something has been started, or will start unaided. */
  underWay: boolean;
  /** Work waits for the check of the base. */
  wantsBase: boolean;
  /** Work waits for better work that a landing is about to make ready. */
  keepsSlotUntil: number | null;
}

/** The agent that can take a turn for a profile now. */
export function readyAgent(pass: Pass, profile: Profile): Agent | undefined {
  const { runner, scene } = pass;
  const agent = runner.cast.agentFor(scene.settings, profile);
  const paused = scene.outages.some(({ provider }) => provider === agent?.provider);
  if (paused || runner.cast.isLooking) pass.underWay = true;
  return paused ? undefined : agent;
}
