import type { Command } from "commander";
import type { InputOf } from "../../../actions/index.ts";
import { Problem } from "../../../model/errors.ts";
import { expectations } from "../../../model/keywords.ts";
import { taskStatuses } from "../../../model/transitions.ts";
import { dateAndTime } from "../../text/layout.ts";
import { BY_HAND, drawTaken } from "../../text/takeover.ts";
import { drawClaim, drawTask, drawTaskState, drawTasks } from "../../text/tasks.ts";
import { calls, group, handler, type Invocation, lazyHandler, sayIfIdle, teamCommand } from "../command.ts";
import { commandToStart, type StartFlags, startIn, withStartFlags } from "../in-folder.ts";
import { withBudget } from "../team-options.ts";
import { idList, jsonObject, keywordOption, repeated, wholeNumber } from "../values.ts";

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

export function declare(program: Command): void {
  const tasks = group(program, "task", "Add, list, change and work on tasks").commandsGroup("Commands:");

  const add = teamCommand(tasks, "add <title>", "Add a task")
    .option("--id <id>", "its id (default: the next number)")
    .option("--triage", "a rough idea, for the planner to split or sharpen")
    .option("--key <key>", "a second task with this key is not made");
  withFields(add).action(
    calls("task.add", (task) => {
      const outcome = task.created ? `Added to team "${task.team}"` : "Nothing added: the key is known";
      return `${outcome}. ${drawTaskState(task)}`;
    }),
  );

  teamCommand(tasks, "list", "List the tasks")
    .addOption(keywordOption("--status <status>", "only these", ["scheduled", ...taskStatuses]))
    .option("--archived", "also those that are archived")
    .action(calls("task.list", drawTasks));

  teamCommand(tasks, "show [id]", "Show a task with its prerequisites, comments and attempts").action(
    calls("task.show", drawTask),
  );

  const edit = teamCommand(tasks, "edit [id]", "Change a task. --after adds to the prerequisites that it has");
  withFields(edit.option("--title <text>", "its title")).action(
    handler<InputOf<"task.edit">, [string?]>(async ({ call, team, show, options }, id) => {
      if (Object.keys(options).length === 0)
        throw new Problem("invalid", "say what to change. `teamwright task edit --help` lists the fields.");
      show(await call("task.edit", { ...options, team, id }), (task) => `Changed. ${drawTaskState(task)}`);
    }),
  );

  teamCommand(
    tasks,
    "link <id> [next]",
    "Make a task come after others, or the second come after the first. A cycle is refused",
  )
    .option("--after <ids>", "prerequisites, with commas between them", idList)
    .option("--remove", "take these prerequisites away")
    .action(handler(link));

  teamCommand(tasks, "comment <id> <text>", "Comment on a task").action(
    calls("task.comment", ({ id }) => `Commented on task "${id}".`),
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
    .action(calls("task.retry", drawTaskState));

  teamCommand(tasks, "cancel <id>", "Cancel a task, and keep its work")
    .option("--reason <text>", "why")
    .action(calls("task.cancel", drawTaskState));

  teamCommand(tasks, "drop <id>", "Take a landed task out of the result, through the check, and keep its work")
    .option("--with-dependants", "drop the tasks that come after it too")
    .action(lazyHandler("drop", () => import("../handlers/upkeep.ts")));

  teamCommand(tasks, "archive <id>", "Hide a task that has ended")
    .option("--undo", "show it again")
    .action(calls("task.archive", drawTaskState));

  declareHolding(tasks.commandsGroup("To do a task yourself:"));
}

async function link(
  cli: Invocation<{ after?: string[]; remove?: boolean }>,
  first: string,
  next?: string,
): Promise<void> {
  const { after, remove } = cli.options;
  if ((after === undefined) === (next === undefined))
    throw new Problem("invalid", "say which comes after which: task link ID --after A,B, or task link FIRST NEXT.");
  const task = await cli.call("task.link", { team: cli.team, id: next ?? first, after: after ?? [first], remove });
  cli.show(task, () => `Task "${task.id}" comes after ${task.after.join(", ") || "no other"}.`);
}

/** A member needs neither the id nor the token: its runner knows which task it holds. */
function holderCommand(tasks: Command, name: string, summary: string): Command {
  return teamCommand(tasks, `${name} [id]`, summary).option("--token <token>", "from `task claim`");
}

/** The commands with which a person or an outside program does a task. */
function declareHolding(tasks: Command): void {
  const take = "Take a task over. Its agent is stopped, and you get a folder with its work so far and `setup` done";
  withStartFlags(teamCommand(tasks, "take <id>", take)).action(
    handler<StartFlags, [string]>(async ({ call, team, show, json, options }, id) => {
      const start = commandToStart(options);
      const taken = await call("task.take", { team, id });
      show(taken, drawTaken);
      return start && startIn(taken.workspace, start, { ...taken, json });
    }),
  );

  teamCommand(tasks, "release [id] [note]", "Hand a task that you took over back to the agents, with your work").action(
    calls("task.release", drawTaskState, sayIfIdle),
  );

  teamCommand(
    tasks,
    "claim",
    'Take the next ready task, with a workspace and a token. The JSON is `{"task", "token", "workspace"}`, or `{"task": null}`',
  )
    .requiredOption("--as <name>", "the name to work under")
    .action(calls("task.claim", drawClaim));

  holderCommand(tasks, "heartbeat", "Keep your claim on a task")
    .option("--note <text>", "what you are doing now")
    .action(
      calls("task.heartbeat", ({ id, expiresAt, member, unread }) => {
        const held = `You hold task "${id}"${expiresAt ? ` until ${dateAndTime(expiresAt)}` : ""}.`;
        return unread > 0 ? `${held} You have mail: teamwright inbox ${member}` : held;
      }),
    );

  holderCommand(tasks, "submit", "Say that a task is finished. In the folder of `task take`, it needs no id or token")
    .option("--summary <text>", "what was done, for those who come after. Only after `task take` may it be left out")
    .option("--commit <message>", "the commit's message (default: the title and the summary)")
    .option("--metadata <json>", "an object that later tasks can read", jsonObject)
    .action(
      handler<Partial<InputOf<"task.submit">>, [string?]>(async (cli, id) => {
        const isTaken = !cli.member && cli.options.token === undefined;
        const summary = cli.options.summary ?? (isTaken ? BY_HAND : undefined);
        if (summary === undefined) throw new Problem("invalid", "say what was done, with --summary.");
        const task = await cli.call("task.submit", { team: cli.team, id, ...cli.options, summary });
        cli.show(task, drawTaskState);
        if (task.status === "landing") await sayIfIdle(cli, task);
      }),
    );

  holderCommand(tasks, "review", "Submit a task, to be reviewed before it lands")
    .requiredOption("--summary <text>", "what was done, for the reviewer")
    .option("--reviewer <who>", "a profile (default: person)")
    .action(calls("task.review", drawTaskState));
}
