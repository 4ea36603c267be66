import type { Settings } from "./settings.ts";

/** The keys that every team's settings have had, since the board's first format. */
type OriginalKey =
  | "agent"
  | "model"
  | "check"
  | "setup"
  | "workers"
  | "permissions"
  | "allow"
  | "deny"
  | "protect"
  | "hosts"
  | "review"
  | "notify"
  | "budget"
  | "taskBudget"
  | "memberBudget"
  | "timeouts"
  | "providers"
  | "agents"
  | "peers"
  | "mcpServers"
  | "hooks"
  | "profiles"
  | "ceiling"
  | "sandboxed"
  | "allowRed"
  | "inferred";

/** Settings as the board holds them. A team that an earlier version made lacks the keys that were added since. */
export type StoredSettings = Pick<Settings, OriginalKey> & Partial<Settings>;

/**
 * Fills in what an earlier version did not store. The compiler asks for a default here for each new key of `Settings`.
 * It does not ask for a new key inside an old one, such as `timeouts` or a profile, which must be filled in here too.
 */
export function upgradeSettings(stored: StoredSettings): Settings {
  return {
    env: [],
    fallback: [],
    // Such a team has no profile for a verifier.
    verify: null,
    fixRounds: 2,
    quickCheck: null,
    checkWorkers: 1,
    speculate: true,
    readable: [],
    writable: [],
    sockets: [],
    forge: { pollMs: 60_000, rounds: 5 },
    ...stored,
  };
}
