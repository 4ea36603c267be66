import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type NodeMcpRequestHandler, toNodeHandler } from "@modelcontextprotocol/node";
import {
  type CallToolRequest,
  type CallToolResult,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { messageOf } from "../model/errors.ts";
import { suggest } from "../model/names.ts";
import type { Tool } from "./agent.ts";

/** Well inside the 60 s after which Claude Code and opencode give up on a call that shows no progress. */
const PROGRESS_MS = 10_000;

/** An MCP server, not yet connected, that offers `tools`. A caller may register more, such as prompts. */
export function mcpServer(tools: readonly Tool[], instructions?: string): Server {
  const server = new Server({ name: "teamwright", version: "1" }, { capabilities: { tools: {} }, instructions });
  server.setRequestHandler("tools/list", () => ({
    tools: tools.map(({ name, description, input }) => ({
      name,
      description,
      inputSchema: { ...input, type: "object" as const },
      // Without this, Claude Code hides a tool until the model searches for it.
      _meta: { "anthropic/alwaysLoad": true },
    })),
  }));
  server.setRequestHandler("tools/call", ({ params }, context) => callTool(tools, params, context));
  return server;
}

export async function callTool(
  tools: readonly Tool[],
  params: CallToolRequest["params"],
  { mcpReq }: ServerContext,
): Promise<CallToolResult> {
  const tool = tools.find(({ name }) => name === params.name);
  if (!tool) {
    const names = tools.map(({ name }) => name);
    const hint = suggest(params.name, names);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool "${params.name}".${hint}`);
  }
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  const pulse = setInterval(() => {
    if (progressToken === undefined) return;
    // A client that has gone is noticed through the signal.
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress } })
      .catch(() => {});
  }, PROGRESS_MS);
  try {
    const { text, error = false } = await tool.call(params.arguments ?? {}, mcpReq.signal);
    return { content: [{ type: "text", text }], isError: error };
  } catch (error) {
    return { content: [{ type: "text", text: messageOf(error) }], isError: true };
  } finally {
    clearInterval(pulse);
  }
}

interface ServedTools {
  url: string;
  /** The bearer token that selects these tools, and no others. */
  token: string;
  close(): Promise<void>;
}

/** The handler of each member's tools, by the value of the `Authorization` header. */
const handlers = new Map<string, NodeMcpRequestHandler>();
let listening: Promise<string> | undefined;

/** Serves `tools` over MCP on loopback. The process has one listener, which does not keep it alive. */
export async function serveTools(tools: readonly Tool[]): Promise<ServedTools> {
  listening ??= listen();
  const url = await listening;
  const token = randomBytes(32).toString("hex");
  const handler = createMcpHandler(() => mcpServer(tools));
  handlers.set(`Bearer ${token}`, toNodeHandler(handler));
  return {
    url,
    token,
    async close() {
      handlers.delete(`Bearer ${token}`);
      await handler.close();
    },
  };
}

async function listen(): Promise<string> {
  const server = createServer((request, response) => {
    const handler = handlers.get(request.headers.authorization ?? "");
    if (handler) handler(request, response).catch(() => response.destroy());
    else response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  });
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}
