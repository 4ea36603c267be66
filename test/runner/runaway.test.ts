import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { limits } from "../../src/model/limits.ts";
import { Watchdog } from "../../src/runner/member/watchdog.ts";
import { type ModelRequest, say, shell, withUsage, writeFile } from "../support/model.ts";
import { type ProgramName, programEnv } from "../support/programs.ts";
import { about, type ProjectOptions, project } from "../support/project.ts";
import { scratch } from "../support/repo.ts";
import { submit } from "./support.ts";

type AgentName = ProgramName | "builtin";

const tasks = [{ id: "a", title: "A", attempts: 1 }];
const TOLD = "you keep making the same tool calls";

function projectWith(agent: AgentName, { config, ...options }: ProjectOptions, modelUrl?: string) {
  if (agent === "builtin") return project({ ...options, config: { verify: "off", ...config } });
  return project({
    ...options,
    config: { agent, model: undefined, allow: ["Bash"], verify: "off", ...config },
    env: (url) => programEnv(scratch(), modelUrl ?? url, [agent]),
  });
}

const ofTask = (requests: ModelRequest[]) => requests.filter((request) => about(request).task);

test("any short cycle of calls is stopped once to be told so, and for good within 13 calls", async () => {
  const property = fc.property(fc.array(fc.nat(9), { minLength: 1, maxLength: limits.callCycle }), (cycle) => {
    const watchdog = new Watchdog();
    let [calls, stops] = [0, 0];
    while (!watchdog.isStuck && calls < 100)
      stops += Number(watchdog.sawCall({ name: "bash", input: cycle[calls++ % cycle.length], text: "" }));
    expect(stops).toBe(2);
    expect(calls).toBeLessThanOrEqual(13);
  });
  await fc.assert(property, { seed: 1 });
});

test("a call that is made again and again between calls that differ, or with a new result, is no loop", () => {
  const watchdog = new Watchdog();
  for (let n = 0; n < 50; n++) {
    expect(watchdog.sawCall({ name: "edit", input: { text: n }, text: "Edited." })).toBe(false);
    expect(watchdog.sawCall({ name: "bash", input: "npm test", text: "1 failed" })).toBe(false);
  }
  for (let n = 0; n < 50; n++) expect(watchdog.sawCall({ name: "bash", input: "tail log", text: `${n}` })).toBe(false);
});

test.each<[AgentName, number]>([
  ["builtin", 1],
  ["builtin", 3],
  ["claude", 2],
  ["codex", 1],
  ["gemini", 1],
  ["opencode", 2],
])("%s, in a cycle of %i calls, is told so, and its attempt fails within 15 requests", async (agent, length) => {
  let calls = 0;
  const p = await projectWith(agent, {
    script: (request) => (about(request).task ? shell(`echo ${calls++ % length}`) : say("")),
  });
  const status = await p.runTeam({ tasks });
  expect(status.tasks).toMatchObject([{ status: "failed", reason: expect.stringContaining("repeating") }]);
  expect(ofTask(p.model.requests).length).toBeLessThanOrEqual(15);
  expect(ofTask(p.model.requests).at(-1)?.text).toContain(TOLD);
});

test("an agent that changes its ways when it is told finishes its task in the same attempt", async () => {
  const mended = [writeFile("a.txt", "a"), submit()];
  const p = await project({
    script: (request) =>
      request.text.includes(TOLD) || !about(request).task ? (mended.shift() ?? say("")) : shell("true"),
  });
  expect((await p.runTeam({ tasks })).tasks).toMatchObject([{ status: "done", attempts: 1 }]);
});

test.each<AgentName>(["claude", "codex", "gemini", "opencode"])(
  "%s is not asked again for a submission in the reply that uses up the budget",
  async (agent) => {
    const p = await projectWith(agent, {
      script: (request) => (about(request).task ? withUsage(submit(), { input: 100, output: 50_000 }) : say("")),
    });
    const status = await p.runTeam({ tasks: [{ id: "a", title: "A", expects: "answer", budget: { tokens: 10_000 } }] });
    expect(status.tasks).toMatchObject([{ status: "done", attempts: 1 }]);
  },
);

const words = "word ".repeat(80);
const sse = (data: { type?: string; [field: string]: unknown }) =>
  `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

/** For each API, how a streamed reply begins and the piece of 100 tokens that it then repeats. */
function streamFor(path: string): [start: string, piece: string] {
  if (path.includes("/messages")) {
    const usage = { input_tokens: 10, output_tokens: 1 };
    const message = { id: "m", type: "message", role: "assistant", model: "claude-sonnet-4-6", content: [], usage };
    return [
      sse({ type: "message_start", message }) +
        sse({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } }),
      sse({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text: words } }),
    ];
  }
  if (path.includes("/responses")) {
    const item = { id: "m", type: "message", role: "assistant", content: [] };
    return [
      sse({ type: "response.created", response: { id: "r" } }) +
        sse({ type: "response.output_item.added", output_index: 0, item }),
      sse({ type: "response.output_text.delta", item_id: "m", output_index: 0, content_index: 0, delta: words }),
    ];
  }
  return ["", sse({ id: "c", choices: [{ index: 0, delta: { content: words } }] })];
}

/** A server whose every reply streams until the client hangs up. */
async function endlessModel(): Promise<string> {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST" || request.url?.includes("count_tokens")) return response.writeHead(404).end();
    const [start, piece] = streamFor(request.url ?? "");
    request.resume();
    response.writeHead(200, { "content-type": "text/event-stream" }).write(start);
    while (!response.destroyed) await new Promise((sent) => response.write(piece, sent)).then(() => setImmediate());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function endlessProject(agent: AgentName, more: object = {}) {
  const url = await endlessModel();
  const local = { api: "openai-chat", baseUrl: `${url}/v1`, price: { input: 3, output: 15 }, ...more };
  return projectWith(agent, { config: { providers: { local } } }, url);
}

test.each<AgentName>(["builtin", "claude", "codex"])("an endless reply to %s is cut at the budget", async (agent) => {
  const p = await endlessProject(agent);
  const status = await p.runTeam({ options: { budget: { usd: 0.05 } }, tasks });
  expect(status).toMatchObject({ status: "paused", asks: [{ kind: "budget" }], tasks: [{ attempts: 0 }] });
  // Codex names no price. A program reads on while it is being cancelled, so only the built-in agent's cost is exact.
  expect(status.usage.costUsd).toEqual(agent === "codex" ? null : expect.any(Number));
  if (agent === "builtin") expect(status.usage.costUsd).toBeLessThan(0.07);
});

test.each<[AgentName, number]>([
  ["builtin", 2_000],
  ["codex", limits.replyTokens],
])("an endless reply to %s is cut after about %i tokens, and fails its attempt", async (agent, most) => {
  const p = await endlessProject(agent, { maxTokens: most });
  const status = await p.runTeam({ tasks });
  expect(status.tasks).toMatchObject([{ status: "failed", reason: expect.stringContaining("a reply went on past") }]);
});
