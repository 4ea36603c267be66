import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Env } from "../../process/marks.ts";
import type { ConversationOptions } from "../agent.ts";

/** The name of the MCP server through which an agent gets Teamwright's tools. */
export const SERVER = "teamwright";

/** How to run one ACP program. The client reads this, and never branches on a program's name. */
export interface Preset {
  name: string;
  /** What its makers call it. */
  title: string;
  provider: string;
  /** The variables that may hold its key. */
  keys: readonly string[];
  /** The command that speaks ACP. */
  program: string;
  /** The pinned npm package that is fetched if `program` is not on PATH. */
  package?: string;
  /** Its name for Teamwright's MCP server, if that is not `SERVER`. */
  server?: string;
  /** How long it waits for a call to a tool. The default of 30 minutes needs a launch that sets `CALL_LIMIT_MS`. */
  toolWaitMs?: number;
  /** The tools that Teamwright lends it. By default that is `bash`, which puts its commands in the sandbox. */
  lent?(options: ConversationOptions): readonly Lendable[];
  /** Files in a workspace that it loads unasked, and that can make it start programs outside the sandbox. */
  projectSettings?: readonly string[];
  /**
   * How it reports tokens during a turn: for each request after its tool calls or before them, as Anthropic's
   * stream, or not at all. Whatever is missing by the end of a turn is taken from the response.
   */
  tokens: "each-request" | "before-calls" | "anthropic-stream" | "at-end";
  /** What it logs in with, for people, or null if it has nothing. Judged without starting it. */
  login(env: Env): string | null;
  /** Other secret variables that its login needs, given how the user has set it up: those of a cloud, for one. */
  loginVariables?(env: Env): string[];
  /** How to log in. */
  loginFix: string;
  /** For a program that serves many providers: itself, for the one that a model names. */
  forProvider?(provider: string): Preset;
  /** What the message of a failed turn means, in this program's wording. `code` is that of a JSON-RPC error. */
  readFailure?(message: string, code?: number): FailureDetails;
  /** The state of the user's subscription, if this notification from the program reports it. */
  readUsageLimit?(notification: unknown): UsageLimit | undefined;
  launch(setup: Setup): Launch;
}

export interface FailureDetails {
  /** The HTTP status with which the provider answered. */
  status?: number;
  /** When the provider's limit lifts, in milliseconds since 1970. */
  resetsAt?: number;
  /** The adapter still runs, but the program behind it has ended or broken, so the session is of no more use. */
  programLost?: boolean;
}

export interface UsageLimit {
  /** `overage` means that the limit is reached, and that requests go on and are charged for. */
  state: "within" | "reached" | "overage";
  /** In milliseconds since 1970. */
  resetsAt?: number;
}

/** A program that Teamwright ships a preset for, with all that the rest of Teamwright needs to know of it. */
export interface KnownProgram extends Preset {
  /** The files that hold its login, which are closed to agents. They need not exist. */
  loginFiles(home: string, env: Env): string[];
  /** Files and folders of a project that can name programs for it to run. An agent must ask before it edits one. */
  codeSettings: readonly string[];
  /** The arguments with which the command `name` adds an MCP server for the user. The server's own command follows. */
  register: readonly string[];
  /** The shell command with which a person goes on with one of its conversations, in another folder than it had. */
  resumeCommand(conversation: { id: string; folder: string }): string | null;
  /** Variables that keep it from downloading anything as it starts. */
  offline?: Record<string, string>;
  /** The names of the MCP server and tool that a call goes to, if the program marks such calls in a way of its own. */
  mcpToolOf?(call: ToolCallUpdate): unknown[];
}

export type Lendable = "bash" | "read";

/** What a launch is made from. `server` serves `tools`. */
export interface Setup extends ConversationOptions {
  model: string | null;
  server: { url: string; token: string };
}

export interface Launch {
  args: string[];
  /** Replaces the environment. */
  env: Env;
  /** Sent as `_meta` with a new or loaded session. */
  meta?: Record<string, unknown>;
  /** The session mode to switch to. */
  mode?: string;
  /** MCP servers that the launch already names, to set what the protocol cannot, such as a time limit. */
  servers?: string[];
  /** A model to choose through the protocol, since the launch does not. */
  model?: string | null;
}
