import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { CheckRequest, CheckResult, RunningCheck } from "../../model/checks.ts";
import { CHECK } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { updateTeam } from "../records.ts";
import { changeTeam } from "./teams.ts";

// Running checks are stored on the team's record, so that views can show them and other runners can run them. The
// lander is the runner that holds the landing queue, and so asks for the checks.

/** A failed check is run again at once, so fewer than this many others end in between. */
const RECENT_CHECKS = 200;

/** Gives a check a free workspace, and assigns it to whichever of `runners` has the fewest checks. */
export async function startCheck(
  tx: Tx,
  team: Team,
  request: CheckRequest,
  { runners, shownAs }: { runners: [lander: string, ...others: string[]]; shownAs: string },
): Promise<RunningCheck> {
  const { checks } = team;
  const [lander] = runners;
  const load = (runner: string): number =>
    checks.filter((check) => check.runner === runner && check.purpose !== "result").length;
  const runner = runners.reduce((best, other) => (load(other) < load(best) ? other : best));
  let workspace: string = CHECK;
  for (let n = 2; checks.some((check) => check.workspace === workspace); n++) workspace = `${CHECK}-${n}`;
  const state = runner === lander ? "running" : "assigned";
  const place = { id: randomUUID(), workspace, lander, runner };
  const check: RunningCheck = { ...request, ...place, startedAt: tx.now, state, result: null };
  await updateTeam(tx, team, { checks: [...checks, check] });
  const started = { type: "check.started", command: shownAs, tasks: request.tasks, workspace } as const;
  tx.emit({ team: team.name, task: onlyTaskOf(request) }, started);
  return check;
}

/** Notes that a check is past `setup`, so that `why` can say which of the two is running. */
export async function endCheckSetup(tx: Tx, team: Team, id: string): Promise<void> {
  const checks = team.checks.map((check) => (check.id === id ? { ...check, setupEndedAt: tx.now } : check));
  await updateTeam(tx, team, { checks });
}

/** Takes a check off the board. It has no result if it was cut short. */
export async function endCheck(
  tx: Tx,
  team: Team,
  check: RunningCheck,
  { result, shownAs, ms }: { result: CheckResult | null; shownAs: string; ms: number },
): Promise<void> {
  await updateTeam(tx, team, { checks: team.checks.filter(({ id }) => id !== check.id) });
  const passed = result?.outcome === "passed";
  const command = result?.command || shownAs;
  const passedOnRetry = passed && check.hasFailed;
  const staleSetup = passedOnRetry
    ? await failedOnStaleSetup(tx, team, command, check.tasks)
    : result?.outcome === "failed" && !result.clean;
  tx.emit(
    { team: team.name, task: onlyTaskOf(check) },
    {
      type: "check.ended",
      command,
      tasks: check.tasks,
      workspace: check.workspace,
      passed,
      flaky: passedOnRetry && !staleSetup,
      ...(staleSetup && { staleSetup }),
      ...(!result && { cancelled: true }),
      ms,
    },
  );
}

/** Whether the last failure of this check was in a workspace that `setup` had made from an earlier commit. */
async function failedOnStaleSetup({ db }: Tx, team: Team, command: string, tasks: string[]): Promise<boolean> {
  const ended = db.selectFrom("events").select("data").where("team", "=", team.name).where("type", "=", "check.ended");
  for (const { data } of await ended.orderBy("id", "desc").limit(RECENT_CHECKS).execute()) {
    if (data.type !== "check.ended" || data.cancelled || data.passed) continue;
    if (data.command === command && isDeepStrictEqual(data.tasks, tasks)) return data.staleSetup ?? false;
  }
  return false;
}

/** Tells the runner that has been given a check to begin it, or to stop it. */
export async function signalCheck(tx: Tx, team: Team, id: string, state: "running" | "unwanted"): Promise<void> {
  const checks = team.checks.map((check) => (check.id === id && check.state !== "ended" ? { ...check, state } : check));
  await changeTeam(tx, team, { checks }, `another runner is to ${state === "running" ? "run" : "stop"} a check`);
}

/** Stores another runner's result for the lander that asked for it. If that lander has left, the check is dropped. */
export async function reportCheck(tx: Tx, team: Team, id: string, result: CheckResult | null): Promise<void> {
  const checks = team.checks.flatMap((check): RunningCheck[] => {
    if (check.id !== id) return [check];
    return check.lander === team.lander ? [{ ...check, state: "ended", result }] : [];
  });
  await changeTeam(tx, team, { checks }, "another runner has ended a check");
}

/**
 * Gives up the landing queue and the checks of a runner that has left. A check that it gave to another runner is only
 * marked as unwanted, since its workspace is in use until that runner has stopped it.
 */
export async function releaseLanding(tx: Tx, team: Team, runner: string): Promise<void> {
  const checks = team.checks.flatMap((check): RunningCheck[] => {
    if (check.runner === runner) return [];
    if (check.lander !== runner) return [check];
    return check.state === "running" || check.state === "unwanted" ? [{ ...check, state: "unwanted" }] : [];
  });
  const queue = team.lander === runner && { lander: null, assumedBase: team.prepared ? team.assumedBase : null };
  await updateTeam(tx, team, { checks, ...queue });
}

export function onlyTaskOf({ tasks }: CheckRequest): string | null {
  return tasks.length === 1 ? (tasks[0] ?? null) : null;
}
