import { randomUUID } from "node:crypto";
import { once, setMaxListeners } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type FixtureResponse, LLMock } from "@copilotkit/aimock";
import { defaultUsage, type Reply, say } from "./model-reply.ts";
import { type ModelRequest, normalise } from "./model-request.ts";

export * from "./model-reply.ts";
export type { ModelRequest } from "./model-request.ts";

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

export interface ScriptedModel {
  /** With no path. OpenAI's clients want `${url}/v1`. */
  url: string;
  /** Every request that listed a tool, in order of arrival. */
  requests: ModelRequest[];
  /** Throws if the script threw, or called a tool that its request did not list. */
  close(): Promise<void>;
}

interface Exchange {
  incoming: IncomingMessage;
  body: string;
  /** By call id. */
  namespaces: Map<string, string>;
}

/**
 * Serves the Anthropic, OpenAI and Gemini APIs on loopback, with replies from `script`. A request with no tools (for a
 * title or a summary) is answered with "Untitled", and is not recorded.
 */
export async function startModel(script: Script): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const faults: unknown[] = [];
  const exchanges = new Map<string, Exchange>();
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 4096, journalMaxEntries: 1, logLevel: "silent" });
  mock.addFixture({
    match: { predicate: () => true },
    response: async (chat) => {
      const { incoming, body, namespaces } = exchanges.get(chat._context ?? "") as Exchange;
      const request = normalise(incoming.url ?? "", incoming.headers, JSON.parse(body), chat);
      if (request.tools.length === 0) return render(say("Untitled"), request, namespaces);
      requests.push(request);
      try {
        return render(await script(request), request, namespaces);
      } catch (fault) {
        faults.push(fault);
        return { status: 400, error: { message: `The script failed: ${fault}`, type: "invalid_request_error" } };
      }
    },
  });
  await mock.start();

  // aimock neither shows a handler the body as it was sent, nor sends the `namespace` that Codex wants on a call.
  async function relay(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const id = randomUUID();
    const exchange: Exchange = { incoming, body: await text(incoming), namespaces: new Map() };
    exchanges.set(id, exchange);
    const response = await fetch(mock.url + incoming.url, {
      method: incoming.method,
      headers: { "content-type": "application/json", "x-aimock-context": id },
      body: exchange.body || undefined,
      // A script may never answer, and must not keep the server from closing.
      signal: closing.signal,
    }).finally(() => exchanges.delete(id));
    let body = await response.text();
    for (const [call, namespace] of exchange.namespaces) {
      body = body.replaceAll(`"call_id":"${call}"`, `$&,"namespace":"${namespace}"`);
    }
    const headers = [...response.headers].filter(([name]) => name === "content-type" || name === "retry-after");
    outgoing.writeHead(response.status, Object.fromEntries(headers)).end(body);
  }

  const server = createServer((incoming, outgoing) => relay(incoming, outgoing).catch(() => outgoing.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      if (closing.signal.aborted) return;
      server.close().closeAllConnections();
      closing.abort();
      await mock.stop();
      if (faults.length > 0) throw faults[0];
    },
  };
}

const errorTypes: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function render(reply: Reply, request: ModelRequest, namespaces: Map<string, string>): FixtureResponse {
  if (reply.failure) {
    const { status, message, retryAfter } = reply.failure;
    return { status, retryAfter, error: { message, type: errorTypes[status] ?? "api_error" } };
  }
  // A script that was not written for the verifier gives no verdict: it tries a worker's or a lead's tools instead.
  const isUnlisted = (make) => !request.tools.includes(make(request).name);
  if (request.tools.includes("verdict_submit") && reply.calls?.some(isUnlisted))
    return render(say("No verdict."), request, namespaces);
  const { input, output } = reply.usage ?? defaultUsage;
  const usage = { prompt_tokens: input, completion_tokens: output };
  const toolCalls = (reply.calls ?? []).map((make) => {
    const { name, args, unlisted } = make(request);
    const tool = request.toolDefinitions.find((tool) => tool.name === name);
    if (!tool && !unlisted) {
      throw new Error(`The script called "${name}", and the request lists only: ${request.tools.join(", ")}`);
    }
    const id = `call_${randomUUID().replaceAll("-", "")}`;
    if (tool?.namespace) namespaces.set(id, tool.namespace);
    return { id, name: tool?.listedAs ?? name, arguments: JSON.stringify(args) };
  });
  if (toolCalls.length === 0) return { content: reply.text ?? "", usage };
  // Gemini ends a call with STOP. aimock would send a reason that the real API does not have.
  const finishReason = request.api === "gemini" ? "stop" : undefined;
  return { ...(reply.text ? { content: reply.text } : {}), toolCalls, usage, finishReason };
}
