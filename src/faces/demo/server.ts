import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf } from "../../model/errors.ts";

export interface ModelRequest {
  tools: string[];
  messages: { role: string; text: string }[];
}

export interface Reply {
  text?: string;
  calls?: { name: string; input: unknown }[];
}

/** `signal` aborts when the agent hangs up. */
export type Model = (request: ModelRequest, signal: AbortSignal) => Promise<Reply>;

interface ChatRequest {
  tools?: { function: { name: string } }[];
  messages: { role: string; content: string | { text?: string }[] | null }[];
}

/** Serves a model on loopback, through as much of OpenAI's Chat Completions API as the built-in agent uses. */
export async function serveModel(model: Model): Promise<{ baseUrl: string; close(): void }> {
  const server = createServer((incoming, outgoing) => {
    answer(model, incoming, outgoing).catch((error) =>
      outgoing.writeHead(400).end(JSON.stringify({ error: { message: messageOf(error) } })),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

async function answer(model: Model, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const hungUp = new AbortController();
  outgoing.once("close", () => hungUp.abort());
  const chat = (await json(incoming)) as ChatRequest;
  const messages = chat.messages.map(({ role, content }) => ({
    role,
    text: Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? ""),
  }));
  const reply = await model({ tools: chat.tools?.map((tool) => tool.function.name) ?? [], messages }, hungUp.signal);

  const calls = reply.calls?.map(({ name, input }, index) => ({
    index,
    id: `call_${randomUUID()}`,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const delta = { role: "assistant", content: reply.text, tool_calls: calls };
  const chunk = {
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: calls ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: tokensIn(chat), completion_tokens: tokensIn(reply) },
  };
  outgoing.writeHead(200, { "content-type": "text/event-stream" });
  outgoing.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
}

/** An estimate, at four characters to a token. */
function tokensIn(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}
