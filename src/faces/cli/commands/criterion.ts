import type { Command } from "commander";
import { drawCriteria } from "../../text/criteria.ts";
import { group, handler, teamCommand } from "../command.ts";

interface CriterionFlags {
  task?: string;
  id?: string;
  text?: string;
  run?: string;
}

export function declare(program: Command): void {
  const criterion = group(program, "criterion", "See and change what the result must meet. See docs/plans.md#criteria");
  const declareOne = (usage: string, summary: string, isDefault = false): Command =>
    teamCommand(criterion, usage, summary, { isDefault }).option("--task <id>", "of this triage card, not of the team");

  declareOne("list", "List the criteria, each with its verdict. `criterion` alone does the same", true).action(
    handler<CriterionFlags>(async ({ call, team, show, options: { task } }) =>
      show(await call("criterion.list", { team, task }), drawCriteria),
    ),
  );
  declareOne("add <text>", "Add a criterion. `resume` judges it, if the team has ended")
    .option("--id <id>", "its id (default: the next number)")
    .option("--run <command>", "a command that decides it, in place of the verifier")
    .action(
      handler<CriterionFlags, [string]>(async ({ call, team, show, options: { task, id, run } }, text) =>
        show(await call("criterion.add", { team, task, id, text, run }), drawCriteria),
      ),
    );
  declareOne("edit <id>", "Change a criterion, and end its waiver. `resume` judges it again, if the team has ended")
    .option("--text <text>", "its new words")
    .option("--run <command>", 'its new command, or "" to leave it to the verifier')
    .action(
      handler<CriterionFlags, [string]>(async ({ call, team, show, options: { task, text, run } }, id) =>
        show(await call("criterion.edit", { team, task, id, text, run }), drawCriteria),
      ),
    );
  declareOne("waive <id> [reason]", "Set a criterion aside. The report says so").action(
    handler<CriterionFlags, [string, string?]>(async ({ call, team, show, options: { task } }, id, reason) =>
      show(await call("criterion.waive", { team, task, id, reason }), drawCriteria),
    ),
  );
}
