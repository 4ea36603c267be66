import { quoted } from "../../src/model/text.ts";
import type { ModelRequest } from "./model-request.ts";

export interface Call {
  name: string;
  args: unknown;
  /** Send it although the request does not list the tool. */
  unlisted?: boolean;
}

export interface Usage {
  input: number;
  output: number;
}

export interface Reply {
  text?: string;
  /** Functions of the request, because each agent has its own tools for the same job. */
  calls?: ((request: ModelRequest) => Call)[];
  failure?: { status: number; message: string; retryAfter?: number };
  usage?: Usage;
}

/** What a reply costs unless `withUsage` says otherwise. */
export const defaultUsage: Usage = { input: 1000, output: 100 };

export function say(text: string): Reply {
  return { text };
}

/** Calls a tool by its bare name. If the request does not list it, `close()` throws. */
export function call(name: string, args: unknown = {}): Reply {
  // A lead reaches its less usual tools through one that names them.
  const isFolded = ({ toolDefinitions }: ModelRequest) =>
    toolDefinitions.some((tool) => tool.name === "more_tools" && tool.description.split(/\W+/).includes(name));
  const folded = { name: "more_tools", args: { tool: name, input: args } };
  return { calls: [(request) => (isFolded(request) ? folded : { name, args })] };
}

export function callUnlisted(name: string, args: unknown = {}): Reply {
  return { calls: [() => ({ name, args, unlisted: true })] };
}

/** Runs a command with the agent's own tool. `more` adds arguments, such as Codex's `sandbox_permissions`. */
export function shell(command: string, more: object = {}): Reply {
  return { calls: [(request) => shellCall(request, command, more)] };
}

/** Writes a file with the agent's own tool, or through its shell if it has none. */
export function writeFile(path: string, content: string): Reply {
  return { calls: [(request) => writeCall(request, path, content)] };
}

/** An HTTP error. `retryAfter` is in seconds. */
export function fail(status: number, message = `Scripted error ${status}`, retryAfter?: number): Reply {
  return { failure: { status, message, retryAfter } };
}

/** Several calls, and perhaps some text, in one reply. Each call counts as a step. */
export function together(...replies: Reply[]): Reply {
  return { ...Object.assign({}, ...replies), calls: replies.flatMap((reply) => reply.calls ?? []) };
}

export function withUsage(reply: Reply, usage: Usage): Reply {
  return { ...reply, usage };
}

/** The reply that is due after `request.step` tool results, and a plain text once all have been given. */
export function steps(request: ModelRequest, ...replies: Reply[]): Reply {
  let results = 0;
  for (const reply of replies) {
    if (results >= request.step) return reply;
    results += reply.calls?.length || 1;
  }
  return say("Done.");
}

function shellCall(request: ModelRequest, command: string, more: object): Call {
  if (request.tools.includes("exec_command")) return { name: "exec_command", args: { cmd: command, ...more } };
  const name = ["Bash", "run_shell_command"].find((tool) => request.tools.includes(tool)) ?? "bash";
  const described = takes(request, name, "description") ? { description: "Run a command" } : {};
  return { name, args: { command, ...described, ...more } };
}

function writeCall(request: ModelRequest, path: string, content: string): Call {
  const name = ["Write", "write_file", "write"].find((tool) => request.tools.includes(tool));
  if (!name && request.tools.includes("exec_command")) {
    const command = `mkdir -p "$(dirname ${quoted(path)})" && printf %s ${quoted(content)} > ${quoted(path)}`;
    return shellCall(request, command, {});
  }
  const key = ["file_path", "filePath"].find((key) => takes(request, name, key)) ?? "path";
  return { name: name ?? "write", args: { [key]: path, content } };
}

function takes(request: ModelRequest, name: string | undefined, key: string): boolean {
  return key in (request.toolDefinitions.find((tool) => tool.name === name)?.parameters.properties ?? {});
}
