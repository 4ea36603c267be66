import { type Command, type CommandOptions, Option } from "commander";
import type { ActionName, Call, InputOf, OutputOf } from "../../actions/index.ts";
import type { Teamwright } from "../../app.ts";
import { Problem, type ProblemCode } from "../../model/errors.ts";
import { startCommand } from "../../views/command-line.ts";
import { exit, onTerminal, print, printJson, say } from "./output.ts";

// Most commands only call an action and draw its result:
//
//   teamCommand(tasks, "show [id]", "Show a task").action(calls("task.show", drawTask));
//
// Every declaration is loaded at each start, so a command that needs more code gets it with `lazyHandler`.
// The tables of docs/commands.md are made from these texts, by `npm run generate`.

/** Adds a command that takes `--json`. `usage` is its name and arguments. Lists show the first sentence of `about`. */
export function command(parent: Command, usage: string, about: string, how: CommandOptions = {}): Command {
  const [summary = about] = about.split(". ");
  return parent.command(usage, how).summary(summary).description(about).option("--json", "print one JSON value");
}

export const USUAL_TEAM = "the team (default: this folder's newest)";

/** Adds a command that takes `--team` too. */
export function teamCommand(parent: Command, usage: string, about: string, how: CommandOptions = {}): Command {
  return command(parent, usage, about, how).option("--team <name>", USUAL_TEAM);
}

/** Like `teamCommand`, for a command that is hard to undo, and so never guesses between several teams. */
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

/** What a command does, given its arguments. It may return an exit status, and throws a `Problem` to fail. */
type Work<Options = never, Args extends unknown[] = never[]> = (cli: Invocation<Options>, ...args: Args) => unknown;

type Handler = (this: Command) => Promise<void>;

/** Makes the function that commander's `action` takes. */
export function handler<Options = object, Args extends unknown[] = []>(work: Work<Options, Args>): Handler {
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
      call: gateway ?? ((async (name, input) => (await open()).call(name, withoutUndefined(input))) as Call),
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

/** A handler for the function that a module exports as `name`. The module is loaded only when the command runs. */
export function lazyHandler<Name extends string>(
  name: Name,
  load: () => Promise<Record<NoInfer<Name>, Work>>,
): Handler {
  return handler<never, never[]>(async (cli, ...args) => (await load())[name](cli, ...args));
}

/**
 * A handler that calls one action and shows its result. Each argument and option of the command becomes the input field
 * of the same name, which a test checks through `action`.
 */
export function calls<Name extends ActionName>(
  action: Name,
  draw: (output: OutputOf<Name>) => string,
  afterwards?: (cli: Invocation, output: OutputOf<Name>) => unknown,
): Handler & { action: Name } {
  function run(this: Command): Promise<void> {
    const args = this.registeredArguments.map((argument, index) => [argument.name(), this.processedArgs[index]]);
    const takesTeam = this.options.some(({ long }) => long === "--team");
    return handler(async (cli) => {
      const input = { ...Object.fromEntries(args), ...cli.options, team: takesTeam ? cli.team : undefined };
      const output = await cli.call(action, input as InputOf<Name>);
      cli.show(output, draw);
      await afterwards?.(cli, output);
    }).call(this);
  }
  return Object.assign(run, { action });
}

/** A command with its parents, such as `teamwright task add`. */
export function commandPath(command: Command): string {
  return command.parent ? `${commandPath(command.parent)} ${command.name()}` : command.name();
}

/** An input as it would be after a trip through JSON, which is how a member's calls arrive. */
function withoutUndefined<Input>(input: Input): Input {
  return Object.fromEntries(Object.entries(input ?? {}).filter(([, value]) => value !== undefined)) as Input;
}

interface Answer {
  output?: unknown;
  error?: { code: ProblemCode; message: string };
}

/** Inside a member's shell, actions are called through the runner, which knows the member's rights. */
function callThrough(runner: string, token: string): Call {
  return (async (action: string, input: unknown) => {
    const { postToRunner } = await import("../../guard/sandbox/gateway.ts");
    const { output, error } = (await postToRunner(runner, token, { action, input })).body as Answer;
    if (error) throw new Problem(error.code, error.message);
    return output;
  }) as Call;
}

/** If the team has no runner to act on what was just written, says how to start one. */
export async function sayIfIdle(cli: Invocation, { team = cli.team } = {}): Promise<void> {
  if (cli.member) return;
  const { hasRunner, teamContext } = await import("./team-context.ts");
  const context = await teamContext(await cli.open(), team);
  const { name, mode } = context.team;
  if (await hasRunner(context)) return;
  say(`No runner is at work for team "${name}". To run it: ${startCommand(name, mode === "standing")}`);
}
