import type { Command } from "commander";
import { Problem } from "../../../model/errors.ts";
import { dateAndTime } from "../../text/layout.ts";
import { BY_HAND, drawTaken } from "../../text/takeover.ts";
import { drawClaim, drawTaskState } from "../../text/tasks.ts";
import { handler, teamCommand } from "../command.ts";
import { sayIfIdle } from "../idle.ts";
import { commandToStart, type StartFlags, startIn, withStartFlags } from "../in-folder.ts";
import { jsonObject } from "../values.ts";

interface HandIn {
  token?: string;
  summary: string;
}

/** A member needs neither the id nor the token: its runner knows which task it holds. */
function holderCommand(tasks: Command, name: string, summary: string): Command {
  return teamCommand(tasks, `${name} [id]`, summary).option("--token <token>", "from `task claim`");
}

/** The commands with which a person or an outside program does a task. */
export function declareHolding(tasks: Command): void {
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
    handler(async (cli, id?: string, note?: string) => {
      const task = await cli.call("task.release", { team: cli.team, id, note });
      cli.show(task, drawTaskState);
      await sayIfIdle(cli, task.team);
    }),
  );

  teamCommand(
    tasks,
    "claim",
    'Take the next ready task, with a workspace and a token. The JSON is `{"task", "token", "workspace"}`, or `{"task": null}`',
  )
    .requiredOption("--as <name>", "the name to work under")
    .action(
      handler<{ as: string }>(async ({ call, team, show, options }) =>
        show(await call("task.claim", { team, ...options }), drawClaim),
      ),
    );

  holderCommand(tasks, "heartbeat", "Keep your claim on a task")
    .option("--note <text>", "what you are doing now")
    .action(
      handler<{ token?: string; note?: string }, [string?]>(async ({ call, team, show, options }, id) =>
        show(
          await call("task.heartbeat", { team, id, ...options }),
          ({ id, expiresAt, member, unread }) =>
            `You hold task "${id}"${expiresAt ? ` until ${dateAndTime(expiresAt)}` : ""}.` +
            (unread > 0 ? ` You have mail: teamwright inbox ${member}` : ""),
        ),
      ),
    );

  holderCommand(tasks, "submit", "Say that a task is finished. In the folder of `task take`, it needs no id or token")
    .option("--summary <text>", "what was done, for those who come after. Only after `task take` may it be left out")
    .option("--commit <message>", "the commit's message (default: the title and the summary)")
    .option("--metadata <json>", "an object that later tasks can read", jsonObject)
    .action(
      handler<Partial<HandIn> & { commit?: string; metadata?: Record<string, unknown> }, [string?]>(async (cli, id) => {
        const isTaken = !cli.member && cli.options.token === undefined;
        const summary = cli.options.summary ?? (isTaken ? BY_HAND : undefined);
        if (summary === undefined) throw new Problem("invalid", "say what was done, with --summary.");
        const task = await cli.call("task.submit", { team: cli.team, id, ...cli.options, summary });
        cli.show(task, drawTaskState);
        if (task.status === "landing") await sayIfIdle(cli, task.team);
      }),
    );

  holderCommand(tasks, "review", "Submit a task, to be reviewed before it lands")
    .requiredOption("--summary <text>", "what was done, for the reviewer")
    .option("--reviewer <who>", "a profile (default: person)")
    .action(
      handler<HandIn & { reviewer?: string }, [string?]>(async ({ call, team, show, options }, id) =>
        show(await call("task.review", { team, id, ...options }), drawTaskState),
      ),
    );
}
