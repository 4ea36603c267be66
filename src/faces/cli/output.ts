import { isatty } from "node:tty";
import { isProblem, messageOf } from "../../model/errors.ts";
import { literal, plain } from "../text/layout.ts";

/** Whether standard input, output and error are all a terminal. */
export function onTerminal(): boolean {
  return [0, 1, 2].every(isatty) && process.env.TERM !== "dumb";
}

/** Prints a command's result, on standard output. */
export function print(text: string): void {
  if (text) process.stdout.write(`${plain(text).replace(/\n$/, "")}\n`);
}

export function printJson(value: unknown, indentation = 2): void {
  // JSON.stringify lets some control codes through, and `literal` spells them as JSON does.
  process.stdout.write(`${literal(JSON.stringify(value ?? null, null, indentation))}\n`);
}

/** Prints progress or advice, on standard error. */
export function say(text: string): void {
  if (text) process.stderr.write(`${plain(text)}\n`);
}

export function warn(warnings: readonly string[]): void {
  for (const warning of warnings) say(`warning: ${warning}`);
}

/** Asks a person at the terminal. Ctrl+C and `signal` count as no. */
export async function confirm(message: string, initialValue: boolean, signal?: AbortSignal): Promise<boolean> {
  const prompts = await import("@clack/prompts");
  return (await prompts.confirm({ message: plain(message), initialValue, signal, output: process.stderr })) === true;
}

const closed = new AbortController();

/** Aborts when standard output takes no more, as after `| head`. */
export const outputClosed: AbortSignal = closed.signal;

/** Keeps the process running when the reader of its output has closed the pipe. */
export function surviveClosedPipes(): void {
  process.stdout.on("error", (error) => closed.abort(error));
  process.stderr.on("error", () => {});
}

/** Exits once standard output and error have been flushed. */
export async function flushAndExit(status: number): Promise<never> {
  const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write("", done));
  await flush(process.stdout);
  const fault: NodeJS.ErrnoException | undefined = outputClosed.reason ?? process.stdout.errored ?? undefined;
  const lost = fault !== undefined && fault.code !== "EPIPE" && fault.code !== "EIO";
  if (lost) say(`error: the output could not be written: ${fault.message}`);
  await flush(process.stderr);
  process.exit(lost ? status || 1 : status);
}

export const exit = { success: 0, failure: 1, usage: 2, paused: 3, interrupted: 130 } as const;

/** Says what went wrong, and gives the exit status for it. Only a bug shows its stack. */
export function reportError(error: unknown, json: boolean): number {
  // The message of an error of the operating system, such as a full disk, already names the call and the path.
  const isSystemError = error instanceof Error && "syscall" in error;
  const code = isProblem(error) ? error.code : isSystemError ? "unavailable" : "bug";
  const message = messageOf(error);
  say(`error: ${message}`);
  if (code === "bug") say(`This is a bug in Teamwright.\n${error instanceof Error ? error.stack : ""}`);
  if (json) printJson({ error: { code, message } });
  return code === "invalid" || code === "unknown" ? exit.usage : exit.failure;
}
