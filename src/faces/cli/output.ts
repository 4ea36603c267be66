import { isatty } from "node:tty";
import { literal, plain } from "../text/plain.ts";

/** Whether standard input, output and error are all a terminal. */
export function onTerminal(): boolean {
  return [0, 1, 2].every(isatty) && process.env.TERM !== "dumb";
}

/** The result, on standard output. */
export function print(text: string): void {
  if (text) process.stdout.write(`${plain(text).replace(/\n$/, "")}\n`);
}

export function printJson(value: unknown, indentation = 2): void {
  // JSON.stringify lets some control codes through, and `literal` spells them as JSON does.
  process.stdout.write(`${literal(JSON.stringify(value ?? null, null, indentation))}\n`);
}

/** Progress and advice, on standard error. */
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
export function outliveReaders(): void {
  process.stdout.on("error", (error) => closed.abort(error));
  process.stderr.on("error", () => {});
}

/** Exits once standard output and error have been flushed. */
export async function leave(status: number): Promise<never> {
  const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write("", done));
  await flush(process.stdout);
  const fault: NodeJS.ErrnoException | undefined = outputClosed.reason ?? process.stdout.errored ?? undefined;
  const lost = fault !== undefined && fault.code !== "EPIPE" && fault.code !== "EIO";
  if (lost) say(`error: the output could not be written: ${fault.message}`);
  await flush(process.stderr);
  process.exit(lost ? status || 1 : status);
}
