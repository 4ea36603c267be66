import type { Installation } from "../actions/context.ts";
import { agentOfChoice } from "../actions/members/agents.ts";
import type { Agent } from "../agents/agent.ts";
import { isProblem, messageOf, orProblem } from "../model/errors.ts";
import { heldProfile } from "../model/rights.ts";
import type { Profile, Settings } from "../model/settings.ts";
import { type AgentChoice, type AgentSearch, keyOf } from "../model/snapshot.ts";
import type { Env } from "../process/marks.ts";
import { profileEnv } from "./commands/executor.ts";

/** How soon to look again for an agent that was missing: the user may have logged in since. */
const RECHECK_MS = 30_000;

/** An agent as the runner gives it to a member. If it stands in for the member's own, `fallback` names its profile. */
export type MemberAgent = Agent & { readonly fallback?: string };

type Search = Exclude<AgentSearch, { state: "found" }> | { state: "found"; agent: Agent; asFallback: MemberAgent };

/** Finds the agents that this machine has for a team's profiles, and remembers them while the settings stay. */
export class AgentFinder {
  #searches = new Map<string, Search>();
  #settings: Settings | undefined;

  /** The searches so far, for the scheduler. It asks for one that is missing here when it next needs that agent. */
  known(settings: Settings): Map<string, AgentSearch> {
    if (settings !== this.#settings) this.#searches = new Map();
    this.#settings = settings;
    return new Map(this.#searches);
  }

  /** The agent of a choice that `known` has given as found. */
  agentOf(choice: AgentChoice): MemberAgent {
    const search = this.#searches.get(keyOf(choice));
    if (search?.state !== "found") throw new Error(`the agent of profile "${choice.profile}" has not been found.`);
    return choice.isFallback ? search.asFallback : search.agent;
  }

  /** Looks for the agent of a choice. Returns why there is none, if there is none. */
  async find(installation: Installation, settings: Settings, choice: AgentChoice): Promise<string | null> {
    const [searches, key] = [this.#searches, keyOf(choice)];
    searches.set(key, { state: "looking" });
    try {
      const agent = await agentOfChoice(installation, settings, choice);
      const profile = heldProfile(settings, choice.profile);
      searches.set(key, { state: "found", agent, asFallback: asFallback(agent, profile, installation.env) });
      return null;
    } catch (error) {
      const reason = `profile "${choice.profile}" has no agent here: ${messageOf(error)}`;
      searches.set(key, { state: "missing", reason });
      setTimeout(() => searches.delete(key), RECHECK_MS).unref();
      return reason;
    }
  }
}

/** The agents of a team's `fallback` that this machine has, in their order. */
export async function fallbackAgents(installation: Installation, settings: Settings): Promise<MemberAgent[]> {
  const agents: MemberAgent[] = [];
  for (const profile of settings.fallback) {
    const agent = await orProblem(agentOfChoice(installation, settings, { profile }));
    if (!isProblem(agent)) agents.push(asFallback(agent, heldProfile(settings, profile), installation.env));
  }
  return agents;
}

/** A fallback's program gets its profile's `env` too, since that may name the server which the program is to call. */
function asFallback(agent: Agent, profile: Profile, inherited: Env): MemberAgent {
  return {
    ...agent,
    fallback: profile.name,
    open: (options) => agent.open({ ...options, env: { ...options.env, ...profileEnv(profile, inherited) } }),
  };
}
