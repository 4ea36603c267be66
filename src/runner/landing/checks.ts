import type { Action } from "../../actions/action.ts";
import { perform } from "../../actions/action.ts";
import type { Session } from "../../actions/context.ts";
import { actions } from "../../actions/index.ts";
import { CHECK } from "../../model/names.ts";
import { awakeNow } from "../../process/clock.ts";
import { mailForModel } from "../../views/mail.ts";
import { type Executor, openExecutor } from "../commands/executor.ts";
import { type Ran, runAt, runSetup } from "../commands/run.ts";
import type { Runner } from "../context.ts";
import { needRoom } from "../disk.ts";

export interface Trial {
  /** Null tries `setup` alone. */
  command: string | null;
  /** The commit to check, in a workspace that no agent uses, or a folder to check as it is. */
  on: { commit: string } | { folder: string };
  /** The tasks whose changes are on trial. */
  tasks: string[];
  /** Makes the workspace anew, and so runs `setup` on this very commit. */
  fresh?: boolean;
}

export type Checked = Ran & { command: string };

/** A check that is killed has said nothing of the code, unless it is killed this many times in a row. */
const KILLS = 3;

/** Runs a check, and a red one once more. If it passes then, it is reported as flaky. */
export async function checkTwice(runner: Runner, trial: Trial): Promise<Checked> {
  const first = await check(runner, trial);
  return first.passed ? first : check(runner, { ...trial, fresh: false }, true);
}

/** Gets one verdict from a check. `wasRed` says that the same has just failed, and someone may be blamed. */
export async function check(runner: Runner, trial: Trial, wasRed = false): Promise<Checked> {
  const { tasks } = trial;
  const subject = { team: runner.team.name, task: onlyTaskOf(trial) };
  const command = runner.redact(trial.command ?? runner.settings.setup ?? "");
  await runner.write(async (tx) => tx.emit(subject, { type: "check.started", command, tasks }));
  const began = awakeNow();
  let checked = await runTrial(runner, trial);
  for (let kills = 1; checked.killed && kills < KILLS; kills++) {
    runner.warn(`\`${checked.command}\` was killed, so it is run again.`);
    checked = await runTrial(runner, trial);
  }
  const flaky = wasRed && checked.passed;
  if (wasRed && !checked.passed && (await isSetupOlder(runner, trial)))
    checked = await runTrial(runner, { ...trial, fresh: true });
  if (!checked.passed) await needRoom(runner);
  const ended = {
    command: checked.command || command,
    tasks,
    passed: checked.passed,
    ms: Math.round(awakeNow() - began),
  };
  await runner.write(async (tx) => tx.emit(subject, { type: "check.ended", ...ended, flaky }));
  return checked;
}

function onlyTaskOf({ tasks }: Trial): string | null {
  return tasks.length === 1 ? (tasks[0] ?? null) : null;
}

/** Whether the check's workspace was set up on another commit, so that what setup made there may be out of date. */
export async function isSetupOlder(runner: Runner, { on }: Pick<Trial, "on">): Promise<boolean> {
  if (!("commit" in on) || runner.settings.setup === null) return false;
  return (await runner.workspace(CHECK)?.lastSetup())?.commit !== on.commit;
}

async function runTrial(runner: Runner, trial: Trial): Promise<Checked> {
  const { on, command } = trial;
  const { setup, timeouts } = runner.settings;
  const workspace = "commit" in on ? runner.workspace(CHECK) : null;
  if ("commit" in on && workspace) {
    const last = await workspace.lastSetup();
    await workspace.reset(on.commit, { fresh: trial.fresh || (last.builds && last.commit !== on.commit) });
  }
  const folder = "folder" in on ? on.folder : (workspace?.folder ?? "");
  return withExecutor(runner, folder, onlyTaskOf(trial), async (executor) => {
    let last: Checked = { passed: true, killed: false, how: "", output: "", command: "" };
    const note = (line: string, ran: Ran): boolean => {
      last = { ...ran, command: runner.redact(line) };
      return ran.passed;
    };
    const run = async (line: string, minutes: number): Promise<boolean> =>
      note(line, await runAt(runner, executor, line, minutes, runner.signal));
    if (setup !== null && workspace)
      await workspace.ensureSetup(setup, async () =>
        note(setup, await runSetup(runner, executor, setup, runner.signal)),
      );
    else if (command === null) await run(setup ?? "", timeouts.setup);
    await workspace?.scrub();
    if (last.passed && command !== null) await run(command, timeouts.check);
    return last;
  });
}

/** A check runs agents' code, so it is fenced in as they are, and its `teamwright` may only look. */
async function withExecutor<T>(
  runner: Runner,
  folder: string,
  task: string | null,
  work: (executor: Executor) => Promise<T>,
): Promise<T> {
  const { installation, team, settings } = runner;
  const session: Session = {
    team: team.name,
    rights: "read-only",
    profile: null,
    proposing: false,
    ticket: null,
    workspace: null,
    folder,
    env: {},
    hops: 0,
    waitMs: 0,
    readMail: mailForModel,
    submitsAs() {},
    hasEdits: async () => false,
    wait: (_, work) => work(),
  };
  const actor = { role: "check", name: CHECK, session } as const;
  const { token, revoke } = runner.gateway.admit((name, input, signal) =>
    perform(actions[name] as Action, { ...installation, actor, signal }, input),
  );
  let executor: Executor | undefined;
  try {
    const mode = settings.permissions;
    executor = await openExecutor(runner, { name: CHECK, task, folder, borrowed: false, mode, profile: null, token });
    return await work(executor);
  } finally {
    revoke();
    await executor?.shell.close();
  }
}
