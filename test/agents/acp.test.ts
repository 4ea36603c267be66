import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Meter } from "../../src/agents/acp/meter.ts";
import { Turn } from "../../src/agents/acp/turn.ts";
import type { AgentEvent, ConversationOptions } from "../../src/agents/agent.ts";
import { findAgent } from "../../src/agents/find.ts";
import { serveTools } from "../../src/agents/tool-server.ts";
import { openShell } from "../../src/guard/open-shell.ts";
import type { PermissionRequest } from "../../src/model/rights.ts";
import { scratch } from "../support/repo.ts";
import type { Orders } from "./acp-scripted.ts";

const ping = { name: "ping", description: "Answers.", input: {}, call: async () => ({ text: "pong" }) };

async function open(more: Partial<ConversationOptions> & { flags?: string[]; model?: string } = {}) {
  const folder = scratch();
  const env = { HOME: folder, PATH: "/usr/bin:/bin" };
  const acp = [process.execPath, join(import.meta.dirname, "acp-scripted.ts"), ...(more.flags ?? [])];
  const agent = await findAgent({
    agent: "mine",
    model: more.model ?? null,
    providers: {},
    agents: { mine: { acp } },
    env,
  });
  const asked: PermissionRequest[] = [];
  const events: AgentEvent[] = [];
  const conversation = await agent.open({
    folder,
    stateFolder: join(folder, "state"),
    instructions: "Be brief.",
    tools: [ping],
    abilities: ["read", "write", "edit", "bash", "web"],
    mcpServers: {},
    skills: [],
    env,
    shell: await openShell({ cwd: folder, env, confinement: null, stateFolder: folder }),
    async permit(request) {
      asked.push(request);
      return { allowed: false, reason: "Not today." };
    },
    signal: new AbortController().signal,
    ...more,
  });
  onTestFinished(() => conversation.close());
  const turn = (orders: Orders, signal = new AbortController().signal) =>
    conversation.prompt(JSON.stringify(orders), async (event) => void events.push(event), signal);
  return { conversation, turn, asked, events };
}

const saying = (text: unknown) => ({ stop: "finished", text });

test("a program of the user's own gets our tools, its model, and the instructions once", async () => {
  const { turn, events } = await open({ model: "large" });

  expect(await turn({ echo: true })).toEqual(saying(expect.stringMatching(/^large: .*Be brief\./s)));
  expect(await turn({ echo: true })).toEqual(saying('large: {"echo":true}'));
  expect(await turn({ call: "ping" })).toEqual(saying(expect.stringContaining("pong")));
  expect(events).toContainEqual({ type: "usage", tokens: 0, costUsd: null, estimate: true });
});

test("a request reaches the guard in its terms, and one that hides its target is never taken as safe", async () => {
  const { turn, asked } = await open();
  const cases: [Omit<NonNullable<Orders["ask"]>, "toolCallId">, object][] = [
    [
      { kind: "execute", rawInput: { command: ["sh", "-c", "rm 'a b'"] } },
      { kind: "command", command: `sh -c 'rm '\\''a b'\\'''`, confined: false },
    ],
    [{ kind: "execute", title: "ls" }, { kind: "tool" }],
    [
      { kind: "execute", title: "teamwright_ping", rawInput: { command: "rm x", server: "teamwright", tool: "ping" } },
      { kind: "command" },
    ],
    [
      { kind: "move", locations: [{ path: "/a" }], content: [{ type: "diff", path: "/b", newText: "" }] },
      { kind: "edit", paths: ["/a", "/b"] },
    ],
    [{ kind: "edit", title: "a.txt" }, { kind: "tool" }],
    [{ kind: "read", title: "a.txt" }, { kind: "tool" }],
    [
      { kind: "search", rawInput: { query: "secrets" } },
      { kind: "tool", name: "WebSearch" },
    ],
    [
      { kind: "fetch", rawInput: { url: "https://example.com" } },
      { kind: "fetch", url: "https://example.com" },
    ],
  ];

  for (const [call] of cases) expect(await turn({ ask: { toolCallId: "1", ...call } })).toEqual(saying("reject_once"));
  expect(await turn({ ask: { toolCallId: "1", title: "mcp__teamwright__ping" } })).toEqual(saying("allow_once"));

  expect(asked).toMatchObject(cases.map(([, request]) => request));
});

test("a turn that a refusal ended goes on, and the model hears why", async () => {
  const { turn } = await open();

  const end = await turn({ ask: { toolCallId: "1", title: "Dig" }, end: { stopReason: "cancelled" } });

  expect(end).toEqual(saying(expect.stringContaining("Not allowed: Dig. Not today.")));
});

test("a cancel answers a request that still waits for a person", async () => {
  const cancel = new AbortController();
  const { turn, events } = await open({
    permit() {
      queueMicrotask(() => cancel.abort());
      return new Promise(() => {});
    },
  });

  const end = await turn({ ask: { toolCallId: "1" }, end: { stopReason: "cancelled" } }, cancel.signal);

  expect(end).toEqual({ stop: "cancelled" });
  expect(events).toContainEqual({ type: "text", text: "cancelled" });
});

test("a provider's fault is told from the task's", async () => {
  const { turn } = await open();
  const failing = (code: number, message: string) => turn({ end: { code, message } });
  const limit = (actions: string[]) => ({
    stopReason: "end_turn" as const,
    _meta: { jetbrains: { air: { sessionFailure: { category: "limit", title: "Limit", actions } } } },
  });

  expect(await failing(-32000, "Log in")).toMatchObject({ stop: "unavailable", cause: "login" });
  expect(await failing(-32603, "connect ECONNREFUSED")).toMatchObject({ stop: "unavailable", cause: "network" });
  expect(await failing(-32603, "No such file")).toMatchObject({ stop: "error" });
  expect(await turn({ end: limit(["retry"]) })).toMatchObject({ stop: "unavailable", cause: "rate-limit" });
  expect(await turn({ end: limit(["new_session"]) })).toMatchObject({ stop: "error" });
  expect(await turn({ end: { stopReason: "max_tokens" } })).toMatchObject({ stop: "error" });
});

test("a program that dies says how, with its last words", async () => {
  const { turn } = await open();

  expect(await turn({ end: "crash" })).toEqual({
    stop: "died",
    message: "mine: it exited with status 7.\nout of memory",
  });
  expect(await turn({})).toMatchObject({ stop: "died" });
  await expect(open({ flags: ["--broken"] })).rejects.toThrow(
    /mine could not start: .*status 3.*config\.toml is missing/s,
  );
  await expect(open({ flags: ["--no-http"] })).rejects.toThrow(/does not support MCP over HTTP/);
});

test("a program that ignores a cancel is ended", async () => {
  const cancel = new AbortController();
  const { turn } = await open({
    tools: [
      {
        ...ping,
        call: async () => {
          cancel.abort();
          return { text: "" };
        },
      },
    ],
  });

  expect(await turn({ call: "ping", end: "hang" }, cancel.signal)).toEqual({ stop: "cancelled" });
  expect(await turn({})).toMatchObject({ stop: "died" });
});

test("an endless reply is cut and stays charged, and a slow board gets one charge for all that came meanwhile", async () => {
  const charges = [];
  const slowBoard = Promise.withResolvers<void>();
  const meter = new Meter("at-end", {}, 0, () => {});
  const context = {
    permit: async () => ({ allowed: true }),
    tools: [],
    lastTools: [],
    servers: [],
    refusals: [],
    meter,
  };
  async function onEvent(event: AgentEvent) {
    if (event.type === "usage") charges.push([event.tokens, event.estimate]);
    await slowBoard.promise;
  }
  const turn = new Turn(context, onEvent, new AbortController().signal);

  for (let n = 0; n < 300; n++) {
    turn.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "x".repeat(4_000) } });
    await Promise.resolve();
  }
  turn.emit(meter.end({ stopReason: "cancelled", usage: { totalTokens: 7, inputTokens: 7, outputTokens: 0 } }));
  slowBoard.resolve();
  await turn.finish();

  expect(turn.failure).toMatchObject({ stop: "error", message: expect.stringContaining("a reply went on past") });
  expect(charges).toEqual([
    [1_000, true],
    [299_000, true],
  ]);
});

test("a cut reply that the agent does count is not charged a second time on top of its estimate", () => {
  const meter = new Meter("at-end", {}, 0, () => {});
  expect(meter.chunk("x".repeat(1_200_000))).toMatchObject({ tokens: 300_000, estimate: true });
  const usage = { totalTokens: 310_000, inputTokens: 10_000, outputTokens: 300_000 };
  expect(meter.end({ stopReason: "cancelled", usage })).toMatchObject({ tokens: 10_000, estimate: true });
});

test("a loaded conversation is neither replayed nor charged again, and one that is gone starts afresh", async () => {
  const stateFolder = scratch();
  const costing = (amount: number): Orders => ({
    updates: [{ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount, currency: "USD" } }],
  });
  const first = await open({ stateFolder, resume: "gone" });
  await first.turn(costing(2));
  await first.conversation.close();

  const second = await open({ stateFolder, resume: first.conversation.id });
  await second.turn(costing(5));

  expect([first.conversation.resumed, second.conversation.resumed]).toEqual([false, true]);
  expect(second.events.filter(({ type }) => type !== "alive")).toEqual([{ type: "usage", tokens: 0, costUsd: 3 }]);
});

test("what is reported early and what is reported late add up to the agent's own total", async () => {
  const requests = fc.array(fc.record({ cents: fc.integer({ min: 1, max: 500 }), early: fc.boolean() }), {
    minLength: 1,
  });
  await fc.assert(
    fc.property(fc.array(requests), (turns) => {
      const meter = new Meter("at-end", {}, 0, () => {});
      let [total, passedOn] = [0, 0];
      for (const turn of turns) {
        for (const { cents, early } of turn) {
          total += cents / 100;
          if (early) passedOn += meter.request(1, cents / 100)?.costUsd ?? 0;
        }
        passedOn += meter.update({ used: 1, size: 9, cost: { amount: total, currency: "USD" } })?.costUsd ?? 0;
      }
      expect(passedOn).toBeCloseTo(total, 6);
    }),
    { seed: 1 },
  );
});

test("a token reaches one member's tools, and none once that member has gone", async () => {
  const [mine, theirs] = await Promise.all([serveTools([ping]), serveTools([{ ...ping, name: "finish" }])]);
  onTestFinished(() => theirs.close());
  const list = (token: string) =>
    fetch(mine.url, {
      method: "POST",
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
    });

  const listed = await (await list(mine.token)).text();
  await mine.close();

  expect(theirs.url).toBe(mine.url);
  expect(listed).toContain('"ping"');
  expect(listed).not.toContain('"finish"');
  expect((await list(mine.token)).status).toBe(401);
  expect((await list("")).status).toBe(401);
});
