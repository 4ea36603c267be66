import { once } from "node:events";
import { cp, mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { open, type Teamwright } from "../../app.ts";
import { Git } from "../../git/command.ts";
import { quoted } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { selfCommand } from "../../process/self.ts";
import { packageFile } from "../../prompts/prompt.ts";
import type { Invocation } from "../cli/command.ts";
import { exit, say, warn } from "../cli/output.ts";
import { untilStopped } from "../cli/signals.ts";
import { runAndReport } from "../cli/supervise.ts";
import { indent, table } from "../text/layout.ts";
import { drawTerms } from "../text/plan.ts";
import { readScript, SAMPLE_CHECK, type Script, scriptedModel } from "./script.ts";
import { serveModel } from "./server.ts";

interface DemoOptions {
  web?: boolean;
  agent?: string;
  model?: string;
  yes?: boolean;
}

const TEAM = "ledger-demo";
const WATCHABLE_PAUSE_MS = 1_500;

export async function runDemo(cli: Invocation<DemoOptions>): Promise<number> {
  const { agent, model, web } = cli.options;
  const script = readScript();
  const copy = copyIn(await realpath(await mkdtemp(join(tmpdir(), "teamwright-demo-"))));
  const scripted = agent || model ? undefined : await startScriptedModel(copy, script, web);
  const env = { ...(scripted?.env ?? process.env), TEAMWRIGHT_HOME: copy.board, TEAMWRIGHT_DB: undefined };
  let app: Teamwright | undefined;
  let made = false;
  try {
    await makeCopy(copy);
    app = await open({ cwd: copy.repository, env });
    const options = { agent, model, config: scripted?.config, check: SAMPLE_CHECK };
    const team = await app.call("team.create", { name: TEAM, goal: script.goal, options, toRun: true });
    made = true;
    say(scripted ? SCRIPTED : REAL);
    say(`Goal: ${script.goal}\n\n${drawTerms(team)}\n`);
    warn(team.warnings);
    return await runAndShow(app, copy, scripted !== undefined, cli);
  } finally {
    scripted?.close();
    await app?.close();
    if (!made) await rm(copy.folder, { recursive: true, force: true });
  }
}

const SCRIPTED = `This demo works on a scratch copy of a small sample project. Only the model is scripted: the agents, git, the
tests and the board are real. Watch the task "csv": it passes alone, fails when merged, and is sent back.
`;

const REAL = "This demo works on a scratch copy of a small sample project, with a real agent, at your own cost.\n";

async function runAndShow(
  app: Teamwright,
  copy: Copy,
  scripted: boolean,
  cli: Invocation<DemoOptions>,
): Promise<number> {
  const { json, terminal } = cli;
  const { web, yes } = cli.options;
  const board = web ? await (await import("../http/serve.ts")).serve(app, { port: 0 }) : undefined;
  const link = `${board?.link}#team=${TEAM}`;
  try {
    if (board) say(`Watch it on the board: ${link}\n`);
    const status = await runAndReport(app, TEAM, {
      json,
      // The live view would hide the link, and the script is over too soon to be read there.
      terminal: terminal && !scripted && !web,
      plan: terminal && !scripted && !yes ? "ask" : "show",
      stay: web,
    });
    if (scripted && status !== exit.success) say("\nThe scripted model ends here, so run the demo anew, not `resume`.");
    say(whereToLook(copy, scripted));
    if (board && status !== exit.interrupted) {
      const stopped = once(untilStopped(), "abort");
      say(`\nThe board stays up until Ctrl+C: ${link}`);
      await stopped;
    }
    return status;
  } finally {
    await board?.close();
  }
}

function whereToLook({ folder, repository, shortcut }: Copy, scripted: boolean): string {
  const commands = [
    [`${shortcut} status`, "the tasks and members"],
    [`${shortcut} logs${scripted ? " csv" : ""}`, "what was said and done"],
    [`${shortcut} diff`, "the result"],
    [`${shortcut} merge`, "take it into the copy's main branch"],
    [`rm -rf ${folder}`, "remove all of it"],
  ];
  const real = scripted ? "\n\nFor the same goal with a real agent: teamwright demo --agent claude" : "";
  const place = `The copy is in ${repository}.\nIt has a board of its own, so use the \`teamwright\` beside it:`;
  return `\n${place}\n\n${indent(table(["COMMAND", "FOR"], commands))}${real}`;
}

/** Its `env` has a home of its own and no keys, so that no profile of the user's can bring in a real model. */
async function startScriptedModel(
  { folder }: Copy,
  script: Script,
  watched = false,
): Promise<{ env: Env; config: string; close(): void }> {
  const { baseUrl, close } = await serveModel(scriptedModel(script, watched ? WATCHABLE_PAUSE_MS : 0));
  const config = join(folder, "scripted.json");
  const providers = { demo: { api: "openai-chat", baseUrl, price: { input: 0, output: 0 } } };
  await writeFile(config, JSON.stringify({ agent: "builtin", model: "demo/scripted", providers }));
  const PATH = [dirname(process.execPath), process.env.PATH].join(delimiter);
  return { env: { PATH, HOME: join(folder, "home") }, config, close };
}

/** All that a demo writes, in one folder. */
interface Copy {
  folder: string;
  repository: string;
  /** Its own `TEAMWRIGHT_HOME`. */
  board: string;
  /** A script that runs `teamwright` in the repository, on that board. */
  shortcut: string;
}

function copyIn(folder: string): Copy {
  return {
    folder,
    repository: join(folder, "ledger"),
    board: join(folder, "board"),
    shortcut: join(folder, "teamwright"),
  };
}

/** Makes a repository of the sample project. It ignores the user's git settings, such as signing. */
async function makeCopy({ repository, board, shortcut }: Copy): Promise<void> {
  await mkdir(repository);
  await cp(packageFile("demo", "ledger"), repository, { recursive: true });
  const identity = ["-c", "user.name=Teamwright", "-c", "user.email=teamwright@localhost"];
  const git = new Git(repository, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }, identity);
  await git.text(["init", "--initial-branch=main"]);
  await git.text(["add", "--all", "--force"]);
  await git.text(["commit", "--message=Add up expenses by category"]);

  const teamwright = selfCommand().map(quoted).join(" ");
  const line = `cd ${quoted(repository)} && TEAMWRIGHT_HOME=${quoted(board)} exec ${teamwright} "$@"`;
  await writeFile(shortcut, `#!/bin/sh\nunset TEAMWRIGHT_DB\n${line}\n`, { mode: 0o755 });
}
