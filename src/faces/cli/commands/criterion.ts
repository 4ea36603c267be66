import type { Command } from "commander";
import { drawCriteria } from "../../text/status.ts";
import { calls, group, teamCommand } from "../command.ts";

export function declare(program: Command): void {
  const criterion = group(program, "criterion", "See and change what the result must meet. See docs/plans.md#criteria");
  const subcommand = (usage: string, summary: string, isDefault = false): Command =>
    teamCommand(criterion, usage, summary, { isDefault }).option("--task <id>", "of this triage card, not of the team");

  subcommand("list", "List the criteria, each with its verdict. `criterion` alone does the same", true).action(
    calls("criterion.list", drawCriteria),
  );
  subcommand("add <text>", "Add a criterion. `resume` judges it, if the team has ended")
    .option("--id <id>", "its id (default: the next number)")
    .option("--run <command>", "a command that decides it, in place of the verifier")
    .action(calls("criterion.add", drawCriteria));
  subcommand("edit <id>", "Change a criterion, and end its waiver. `resume` judges it again, if the team has ended")
    .option("--text <text>", "its new words")
    .option("--run <command>", 'its new command, or "" to leave it to the verifier')
    .action(calls("criterion.edit", drawCriteria));
  subcommand("waive <id> [reason]", "Set a criterion aside. The report says so").action(
    calls("criterion.waive", drawCriteria),
  );
}
