import type { Installation } from "../actions/context.ts";
import { agentOfChoice } from "../actions/members/agents.ts";
import type { Agent } from "../agents/agent.ts";
import { isProblem, messageOf, orProblem } from "../model/errors.ts";
import { heldProfile } from "../model/rights.ts";
import type { Profile, Settings } from "../model/settings.ts";
import { type AgentChoice, type AgentSearch, keyOf } from "../model/snapshot.ts";
import { awakeNow } from "../process/clock.ts";
import type { Env } from "../process/marks.ts";
import { profileEnv } from "./commands/executor.ts";

/** How soon to look again for an agent that was missing: the user may have logged in since. */
const RECHECK_MS = 30_000;

/** An agent as the runner gives it to a member. If it stands in for the member's own, `fallback` names its profile. */
export type MemberAgent = Agent & { readonly fallback?: string };

type Search =
  { state: "looking" } | { state: "found"; agent: Agent } | { state: "missing"; reason: string; at: number };

/** Finds the agents that this machine has for a team's profiles, and remembers them while the settings stay. */
export class AgentFinder {
  readonly #installation: Installation;
  readonly #searches = new Map<string, Search>();
  #settings: Settings | undefined;

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  /** The searches so far, for the scheduler. One that is left out is made again when its agent is next needed. */
  known(settings: Settings): Map<string, AgentSearch> {
    if (settings !== this.#settings) this.#searches.clear();
    this.#settings = settings;
    const isCurrent = (search: Search): boolean => search.state !== "missing" || awakeNow() - search.at < RECHECK_MS;
    return new Map([...this.#searches].filter(([, search]) => isCurrent(search)));
  }

  /** The agent of a choice that `known` has given as found. */
  agentOf(choice: AgentChoice): MemberAgent {
    const search = this.#searches.get(keyOf(choice));
    if (search?.state !== "found" || !this.#settings)
      throw new Error(`the agent of profile "${choice.profile}" has not been found.`);
    const profile = heldProfile(this.#settings, choice.profile);
    return choice.isFallback ? asFallback(search.agent, profile, this.#installation.env) : search.agent;
  }

  /** Looks for the agent of a choice. Returns why there is none, if there is none. */
  async find(settings: Settings, choice: AgentChoice): Promise<string | null> {
    const key = keyOf(choice);
    this.#searches.set(key, { state: "looking" });
    const search = await agentOfChoice(this.#installation, settings, choice).then(
      (agent): Search => ({ state: "found", agent }),
      (error): Search => ({
        state: "missing",
        reason: `profile "${choice.profile}" has no agent here: ${messageOf(error)}`,
        at: awakeNow(),
      }),
    );
    if (settings === this.#settings) this.#searches.set(key, search);
    return search.state === "missing" ? search.reason : null;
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
