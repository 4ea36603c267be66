import { type Command, Option } from "commander";
import { Problem } from "../../../model/errors.ts";
import { drawCleaned, drawMerged, drawProposed, drawPruned } from "../../text/result.ts";
import { drawOpened } from "../../text/takeover.ts";
import { calls, command, handler, lazyHandler, sureTeamCommand, teamCommand } from "../command.ts";
import type { PrFlags } from "../handlers/forge.ts";
import { commandToStart, type StartFlags, startIn, withStartFlags } from "../in-folder.ts";
import { say, warn } from "../output.ts";
import { filled } from "../values.ts";

export function declare(program: Command): void {
  const about =
    "Make a folder of your own at the result, or at a task's work. It has `setup` done, and its path is printed";
  withStartFlags(teamCommand(program, "open [task]", about)).action(
    handler<StartFlags, [string?]>(async ({ call, team, show, json, options }, task) => {
      const start = commandToStart(options);
      const opened = await call("team.open", { team, task });
      say(drawOpened(opened));
      show(opened, ({ path }) => path);
      return start && startIn(opened.path, start, { ...opened, json });
    }),
  );

  sureTeamCommand(program, "merge", "Merge the result into the current branch. See docs/results.md")
    .option("--commit <id>", "refuse unless the result is still this commit", filled)
    .option("--message <text>", "the message of the merge commit, if one is needed", filled)
    .action(calls("team.merge", drawMerged, (_, { warnings }) => warn(warnings)));

  teamCommand(
    program,
    "sync",
    "Bring a base that has moved into the result, and check again. If the team has a runner, that one does it",
  ).action(lazyHandler("sync", () => import("../handlers/upkeep.ts")));

  sureTeamCommand(
    program,
    "pr [task]",
    "Push the result, and open a pull request or bring it up to date. With a task, only that and its prerequisites. See docs/forge.md",
  )
    .option("--title <text>", "its title (default: the goal's first line)", filled)
    .option("--watch", "tend it until it is merged or closed: fix CI, answer reviews and resolve conflicts")
    .option("--draft", "as a draft, which lists what is missing")
    .option("--remote <name>", "the remote to push to", filled)
    .option("--upstream <name>", "the remote whose repository gets it (default: a fork's parent)", filled)
    .option("--base <branch>", "the branch that it should go into", filled)
    .action(
      handler<PrFlags, [string?]>(async (cli, task) => {
        if (cli.options.watch) return (await import("../handlers/forge.ts")).watchPullRequest(cli, task);
        const proposed = await cli.call("team.pr", { team: cli.team, task, ...cli.options });
        warn(proposed.warnings);
        return cli.show(proposed, drawProposed);
      }),
    );

  teamCommand(
    program,
    "clean",
    "Remove a team's workspaces, or whole teams that ended long ago. Work that has not landed is kept",
  )
    .option("--discard", "also remove work that has not landed")
    .addOption(
      new Option("--older-than <time>", "delete every team that ended before this, such as 30d").conflicts("discard"),
    )
    .action(
      handler<{ discard?: boolean; olderThan?: string }>(async ({ call, team, show, options }) => {
        const { discard, olderThan } = options;
        if (olderThan === undefined) return show(await call("team.clean", { team, discard }), drawCleaned);
        if (team !== undefined)
          throw new Problem("invalid", "--older-than is about every team. For one, use `teamwright team delete`.");
        return show(await call("team.prune", { olderThan }), drawPruned);
      }),
    );

  command(program, "backup <file>", "Copy the whole board to a new file, also while teams run").action(
    calls("board.backup", ({ file }) => `The board is saved in ${file}.`),
  );
}
