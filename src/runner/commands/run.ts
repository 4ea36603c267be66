import { maskTail } from "../../agents/masked.ts";
import type { Shell } from "../../guard/shell.ts";
import type { Runner } from "../context.ts";
import { type Executor, openSetupShell } from "./executor.ts";
import { admitOnlooker } from "./onlooker.ts";

export interface Ran {
  passed: boolean;
  /** A signal ended it, which says nothing of its work. */
  killed: boolean;
  timedOut: boolean;
  /** How it ended, to follow the command's name in a sentence. */
  how: string;
  /** The end of what it printed, without keys. */
  output: string;
}

/** How a shell, and so the sandbox, says that SIGKILL ended what it ran. */
const KILLED_CHILD = 137;

/** Runs a task's command, `setup` or a check to its end or its deadline, and keeps its output as a transcript. */
export async function runAt(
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
    const hows = { exited: `exited with ${code}`, timeout: `ran past its limit of ${minutes} minutes` };
    const how = ended === "exited" || ended === "timeout" ? hows[ended] : "was killed";
    if (code !== 0) transcript.add("note", `It ${how}.`);
    return {
      passed: code === 0,
      killed: ended === "killed" || code === KILLED_CHILD,
      timedOut: ended === "timeout",
      how,
      output: tail,
    };
  } finally {
    runner.background(() => transcript.close(tail));
  }
}

/** Runs `setup` in a workspace. It is no part of the member's work, so its `teamwright` cannot act for the member. */
export async function runSetup(runner: Runner, executor: Executor, setup: string, signal: AbortSignal): Promise<Ran> {
  const { token, revoke } = admitOnlooker(runner, executor.folder);
  let shell: Shell | undefined;
  try {
    shell = await openSetupShell(runner, { ...executor, token });
    return await runAt(runner, { ...executor, shell }, setup, runner.settings.timeouts.setup, signal);
  } finally {
    revoke();
    await shell?.close();
  }
}
