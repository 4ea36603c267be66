import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { Problem } from "../../model/errors.ts";
import { packageFile } from "../../prompts/prompt.ts";
import { passOptionsOn } from "./command.ts";
import * as asks from "./commands/asks.ts";
import * as criterion from "./commands/criterion.ts";
import * as look from "./commands/look.ts";
import * as mail from "./commands/mail.ts";
import * as member from "./commands/member.ts";
import * as memory from "./commands/memory.ts";
import * as profile from "./commands/profile.ts";
import * as result from "./commands/result.ts";
import * as run from "./commands/run.ts";
import * as services from "./commands/services.ts";
import * as setup from "./commands/setup.ts";
import * as task from "./commands/task.ts";
import * as team from "./commands/team.ts";
import { exit, print, printJson, reportError } from "./output.ts";

type Groups = Record<string, { declare(program: Command): void }[]>;

/** The files that declare the commands, under their headings in the help. */
const allGroups: Groups = {
  "Run a team:": [run],
  "Look:": [look],
  "Answer and steer:": [asks, mail],
  "Take the result:": [result],
  "Change the board:": [team, member, task, criterion, profile, memory],
  "Connect:": [services],
  "Set up:": [setup],
};

/** Scripts run these commands by the hundred, so each starts without the declarations of the other files. */
const shortcuts = new Map<string | undefined, Groups>([
  ["task", { "Change the board:": [task] }],
  ["send", { "Answer and steer:": [mail] }],
]);

const closing = `
Examples:
  teamwright run "Add CSV export"  from a goal to one checked branch
  teamwright run --plan plan.yaml  run a plan of your own
  teamwright up --detach           keep a team working on whatever you add

Exit status: 0 success, 1 failed or refused, 2 bad usage or input,
3 paused until you act, 130 interrupted.`;

/** The tree of commands. `write` takes the help and the version. */
export function makeProgram(write: (text: string) => void = print, groups = allGroups): Command {
  const { version, description } = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  const program = new Command("teamwright")
    .description(description)
    .version(version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    // Without this, a `--body --version` would be read as the program's own option.
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: write, outputError: () => {} })
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim(),
    })
    .addHelpText("after", closing);
  passOptionsOn(program);
  for (const [heading, modules] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const { declare } of modules) declare(program);
  }
  return program.helpCommand("help [command]", "Show the help of a command");
}

/** Does what the arguments say, and gives the exit status. */
export async function runProgram(args: string[]): Promise<number> {
  // Look for --json before parsing, since a usage error must be printed as JSON too.
  const json = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).includes("--json");
  // Commander's own `help` stops at the first word. Options are left out, since one could take `--help` for its value.
  const names = args.slice(1).filter((word) => !word.startsWith("-"));
  const words = args[0] === "help" && names.length > 1 && !json ? [...names, "--help"] : args;
  let written = "";
  const write = (text: string): void => {
    written += text;
  };
  try {
    await makeProgram(write, shortcuts.get(words[0])).parseAsync(words, { from: "user" });
    return Number(process.exitCode ?? exit.success);
  } catch (error) {
    if (!(error instanceof CommanderError)) return reportError(error, json);
    if (error.exitCode !== 0) return reportError(new Problem("invalid", usageMessage(error)), json);
    if (json) printJson({ [error.code === "commander.version" ? "version" : "help"]: written.trim() });
    else print(written);
    return exit.success;
  }
}

const MESSAGE_LENGTH = 600;

function usageMessage({ code, message }: CommanderError): string {
  if (code === "commander.help") return "name one of the commands above.";
  const whole = message.replace(/^error: /, "").replace(/\n\((Did you mean .*)\)$/, ". $1");
  // Commander's message quotes the bad value in full, however long it is.
  const half = MESSAGE_LENGTH / 2;
  const cause = whole.length > MESSAGE_LENGTH ? `${whole.slice(0, half)}…${whole.slice(-half)}` : whole;
  if (code === "commander.excessArguments") return `${cause} Put quotes round text that has spaces.`;
  return /[.?]$/.test(cause) ? cause : `${cause}. --help shows the usage.`;
}
