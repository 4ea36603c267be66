import {
  type CallToolResult,
  Client,
  type JSONRPCMessage,
  ReadBuffer,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import { messageOf } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { McpServer } from "../../model/settings.ts";
import { type Child, type Place, startChild } from "../../process/child.ts";
import type { Turn } from "./turn.ts";

/** The client's side of one MCP server. */
export class McpConnection {
  readonly #server: McpServer;
  readonly #place: Place;
  #session: { client: Client; transport: Transport } | undefined;
  #tools: Tool[] = [];
  #toolsAreStale = true;

  constructor(server: McpServer, place: Place) {
    this.#server = server;
    this.#place = place;
  }

  /** What the server tells a model about using it. */
  get instructions(): string | undefined {
    return this.#session?.client.getInstructions();
  }

  /** Its tools, in order of name. They are asked for again only after the server has said that they changed. */
  async tools(signal: AbortSignal): Promise<Tool[]> {
    if (!this.#toolsAreStale) return this.#tools;
    try {
      this.#tools = await this.#inSession(signal, async (client) => {
        this.#toolsAreStale = false;
        return client.getServerCapabilities()?.tools ? (await client.listTools(undefined, { signal })).tools : [];
      });
    } catch (error) {
      // Tools that were listed before are better than none.
      if (this.#tools.length === 0) throw error;
    }
    return this.#tools.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  call(name: string, input: Record<string, unknown>, { signal, alive }: Turn): Promise<CallToolResult> {
    const options = { signal, timeout: limits.toolSeconds * 1000, onprogress: alive };
    return this.#inSession(signal, (client) => client.callTool({ name, arguments: input }, options));
  }

  async close(): Promise<void> {
    const transport = this.#session?.transport;
    this.#session = undefined;
    await transport?.close();
  }

  /** A server answers 404 once it has forgotten a session. It has not run that request, so a new session may repeat it. */
  async #inSession<T>(signal: AbortSignal, request: (client: Client) => Promise<T>): Promise<T> {
    const client = this.#session?.client ?? (await this.#connect(signal));
    try {
      return await request(client);
    } catch (error) {
      if (!(error instanceof SdkHttpError && error.status === 404 && this.#session?.transport.sessionId)) throw error;
      await this.close();
      return request(await this.#connect(signal));
    }
  }

  async #connect(signal: AbortSignal): Promise<Client> {
    const onChanged = (): void => {
      this.#toolsAreStale = true;
    };
    const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged } };
    const client = new Client({ name: "teamwright", version: "1" }, { listChanged });
    const transport = transportOf(this.#server, this.#place);
    try {
      await client.connect(transport, { signal });
    } catch (error) {
      await transport.close();
      const complaint = transport instanceof ChildTransport && transport.complaint.trim();
      throw new Error(complaint || messageOf(error), { cause: error });
    }
    this.#session = { client, transport };
    this.#toolsAreStale = true;
    return client;
  }
}

function transportOf(server: McpServer, { cwd, env }: Place): Transport {
  if (server.type === "stdio") {
    return new ChildTransport([server.command, ...server.args], { cwd, env: { ...env, ...server.env } });
  }
  const Remote = server.type === "http" ? StreamableHTTPClientTransport : SSEClientTransport;
  return new Remote(new URL(server.url), { requestInit: { headers: server.headers }, fetch: patientFetch });
}

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where Node's `fetch` keeps its connections and its proxy settings. The name changed with undici 8. */
export const NODE_DISPATCHER = Symbol.for(
  `undici.globalDispatcher.${Number.parseInt(process.versions.undici ?? "", 10) >= 8 ? 2 : 1}`,
);

/** `fetch`, without its limit of 300 seconds on a silent server. A tool call has a longer limit of its own. */
function patientFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const dispatcher: Dispatcher = {
    dispatch(options, handler) {
      const shared: Dispatcher = Reflect.get(globalThis, NODE_DISPATCHER);
      return shared.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
    },
  };
  return fetch(url, { ...init, dispatcher } as RequestInit);
}

const COMPLAINT_LENGTH = 1_000;

/** The SDK's own stdio transport starts its server in a way that would let it outlive the runner. */
class ChildTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** Why the server did not start, or the end of what it wrote to stderr. */
  complaint = "";
  readonly #child: Child;

  constructor(argv: string[], place: Place) {
    this.#child = startChild(argv, place);
  }

  async start(): Promise<void> {
    const buffer = new ReadBuffer();
    this.#child.stdout.on("data", (chunk: Buffer) => {
      try {
        buffer.append(chunk);
        for (let message = buffer.readMessage(); message; message = buffer.readMessage()) this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    });
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.complaint = (this.complaint + text).slice(-COMPLAINT_LENGTH);
    });
    void this.#child.exited.then(({ problem }) => {
      if (problem) this.complaint = problem.message;
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#child.stdin.end();
    return this.#child.stop();
  }
}
