// Starting the user's editor, or a command of theirs, in a folder that was made for them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { type Command, Option } from "commander";
import { Problem } from "../../model/errors.ts";
import { exit } from "./output.ts";
import { filled } from "./values.ts";

export interface StartFlags {
  edit?: boolean;
  run?: string;
}

export function withStartFlags(command: Command): Command {
  return command
    .addOption(new Option("--edit", "start your editor there: $VISUAL, or else $EDITOR").conflicts("run"))
    .option("--run <command>", "run a command there, as you and with no sandbox", filled);
}

/** The shell command that the flags ask for, if any. */
export function commandToStart({ edit, run }: StartFlags): string | undefined {
  if (!edit) return run;
  const editor = process.env.VISUAL || process.env.EDITOR;
  if (!editor) throw new Problem("invalid", "neither $VISUAL nor $EDITOR is set. Name your editor: --run 'code .'");
  return `${editor} .`;
}

/** Runs a command on the user's terminal, and returns its exit status. With `json`, it prints to standard error. */
export async function startIn(
  folder: string,
  command: string,
  { variables, json }: { variables: Record<string, string>; json: boolean },
): Promise<number> {
  const env = { ...process.env, ...variables, PWD: folder };
  const child = spawn(command, { shell: true, cwd: folder, env, stdio: [0, json ? 2 : 1, 2] });
  // Ctrl+C reaches the command too, which decides what that means.
  const ignore = (): void => {};
  process.on("SIGINT", ignore);
  const [code] = await once(child, "exit").finally(() => process.off("SIGINT", ignore));
  return code ?? exit.interrupted;
}
