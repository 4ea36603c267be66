import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { locate } from "../../agents/acp/install.ts";
import type { KnownProgram } from "../../agents/acp/preset.ts";
import { type AgentSurvey, findAgent, surveyAgents } from "../../agents/find.ts";
import { programs } from "../../agents/programs/index.ts";
import { inferCommands } from "../../config/infer.ts";
import { findConfigFile } from "../../config/load.ts";
import { openRepository } from "../../git/repository.ts";
import { isProblem, orProblem } from "../../model/errors.ts";
import type { Invocation } from "../cli/command.ts";
import { confirm, exit, print, printJson, say, warn } from "../cli/output.ts";
import { fields, indent, paragraphs } from "../text/layout.ts";
import { configText } from "./config-text.ts";
import { programNamed, type Registration, register, unregistered } from "./register.ts";

export interface InitOptions {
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
