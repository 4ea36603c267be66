import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { limits } from "../model/limits.ts";
import { quoted } from "../model/text.ts";
import { type Child, startChild } from "./child.ts";
import { awakeTimeout } from "./clock.ts";
import { type Env, liveMarks, marked } from "./marks.ts";
import { type Captured, capture, type RunOptions, tooMuchOutput } from "./run.ts";

// To start a program, Node forks itself and blocks until that is done, which takes longer than most runs of git do.
// A runner starts git twenty times for each task, so it keeps a few shells, the starters, to do that for it. Each reads
// one command after another from its input.

export interface QuickOptions extends Pick<RunOptions, "cwd" | "env" | "timeoutMs"> {
  /** Variables for this run alone. Runs with the same `env` share shells. */
  own: Record<string, string>;
  input?: string | undefined;
}

/** Input reaches a shell as a part of its script, which some read a byte at a time. */
const INPUT_LENGTH = 16_384;
const IDLE_MS = 10_000;
/** How a shell says that a program, or here its folder, was not found. */
const NOT_FOUND = 127;
/** A shell adds 128 to the number of a signal. Git itself exits with 128 and 129, and with 255 on some errors. */
const isSignal = (status: number): boolean => status > 129 && status < 255;

const idle = new Set<Starter>();

/** Like `capture`, for a short program that leaves no process behind. */
export async function captureQuickly(argv: readonly string[], options: QuickOptions): Promise<Captured> {
  const { env, own, input = "" } = options;
  if (liveMarks.size > 0 && input.length <= INPUT_LENGTH && !argv.join().includes("\0")) {
    const key = JSON.stringify(marked(env));
    const starter = [...idle].findLast((one) => one.key === key) ?? new Starter(key, env);
    const outcome = await starter.run(argv, options);
    // Only Node's own error says what was not found.
    if (outcome.code !== NOT_FOUND) return outcome;
  }
  return capture(argv, { ...options, env: { ...env, ...own } });
}

/** Ends the shells that wait for work. */
export async function dismissStarters(): Promise<void> {
  await Promise.all([...idle].map((starter) => starter.dismiss()));
}

class Starter {
  readonly key: string;
  readonly #shell: Child;
  /** Follows a program's output on each stream, and is followed by three digits: on stdout, its exit status. */
  readonly #end = randomUUID();
  #gone = false;
  #linger: NodeJS.Timeout | undefined;
  #onGone = (): void => {};

  constructor(key: string, env: Env) {
    this.key = key;
    this.#shell = startChild(["/bin/sh"], { cwd: "/", env });
    void this.#shell.exited.then(() => {
      this.#gone = true;
      this.#leaveIdle();
      this.#onGone();
    });
  }

  async run(argv: readonly string[], { cwd, own, input, timeoutMs }: QuickOptions): Promise<Captured> {
    this.#leaveIdle();
    const { stdin, stop } = this.#shell;
    const exports = Object.entries(own).map(([name, value]) => `export ${name}=${quoted(value)}`);
    const steps = [`cd ${quoted(resolve(cwd))} || exit ${NOT_FOUND}`, ...exports, `exec ${argv.map(quoted).join(" ")}`];
    const program = `(${steps.join("; ")})`;
    const escaped = input?.replaceAll("\\", "\\\\").replaceAll("\0", "\\0000");
    const fed = escaped ? `printf %b ${quoted(escaped)} | ${program}` : `${program} </dev/null`;
    stdin.write(`${fed}; printf ${this.#end}%03d $?; printf ${this.#end}000 >&2\n`);

    let ended: Captured["ended"] = "killed";
    const cancelDeadline = awakeTimeout(timeoutMs, () => {
      ended = "timeout";
      void stop();
    });
    const gone = new Promise<void>((resolve) => {
      this.#onGone = resolve;
    });
    const [out, err] = await Promise.all([this.#read("stdout", gone), this.#read("stderr", gone)]).finally(
      cancelDeadline,
    );
    if (out.text.length + err.text.length > limits.capturedOutput) throw tooMuchOutput(argv);
    if (!this.#gone) {
      idle.add(this);
      this.#linger = setTimeout(() => this.dismiss(), liveMarks.size > 0 ? IDLE_MS : 0);
    }
    const code = out.status !== null && !isSignal(out.status) ? out.status : null;
    const output = (out.text.slice(-limits.outputTail) + err.text).slice(-limits.outputTail).toWellFormed();
    return { code, ended: code === null ? ended : "exited", stdout: out.text, stderr: err.text, output };
  }

  async dismiss(): Promise<void> {
    this.#leaveIdle();
    this.#shell.stdin.end();
    await this.#shell.exited;
  }

  #leaveIdle(): void {
    idle.delete(this);
    clearTimeout(this.#linger);
  }

  /** What the program printed, and its status unless the shell has gone first. */
  async #read(name: "stdout" | "stderr", gone: Promise<void>): Promise<{ text: string; status: number | null }> {
    const stream: Readable = this.#shell[name];
    const length = this.#end.length + 3;
    const ended = Promise.withResolvers<void>();
    let [text, tail] = ["", ""];
    const take = (piece: string): void => {
      text += piece;
      tail = (tail + piece).slice(-length);
      if (text.length > limits.capturedOutput + length) void this.#shell.stop();
      else if (tail.length === length && tail.startsWith(this.#end)) ended.resolve();
    };
    stream.setEncoding("utf8").on("data", take);
    await Promise.race([ended.promise, gone]);
    stream.off("data", take);
    return tail.startsWith(this.#end)
      ? { text: text.slice(0, -length), status: Number(tail.slice(-3)) }
      : { text, status: null };
  }
}
