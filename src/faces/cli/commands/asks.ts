import { type Command, InvalidArgumentError, type Option } from "commander";
import type { LineComment } from "../../../actions/tasks/reviewing.ts";
import type { AskView } from "../../../views/status.ts";
import { drawAsk, LINE_COMMENT, parseLineComment } from "../../text/asks.ts";
import { paragraphs } from "../../text/layout.ts";
import { calls, command, sayIfIdle, teamCommand } from "../command.ts";
import { optionFor, wholeNumber } from "../values.ts";

export function declare(program: Command): void {
  teamCommand(program, "asks", "List what waits for your decision").action(
    calls("ask.list", (asks) => paragraphs(...asks.map(drawAsk)) || "Nothing waits for you."),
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
    .action(calls("ask.approve", drawDecided, sayIfIdle));

  decision(program, "deny <id> [text]", "Deny an ask, and say why if you like")
    .addOption(lineOption())
    .action(calls("ask.deny", drawDecided, sayIfIdle));

  decision(program, "answer <id> <text>", "Answer a question. Words never count as an approval").action(
    calls("ask.answer", drawDecided, sayIfIdle),
  );
}

function lineOption(): Option {
  const option = optionFor("lines", "--line <comment>", `for a review: "${LINE_COMMENT}"; may be repeated`);
  return option.argParser((typed, earlier: LineComment[] = []) => {
    const comment = parseLineComment(typed);
    if (!comment) throw new InvalidArgumentError(`Write it as "${LINE_COMMENT}".`);
    return [...earlier, comment];
  });
}

function decision(program: Command, usage: string, summary: string): Command {
  return command(program, usage, summary).option("--team <name>", "refuse an ask of any other team");
}

function drawDecided({ id, status }: AskView): string {
  return `Ask ${id} was ${status}.`;
}
