import type { Command } from "commander";
import type { Imported } from "../../../actions/teams/import.ts";
import { programNames } from "../../../agents/programs/index.ts";
import { counted } from "../../../model/text.ts";
import { paragraphs } from "../../text/layout.ts";
import { drawStatus } from "../../text/status.ts";
import { command, handler, type Invocation, lazyHandler } from "../command.ts";
import { say, warn } from "../output.ts";
import { newTeamOf, type PlaceFlags, type SettingFlags, withSettings } from "../team-options.ts";
import { filled, idList, keywordArgument } from "../values.ts";

export function declare(program: Command): void {
  command(program, "init", "Write teamwright.yaml, and offer Teamwright's tools to your agent")
    .option(
      "--register <agents>",
      `register \`teamwright mcp\` with any of ${programNames.join(", ")}, without asking`,
      idList,
    )
    .action(lazyHandler("init", () => import("../../setup/init.ts")));

  command(program, "doctor", "Try each piece, and say how to mend what fails")
    .option("--config <file>", "a trusted configuration file, in place of the repository's", filled)
    .option("--download", "fetch the programs of logged-in agents that are not installed, and try them too")
    .option("--no-check", "do not run `setup` and the check")
    .action(lazyHandler("doctor", () => import("../../setup/doctor.ts")));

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
  withSettings(claude).action(handler(importClaude));

  command(
    program,
    "demo",
    "Run a whole team on a scratch copy of a sample project. Its model is scripted, unless you name a real one",
  )
    .option("--web", "show it on the web board, at a pace that can be watched")
    .option("--agent <name>", "work the goal with a real agent, in place of the scripted model")
    .option("--model <provider/model>", "work the goal with a real model")
    .option("-y, --yes", "with a real agent, do not ask before the work starts")
    .action(lazyHandler("runDemo", () => import("../../demo/demo.ts")));

  command(program, "completion", "Print a script that completes commands in your shell")
    .addArgument(keywordArgument("<shell>", "your shell", ["bash", "zsh", "fish"]))
    .action(
      handler(async ({ show }, shell: "bash" | "zsh" | "fish") => {
        const { completionScript } = await import("../completion.ts");
        show({ shell, script: completionScript(program, shell) }, ({ script }) => script);
      }),
    );
}

async function importClaude(cli: Invocation<SettingFlags & PlaceFlags>, from: string): Promise<void> {
  const imported = await cli.call("team.import", { ...newTeamOf(cli.options), from, name: cli.team });
  warn(imported.warnings);
  for (const note of imported.notes) say(note);
  cli.show(imported, drawImported);
}

function drawImported(imported: Imported): string {
  const { members, tasks, messages } = imported.added;
  if (members + tasks + messages === 0 && !imported.created) return `Nothing is new for team "${imported.team}".`;
  return paragraphs(
    `Imported ${counted(members, "member")}, ${counted(tasks, "task")} and ${counted(messages, "message")}.`,
    drawStatus(imported),
    `To run it: teamwright resume --team ${imported.team}`,
  );
}
