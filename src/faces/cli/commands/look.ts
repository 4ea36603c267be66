import type { Command } from "commander";
import { literal } from "../../text/layout.ts";
import { drawStats } from "../../text/stats.ts";
import { drawStatus } from "../../text/status.ts";
import { drawWhy } from "../../text/why.ts";
import { calls, command, handler, type Invocation, lazyHandler, teamCommand } from "../command.ts";
import { print, printJson, say } from "../output.ts";
import { wholeNumber } from "../values.ts";

export function declare(program: Command): void {
  teamCommand(
    program,
    "status",
    "Show a team's tasks, members, asks and cost. It also shows where each member runs, and the providers that are paused",
  ).action(calls("team.status", drawStatus));

  teamCommand(
    program,
    "watch",
    "Follow a team live, and steer it with keys. Without a terminal it prints plain lines while the team has a runner, and then its status. See docs/watching.md",
  ).action(lazyHandler("watch", () => import("../handlers/look.ts")));

  teamCommand(program, "why [task]", "Say what a team or a task waits for, and the command that frees it").action(
    calls("team.why", drawWhy),
  );

  withHistory(
    teamCommand(program, "logs [member|task]", "Show transcripts. `_check` is the check's output"),
    "the last 1000",
  ).action(lazyHandler("logs", () => import("../handlers/look.ts")));

  withHistory(teamCommand(program, "events", "List what has happened, oldest first"), "all").action(
    lazyHandler("events", () => import("../handlers/look.ts")),
  );

  teamCommand(
    program,
    "report",
    "Show what was done, what was verified and what it cost. The report is Markdown: summary, outputs, verification, risks and cost",
  )
    .option(
      "--html [file]",
      "as one page, with the graph and the timeline; without a file it goes to a pipe, or else to the team's folder",
    )
    .action(lazyHandler("report", () => import("../handlers/look.ts")));

  teamCommand(
    program,
    "diff [task]",
    "Show the result against its base, or one task's work. In a pipe it is the patch, unchanged",
  )
    .option("--stat", "only the files, and how much each changed")
    .option("--attempt <n>", "one attempt's work, by its number in `task show`", wholeNumber(1))
    .option("--since-review", "only what a task has changed since a review sent it back")
    .action(handler(diff));

  command(program, "stats", "Show cost and outcomes by day, team, profile and model. Deleted teams count too")
    .option("--since <time>", "a length of time such as 7d, or an ISO time (default: from the beginning)")
    .option("--team <name>", "only this team (default: all)")
    .action(calls("board.stats", drawStats));
}

async function diff({ call, team, json, options }: Invocation<{ stat?: boolean }>, task?: string): Promise<void> {
  const found = await call("team.diff", { team, task, ...options });
  if (json) printJson(found);
  else if (found.diff === "") say("Nothing has changed.");
  else if (options.stat || process.stdout.isTTY) print(literal(found.diff));
  // A patch has to apply, so a pipe gets it unchanged.
  else process.stdout.write(found.diff.replace(/\n?$/, "\n"));
}

function withHistory(command: Command, shown: string): Command {
  return command
    .option("-f, --follow", "go on until the team ends; with --json, print one value a line")
    .option("--after <id>", "only what came after this id", wholeNumber(0))
    .option("--limit <n>", `at most this many (default: ${shown})`, wholeNumber(1, 100_000));
}
