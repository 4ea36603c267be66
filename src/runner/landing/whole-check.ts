import { type QueueSnapshot, taskLandedAs } from "../../board/tasks/landings.ts";
import { isBeingMended, recordGreen, recordRed } from "../../board/teams/verification.ts";
import type { CheckResult } from "../../model/checks.ts";
import { isWholeCheckDue } from "../../model/gates.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Team } from "../../model/team.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Runner } from "../context.ts";
import { checkBase } from "./base.ts";
import { readTeam, runCheckUntilSure } from "./checks.ts";
import { moveTip, passedOn } from "./tip.ts";

// The team's whole `check` on what has landed already: when the team ends, and while tasks land through `quickCheck`.

/** Above the priority of any ordinary task: commands wait for a mend, and every agent starts from the broken code. */
const MEND_PRIORITY = 1_000;

/** Whether the last task's landing gives the final result. In other teams more work may come at any time. */
export function endsWithItsTasks({ options }: Runner, { mode, wish }: Team): boolean {
  return mode === "batch" || wish === "finish" || (mode === "standing" && !!options.toEnd);
}

/** Checks the tip of a team whose work is over, unless it has passed already with a `setup` that ran on that very commit. */
export async function checkFinalResult(runner: Runner): Promise<void> {
  const team = await readTeam(runner);
  const { settings } = runner;
  const { tip, lastPassed } = team;
  const isClean = settings.setup === null || (lastPassed?.commit === tip && lastPassed.clean);
  if (settings.check === null || (tip !== null && ((team.verified && isClean) || tip === team.lastFailed))) return;
  const { outcome, command, how, output } = await checkTip(runner, team, true);
  if (outcome === "passed") return;
  runner.warn(`\`${command}\` ${how} on the final result:\n${output.trim().slice(-2_000)}`);
  await runner.write((tx, current) => recordRed(tx, current, { commit: tip, commands: settings }));
}

/** Keeps the whole check running on the latest tip, beside a queue that lands through `quickCheck`. */
export class BackgroundCheck {
  readonly #runner: Runner;
  readonly #onEnd: () => void;
  #run: { commit: string | null; stop: AbortController; done: Promise<void>; hasEnded: boolean } | null = null;

  constructor(runner: Runner, onEnd: () => void) {
    this.#runner = runner;
    this.#onEnd = onEnd;
  }

  get isRunning(): boolean {
    return this.#run !== null;
  }

  /** Starts the check if it is due. Once the last task has landed, a check of an older tip is stopped. */
  followTip({ team, settings, submissions, expectsMore }: QueueSnapshot): void {
    const isLast = !expectsMore && submissions.length === 0;
    if (isLast && this.#run?.commit !== team.tip) this.#run?.stop.abort();
    if (this.#run || !isWholeCheckDue(team, settings)) return;
    const stop = new AbortController();
    const done = checkOrMend(this.#runner, team, isLast && endsWithItsTasks(this.#runner, team), stop.signal);
    const run = { commit: team.tip, stop, done, hasEnded: false };
    void Promise.allSettled([done]).then(() => {
      run.hasEnded = true;
      this.#onEnd();
    });
    this.#run = run;
  }

  /** Forgets a check that has ended, and throws what kept it from running. */
  async collect(): Promise<void> {
    if (!this.#run?.hasEnded) return;
    const { done, stop } = this.#run;
    this.#run = null;
    if (!stop.signal.aborted) await done;
  }

  async end(): Promise<void> {
    this.#run?.stop.abort();
    await Promise.allSettled([this.#run?.done]);
  }
}

/** Runs the whole check on a tip that has passed `quickCheck`. If it is red, a new task is to mend it. */
async function checkOrMend(runner: Runner, team: Team, clean: boolean, signal: AbortSignal): Promise<void> {
  const { settings } = runner;
  const red = await checkTip(runner, team, clean, signal);
  if (red.outcome === "passed") return;
  if (team.assumedBase === "remembered") await checkBase(runner, team.base ?? "");
  const current = await readTeam(runner);
  const isWanted = current.gated && !(await runner.read((reader) => isBeingMended(reader, current)));
  const mend = isWanted ? await mendFor(runner, team, red, signal) : undefined;
  await runner.write((tx, current) => recordRed(tx, current, { commit: team.tip, commands: settings }, mend));
}

/**
 * Runs the whole check on the tip or, if the team has none, in its folder. If it passes, the tip is verified, and moves on
 * to hold whatever the check had to rewrite.
 */
async function checkTip(runner: Runner, team: Team, clean: boolean, signal?: AbortSignal): Promise<CheckResult> {
  const { settings } = runner;
  const { tip } = team;
  const checkAt = (at: string | null): Promise<CheckResult> => {
    const on = at === null ? { folder: team.folder } : { commit: at };
    return runCheckUntilSure(runner, { purpose: "result", command: settings.check, on, clean }, signal);
  };
  if (tip) await runner.result?.fetch([tip]);
  const first = await checkAt(tip);
  // The base is the user's to keep as it is, and a verified tip has had the check's changes already.
  const to = first.rewritten && tip !== team.base && !team.verified ? first.rewritten.commit : tip;
  const result = to === tip ? first : await checkAt(to);
  if (result.outcome !== "passed") return result;
  const passed = to === null ? null : await passedOn(runner, to, result);
  if (passed && tip && to !== tip)
    await moveTip(runner, { from: tip, to: passed.commit, verified: true, passed, landings: [] }, settings);
  else await runner.write((tx, current) => recordGreen(tx, current, { commit: tip, commands: settings }, passed));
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
    const request = {
      purpose: "result",
      command: check,
      on: { commit: suspects[half - 1] ?? "" },
      clean: false,
    } as const;
    const { outcome } = await runCheckUntilSure(runner, request, signal);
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
