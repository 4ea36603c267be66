import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { limits } from "../model/limits.ts";
import { quoted } from "../model/text.ts";
import { type Child, startChild } from "./child.ts";
import { awakeTimeout } from "./clock.ts";
import { liveRunners, marked } from "./marks.ts";
import { type Captured, capture, type RunOptions, tooMuchOutput } from "./run.ts";

// To start a program, Node forks itself and blocks until that is done, which takes longer than most runs of git do.
// A runner starts git twenty times for each task, so it keeps a few shells to do that for it. Each reads one command after
// another from its input.

interface QuickOptions extends Pick<RunOptions, "cwd" | "env" | "timeoutMs"> {
  /** Variables for this run alone. Runs with the same `env` share shells. */
  own: Record<string, string>;
  input?: string | undefined;
}

/** Input reaches a shell as a part of its script, which some read a byte at a time. */
const INPUT_LENGTH = 16_384;
const IDLE_MS = 10_000;
/** How a shell says that a program, or here its folder, was not found. */
const NOT_FOUND = 127;
/** A shell prints this on both streams after each command, followed by the exit status in three digits. */
const END = randomUUID();

/** The shells that wait for a command, each with its environment and the timer that will end it. */
const idle = new Map<Child, { key: string; timer: NodeJS.Timeout }>();

/** Like `capture`, for a short program that leaves no process behind. */
export async function captureQuickly(argv: readonly string[], options: QuickOptions): Promise<Captured> {
  const { env, own, input = "" } = options;
  if (liveRunners.size > 0 && input.length <= INPUT_LENGTH && !argv.join().includes("\0")) {
    const key = JSON.stringify(marked(env));
    const [waiting] = [...idle].findLast(([shell, one]) => one.key === key && shell.stdin.writable) ?? [];
    const shell = waiting ? takeOut(waiting) : startChild(["/bin/sh"], { cwd: "/", env });
    const outcome = await runIn(shell, argv, options);
    if (outcome.ended === "exited" && liveRunners.size > 0)
      idle.set(shell, { key, timer: setTimeout(() => takeOut(shell).stop(), IDLE_MS) });
    else await shell.stop();
    // Only Node's own error says what was not found.
    if (outcome.code !== NOT_FOUND) return outcome;
  }
  return capture(argv, { ...options, env: { ...env, ...own } });
}

export async function endIdleShells(): Promise<void> {
  await Promise.all([...idle.keys()].map((shell) => takeOut(shell).stop()));
}

function takeOut(shell: Child): Child {
  clearTimeout(idle.get(shell)?.timer);
  idle.delete(shell);
  return shell;
}

async function runIn(
  shell: Child,
  argv: readonly string[],
  { cwd, own, input, timeoutMs }: QuickOptions,
): Promise<Captured> {
  const exports = Object.entries(own).map(([name, value]) => `export ${name}=${quoted(value)}`);
  const steps = [`cd ${quoted(resolve(cwd))} || exit ${NOT_FOUND}`, ...exports, `exec ${argv.map(quoted).join(" ")}`];
  const program = `(${steps.join("; ")})`;
  const escaped = input?.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000");
  const fed = escaped ? `printf %b ${quoted(escaped)} | ${program}` : `${program} </dev/null`;
  shell.stdin.write(`${fed}; printf ${END}%03d $?; printf ${END}000 >&2\n`);

  let cutShort: Captured["ended"] = "killed";
  const cancelDeadline = awakeTimeout(timeoutMs, () => {
    cutShort = "timeout";
    void shell.stop();
  });
  const [[stdout, status], [stderr]] = await Promise.all([read(shell, "stdout"), read(shell, "stderr")]);
  cancelDeadline();
  if (stdout.length + stderr.length > limits.capturedOutput) throw tooMuchOutput(argv);
  // A shell adds 128 to the number of a signal. Git itself exits with 128 and 129, and with 255 on some errors.
  const code = status !== null && status > 129 && status < 255 ? null : status;
  const output = (stdout.slice(-limits.outputTail) + stderr).slice(-limits.outputTail).toWellFormed();
  return { code, ended: code === null ? cutShort : "exited", stdout, stderr, output };
}

/** What the command prints on one stream, and its status unless the shell ends first. */
function read(shell: Child, name: "stdout" | "stderr"): Promise<[text: string, status: number | null]> {
  const stream = shell[name].setEncoding("utf8");
  const length = END.length + 3;
  return new Promise((resolve) => {
    let [text, tail] = ["", ""];
    const finish = (): void => {
      stream.off("data", take).off("close", finish);
      resolve(tail.startsWith(END) ? [text.slice(0, -length), Number(tail.slice(-3))] : [text, null]);
    };
    const take = (piece: string): void => {
      text += piece;
      tail = (tail + piece).slice(-length);
      if (text.length > limits.capturedOutput + length) void shell.stop();
      else if (tail.length === length && tail.startsWith(END)) finish();
    };
    if (stream.closed) finish();
    else stream.on("data", take).on("close", finish);
  });
}
