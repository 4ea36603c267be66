import { isProblem, orProblem, Problem } from "../model/errors.ts";
import { nameKey, suggest } from "../model/names.ts";
import type { CustomAgent, Provider } from "../model/settings.ts";
import type { Env } from "../process/marks.ts";
import { findInstalled, type Installed, locate } from "./acp/install.ts";
import type { Choice } from "./acp/open.ts";
import type { Preset } from "./acp/preset.ts";
import type { Agent } from "./agent.ts";
import { custom } from "./programs/custom.ts";
import { programs } from "./programs/index.ts";

/** The settings and the environment that decide which agents can be used. */
interface Surroundings {
  providers: Record<string, Provider>;
  agents: Record<string, CustomAgent>;
  env: Env;
}

export interface Wanted extends Surroundings {
  agent: string | null;
  model: string | null;
}

export interface AgentSurvey {
  name: string;
  title: string;
  /** Whether its program is on this machine. A preset that is not is fetched at first use. */
  installed: boolean;
  loggedIn: boolean;
  /** Whether `findAgent` would accept it. */
  ready: boolean;
  /** What it would run with, if it is ready. */
  description: string | null;
  /** What stands in the way, and what to do about it, if it is not. */
  fix: string | null;
}

/** The agent that is named, or else the one that the user can use. Opens no conversation and spends nothing. */
export async function findAgent(wanted: Wanted): Promise<Agent> {
  if (wanted.agent === null) return chooseAgent(wanted);
  const key = nameKey(wanted.agent);
  const known = allPresets(wanted);
  const preset = known.findLast(({ name }) => nameKey(name) === key);
  if (preset) return acpAgent(preset, wanted);
  if (key === "builtin") return builtinAgent(wanted);
  const hint = suggest(wanted.agent, ["builtin", ...known.map(({ name }) => name)]);
  throw new Problem("invalid", `there is no agent "${wanted.agent}".${hint}`);
}

/** Every agent, with what it lacks. */
export function surveyAgents(around: Surroundings): Promise<AgentSurvey[]> {
  async function survey(name: string, preset?: Preset): Promise<AgentSurvey> {
    const found = await orProblem(findAgent({ ...around, agent: name, model: null }));
    const ready = !isProblem(found);
    return {
      name,
      title: preset?.title ?? "Built-in agent",
      installed: !preset || (await isInstalled(preset, around.env)),
      loggedIn: preset ? preset.login(around.env) !== null : ready,
      ready,
      description: ready ? found.description : null,
      fix: ready ? null : found.message,
    };
  }
  return Promise.all([...allPresets(around).map((preset) => survey(preset.name, preset)), survey("builtin")]);
}

function allPresets({ agents }: Surroundings): Preset[] {
  const own = Object.entries(agents).map(([name, agent]) => custom(name, agent));
  return [...programs.filter(({ name }) => !Object.hasOwn(agents, name)), ...own];
}

async function chooseAgent(wanted: Wanted): Promise<Agent> {
  const { model, providers, env } = wanted;
  const provider = providerOf(model);
  if (provider && Object.hasOwn(providers, provider)) return builtinAgent(wanted);
  const usable = programs.filter((preset) => (!provider || preset.provider === provider) && preset.login(env));
  // A bare key is no reason to download a program, since the built-in agent can use it.
  for (const preset of usable) {
    const hasOnlyKey = preset.keys.includes(preset.login(env) ?? "");
    if (!hasOnlyKey || (await isInstalled(preset, env))) return acpAgent(preset, wanted);
  }
  const builtin = await orProblem(builtinAgent(wanted));
  if (!isProblem(builtin)) return builtin;
  if (usable[0]) return acpAgent(usable[0], wanted);
  if (model) throw builtin;
  const ways = [
    ...programs.map(({ title, loginFix }) => `${title}: ${loginFix}`),
    `Built-in agent: ${builtin.message}`,
    ...Object.keys(wanted.agents).map((name) => `${name}: Pass --agent ${name}.`),
  ];
  throw new Problem("invalid", `no agent is logged in or has a key. Any one of these will do:\n  ${ways.join("\n  ")}`);
}

async function builtinAgent(wanted: Wanted): Promise<Agent> {
  return (await import("./builtin/find.ts")).findBuiltin(wanted);
}

async function acpAgent(general: Preset, wanted: Wanted): Promise<Agent> {
  const provider = providerOf(wanted.model);
  const preset = (provider && general.forProvider?.(provider)) || general;
  const model = modelFor(preset, wanted);
  const login = preset.login(wanted.env);
  if (!login) throw new Problem("invalid", `${preset.title} is not logged in and has no key. ${preset.loginFix}`);
  const installed = await findInstalled(preset, wanted.env);
  const source = sourceOf(preset, installed, wanted.env);
  const note = installed?.misfit ? ` (${preset.package} is used, since ${installed.misfit})` : "";
  return {
    name: preset.name,
    description: `${preset.title} (${model ?? "its default model"}), with ${login}${note}`,
    model,
    provider: preset.provider,
    keys: [...preset.keys, ...(preset.loginVariables?.(wanted.env) ?? [])],
    toolWaitMs: preset.toolWaitMs ?? 30 * 60_000,
    open: async (options) => (await import("./acp/open.ts")).openConversation({ preset, source, model }, options),
  };
}

/** The model as the program names it. One that serves a single provider does not want that provider's prefix. */
function modelFor(preset: Preset, { model, providers }: Wanted): string | null {
  const provider = providerOf(model);
  if (!model || !provider || preset.forProvider || !preset.package) return model;
  if (provider === preset.provider) return model.slice(provider.length + 1);
  if (!Object.hasOwn(providers, provider) && !programs.some((other) => other.provider === provider)) return model;
  throw new Problem(
    "invalid",
    `${preset.title} cannot use the model "${model}". Name one of ${preset.provider}'s models, or use the agent "builtin".`,
  );
}

function providerOf(model: string | null): string | undefined {
  return model?.includes("/") ? model.split("/")[0] : undefined;
}

function sourceOf(preset: Preset, installed: Installed | undefined, env: Env): Choice["source"] {
  if (installed && !installed.misfit) return { path: installed.path };
  const npx = locate("npx", env);
  if (preset.package && npx) return { npx };
  const fix = preset.package
    ? `Install it with \`npm install --global ${preset.package}\`.`
    : `Install it, or correct \`agents.${preset.name}.acp\` in teamwright.yaml.`;
  const cause = installed ? `but ${installed.misfit}` : "which was not found";
  throw new Problem("invalid", `${preset.title} needs the program "${preset.program}", ${cause}. ${fix}`);
}

async function isInstalled(preset: Preset, env: Env): Promise<boolean> {
  const installed = await findInstalled(preset, env);
  return installed !== undefined && !installed.misfit;
}
