import { getTeam } from "../../board/records.ts";
import { assertLander } from "../../board/tasks/landings.ts";
import { endCheck, endCheckSetup, onlyTaskOf, reportCheck, signalCheck, startCheck } from "../../board/teams/checks.ts";
import { runnersOf } from "../../board/teams/runners.ts";
import { assumeGreenBase } from "../../board/teams/verification.ts";
import { waitFor } from "../../board/waiting.ts";
import { protectedChanges, protectionOf } from "../../git/inspect/protected.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import type { CheckRequest, CheckResult, RunningCheck } from "../../model/checks.ts";
import { checksGivenTo } from "../../model/gates.ts";
import { KILLS } from "../../model/next-checks.ts";
import type { Team } from "../../model/team.ts";
import { awakeNow } from "../../process/clock.ts";
import { type Executor, openExecutor } from "../commands/executor.ts";
import { type Ran, runLogged, runSetup, setUpWorkspace } from "../commands/run.ts";
import type { Runner } from "../context.ts";
import { assertDiskSpace, handleFault } from "../faults.ts";

// Running one check. It is entered on the board, and then runs in a workspace of this runner or of another.

/** How long the base's check must have run before agents start. A missing program fails sooner. */
const SURVIVAL_MS = 2_000;

/**
 * Runs a check once: here or, with `anywhere`, on whichever runner has the fewest. `stop` ends it early, and the call then
 * throws. Only the lander, which is the runner that holds the landing queue, may call this.
 */
export async function runCheck(
  runner: Runner,
  request: CheckRequest,
  stop = runner.signal,
  { anywhere = false } = {},
): Promise<CheckResult> {
  const signal = AbortSignal.any([runner.signal, stop]);
  signal.throwIfAborted();
  const shownAs = runner.redact(request.command ?? runner.settings.setup ?? "");
  const check = await runner.write(async (tx, team) => {
    assertLander(team, runner.id);
    const leases = anywhere && "commit" in request.on ? await runnersOf(tx, team.name) : [];
    const others = leases.filter((lease) => lease.id !== runner.id && !runner.isLost(lease, tx.now));
    return startCheck(tx, team, request, { runners: [runner.id, ...others.map(({ id }) => id)], shownAs });
  });
  const began = awakeNow();
  let result: CheckResult | null = null;
  try {
    result = await (check.runner === runner.id ? execute : delegate)(runner, check, signal);
  } finally {
    const ended = { result, shownAs, ms: Math.round(awakeNow() - began) };
    if (result?.outcome === "passed" && request.command !== null)
      runner.longestPassMs = Math.max(runner.longestPassMs, ended.ms);
    if (runner.departure?.why !== "lost") await runner.write((tx, team) => endCheck(tx, team, check, ended));
  }
  // If another runner could not run it, this one does.
  return result ?? runCheck(runner, request, signal);
}

/** Runs a check until its result can be believed: a failure twice, a kill three times, a timeout once. */
export async function runCheckUntilSure(
  runner: Runner,
  request: Omit<CheckRequest, "tasks" | "hasFailed">,
  signal?: AbortSignal,
): Promise<CheckResult> {
  for (let [kills, hasFailed] = [0, false]; ; ) {
    const clean = request.clean || hasFailed;
    const result = await runCheck(runner, { ...request, tasks: [], clean, hasFailed }, signal);
    if (result.outcome === "failed" && !hasFailed) hasFailed = true;
    else if (result.outcome !== "killed" || ++kills === KILLS) return result;
  }
}

/** Waits for the runner that was given a check. Null if that runner has left, or could not run it. */
async function delegate(runner: Runner, check: RunningCheck, signal: AbortSignal): Promise<CheckResult | null> {
  const { id, on, workspace } = check;
  const end = (signal: AbortSignal): Promise<CheckResult | null | undefined> =>
    watchTeam(runner, signal, ({ checks }) => {
      const current = checks.find((other) => other.id === id);
      return !current || current.state === "ended" ? (current?.result ?? null) : undefined;
    });
  if ("commit" in on && runner.team.remote) await runner.result?.offer(on.commit, workspace);
  await runner.write((tx, team) => signalCheck(tx, team, id, "running"));
  const result = await end(signal);
  if (result === undefined && !runner.departure) {
    await runner.write((tx, team) => signalCheck(tx, team, id, "unwanted"));
    await end(runner.signal);
  }
  signal.throwIfAborted();
  if (result?.rewritten) await runner.result?.fetch([result.rewritten.commit]);
  return result ?? null;
}

/** Runs a check that the lander has given to this runner. */
export async function runGivenCheck(runner: Runner, id: string): Promise<void> {
  const findIn = (team: Team): RunningCheck | undefined => checksGivenTo(team, runner.id).find((one) => one.id === id);
  const check = findIn(await readTeam(runner));
  if (!check) return;
  const over = new AbortController();
  const signal = AbortSignal.any([runner.signal, over.signal]);
  const watching = watchTeam(runner, signal, (team) => findIn(team)?.state !== "running" || undefined);
  runner.background(watching.finally(() => over.abort()));
  let result: CheckResult | null = null;
  try {
    if ("commit" in check.on) await runner.result?.fetch([check.on.commit]);
    const found = await execute(runner, check, signal);
    if (found.rewritten) await runner.result?.offer(found.rewritten.commit, check.workspace);
    result = found;
  } catch (error) {
    if (!signal.aborted) await handleFault(runner, error);
  } finally {
    over.abort();
  }
  if (!runner.departure) await runner.write((tx, team) => reportCheck(tx, team, id, result));
}

/** Puts a workspace at the commit, runs `setup` if it is due and then the check, and looks at what the check changed. */
async function execute(runner: Runner, check: RunningCheck, signal: AbortSignal): Promise<CheckResult> {
  const { on, command } = check;
  const { setup } = runner.settings;
  const commit = "commit" in on ? on.commit : null;
  const workspace = commit === null ? null : runner.workspace(check.workspace);
  if (commit && workspace) await workspace.reset(commit, { fresh: await needsNewFolder(check, workspace, commit) });
  signal.throwIfAborted();

  const folder = "folder" in on ? on.folder : (workspace?.folder ?? "");
  // A check runs agents' code, so it has the same sandbox as they have.
  const who = { name: check.workspace, task: onlyTaskOf(check), mode: runner.settings.permissions };
  await using executor = await openExecutor(runner, { ...who, folder });
  const failedSetup =
    setup !== null && !workspace && command === null
      ? await runSetup(runner, executor, setup, signal)
      : await setUpWorkspace(runner, workspace, executor, signal);
  await workspace?.scrub();
  const ran = failedSetup ?? (await runCommand(runner, executor, check, signal));
  await executor.shell.close();

  const { passed, killed, timedOut, how, output } = ran;
  if (!passed) await assertDiskSpace(runner);
  const result: CheckResult = {
    outcome: passed ? "passed" : timedOut ? "timeout" : killed ? "killed" : "failed",
    command: runner.redact((failedSetup ? setup : command) ?? ""),
    how,
    output,
    clean: setup === null || !workspace || (await workspace.lastSetup()).commit === commit,
    rewritten: null,
  };
  return passed && command && commit && workspace ? withRewrites(runner, workspace, commit, result) : result;
}

async function runCommand(runner: Runner, executor: Executor, check: RunningCheck, signal: AbortSignal): Promise<Ran> {
  if (check.command === null) return { passed: true, killed: false, timedOut: false, how: "", output: "" };
  if (runner.settings.setup !== null) await runner.write((tx, team) => endCheckSetup(tx, team, check.id));
  const letAgentsStart = (): void => runner.background(runner.write((tx, team) => assumeGreenBase(tx, team, check.id)));
  const timer = check.purpose === "base" && !check.hasFailed ? setTimeout(letAgentsStart, SURVIVAL_MS) : undefined;
  return runLogged(runner, executor, check.command, runner.settings.timeouts.check, signal).finally(() =>
    clearTimeout(timer),
  );
}

/** Whether `setup` must run on this very commit: the check is to be `clean`, or `setup` builds the project's code. */
async function needsNewFolder(check: RunningCheck, workspace: Workspace, commit: string): Promise<boolean> {
  // What made the base red before may have been mended since, in a file that `setup` reads.
  if (check.purpose === "base" && check.clean && !check.hasFailed) return true;
  const setup = await workspace.lastSetup();
  return (check.clean || setup.builds) && setup.commit !== commit;
}

/** Adds to `result` what the check changed in tracked files. If it changed any, it has passed on other code than `commit`. */
async function withRewrites(
  runner: Runner,
  workspace: Workspace,
  commit: string,
  result: CheckResult,
): Promise<CheckResult> {
  const tree = await workspace.rewrittenTree();
  if (tree === null) return result;
  const { repository } = workspace.result;
  const message = `Apply what the check rewrote\n\nTeamwright-Team: ${runner.team.name}\n`;
  const rewritten = await repository.commit(tree, [commit], message);
  const guarded = await protectedChanges(repository, commit, rewritten, protectionOf(runner.settings));
  if (guarded.length > 0)
    return { ...result, outcome: "failed", how: `rewrote protected files (${guarded.slice(0, 10).join(", ")})` };
  const files = (await repository.changedFiles(commit, rewritten)).slice(0, 20).map(({ path }) => path);
  return { ...result, rewritten: { commit: rewritten, files } };
}

export function readTeam(runner: Runner): Promise<Team> {
  return runner.read((reader) => getTeam(reader, runner.team.name));
}

/** Looks at the team after each change to its board, until `look` finds something. Undefined if `signal` comes first. */
function watchTeam<T>(
  runner: Runner,
  signal: AbortSignal,
  look: (team: Team) => T | undefined,
): Promise<T | undefined> {
  return waitFor(runner.installation.store, runner.team.name, signal, async () => look(await readTeam(runner)));
}
