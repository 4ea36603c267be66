import type { Installation } from "../actions/context.ts";
import { pickAgent } from "../actions/members/agents.ts";
import type { Agent } from "../agents/agent.ts";
import { messageOf } from "../model/errors.ts";
import type { Profile, Settings } from "../model/settings.ts";
import { awakeNow } from "../process/clock.ts";

/** How soon to look again for an agent that was missing: the user may have logged in since. */
const RECHECK_MS = 30_000;

type Found = { agent: Agent } | { lack: string; at: number } | "looking";

/** The agents that this machine has for a team's profiles. It answers at once, so a transaction may ask it. */
export class Cast {
  readonly #installation: Installation;
  readonly #onFound: (lack: string | null) => void;
  readonly #found = new Map<string, Found>();
  #settings: Settings | undefined;

  /** `onFound` is told when a search ends, with what is lacking if that is news. */
  constructor(installation: Installation, onFound: (lack: string | null) => void) {
    this.#installation = installation;
    this.#onFound = onFound;
  }

  get isLooking(): boolean {
    return [...this.#found.values()].includes("looking");
  }

  /** Why some work cannot be done on this machine. */
  get lack(): string | undefined {
    return [...this.#found.values()].find((found) => typeof found === "object" && "lack" in found)?.lack;
  }

  /** Undefined if there is none, or until the search that this starts has ended. */
  agentFor(settings: Settings, profile: Profile): Agent | undefined {
    if (settings !== this.#settings) this.#found.clear();
    this.#settings = settings;
    const key = JSON.stringify([profile.agent, profile.model]);
    const known = this.#found.get(key);
    if (known === "looking") return undefined;
    if (known && "agent" in known) return known.agent;
    if (!known || awakeNow() - known.at > RECHECK_MS) void this.#look(settings, profile, key, !known);
    return undefined;
  }

  async #look(settings: Settings, profile: Profile, key: string, first: boolean): Promise<void> {
    this.#found.set(key, "looking");
    const found = await pickAgent(this.#installation, settings, profile).then(
      (agent) => ({ agent }),
      (error) => ({ lack: `profile "${profile.name}" has no agent here: ${messageOf(error)}`, at: awakeNow() }),
    );
    if (settings === this.#settings) this.#found.set(key, found);
    this.#onFound(first && "lack" in found ? found.lack : null);
  }
}
