import { isProblem, messageOf } from "../../model/errors.ts";
import { printJson, say } from "./output.ts";

export const exit = { success: 0, failure: 1, usage: 2, paused: 3, interrupted: 130 } as const;

/** Says what went wrong, and gives the exit status for it. Only a bug shows its stack. */
export function reportError(error: unknown, json: boolean): number {
  const code = isProblem(error) ? error.code : isSystemError(error) ? "unavailable" : "bug";
  const message = messageOf(error);
  say(`error: ${message}`);
  if (code === "bug") say(`This is a bug in Teamwright.\n${error instanceof Error ? error.stack : ""}`);
  if (json) printJson({ error: { code, message } });
  return code === "invalid" || code === "unknown" ? exit.usage : exit.failure;
}

/**
 * Whether it is an error of the operating system, such as a full disk. Its message already names the call and the path.
 */
function isSystemError(error: unknown): boolean {
  return error instanceof Error && "syscall" in error;
}
