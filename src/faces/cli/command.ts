import { type Command, type CommandOptions, Option } from "commander";
import type { Call } from "../../actions/index.ts";
import type { Teamwright } from "../../app.ts";
import { Problem, type ProblemCode } from "../../model/errors.ts";
import { exit } from "./exit.ts";
import { onTerminal, print, printJson, say } from "./output.ts";

// How a command is declared:
//
//   teamCommand(task, "show <id>", "Show a task").action(
//     handler(async ({ call, team, show }, id: string) => show(await call("task.show", { team, id }), drawTask)),
//   );
//
// Every declaration is loaded at each start, so a handler imports what is heavy when it runs.
// The tables of docs/commands.md are made from these texts, by `npm run generate`.

/** Adds a command that takes `--json`. `usage` is its name with its arguments. Lists show the first sentence of `about`. */
export function command(parent: Command, usage: string, about: string, how: CommandOptions = {}): Command {
  const [summary = about] = about.split(". ");
  return parent.command(usage, how).summary(summary).description(about).option("--json", "print one JSON value");
}

export const USUAL_TEAM = "the team (default: this folder's newest)";

/** Adds a command that takes `--team` too. */
export function teamCommand(parent: Command, usage: string, about: string, how: CommandOptions = {}): Command {
  return command(parent, usage, about, how).option("--team <name>", USUAL_TEAM);
}

/** Like `teamCommand`, for one that never guesses between several teams. */
export function sureTeamCommand(parent: Command, usage: string, about: string): Command {
  return command(parent, usage, about).option("--team <name>", "the team (needed if this folder has several)");
}

/** Adds a command that only holds others. */
export function group(parent: Command, name: string, summary: string): Command {
  return passOptionsOn(parent.command(name).description(summary).helpCommand(false));
}

/** Lets `--json` and `--team` stand before a subcommand's name too. */
export function passOptionsOn(parent: Command): Command {
  return parent.addOption(new Option("--json").hideHelp()).addOption(new Option("--team <name>").hideHelp());
}

/** One use of a command. */
export interface Invocation<Options = object> {
  /** The options that were given, without `--json` and `--team`. */
  options: Options;
  json: boolean;
  team: string | undefined;
  /** Whether a person is at a terminal, and can be asked a question. */
  terminal: boolean;
  /** Whether a member ran the command, from its shell. */
  member: boolean;
  /** Calls an action on the board or, inside a member, through its runner. */
  call: Call;
  /** Opens the board, which is closed when the handler ends. Throws if a member ran the command. */
  open(): Promise<Teamwright>;
  /** Prints the result, as JSON or as `draw` puts it. */
  show<T>(value: T, draw: (value: T) => string): void;
}

/** Makes a command's action. `work` may return an exit status, and throws a `Problem` to fail. */
export function handler<Options = object, Args extends unknown[] = []>(
  work: (invocation: Invocation<Options>, ...args: Args) => Promise<unknown>,
): (this: Command) => Promise<void> {
  return async function () {
    const { json = false, team, ...options } = this.optsWithGlobals<{ json?: boolean; team?: string }>();
    const { TEAMWRIGHT_RUNNER: runner, TEAMWRIGHT_TOKEN: token } = process.env;
    const gateway = runner && token ? callThrough(runner, token) : null;
    let opened: Promise<Teamwright> | undefined;
    const open = async (): Promise<Teamwright> => {
      if (gateway) throw new Problem("refused", `a member cannot use \`${commandPath(this)}\`. That is for a person.`);
      opened ??= import("../../app.ts").then((app) => app.open({ say }));
      return opened;
    };
    const invocation: Invocation<Options> = {
      options: options as Options,
      json,
      team,
      terminal: !json && onTerminal(),
      member: gateway !== null,
      call: gateway ?? ((async (name, input) => (await open()).call(name, given(input))) as Call),
      open,
      show: (value, draw) => (json ? printJson(value) : print(draw(value))),
    };
    try {
      const status = await work(invocation, ...(this.processedArgs as Args));
      process.exitCode = typeof status === "number" ? status : exit.success;
    } finally {
      // If the board did not open, `work` has failed with the reason.
      await (await opened?.catch(() => undefined))?.close();
    }
  };
}

/** `teamwright task add`. */
export function commandPath(command: Command): string {
  return command.parent ? `${commandPath(command.parent)} ${command.name()}` : command.name();
}

/** Without the fields that are undefined, as it would be after a trip through JSON. */
function given<Input>(input: Input): Input {
  return Object.fromEntries(Object.entries(input ?? {}).filter(([, value]) => value !== undefined)) as Input;
}

interface Answer {
  output?: unknown;
  error?: { code: ProblemCode; message: string };
}

function callThrough(runner: string, token: string): Call {
  return (async (action: string, input: unknown) => {
    const { postToRunner } = await import("../../guard/sandbox/gateway.ts");
    const { output, error } = (await postToRunner(runner, token, { action, input })).body as Answer;
    if (error) throw new Problem(error.code, error.message);
    return output;
  }) as Call;
}
