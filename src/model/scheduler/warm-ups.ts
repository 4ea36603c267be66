import { agentsMayStart } from "../gates.ts";
import type { Snapshot } from "../snapshot.ts";
import { jobOf } from "../task.ts";
import type { Decision, Hold } from "./decisions.ts";
import { isLander } from "./members.ts";

/**
 * The pool members to add ahead of their first task, so that their `setup` runs while the team waits for a check. Only
 * the lander does this, since it is sure to have the commits.
 */
export function warmUps(snapshot: Snapshot, hold: Hold | null): Decision[] {
  const { team, settings, runner } = snapshot;
  const takesWork = !hold && !runner.draining && !runner.finishing && !runner.mustConfirm && !runner.options.only;
  if (!takesWork || !settings.setup || team.tip === null || !isLander(snapshot)) return [];
  return [...firstWorkers(snapshot, team.tip), ...verifier(snapshot)];
}

/** While `setup` is tried on the base: a worker for each task that waits for that. A plan will need at least one. */
function firstWorkers({ team, members, tasks, runner }: Snapshot, commit: string): Decision[] {
  if (agentsMayStart(team) || members.some(({ role }) => role !== "lead")) return [];
  const forPool = tasks.filter((task) => task.workspace === "repository" && !task.assignee && jobOf(task) !== "verify");
  return forPool.slice(0, runner.freeWorkers).map((_, n) => ({ kind: "warm-up", name: `worker-${n + 1}`, commit }));
}

/** While the last check runs: the verifier, on the commit that it will judge if that check passes. */
function verifier({ team, settings, members }: Snapshot): Decision[] {
  const isNeeded = !!settings.verify && members.some(({ conversation }) => conversation);
  if (!isNeeded || members.some(({ key }) => key === "verifier")) return [];
  const last = team.checks.find(({ purpose, clean, hasFailed }) => purpose === "landing" && clean && !hasFailed);
  return last && "commit" in last.on ? [{ kind: "warm-up", name: "verifier", commit: last.on.commit }] : [];
}
