import type { Agent } from "../../agents/agent.ts";
import { heldProfile } from "../../model/rights.ts";
import type { Profile, Settings } from "../../model/settings.ts";
import type { AgentChoice } from "../../model/snapshot.ts";
import type { Installation, Preference } from "../context.ts";

/** Model names that only Claude Code knows. Its subagent files use them, and must still run on other agents. */
const claudeAlias = /^(sonnet|opus|haiku|fable|best|opusplan)(\[\w+\])?$/i;
/** Claude's full model names. They count as Claude Code's alone, unless the profile also names an agent. */
const claudeModel = /^claude-[^/]*$/i;

type Choice = Pick<Settings, "agent" | "model">;

/** Puts a preference over `base`. The model of `base` was chosen for its agent, so another agent program drops it. */
export function overrideAgent(base: Choice, { agent, model }: Preference): Choice {
  const other = agent !== undefined && agent !== "builtin" && agent !== base.agent;
  return { agent: agent ?? base.agent, model: model ?? (other ? null : base.model) };
}

/** The agent for a profile, or for the team. Refuses one that is missing or has no login, and spends nothing. */
export async function pickAgent(
  { env, agents, prefers = {} }: Pick<Installation, "env" | "agents" | "prefers">,
  ofTeam: Settings,
  wanted: Pick<Profile, "agent" | "model">,
): Promise<Agent> {
  const settings = { ...ofTeam, ...overrideAgent(ofTeam, prefers) };
  const forClaude = claudeAlias.test(wanted.model ?? "") || (!wanted.agent && claudeModel.test(wanted.model ?? ""));
  const alias = forClaude ? wanted.model : undefined;
  const ownModel = alias ? undefined : wanted.model;
  const servedLocally = Object.hasOwn(settings.providers, ownModel?.split("/")[0] ?? "");
  const name = wanted.agent ?? (servedLocally ? "builtin" : settings.agent);
  const plugged = agents.find((agent) => name === null || agent.name === name);
  if (plugged) return plugged;
  // The team's model holds for the team's agent. The built-in agent can use it too, if it names its provider.
  const inherits = name === settings.agent || (name === "builtin" && settings.model?.includes("/"));
  const { findAgent } = await import("../../agents/find.ts");
  const around = { providers: settings.providers, agents: settings.agents, env };
  const agent = await findAgent({ ...around, agent: name, model: ownModel ?? (inherits ? settings.model : null) });
  return alias && agent.name === "claude" ? findAgent({ ...around, agent: agent.name, model: alias }) : agent;
}

/** The agent for a profile, with the agent or the model that a retry or a fallback has put in the place of its own. */
export function agentOfChoice(
  installation: Pick<Installation, "env" | "agents" | "prefers">,
  settings: Settings,
  choice: AgentChoice,
): Promise<Agent> {
  const own = heldProfile(settings, choice.profile);
  const { agent, model } = overrideAgent({ agent: own.agent ?? null, model: own.model ?? null }, choice);
  return pickAgent(installation, settings, { agent: agent ?? undefined, model: model ?? undefined });
}
