import { Readable, Writable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import {
  type ClientApp,
  type ClientContext,
  type NewSessionResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  type McpServer as SessionServer,
} from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { Problem } from "../../model/errors.ts";
import type { McpServer } from "../../model/settings.ts";
import { type Place, startChild } from "../../process/child.ts";
import { failureCapability } from "./failure.ts";
import { type Launch, SERVER, type Setup } from "./preset.ts";

const STDERR_TAIL = 2_000;

/** A running ACP program. */
export interface Program {
  agent: ClientContext;
  /** False once no answer can come. */
  alive(): boolean;
  /** Ends it if it still runs, and says how it ended, with the last of its stderr. */
  stop(): Promise<string>;
}

export function startProgram(argv: readonly string[], place: Place, client: ClientApp): Program {
  const child = startChild(argv, place);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_TAIL);
  });
  const output = Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>;
  const connection = client.connect(ndJsonStream(Writable.toWeb(child.stdin), output));
  void child.exited.then(() => connection.close());
  return {
    agent: connection.agent,
    alive: () => !connection.signal.aborted,
    async stop() {
      connection.close();
      await child.stop();
      const { code, signal, problem } = await child.exited;
      const how = problem?.message ?? (signal ? `it was ended by ${signal}.` : `it exited with status ${code}.`);
      return `${how}\n${stripVTControlCharacters(stderr).toWellFormed()}`.trim();
    },
  };
}

export interface Session {
  id: string;
  resumed: boolean;
  /** Whether the instructions went into the agent's system prompt. */
  instructed: boolean;
  steerable: boolean;
}

const steering = z.object({ steering: z.object({ supported: z.literal(true) }) });

/** Shakes hands, and loads the conversation that `setup` names or starts a new one. */
export async function startSession(agent: ClientContext, setup: Setup, launch: Launch): Promise<Session> {
  const { agentCapabilities: can = {}, _meta } = await agent.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: { _meta: failureCapability },
  });
  const servers = { ...setup.mcpServers };
  if (!launch.servers?.includes(SERVER) && setup.tools.length > 0) {
    if (!can.mcpCapabilities?.http) {
      throw new Problem("invalid", "it does not support MCP over HTTP, which is how it would get Teamwright's tools.");
    }
    servers[SERVER] = {
      type: "http",
      url: setup.server.url,
      headers: { Authorization: `Bearer ${setup.server.token}` },
    };
  }
  const instructed = Boolean(can.sessionCapabilities?.systemPrompt);
  const request = {
    cwd: setup.folder,
    mcpServers: Object.entries(servers)
      .filter(([name]) => !launch.servers?.includes(name))
      .map(([name, server]) => sessionServer(name, server)),
    ...(instructed && {
      systemPrompt: { mode: "append", content: [{ type: "text" as const, text: setup.instructions }] },
    }),
    _meta: launch.meta,
  };

  async function load(sessionId: string): Promise<NewSessionResponse | undefined> {
    if (!can.sessionCapabilities?.resume && !can.loadSession) return undefined;
    const method = can.sessionCapabilities?.resume ? "session/resume" : "session/load";
    return agent.request<Omit<NewSessionResponse, "sessionId">>(method, { ...request, sessionId }).then(
      (response) => ({ ...response, sessionId }),
      // Trouble that is not about this conversation comes up again with the new one.
      () => undefined,
    );
  }

  const loaded = setup.resume ? await load(setup.resume) : undefined;
  const { sessionId, configOptions } = loaded ?? (await agent.request<NewSessionResponse>("session/new", request));
  // An agent with no title asks a model for one, at the user's cost. Failing to set one does no other harm.
  if (can.sessionCapabilities?.title)
    await agent.request("session/set_title", { sessionId, title: "Teamwright" }).catch(() => {});
  if (launch.mode) await agent.request("session/set_mode", { sessionId, modeId: launch.mode });
  if (launch.model) {
    const option = configOptions?.find(({ category }) => category === "model");
    if (!option) throw new Problem("invalid", `it offers no choice of model. Leave out the model "${launch.model}".`);
    await agent.request("session/set_config_option", { sessionId, configId: option.id, value: launch.model });
  }
  return { id: sessionId, resumed: Boolean(loaded), instructed, steerable: steering.safeParse(_meta).success };
}

function sessionServer(name: string, server: McpServer): SessionServer {
  if (server.type === "stdio") return { name, command: server.command, args: server.args, env: pairs(server.env) };
  return { type: server.type, name, url: server.url, headers: pairs(server.headers) };
}

function pairs(record: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(record).map(([name, value]) => ({ name, value }));
}
