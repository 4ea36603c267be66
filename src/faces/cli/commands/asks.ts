import type { Command } from "commander";
import type { AskView } from "../../../views/status.ts";
import { drawAsk } from "../../text/asks.ts";
import { paragraphs } from "../../text/layout.ts";
import { command, handler, type Invocation, teamCommand } from "../command.ts";
import { sayIfIdle } from "../idle.ts";

export function declare(program: Command): void {
  teamCommand(program, "asks", "List what waits for your decision").action(
    handler(async ({ call, team, show }) =>
      show(await call("ask.list", { team }), (asks) => paragraphs(...asks.map(drawAsk)) || "Nothing waits for you."),
    ),
  );

  decision(
    program,
    "approve <id> [text]",
    "Approve an ask, with a comment if you like. An ask's number is enough to find its team",
  )
    .option("--always", "allow the same from now on, in this team")
    .action(
      handler<{ always?: boolean }, [string, string?]>(async (cli, id, text) =>
        decided(cli, await cli.call("ask.approve", { team: cli.team, id, text, ...cli.options })),
      ),
    );

  decision(program, "deny <id> [text]", "Deny an ask, and say why if you like").action(
    handler(async (cli, id: string, text?: string) =>
      decided(cli, await cli.call("ask.deny", { team: cli.team, id, text })),
    ),
  );

  decision(program, "answer <id> <text>", "Answer a question").action(
    handler(async (cli, id: string, text: string) =>
      decided(cli, await cli.call("ask.answer", { team: cli.team, id, text })),
    ),
  );
}

function decision(program: Command, usage: string, summary: string): Command {
  return command(program, usage, summary).option("--team <name>", "refuse an ask of any other team");
}

async function decided(cli: Invocation, ask: AskView): Promise<void> {
  cli.show(ask, ({ id, status }) => `Ask ${id} was ${status}.`);
  await sayIfIdle(cli, ask.team);
}
