import { maskTail } from "../../agents/masked.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import type { Runner } from "../context.ts";
import { type Executor, openForSetup } from "./executor.ts";

/** How a command has ended. */
export interface Ran {
  passed: boolean;
  /** A signal ended it, which says nothing of its work. */
  killed: boolean;
  timedOut: boolean;
  /** How it ended, to follow the command's name in a sentence. */
  how: string;
  /** The end of what it printed, with secrets masked. */
  output: string;
}

/** How a shell, and so the sandbox, says that SIGKILL ended what it ran. */
const KILLED_CHILD = 137;

/** Runs a task's command, `setup` or a check to its end or its deadline, and keeps its output as a transcript. */
export async function runLogged(
  runner: Runner,
  executor: Executor,
  command: string,
  minutes: number,
  signal: AbortSignal,
): Promise<Ran> {
  const transcript = runner.transcript(executor.name, executor.task);
  transcript.add("tool", `$ ${command}`);
  let tail = "";
  try {
    const { code, ended, output } = await executor.shell.run(command, {
      timeoutMs: minutes * 60_000,
      signal,
      onOutput: (text) => transcript.stream("output", text),
    });
    tail = maskTail(output, runner.redact);
    signal.throwIfAborted();
    const how = {
      exited: `exited with ${code}`,
      timeout: `ran past its limit of ${minutes} minutes`,
      killed: "was killed",
      aborted: "was killed",
    }[ended];
    if (code !== 0) transcript.add("note", `It ${how}.`);
    return {
      passed: code === 0,
      killed: ended === "killed" || code === KILLED_CHILD,
      timedOut: ended === "timeout",
      how,
      output: tail,
    };
  } finally {
    runner.background(transcript.close(tail));
  }
}

/** Runs the team's `setup` in the executor's folder, unless `workspace` has had it already. Returns only a failure. */
export async function setUpWorkspace(
  runner: Runner,
  workspace: Workspace | null,
  executor: Executor,
  signal: AbortSignal,
): Promise<Ran | null> {
  const { setup } = runner.settings;
  if (setup === null || !workspace) return null;
  let failure: Ran | null = null;
  // `setup` may build inside the copies of path dependencies, so it must run again when one has been copied anew.
  await workspace.ensureSetup([setup, ...executor.copyIds].join("\0"), async () => {
    failure = await runSetup(runner, executor, setup, signal);
    return failure === null;
  });
  return failure;
}

/** Runs `setup` in the executor's folder. Returns only a failure. */
export async function runSetup(
  runner: Runner,
  executor: Executor,
  setup: string,
  signal: AbortSignal,
): Promise<Ran | null> {
  await using forSetup = await openForSetup(runner, executor);
  const ran = await runLogged(runner, forSetup, setup, runner.settings.timeouts.setup, signal);
  return ran.passed ? null : ran;
}
