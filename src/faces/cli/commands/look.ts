import type { Command } from "commander";
import { literal } from "../../text/plain.ts";
import { drawStats } from "../../text/stats.ts";
import { drawStatus } from "../../text/status.ts";
import { drawWhy } from "../../text/why.ts";
import { command, handler, teamCommand } from "../command.ts";
import type { HistoryFlags } from "../looks/history.ts";
import type { ReportFlags } from "../looks/report.ts";
import { print, printJson, say } from "../output.ts";
import { wholeNumber } from "../values.ts";

export function declare(program: Command): void {
  teamCommand(
    program,
    "status",
    "Show a team's tasks, members, asks and cost. It also shows where each member runs, and the providers that are paused",
  ).action(handler(async ({ call, team, show }) => show(await call("team.status", { team }), drawStatus)));

  teamCommand(
    program,
    "watch",
    "Follow a team live, and steer it with keys. Without a terminal it prints plain lines while the team has a runner, and then its status. See docs/watching.md",
  ).action(handler(async (cli) => (await import("../looks/watch.ts")).watch(cli)));

  teamCommand(program, "why [task]", "Say what a team or a task waits for, and the command that frees it").action(
    handler(async ({ call, team, show }, task?: string) => show(await call("team.why", { team, task }), drawWhy)),
  );

  withHistory(
    teamCommand(program, "logs [member|task]", "Show transcripts. `_check` is the check's output"),
    "the last 1000",
  ).action(handler<HistoryFlags, [string?]>(async (cli, of) => (await import("../looks/history.ts")).logs(cli, of)));

  withHistory(teamCommand(program, "events", "List what has happened, oldest first"), "all").action(
    handler<HistoryFlags>(async (cli) => (await import("../looks/history.ts")).events(cli)),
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
    .action(handler<ReportFlags>(async (cli) => (await import("../looks/report.ts")).report(cli)));

  teamCommand(
    program,
    "diff [task]",
    "Show the result against its base, or one task's work. In a pipe it is the patch, unchanged",
  )
    .option("--stat", "only the files, and how much each changed")
    .option("--attempt <n>", "one attempt's work, by its number in `task show`", wholeNumber(1))
    .option("--since-review", "only what a task has changed since a review sent it back")
    .action(
      handler<{ stat?: boolean; attempt?: number; sinceReview?: boolean }, [string?]>(
        async ({ call, team, json, options }, task) => {
          const found = await call("team.diff", { team, task, ...options });
          if (json) printJson(found);
          else if (found.diff === "") say("Nothing has changed.");
          else if (options.stat || process.stdout.isTTY) print(literal(found.diff));
          // A patch has to apply, so a pipe gets it unchanged.
          else process.stdout.write(found.diff.replace(/\n?$/, "\n"));
        },
      ),
    );

  command(program, "stats", "Show cost and outcomes by day, team, profile and model. Deleted teams count too")
    .option("--since <time>", "a length of time such as 7d, or an ISO time (default: from the beginning)")
    .option("--team <name>", "only this team (default: all)")
    .action(
      handler<{ since?: string }>(async ({ call, team, show, options }) =>
        show(await call("board.stats", { team, ...options }), drawStats),
      ),
    );
}

function withHistory(command: Command, shown: string): Command {
  return command
    .option("-f, --follow", "go on until the team ends; with --json, print one value a line")
    .option("--after <id>", "only what came after this id", wholeNumber(0))
    .option("--limit <n>", `at most this many (default: ${shown})`, wholeNumber(1, 100_000));
}
