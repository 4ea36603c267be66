import { type Command, InvalidArgumentError, Option } from "commander";
import type { LineComment } from "../../../actions/tasks/reviewing.ts";
import type { AskView } from "../../../views/status.ts";
import { drawAsk, LINE_COMMENT, parseLineComment } from "../../text/asks.ts";
import { paragraphs } from "../../text/layout.ts";
import { command, handler, type Invocation, teamCommand } from "../command.ts";
import { sayIfIdle } from "../idle.ts";
import { wholeNumber } from "../values.ts";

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
    .option("--attempt <n>", "for a race: the attempt that is to land", wholeNumber(1))
    .option("--commit <id>", "for a review: refuse unless the work is still this commit")
    .addOption(lineOption())
    .action(
      handler<Lines & { always?: boolean; attempt?: number; commit?: string }, [string, string?]>(
        async (cli, id, text) => {
          const { line: lines, ...rest } = cli.options;
          await decided(cli, await cli.call("ask.approve", { team: cli.team, id, text, lines, ...rest }));
        },
      ),
    );

  decision(program, "deny <id> [text]", "Deny an ask, and say why if you like")
    .addOption(lineOption())
    .action(
      handler<Lines, [string, string?]>(async (cli, id, text) =>
        decided(cli, await cli.call("ask.deny", { team: cli.team, id, text, lines: cli.options.line })),
      ),
    );

  decision(program, "answer <id> <text>", "Answer a question. Words never count as an approval").action(
    handler(async (cli, id: string, text: string) =>
      decided(cli, await cli.call("ask.answer", { team: cli.team, id, text })),
    ),
  );
}

type Lines = { line?: LineComment[] };

function lineOption(): Option {
  const option = new Option("--line <comment>", `for a review: "${LINE_COMMENT}"; may be repeated`);
  return option.argParser((typed, earlier: LineComment[] = []) => {
    const comment = parseLineComment(typed);
    if (!comment) throw new InvalidArgumentError(`Write it as "${LINE_COMMENT}".`);
    return [...earlier, comment];
  });
}

function decision(program: Command, usage: string, summary: string): Command {
  return command(program, usage, summary).option("--team <name>", "refuse an ask of any other team");
}

async function decided(cli: Invocation, ask: AskView): Promise<void> {
  cli.show(ask, ({ id, status }) => `Ask ${id} was ${status}.`);
  await sayIfIdle(cli, ask.team);
}
