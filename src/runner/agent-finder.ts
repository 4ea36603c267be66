import type { Installation } from "../actions/context.ts";
import { pickAgent } from "../actions/members/agents.ts";
import type { Agent } from "../agents/agent.ts";
import { messageOf } from "../model/errors.ts";
import { heldProfile } from "../model/rights.ts";
import type { Settings } from "../model/settings.ts";
import type { AgentSearch } from "../model/snapshot.ts";
import { awakeNow } from "../process/clock.ts";

/** How soon to look again for an agent that was missing: the user may have logged in since. */
const RECHECK_MS = 30_000;

type Search =
  { state: "looking" } | { state: "found"; agent: Agent } | { state: "missing"; reason: string; at: number };

/** Finds the agents that this machine has for a team's profiles, and remembers them while the settings stay. */
export class AgentFinder {
  readonly #installation: Installation;
  readonly #searches = new Map<string, Search>();
  readonly #reported = new Set<string>();
  #settings: Settings | undefined;

  constructor(installation: Installation) {
    this.#installation = installation;
  }

  known(settings: Settings): Map<string, AgentSearch> {
    if (settings !== this.#settings) this.#searches.clear();
    this.#settings = settings;
    const isCurrent = (search: Search): boolean => search.state !== "missing" || awakeNow() - search.at < RECHECK_MS;
    return new Map([...this.#searches].filter(([, search]) => isCurrent(search)));
  }

  /** The agent of a profile that `known` has given as found. */
  agentOf(profile: string): Agent {
    const search = this.#searches.get(profile);
    if (search?.state !== "found") throw new Error(`the agent of profile "${profile}" has not been found.`);
    return search.agent;
  }

  /** Looks for a profile's agent. Returns why there is none, the first time that this is so. */
  async find(settings: Settings, profile: string): Promise<string | null> {
    this.#searches.set(profile, { state: "looking" });
    const search = await pickAgent(this.#installation, settings, heldProfile(settings, profile)).then(
      (agent): Search => ({ state: "found", agent }),
      (error): Search => ({
        state: "missing",
        reason: `profile "${profile}" has no agent here: ${messageOf(error)}`,
        at: awakeNow(),
      }),
    );
    if (settings === this.#settings) this.#searches.set(profile, search);
    if (search.state !== "missing" || this.#reported.has(search.reason)) return null;
    this.#reported.add(search.reason);
    return search.reason;
  }
}
