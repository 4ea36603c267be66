import { writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { locate } from "../../agents/acp/install.ts";
import type { KnownProgram } from "../../agents/acp/preset.ts";
import { type AgentSurvey, findAgent, surveyAgents } from "../../agents/find.ts";
import { programNames, programs } from "../../agents/programs/index.ts";
import { type Commands, type Inferred, inferCommands } from "../../config/infer.ts";
import { findConfigFile } from "../../config/load.ts";
import { openRepository } from "../../git/repository.ts";
import { findProgram } from "../../guard/programs.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import { nameKey, suggest } from "../../model/names.ts";
import { shellWord } from "../../model/text.ts";
import { run } from "../../process/run.ts";
import { selfCommand } from "../../process/self.ts";
import { packageFile } from "../../prompts/prompt.ts";
import type { Invocation } from "../cli/command.ts";
import { confirm, exit, print, printJson, say, warn } from "../cli/output.ts";
import { fields, indent, paragraphs } from "../text/layout.ts";

interface InitOptions {
  register?: string[];
}

interface Found {
  file: string;
  /** False if the file was there already. */
  written: boolean;
  /** The agent that a team gets if none is named. */
  agent: string | null;
  agents: AgentSurvey[];
  check: string | null;
  setup: string | null;
}

export async function init({ options, terminal, json }: Invocation<InitOptions>): Promise<number> {
  const named = options.register && [...new Set(options.register.map(programNamed))];
  const repository = await openRepository(process.cwd());
  if (!repository) warn(["this folder is in no git repository. A team needs one with a commit: run `git init`."]);
  const found = await writeConfig(repository?.root ?? process.cwd());
  if (!json) print(drawFound(found));

  const mcp: Registration[] = [];
  for (const program of named ?? programsInUse(found.agents)) {
    const wanted = named !== undefined || (terminal && (await offer(program)));
    const registration = wanted ? await register(program) : unregistered(program);
    if (registration.error)
      say(`error: \`teamwright mcp\` was not registered with ${program.name}: ${registration.error}`);
    mcp.push(registration);
  }
  if (json) printJson({ ...found, mcp });
  else print(`\n${drawNext(found, mcp)}`);
  return mcp.some(({ error }) => error) ? exit.failure : exit.success;
}

async function writeConfig(root: string): Promise<Found> {
  const around = { providers: {}, agents: {}, env: process.env };
  const [existing, commands, agents, chosen] = await Promise.all([
    findConfigFile(root),
    inferCommands(root),
    surveyAgents(around),
    orProblem(findAgent({ ...around, agent: null, model: null })),
  ]);
  const agent = isProblem(chosen) ? null : chosen.name;
  const file = existing ?? join(root, "teamwright.yaml");
  if (!existing) await writeFile(file, configText(root, agent, commands), { flag: "wx" });
  const { check, setup } = commands;
  return { file, written: !existing, agent, agents, check: check?.command ?? null, setup: setup?.command ?? null };
}

/** The agent programs that the user seems to have. */
function programsInUse(agents: AgentSurvey[]): KnownProgram[] {
  const inUse = agents.filter(({ name, loggedIn }) => loggedIn || locate(name, process.env));
  return programs.filter((program) => inUse.some(({ name }) => name === program.name));
}

async function offer(program: KnownProgram): Promise<boolean> {
  if (!locate(program.name, process.env)) return false;
  return confirm(`Let ${program.name} start and lead teams? This runs: ${unregistered(program).command}`, true);
}

function drawFound({ file, written, agent, agents, check, setup }: Found): string {
  if (!written) return `${file} is there already, and stays as it is.`;
  const others = agents.filter(({ name, ready }) => ready && name !== agent);
  const facts = fields({
    Agent: agents.find(({ name }) => name === agent)?.description ?? "none is logged in",
    "Also ready": others.map(({ name }) => name).join(", "),
    Check: check ?? "none was found. Set `check`, or work lands unverified",
    Setup: setup,
  });
  return `Wrote ${file}\n${indent(facts)}`;
}

function drawNext({ written, agent }: Found, mcp: Registration[]): string {
  const done = mcp.filter(({ registered }) => registered).map(({ agent }) => agent);
  const left = mcp.filter(({ registered }) => !registered).map(({ command }) => command);
  return paragraphs(
    done.length > 0 && `\`teamwright mcp\` is registered with ${done.join(", ")}.`,
    left.length > 0 && `To let your own agent start and lead teams:\n${indent(left.join("\n"))}`,
    written && !agent ? "Next: `teamwright doctor` says how to log in." : 'Next: teamwright run "YOUR GOAL"',
  );
}

interface Registration {
  agent: string;
  /** The shell line that registers it. */
  command: string;
  registered: boolean;
  error: string | null;
}

/** The agent program that the user named. */
function programNamed(typed: string): KnownProgram {
  const program = programs.find(({ name }) => name === nameKey(typed));
  if (program) return program;
  throw new Problem("invalid", `--register: there is no agent program "${typed}".${suggest(typed, programNames)}`);
}

function commandFor(program: KnownProgram): string[] {
  // What npx or an npm script puts on PATH is gone by the time that the agent starts the server.
  return [program.name, ...program.register, ...(findProgram("teamwright") ? ["teamwright"] : selfCommand()), "mcp"];
}

function unregistered(program: KnownProgram): Registration {
  return { agent: program.name, command: commandFor(program).map(shellWord).join(" "), registered: false, error: null };
}

/** Has the program add `teamwright mcp` to its own settings. */
async function register(program: KnownProgram): Promise<Registration> {
  const { env } = process;
  if (!locate(program.name, env)) return { ...unregistered(program), error: `"${program.name}" is not on PATH.` };
  const { code, ended, output } = await run(commandFor(program), { cwd: process.cwd(), env, timeoutMs: 120_000 });
  // Claude Code fails if the server is registered already. The other programs replace the entry.
  const registered = code === 0 || /already exists/.test(output);
  return {
    ...unregistered(program),
    registered,
    error: registered ? null : output.trim() || `it ended as "${ended}".`,
  };
}

/** A first `teamwright.yaml` for the repository at `root`. What was not found is there as a comment. */
function configText(root: string, agent: string | null, { check, setup }: Commands): string {
  return `# yaml-language-server: $schema=${schemaAddress(root)}

# Who does the work: ${programNames.join(", ")} or builtin. Without this key, whichever is logged in.
${agent ? `agent: ${agent}` : "# agent: claude"}

${commandEntry("Nothing lands unless this passes.", "check", check, "npm test")}

${commandEntry("Makes a fresh workspace ready.", "setup", setup, "npm ci")}

# How many members work at once.
# workers: 3

# read-only, ask, sandbox or bypass. Without this key, sandbox where that works, and else ask.
# permissions: sandbox

# Changes to these files wait for your review.
# protect: [".github/**"]

# The team pauses when it reaches one of these.
# budget: { usd: 25, turns: 300, minutes: 480 }
`;
}

function commandEntry(meaning: string, key: string, found: Inferred | undefined, example: string): string {
  return `# ${meaning}\n${found ? stringify({ [key]: found.command }).trimEnd() : `# ${key}: ${example}`}`;
}

/** A relative path if Teamwright is installed in the repository, since that works in every clone. Else a file URL. */
function schemaAddress(root: string): string {
  const schema = packageFile("schemas", "teamwright.schema.json");
  const path = relative(root, schema);
  return /^\.\.|\s/.test(path) ? pathToFileURL(schema).href : `./${path}`;
}
