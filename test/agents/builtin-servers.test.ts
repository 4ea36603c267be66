// Model servers and MCP servers as they really answer.
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { NODE_DISPATCHER } from "../../src/agents/builtin/mcp-connection.ts";
import { builtin, tool } from "../support/builtin.ts";
import { serveHttp } from "../support/http.ts";
import { call, fail, say, steps } from "../support/model.ts";

const event = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const callChunk = (more = {}) =>
  chunk({ tool_calls: [{ index: 0, id: "c1", function: { name: "look", arguments: "{}" }, ...more }] });

/** The built-in agent on a server that streams whatever events `answer` gives. */
async function streaming(answer, provider = {}, seen = "Seen.") {
  const requests = [];
  const baseUrl = await serveHttp(async (request, response) => {
    requests.push(await json(request));
    const events = answer(requests.at(-1), requests.length);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(event).join(""));
  });
  const tools = [tool("look", async () => ({ text: seen }))];
  return { requests, ...(await builtin(() => say("Never."), { tools, provider: { baseUrl, ...provider } })) };
}

test("a stream with no finish_reason is whole if it ends with [DONE], and only then", async () => {
  const replies = [[callChunk(), "[DONE]"], [chunk({ content: "Done." }), "[DONE]"], [chunk({ content: "Do" })]];
  const { turn, requests } = await streaming(() => replies.shift());

  expect(await turn()).toEqual({ stop: "finished", text: "Done." });
  expect(requests[1].messages.at(-1)).toMatchObject({ role: "tool", content: "Seen." });
  expect(await turn("Again.")).toMatchObject({ stop: "unavailable", cause: "network" });
});

test("a thought signature goes back with its call", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  const { turn, requests } = await streaming((_, n) => [
    n === 1 ? callChunk({ extra_content }) : chunk({ content: "Done." }),
    chunk({}, "stop"),
  ]);

  await turn();

  expect(requests[1].messages.at(-2).tool_calls).toMatchObject([{ id: "c1", extra_content }]);
});

test.each([
  ["openai-chat", chunk({}, "function_call_filter: MALFORMED_FUNCTION_CALL"), chunk({ content: "Done." }, "stop")],
  [
    "gemini",
    { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] },
    { candidates: [{ content: { role: "model", parts: [{ text: "Done." }] }, finishReason: "STOP" }] },
  ],
])("over %s, a malformed call is asked for again, but not for ever", async (api, malformed, done) => {
  const { turn, requests } = await streaming((_, n) => [n === 2 ? done : malformed], { api });

  expect(await turn()).toEqual({ stop: "finished", text: "Done." });
  expect(JSON.stringify(requests[1])).toContain("could not be parsed");
  expect(await turn("Again.")).toMatchObject({ stop: "error" });
  expect(requests).toHaveLength(6);
});

test.each([4_096, 8_192, 16_000])("a window of %d is compacted while replies still have room", async (window) => {
  const { turn, requests } = await streaming(
    ({ tools }, n) => [tools?.length && n < 12 ? callChunk() : chunk({ content: "Notes." }), chunk({}, "stop")],
    { contextWindow: window },
    "x".repeat(window / 2),
  );

  await turn();

  expect(JSON.stringify(requests.at(-1))).toContain("<notes>");
  for (const request of requests) expect(request.max_completion_tokens).toBeGreaterThanOrEqual(window / 8);
});

test("Anthropic's spending limit is waited out", async () => {
  const words = "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.";
  const { turn } = await builtin(() => fail(400, words), { provider: { api: "anthropic" } });

  const end = await turn();

  expect(end).toMatchObject({ stop: "unavailable", cause: "rate-limit" });
  expect(Date.now() + end.retryAfterMs).toBeCloseTo(Date.UTC(2099, 0), -6);
});

test("a request that is too large for OpenAI's rate limit is compacted, and never waited for", async () => {
  const tooLarge = fail(429, "Request too large for gpt-5.5 on tokens per min (TPM): Limit 30000, Requested 41000.");
  const replies = [call("read", { path: "." }), tooLarge, say("Done.")];
  const { turn, model } = await builtin(() => replies.shift() ?? tooLarge);

  expect(await turn()).toEqual({ stop: "finished", text: "Done." });
  expect(model.requests.at(-1).text).toContain("<notes>");
  expect(await turn("Again.")).toMatchObject({ stop: "error" });
});

/** An MCP server over HTTP, with sessions. `onCall` gives a call's result, and may `notify` the client first. */
async function mcpServer(names: string[], onCall) {
  const state = { names, session: 0, forgotten: 0 };
  const url = await serveHttp(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (Number(request.headers["mcp-session-id"]) <= state.forgotten) return void response.writeHead(404).end();
    if (id === undefined) return void response.writeHead(202).end();
    const events = [];
    const answers = {
      initialize() {
        state.session++;
        return {
          protocolVersion: "2025-06-18",
          capabilities: { tools: { listChanged: true } },
          serverInfo: { name: "db", version: "1" },
          instructions: "Open before you query.",
        };
      },
      "tools/list": () => ({ tools: state.names.map((name) => ({ name, inputSchema: { type: "object" } })) }),
      "tools/call": () => onCall(params, (method) => events.push({ jsonrpc: "2.0", method })),
    };
    const result = await answers[method]();
    response.writeHead(200, { "content-type": "text/event-stream", "mcp-session-id": state.session });
    response.end([...events, { jsonrpc: "2.0", id, result }].map(event).join(""));
  });
  return { state, mcpServers: { db: { type: "http", url, headers: {} } } };
}

const text = (text: string) => ({ content: [{ type: "text", text }] });

test("an MCP server's instructions, new tools and structured results reach the model, across a lost session", async () => {
  const { state, mcpServers } = await mcpServer(["open"], ({ name }, notify) => {
    if (name === "query") {
      state.forgotten = 1;
      return { ...text("One row."), structuredContent: { rows: [7] } };
    }
    state.names = ["open", "query"];
    notify("notifications/tools/list_changed");
    return { ...text('{ "open": true }'), structuredContent: { open: true } };
  });
  const query = call("mcp__db__query");
  const { turn, model, results } = await builtin((request) => steps(request, call("mcp__db__open"), query, query), {
    mcpServers,
  });

  await turn();

  expect(model.requests[0].system).toContain("Open before you query.");
  expect(results()).toEqual(['{ "open": true }', 'One row.\n{"rows":[7]}', 'One row.\n{"rows":[7]}']);
  expect(state.session).toBe(2);
});

test("no request lists more than 128 tools, and the rest can still be used, past the guard", async () => {
  const names = Array.from({ length: 200 }, (_, n) => `t${100 + n}`);
  const { mcpServers } = await mcpServer(names, (params) => text(`${params.name} ${params.arguments.a}`));
  const name = "mcp__db__t299";
  const { turn, model, results, asked } = await builtin(
    (request) => steps(request, call("mcp_describe", { name }), call("mcp_call", { name, input: { a: 1 } })),
    { mcpServers },
  );

  await turn();

  expect(model.requests[0].tools).toHaveLength(128);
  expect(results()).toEqual([expect.stringContaining('"parameters"'), "t299 1"]);
  expect(asked).toEqual([{ kind: "tool", name, input: { a: 1 } }]);
});

test("an MCP call outlasts fetch's own time limit", async () => {
  const silent = await serveHttp(() => {});
  const { mcpServers } = await mcpServer(["slow"], async () => {
    // With the limit made short, the answer waits until a plain request that began later has run into it.
    const cause = await fetch(silent).catch((error) => error.cause.code);
    globalThis[NODE_DISPATCHER] = usual;
    return text(cause);
  });
  const { turn, results } = await builtin((request) => steps(request, call("mcp__db__slow")), {
    mcpServers,
    async permit() {
      globalThis[NODE_DISPATCHER] = new usual.constructor({ headersTimeout: 1 });
      return { allowed: true };
    },
  });
  const usual = globalThis[NODE_DISPATCHER];
  onTestFinished(() => void Reflect.set(globalThis, NODE_DISPATCHER, usual));

  await turn();

  expect(results()).toEqual(["UND_ERR_HEADERS_TIMEOUT"]);
});
