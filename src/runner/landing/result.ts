import { taskLandedAs } from "../../board/tasks/landings.ts";
import { isBeingMended, recordGreen, recordRed } from "../../board/teams/verification.ts";
import type { CheckResult } from "../../model/checks.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Team } from "../../model/team.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Runner } from "../context.ts";
import { checkBase } from "./base.ts";
import { readTeam, runCheckUntilSure } from "./checks.ts";
import { moveTip, passedOn } from "./tip.ts";

// The whole check on what is in the result already: when the team ends, and behind `quickCheck`.

/** Above the priority of any ordinary task: commands wait for a mend, and every agent starts from the broken code. */
const MEND_PRIORITY = 1_000;

/** The last check of a team whose work is over, unless the last landing's check has been a clean one. */
export async function checkFinalResult(runner: Runner): Promise<void> {
  const team = await readTeam(runner);
  const { settings } = runner;
  const { tip, lastPassed } = team;
  const isClean = settings.setup === null || (lastPassed?.commit === tip && lastPassed.clean);
  if (settings.check === null || (tip !== null && ((team.verified && isClean) || tip === team.lastFailed))) return;
  const { outcome, command, how, output } = await prove(runner, team, tip, true);
  if (outcome === "passed") return;
  runner.warn(`\`${command}\` ${how} on the final result:\n${output.trim().slice(-2_000)}`);
  await runner.write((tx, current) => recordRed(tx, current, { commit: tip, commands: settings }));
}

/** Runs the whole check on a tip that has passed `quickCheck`. If it is red, a new task is to mend it. */
export async function checkBehind(runner: Runner, team: Team, clean: boolean, signal: AbortSignal): Promise<void> {
  const { settings } = runner;
  const red = await prove(runner, team, team.tip, clean, signal);
  if (red.outcome === "passed") return;
  if (team.assumedBase === "remembered") await checkBase(runner, team.base ?? "");
  const current = await readTeam(runner);
  const isWanted = current.gated && !(await runner.read((reader) => isBeingMended(reader, current)));
  const mend = isWanted ? await mendFor(runner, team, red, signal) : undefined;
  await runner.write((tx, current) => recordRed(tx, current, { commit: team.tip, commands: settings }, mend));
}

/**
 * Runs the whole check on the tip or, for null, in the team's folder. If it passes, that commit
 * becomes the verified tip, with whatever the check had to rewrite in it.
 */
async function prove(
  runner: Runner,
  team: Team,
  commit: string | null,
  clean: boolean,
  signal?: AbortSignal,
): Promise<CheckResult> {
  const { settings } = runner;
  const checkAt = (at: string | null): Promise<CheckResult> => {
    const on = at === null ? { folder: team.folder } : { commit: at };
    return runCheckUntilSure(runner, { purpose: "result", command: settings.check, on, clean }, signal);
  };
  if (commit && team.remote) await runner.result?.fetch([commit]);
  const first = await checkAt(commit);
  // The base is the user's to keep as it is, and a verified tip has had the check's changes already.
  const isSettled = commit === team.base || (commit === team.tip && team.verified);
  const to = first.rewritten && !isSettled ? first.rewritten.commit : commit;
  const result = to === commit ? first : await checkAt(to);
  if (result.outcome !== "passed") return result;
  const passed = to === null ? null : await passedOn(runner, to, result);
  if (passed && team.tip && to !== team.tip)
    await moveTip(runner, { from: team.tip, to: passed.commit, verified: true, passed, landings: [] }, settings);
  else await runner.write((tx, current) => recordGreen(tx, current, { commit, commands: settings }, passed));
  return result;
}

/** The task that mends a red tip. Its culprit is found by bisecting what has landed since the check last passed. */
async function mendFor(
  runner: Runner,
  team: Team,
  red: CheckResult,
  signal: AbortSignal,
): Promise<Omit<TaskSpec, "id">> {
  const check = runner.settings.check ?? "";
  const since = `${team.lastPassed?.commit ?? team.base}..${team.tip}`;
  let suspects = (await runner.result?.repository.git.lines(["rev-list", "--first-parent", "--reverse", since])) ?? [];
  // A check that hangs is not waited out again to narrow the suspects down.
  while (suspects.length > 1 && red.outcome === "failed") {
    const half = Math.floor(suspects.length / 2);
    const on = { commit: suspects[half - 1] ?? "" };
    const { outcome } = await runCheckUntilSure(
      runner,
      { purpose: "result", command: check, on, clean: false },
      signal,
    );
    suspects = outcome === "passed" ? suspects.slice(half) : suspects.slice(0, half);
  }
  const culprits: string[] = [];
  for (const commit of suspects.slice(0, 10)) {
    const task = await runner.read((reader) => taskLandedAs(reader, team.name, commit));
    culprits.push(task ? `"${task.id}" (${commit.slice(0, 12)})` : commit.slice(0, 12));
  }
  const facts = {
    check,
    how: red.how,
    culprits: culprits.join(" or "),
    output: quote(red.output.trim().slice(-8_000)),
  };
  const title = `Mend the check, broken by ${culprits.length === 1 ? culprits[0] : "one of several tasks"}`;
  return { title, body: prompt("mend", facts), check, expects: "either", priority: MEND_PRIORITY };
}
