import type { Shell } from "../guard/shell.ts";
import type { Permission, PermissionRequest } from "../model/rights.ts";
import type { McpServer } from "../model/settings.ts";

/** Something that can hold a conversation: the built-in agent, an ACP program, or one of your own. */
export interface Agent {
  /** `builtin`, `claude`, `codex`… */
  readonly name: string;
  /** For people: the agent, its model, and the login or key that it uses. */
  readonly description: string;
  /** Null or absent if the agent chooses its model itself. */
  readonly model?: string | null;
  /** Whom it calls. Agents with the same provider share rate limits and outages. */
  readonly provider: string;
  /** The environment variables that hold its keys. It is given no other provider's. */
  readonly keys: readonly string[];
  /** How long one of Teamwright's tools may take before the agent gives up on it. */
  readonly toolWaitMs: number;
  /** It can go on with a conversation in another folder, and loads it from `resumeFrom`. */
  readonly movable?: boolean;
  open(options: ConversationOptions): Promise<Conversation>;
}

export interface ConversationOptions {
  folder: string;
  /** A private folder in which the agent may keep conversations. */
  stateFolder: string;
  /** The id of a conversation to load. If it cannot be loaded, a fresh one starts. */
  resume?: string;
  /** The `stateFolder` in which that conversation was kept, if it was another. */
  resumeFrom?: string;
  /** Added to the agent's own system prompt. */
  instructions: string;
  tools: readonly Tool[];
  /** Which of the agent's own abilities to offer, where it lets us choose. */
  abilities: readonly Ability[];
  mcpServers: Record<string, McpServer>;
  /** Names of skills to offer. Empty means all that the project has. */
  skills: readonly string[];
  /** The whole environment of the agent's program, its own keys included. */
  env: Record<string, string>;
  /** Runs the agent's commands, in the sandbox if the team has one. */
  shell: Shell;
  /** Must be awaited before anything but a call to one of `tools`. It may take as long as a person does. */
  permit(request: PermissionRequest): Promise<Permission>;
  /** Whether the user has agreed to pay for use beyond a subscription's limit. Without this, they have not. */
  mayPayOverage?(): Promise<boolean>;
  /** For what the agent reads by itself. Its prompts, `tools` and `shell` are masked already. */
  secrets?: Secrets;
  /** Gives up on starting. */
  signal: AbortSignal;
}

/** The user's secrets, which no model may be shown. */
export interface Secrets {
  /** Replaces each secret in a text with `[redacted]`. */
  mask(text: string): string;
  /** The file at `path` if it holds a secret or, for a folder, such a file below it. `path` may start at `folder`. */
  fileWithSecret(path: string, folder: string): string | undefined;
}

export const abilities = ["read", "write", "edit", "bash", "web"] as const;
export type Ability = (typeof abilities)[number];

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema. The tool checks its input itself. */
  input: Record<string, unknown>;
  /** Its success ends the job. */
  last?: boolean | undefined;
  /** The names of tools that are not listed, and that this one runs when it is called with `{ tool, input }`. */
  covers?: readonly string[];
  call(input: unknown, signal: AbortSignal): Promise<ToolResult>;
}

export interface ToolResult {
  text: string;
  error?: boolean;
  /** The job is over. An agent that can end its turn here saves a request. */
  last?: boolean;
}

export interface Conversation {
  readonly id: string;
  /** Whether `resume` was loaded, so that the model remembers it. */
  readonly resumed: boolean;
  /** Runs one turn. Aborting `signal` cancels it. An agent that is able to awaits `onEvent` before its next request. */
  prompt(text: string, onEvent: (event: AgentEvent) => Promise<void>, signal: AbortSignal): Promise<TurnEnd>;
  /** Adds text to the running turn. True only once it is certain that the model reads it in this turn. */
  steer?(text: string): Promise<boolean>;
  /** Ends the agent's program and all that it started. */
  close(): Promise<void>;
}

export type AgentEvent =
  | { type: "text"; text: string }
  /** `last` says that the tool's success ends the job. */
  | { type: "tool"; name: string; title: string; last?: boolean | undefined }
  /** `input` is what the tool was called with. With it, the runner notices an agent that repeats itself. */
  | { type: "result"; name: string; text: string; error: boolean; input?: unknown }
  | {
      type: "usage";
      /** Spent since the last such event. */
      tokens: number;
      /** Null if it is not known. */
      costUsd: number | null;
      /** It is a guess at a reply that is still streaming. The next real count replaces all guesses before it. */
      estimate?: boolean;
      /**
       * The count has come before the request's reply, or before that reply's tool calls. If it uses up a budget, a
       * submission in that reply still runs.
       */
      before?: "reply" | "calls" | undefined;
      /** The `last` tool that this reply calls. If the reply uses up a budget, that call still runs. */
      submitsWith?: string | undefined;
    }
  /** A sign of life with nothing to show: thinking, or a command's output. */
  | { type: "alive" };

export type TurnEnd =
  /** `text` is the model's last message. */
  | { stop: "finished"; text: string }
  | { stop: "cancelled" }
  /** The provider is at fault, not the task. */
  | {
      stop: "unavailable";
      /** `login` means that the login or key has expired or is refused, which no wait mends. */
      cause: "rate-limit" | "network" | "login";
      message: string;
      /** How long the provider says that it will be out, such as until a usage limit resets. */
      retryAfterMs?: number;
      /** The subscription is used up. The provider would go on, but for money that the user has not agreed to pay. */
      overage?: boolean;
    }
  /** The agent's program died in the middle of the turn. */
  | { stop: "died"; message: string }
  | { stop: "error"; message: string };
