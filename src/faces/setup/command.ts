import type { Command } from "commander";
import { programNames } from "../../agents/programs/index.ts";
import { command, handler } from "../cli/command.ts";
import { withSettings } from "../cli/team-options.ts";
import { filled, idList } from "../cli/values.ts";
import type { DoctorOptions } from "./doctor.ts";
import type { ImportOptions } from "./import.ts";
import type { InitOptions } from "./init.ts";

export function declare(program: Command): void {
  command(program, "init", "Write teamwright.yaml, and offer Teamwright's tools to your agent")
    .option(
      "--register <agents>",
      `register \`teamwright mcp\` with any of ${programNames.join(", ")}, without asking`,
      idList,
    )
    .action(handler<InitOptions>(async (invocation) => (await import("./init.ts")).init(invocation)));

  command(program, "doctor", "Try each piece, and say how to mend what fails")
    .option("--config <file>", "a trusted configuration file, in place of the repository's", filled)
    .option("--download", "fetch the programs of logged-in agents that are not installed, and try them too")
    .option("--no-check", "do not run `setup` and the check")
    .action(handler<DoctorOptions>(async (invocation) => (await import("./doctor.ts")).doctor(invocation)));

  const from = program.command("import").description("Take over a team from another program");
  const claude = command(
    from,
    "claude <team>",
    "Take over a Claude Code team: its roster, tasks and unread mail. See docs/claude-code.md",
  )
    .option("--team <name>", "its name here (default: the same)")
    .option("--base <ref>", "the commit to start from (default: HEAD)", filled)
    .option("--branch <name>", "the result branch (default: teamwright/TEAM)", filled)
    .option("--include-dirty", "start from your uncommitted files too");
  withSettings(claude).action(
    handler<ImportOptions, [string]>(async (invocation, team) =>
      (await import("./import.ts")).importClaude(invocation, team),
    ),
  );
}
