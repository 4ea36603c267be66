import type { Command } from "commander";
import type { InputOf } from "../../../actions/index.ts";
import { Problem } from "../../../model/errors.ts";
import { expectations } from "../../../model/keywords.ts";
import { taskStatuses } from "../../../model/transitions.ts";
import { drawTask, drawTaskState, drawTasks } from "../../text/tasks.ts";
import { group, handler, teamCommand } from "../command.ts";
import { type BudgetFlags, budgetOf, withBudget } from "../team-options.ts";
import { idList, keywordOption, repeated, wholeNumber } from "../values.ts";
import { declareHolding } from "./task-holding.ts";

type Flags<Input> = Omit<Input, "team" | "budget"> & BudgetFlags;

/** The fields that a task is made with, and that can be changed later. */
function withFields(command: Command): Command {
  command
    .optionsGroup("Fields:")
    .option("--body <text>", "what a fresh agent needs to know, and how it will be judged")
    .option("--run <command>", "a command that does it, in place of an agent")
    .option("--after <ids>", "prerequisites, with commas between them", idList)
    .option("--profile <name>", "the role that does it")
    .option("--race <profiles>", "profiles that each attempt it at once, with commas between them", idList)
    .option("--assignee <member>", "the one member that may take it")
    .addOption(keywordOption("--expects <what>", "what it has to hand in", expectations))
    .option("--touches <glob>", "files that it will change; may be repeated", repeated)
    .option("--check <command>", "what must pass for it, beside the team's check")
    .option("--review <who>", "person, or the profile that reviews it before it lands")
    .option("--workspace <kind>", "repository, scratch, or a folder")
    .option("--at <time>", "not before this ISO time, or a delay such as 30m")
    .option("--priority <n>", "higher goes first (default: 0)", wholeNumber(-1_000_000, 1_000_000))
    .option("--attempts <n>", "how often it may fail (default: 3)", wholeNumber(1, 100))
    .option("--active-form <text>", 'what to show while it runs, such as "Writing the parser"');
  return withBudget(command);
}

function fieldsOf<Given extends BudgetFlags>(
  flags: Given,
): Omit<Given, keyof BudgetFlags> & { budget: ReturnType<typeof budgetOf> } {
  const { budgetUsd: _usd, budgetTokens: _tokens, budgetTurns: _turns, budgetMinutes: _minutes, ...fields } = flags;
  return { ...fields, budget: budgetOf(flags) };
}

export function declare(program: Command): void {
  const tasks = group(program, "task", "Add, list, change and work on tasks").commandsGroup("Commands:");

  const add = teamCommand(tasks, "add <title>", "Add a task")
    .option("--id <id>", "its id (default: the next number)")
    .option("--triage", "a rough idea, for the planner to split or sharpen")
    .option("--key <key>", "a second task with this key is not made");
  withFields(add).action(
    handler<Flags<InputOf<"task.add">>, [string]>(async ({ call, team, show, options }, title) =>
      show(
        await call("task.add", { ...fieldsOf(options), team, title }),
        (task) =>
          `${task.created ? `Added to team "${task.team}"` : "Nothing added: the key is known"}. ${drawTaskState(task)}`,
      ),
    ),
  );

  teamCommand(tasks, "list", "List the tasks")
    .addOption(keywordOption("--status <status>", "only these", ["scheduled", ...taskStatuses]))
    .option("--archived", "also those that are archived")
    .action(
      handler<{ status?: string; archived?: boolean }>(async ({ call, team, show, options }) =>
        show(await call("task.list", { team, ...options }), drawTasks),
      ),
    );

  teamCommand(tasks, "show [id]", "Show a task with its prerequisites, comments and attempts").action(
    handler(async ({ call, team, show }, id?: string) => show(await call("task.show", { team, id }), drawTask)),
  );

  withFields(
    teamCommand(tasks, "edit [id]", "Change a task. --after adds to the prerequisites that it has").option(
      "--title <text>",
      "its title",
    ),
  ).action(
    handler<Flags<InputOf<"task.edit">>, [string?]>(async ({ call, team, show, options }, id) => {
      if (Object.keys(options).length === 0)
        throw new Problem("invalid", "say what to change. `teamwright task edit --help` lists the fields.");
      show(await call("task.edit", { ...fieldsOf(options), team, id }), (task) => `Changed. ${drawTaskState(task)}`);
    }),
  );

  teamCommand(
    tasks,
    "link <id> [next]",
    "Make a task come after others, or the second come after the first. A cycle is refused",
  )
    .option("--after <ids>", "prerequisites, with commas between them", idList)
    .option("--remove", "take these prerequisites away")
    .action(
      handler<{ after?: string[]; remove?: boolean }, [string, string?]>(async (cli, first, next) => {
        const { after, remove } = cli.options;
        if ((after === undefined) === (next === undefined))
          throw new Problem(
            "invalid",
            "say which comes after which: task link ID --after A,B, or task link FIRST NEXT.",
          );
        cli.show(
          await cli.call("task.link", { team: cli.team, id: next ?? first, after: after ?? [first], remove }),
          ({ id, after }) => `Task "${id}" comes after ${after.join(", ") || "no other"}.`,
        );
      }),
    );

  teamCommand(tasks, "comment <id> <text>", "Comment on a task").action(
    handler(async ({ call, team, show }, id: string, text: string) =>
      show(await call("task.comment", { team, id, text }), ({ id }) => `Commented on task "${id}".`),
    ),
  );

  teamCommand(tasks, "block [id] [reason]", "Set a task aside until a question is answered")
    .option("--reason <text>", "the question, in place of the argument")
    .option("--token <token>", "from `task claim`, to save the work as well")
    .action(
      handler<{ reason?: string; token?: string }, [string?, string?]>(async (cli, id, given) => {
        const { reason = given, token } = cli.options;
        if (reason === undefined) throw new Problem("invalid", 'say what it waits for: task block ID "REASON".');
        cli.show(await cli.call("task.block", { team: cli.team, id, reason, token }), drawTaskState);
      }),
    );

  teamCommand(tasks, "unblock <id> [answer]", "Send a blocked task on").action(
    handler(async ({ call, team, show }, id: string, text?: string) =>
      show(await call("task.unblock", { team, id, text }), drawTaskState),
    ),
  );

  teamCommand(tasks, "retry <id>", "Give a task that failed or was cancelled its attempts again")
    .option("--profile <name>", "another profile to work on it")
    .option("--agent <name>", "another agent, in place of the profile's")
    .option("--model <name>", "another model, in place of the profile's")
    .action(
      handler<Omit<InputOf<"task.retry">, "id">, [string]>(async ({ call, team, show, options }, id) =>
        show(await call("task.retry", { ...options, team, id }), drawTaskState),
      ),
    );

  teamCommand(tasks, "cancel <id>", "Cancel a task, and keep its work")
    .option("--reason <text>", "why")
    .action(
      handler<{ reason?: string }, [string]>(async ({ call, team, show, options }, id) =>
        show(await call("task.cancel", { team, id, ...options }), drawTaskState),
      ),
    );

  teamCommand(tasks, "drop <id>", "Take a landed task out of the result, through the check, and keep its work")
    .option("--with-dependants", "drop the tasks that come after it too")
    .action(
      handler<{ withDependants?: boolean }, [string]>(async (cli, id) =>
        (await import("../runs/upkeep.ts")).drop(cli, id),
      ),
    );

  teamCommand(tasks, "archive <id>", "Hide a task that has ended")
    .option("--undo", "show it again")
    .action(
      handler<{ undo?: boolean }, [string]>(async ({ call, team, show, options }, id) =>
        show(await call("task.archive", { team, id, ...options }), drawTaskState),
      ),
    );

  declareHolding(tasks.commandsGroup("To do a task yourself:"));
}
