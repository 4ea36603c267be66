import type { Origin } from "../board/tasks/new-tasks.ts";
import { Problem } from "../model/errors.ts";
import type { TaskSpec } from "../model/plan.ts";
import { ceilingFor } from "../model/rights.ts";
import type { PermissionMode, Settings } from "../model/settings.ts";
import type { Actor } from "./context.ts";

/** The highest permission mode for a task or member that this actor creates. Null means the team's mode. */
export function ceilingOf({ session }: Actor, settings: Settings): PermissionMode | null {
  return session ? ceilingFor(settings, session.rights) : null;
}

/** Marks tasks as this actor's, and refuses what only a person may write in one. */
export function originOf(actor: Actor, settings: Settings, specs: readonly TaskSpec[]): Origin {
  if (actor.role !== "person" && specs.some((spec) => spec.budget)) {
    throw new Problem("refused", "only a person may set a task's budget.");
  }
  return { createdBy: actor.name, ceiling: ceilingOf(actor, settings) };
}
