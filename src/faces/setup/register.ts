import { locate } from "../../agents/acp/install.ts";
import type { KnownProgram } from "../../agents/acp/preset.ts";
import { programNames, programs } from "../../agents/programs/index.ts";
import { findProgram } from "../../guard/programs.ts";
import { Problem } from "../../model/errors.ts";
import { nameKey, suggest } from "../../model/names.ts";
import { shellWord } from "../../model/text.ts";
import { run } from "../../process/run.ts";
import { selfCommand } from "../../process/self.ts";

export interface Registration {
  agent: string;
  /** The shell line that registers it. */
  command: string;
  registered: boolean;
  error: string | null;
}

/** The agent program that the user named. */
export function programNamed(typed: string): KnownProgram {
  const program = programs.find(({ name }) => name === nameKey(typed));
  if (program) return program;
  throw new Problem("invalid", `--register: there is no agent program "${typed}".${suggest(typed, programNames)}`);
}

function commandFor(program: KnownProgram): string[] {
  // What npx or an npm script puts on PATH is gone by the time that the agent starts the server.
  return [program.name, ...program.register, ...(findProgram("teamwright") ? ["teamwright"] : selfCommand()), "mcp"];
}

export function unregistered(program: KnownProgram): Registration {
  return { agent: program.name, command: commandFor(program).map(shellWord).join(" "), registered: false, error: null };
}

/** Has the program add `teamwright mcp` to its own settings. */
export async function register(program: KnownProgram): Promise<Registration> {
  const { env } = process;
  if (!locate(program.name, env)) return { ...unregistered(program), error: `"${program.name}" is not on PATH.` };
  const { code, ended, output } = await run(commandFor(program), { cwd: process.cwd(), env, timeoutMs: 120_000 });
  // Claude Code refuses a name that it has, where the others replace it.
  const registered = code === 0 || /already exists/.test(output);
  return {
    ...unregistered(program),
    registered,
    error: registered ? null : output.trim() || `it ended as "${ended}".`,
  };
}
