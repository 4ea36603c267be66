import * as z from "zod";
import type { CommitStyle } from "./commit-style.ts";
import { permissionModes } from "./keywords.ts";
import { Budget } from "./schemas.ts";

export type PermissionMode = (typeof permissionModes)[number];

/**
 * Permission rules that forbid. The rules of a settings file that has a `!` rule are a list of their own, since such a
 * rule makes an exception only to those before it in its file.
 */
export type DenyRules = readonly (string | readonly string[])[];

export interface Provider {
  api: "openai-chat" | "openai-responses" | "anthropic" | "gemini";
  baseUrl: string;
  apiKeyEnv?: string;
  /** Dollars for a million tokens. Without it, cost is unknown. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
  contextWindow?: number;
  maxTokens?: number;
}

/** An Agent Client Protocol program of the user's own. */
export interface CustomAgent {
  acp: string[];
  /** The variables that hold its keys. Other providers' keys are withheld from it. */
  keys?: string[];
}

/** `${NAME}` in any value is filled from the environment at launch, so that no secret is stored. */
export const McpServer = z.union([
  z.object({
    type: z.literal("stdio"),
    command: z.string(),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
  }),
  z.object({ type: z.enum(["http", "sse"]), url: z.string(), headers: z.record(z.string(), z.string()) }),
]);
export type McpServer = z.infer<typeof McpServer>;

export const hookEvents = ["TaskCreated", "TaskCompleted", "TeammateIdle"] as const;
export type HookEvent = (typeof hookEvents)[number];

/** `timeout` is in seconds. An `async` handler is no gate: whatever it answers is at most a warning. */
export type HookHandler = { timeout?: number; onFailure?: "continue" | "block"; async?: boolean } & (
  | {
      type: "command";
      command: string;
      /** What runs: `command`, with each script of the repository taken from `$TEAMWRIGHT_HOOK_FILES`. */
      pinned?: string;
    }
  | { type: "http"; url: string; headers?: Record<string, string>; allowedEnvVars?: string[] }
  | { type: "prompt" | "agent"; prompt: string; model?: string }
);

export interface Hooks {
  handlers: Partial<Record<HookEvent, HookHandler[]>>;
  /** The repository's files that command handlers name, by relative path, as they were when the team was made. */
  files: Record<string, { base64: string; executable: boolean }>;
}

export const Profile = z.object({
  name: z.string(),
  description: z.string(),
  prompt: z.string(),
  source: z.enum(["built-in", "home", "repository"]),
  /** It was written for Claude Code, where a person watches, so it never has more rights than its team. */
  foreign: z.literal(true).optional(),
  file: z.string(),
  agent: z.string().optional(),
  model: z.string().optional(),
  /** `read`, `write`, `edit`, `bash`, `web`, `mcp__SERVER` and Teamwright's own tools. Left out, it means all. */
  tools: z.array(z.string()).optional(),
  disallowedTools: z.array(z.string()).optional(),
  permissions: z.enum(permissionModes).optional(),
  /** `${NAME}` in a value is filled from the environment at launch. */
  env: z.record(z.string(), z.string()),
  skills: z.array(z.string()),
  mcpServers: z.record(z.string(), McpServer),
  maxMembers: z.number().optional(),
  /** For each member that has this profile. */
  budget: Budget.optional(),
  color: z.string().optional(),
});
export type Profile = z.infer<typeof Profile>;

/** Another installation that mail can be sent to, as `bridge:NAME`. */
export interface Peer {
  url: string;
  /** The variable that holds the token that the two installations share. */
  tokenEnv: string;
}

/** Where the repository is hosted. What is left out is inferred from its remote. */
export interface ForgeSettings {
  kind?: "github" | "gitea" | undefined;
  url?: string | undefined;
  tokenEnv?: string | undefined;
  /** The pause between two looks at an issue or a pull request. */
  pollMs: number;
  /** How many tasks one pull request may cause before a person is asked. */
  rounds: number;
}

/** In minutes of time that the machine is awake. */
interface Timeouts {
  check: number;
  setup: number;
  command: number;
  /** How long an agent may give no sign of life. */
  silence: number;
  /** How long an idle member keeps its agent running. */
  idle: number;
}

/** What the user's files say, with the defaults filled in. */
export interface Config {
  agent: string | null;
  model: string | null;
  /** The profiles whose agent and model take over, in this order, while a provider is out for long. */
  fallback: string[];
  check: string | null;
  /** Gates each landing in place of `check`, which then runs behind it. */
  quickCheck: string | null;
  setup: string | null;
  workers: number;
  checkWorkers: number;
  /** An agent's task may start from its prerequisites' submissions, before they have landed. */
  speculate: boolean;
  /** Null leaves it to the machine: `sandbox` where that works, else `ask`. */
  permissions: PermissionMode | null;
  allow: string[];
  deny: DenyRules;
  protect: string[];
  /** Hosts that sandboxed commands may reach, beside the package registries. */
  hosts: string[];
  /** More paths for sandboxed commands, as typed: absolute, from `~`, or from the repository. */
  readable: string[];
  writable: string[];
  /** This machine's Unix sockets that sandboxed commands may connect to. */
  sockets: string[];
  /** Names of secret variables that agents and commands may have. Their values are still masked. */
  env: string[];
  /** Who reviews each change before it lands: `person`, or a profile. */
  review: string | null;
  /** The profile that judges the goal. Null if that is off. */
  verify: string | null;
  /** How often unmet criteria go back as work. */
  fixRounds: number;
  notify: string | null;
  budget: Budget;
  taskBudget: Budget;
  memberBudget: Budget;
  timeouts: Timeouts;
  providers: Record<string, Provider>;
  agents: Record<string, CustomAgent>;
  peers: Record<string, Peer>;
  forge: ForgeSettings;
  mcpServers: Record<string, McpServer>;
  hooks: Hooks;
  profiles: Record<string, Profile>;
}

/** A team's own copy of the configuration, with the command line's options applied. */
export interface Settings extends Config {
  permissions: PermissionMode;
  /** No member may have more rights than this, whatever its profile says. */
  ceiling: PermissionMode;
  /** Whether commands run in the sandbox. */
  sandboxed: boolean;
  allowRed: boolean;
  /** The variable in which the forge's token was found, such as `GH_TOKEN`. It is withheld like a provider's key. */
  forgeTokenEnv?: string;
  /** Absent in a team that has no result branch, or that an earlier version made. */
  commitStyle?: CommitStyle;
  /** Profiles whose files are gone. The tasks and members that have one keep it, but nothing new can be given one. */
  deletedProfiles?: Record<string, Profile>;
  /** The file from which each of these was inferred, if it was. */
  inferred: { check?: string; setup?: string };
}
