import type { Command } from "commander";
import { Problem } from "../../../model/errors.ts";
import { limits } from "../../../model/limits.ts";
import { calls, group, handler, teamCommand } from "../command.ts";

export function declare(program: Command): void {
  const memory = group(program, "memory", "Read and write a team's or a profile's notes");
  const noteCommand = (usage: string, summary: string, isDefault = false): Command =>
    teamCommand(memory, usage, summary, { isDefault }).option("--profile <name>", "this profile's, not the team's");
  const read = calls("memory.read", ({ text }) => text || "There are no notes.");

  noteCommand("index", "Show the index of the notes. `memory` alone does the same", true).action(read);
  noteCommand("read <path>", "Show a note").action(read);
  noteCommand("write <path> <text>", 'Write a note. A text of - is read from standard input, and "" removes the note')
    .option("--append", "add to its end")
    .action(
      handler<{ append?: boolean }, [string, string]>(async ({ call, team, show, options }, path, given) => {
        const text = given === "-" ? await standardInput() : given;
        const verb = text.trim() === "" && !options.append ? "Removed" : "Wrote";
        show(await call("memory.write", { team, path, text, ...options }), ({ path }) => `${verb} ${path}`);
      }),
    );
}

async function standardInput(): Promise<string> {
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > limits.textLength)
      throw new Problem("invalid", `a note holds at most ${limits.textLength} characters. Split it.`);
  }
  // A pipe whose first command failed must not remove the note.
  if (text.trim() === "") throw new Problem("invalid", 'standard input is empty. To remove a note, write "" to it.');
  return text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}
