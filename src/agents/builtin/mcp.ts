import { hash } from "node:crypto";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { messageOf } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { ConversationOptions } from "../agent.ts";
import { McpConnection } from "./mcp-connection.ts";
import { type Callable, clipMiddle, declarationOf, objectSchema, ownTool, runCall } from "./tool.ts";

export interface McpTools {
  /** The servers' tools as they are now, in at most `room` declarations. */
  tools(room: number, signal: AbortSignal): Promise<Callable[]>;
  /** What the servers say about using them, for the system prompt. */
  instructions: string;
  /** Servers that could not be used. Work goes on without them, since many want a login that only a person can give. */
  failures: { name: string; text: string }[];
  close(): Promise<void>;
}

/** The longest tool name that every provider takes. */
const NAME_LENGTH = 64;
/** Characters of one server's instructions, which every request carries. */
const INSTRUCTIONS_LENGTH = 4_000;

export async function connectServers(options: ConversationOptions, keys: string[]): Promise<McpTools> {
  const { signal, folder: cwd } = options;
  const env = Object.fromEntries(Object.entries(options.env).filter(([name]) => !keys.includes(name)));
  const servers = new Map(
    Object.entries(options.mcpServers).map(([name, server]) => [name, new McpConnection(server, { cwd, env })]),
  );
  const failures: McpTools["failures"] = [];

  async function listAll(signal: AbortSignal): Promise<Callable[]> {
    const lists = [...servers].map(async ([name, server]) => {
      try {
        return (await server.tools(signal)).map((tool) => callable(server, name, tool));
      } catch (error) {
        if (signal.aborted) return [];
        servers.delete(name);
        await server.close();
        failures.push({ name: `mcp__${name}`, text: `Going on without the MCP server "${name}": ${messageOf(error)}` });
        return [];
      }
    });
    return (await Promise.all(lists)).flat();
  }

  async function close(): Promise<void> {
    await Promise.all([...servers.values()].map((server) => server.close()));
  }

  await listAll(signal);
  if (signal.aborted) await close();
  signal.throwIfAborted();
  const instructions = [...servers].flatMap(([name, { instructions: text }]) =>
    text ? prompt("builtin#server-instructions", { name, text: clipMiddle(text, INSTRUCTIONS_LENGTH) }) : [],
  );
  return {
    tools: async (room, signal) => fitInto(room, await listAll(signal)),
    instructions: instructions.join("\n\n"),
    failures,
    close,
  };
}

/** The tools for which there is no room are reached through two others, which describe one and call one. */
function fitInto(room: number, tools: Callable[]): Callable[] {
  if (tools.length <= room) return tools;
  const direct = tools.slice(0, Math.max(0, room - 2));
  const rest = tools.slice(direct.length);
  const names = rest.map(({ name }) => name).join(", ");
  const describe = ownTool<{ name: string }>({
    name: "mcp_describe",
    description: prompt("builtin#mcp-describe"),
    // OpenAI limits the length of a tool's description, but not of a parameter's.
    parameters: objectSchema({ name: { type: "string", description: names } }),
    async run({ name }) {
      const found = tools.find((tool) => tool.name === name);
      return found
        ? { text: JSON.stringify(declarationOf(found)) }
        : { text: prompt("builtin#no-tool", { name, hint: "" }), error: true };
    },
  });
  const call = ownTool<{ name: string; input?: Record<string, never> }>({
    name: "mcp_call",
    description: prompt("builtin#mcp-call"),
    parameters: objectSchema({ name: { type: "string" } }, { input: { type: "object", additionalProperties: true } }),
    run: ({ name, input = {} }, turn) => runCall(tools, { name, arguments: input }, turn),
  });
  return [...direct, describe, call];
}

function callable(server: McpConnection, serverName: string, tool: Tool): Callable {
  const name = `mcp__${serverName}__${tool.name}`.replace(/[^\w-]/g, "_");
  return {
    name: shorten(name),
    description: tool.description ?? "",
    parameters: tool.inputSchema,
    async run(input, turn) {
      await turn.permit({ kind: "tool", name, input });
      const result = await server.call(tool.name, input, turn);
      return { text: clipMiddle(textOf(result), limits.toolResult), error: result.isError };
    },
  };
}

function shorten(name: string): string {
  if (name.length <= NAME_LENGTH) return name;
  return name.slice(0, NAME_LENGTH - 8) + hash("sha256", name).slice(0, 8);
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return part.uri;
    if (part.type === "resource" && "text" in part.resource) return part.resource.text;
    return prompt("builtin#not-text", { type: part.type });
  });
  // Many servers repeat the structured result as text, and others give only a summary there.
  const json = JSON.stringify(structuredContent) ?? "";
  const withoutSpaces = (text: string): string => text.replace(/\s/g, "");
  const isRepeated = withoutSpaces(parts.join("")).includes(withoutSpaces(json));
  return [...parts, ...(isRepeated ? [] : [json])].join("\n") || "{}";
}
