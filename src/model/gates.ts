import type { Attempt } from "./attempt.ts";
import type { RunningCheck } from "./checks.ts";
import type { Settings } from "./settings.ts";
import type { Task } from "./task.ts";
import type { Team } from "./team.ts";

// Which check stands between a team and its next step. The scheduler and the landing queue both ask here.

export type Commands = Pick<Settings, "check" | "quickCheck" | "setup">;

/** Whether what was found out with one set of commands holds for the other. */
export function sameCommands(a: Commands, b: Commands): boolean {
  return a.check === b.check && a.quickCheck === b.quickCheck && a.setup === b.setup;
}

/** The check that a submission must pass. After a red base, only the whole check can tell that it has been mended. */
export function gateOf({ gated }: Team, { check, quickCheck }: Commands): string | null {
  return gated ? (quickCheck ?? check) : (check ?? quickCheck);
}

/** Agents may start while the base is still being checked, since what they do stays in their workspaces. */
export function agentsMayStart({ prepared, assumedBase }: Team): boolean {
  return prepared || assumedBase === "surviving";
}

export type Guesser = Pick<Task, "run" | "race" | "split" | "workspace" | "guessFailed">;

/**
 * Whether a task may start from its prerequisites' submissions, on the guess that they will land. Only an agent in a
 * folder of the team's own may: a command may deploy or send something, and the user's folders cannot be put back.
 * A race does not, since a wrong guess would be paid for by each of its profiles.
 */
export function mayGuess({ tip }: Team, { speculate }: Pick<Settings, "speculate">, task: Guesser): boolean {
  const hasOwnFolder = task.workspace === "scratch" || (task.workspace === "repository" && tip !== null);
  return speculate && hasOwnFolder && task.run === null && !task.race && !task.split && !task.guessFailed;
}

/** Whether the tip has work that has passed `quickCheck` and not the whole check. No command starts from such a tip. */
export function isOnlyQuickChecked({ prepared, gated, verified, tip, base }: Team, commands: Commands): boolean {
  return commands.quickCheck !== null && commands.check !== null && prepared && gated && !verified && tip !== base;
}

/** Whether the whole check has yet to run on what has landed through `quickCheck`. */
export function isWholeCheckDue(team: Team, commands: Commands): boolean {
  return isOnlyQuickChecked(team, commands) && team.tip !== team.lastFailed;
}

/** The checks that the lander has given to this other runner, and that it has not finished. */
export function checksGivenTo({ checks }: Team, runner: string | null): RunningCheck[] {
  return checks.filter(
    (check) => check.runner === runner && check.lander !== runner && ["running", "unwanted"].includes(check.state),
  );
}

/** Whether a submission is in the landing queue only to be checked. Its review comes once it has passed. */
export function isOnlyChecked({ reviewer, passed }: Pick<Attempt, "reviewer" | "passed">): boolean {
  return reviewer !== null && !passed;
}

/** The commands that a submission must pass. A check of the team's that has never passed holds up nothing. */
export function requiredChecks(team: Team, commands: Commands, task: Task, { commit }: Attempt): string[] {
  const gate = commit !== null && team.gated ? gateOf(team, commands) : null;
  return [...new Set([gate, task.check])].filter((command) => command !== null);
}

/** Whether the team is committed to landing a task, so that nothing can take it out of the queue any more. */
export function isBeingLanded({ intent }: Team, task: string): boolean {
  return intent?.landings.some((landing) => landing.task === task) ?? false;
}
