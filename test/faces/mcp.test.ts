import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, type ElicitRequest, type ElicitResult } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import { expect, onTestFinished, test } from "vitest";
import { getAsk, openAsk, type Question } from "../../src/board/asks/asks.ts";
import { getTeam } from "../../src/board/records.ts";
import { serveHttp } from "../support/http.ts";
import { call, type ModelRequest, say, steps } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, type Project, project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";
import { mcpCommand, stopRunnersAfter } from "./outside.ts";

const run = promisify(execFile);
const programs = join(import.meta.dirname, "..", "programs", "node_modules");

interface ClientOptions {
  cwd?: string;
  mode?: "legacy" | { pin: string };
  /** The user, in a client that has elicitation. */
  user?(form: ElicitRequest["params"], signal: AbortSignal): ElicitResult | Promise<ElicitResult>;
}

async function connect(at: Project, { cwd, mode, user }: ClientOptions = {}) {
  const capabilities = user ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  if (user) client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => user(params, mcpReq.signal));
  await client.connect(new StdioClientTransport(mcpCommand(at, cwd)));
  onTestFinished(() => client.close());
  async function use(name: string, input: Record<string, unknown> = {}) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return { text: (content[0] as { text: string }).text, isError };
  }
  return { client, use };
}

async function ask({ app }: Project, question: Partial<Question>) {
  const { store } = app.installation;
  const asked = { kind: "permission", from: "ann", text: "Run `make deploy`", ...question } as const;
  const { id } = await store.write("t", async (tx) => openAsk(tx, await getTeam(tx, "t"), asked));
  return { id: String(id), now: () => store.read((reader) => getAsk(reader, id)) };
}

test("the server starts with a broken configuration or no repository, and its tools say what is wrong", async () => {
  const at = await project({ files: { "teamwright.yaml": "wrokers: 2\n" } });
  const broken = await connect(at);
  expect(broken.client.getInstructions()).toContain("team_wait");
  expect(await broken.use("team_run", { goal: "Anything" })).toEqual({
    isError: true,
    text: expect.stringMatching(/teamwright\.yaml:1.*wrokers/),
  });
  const { messages } = await broken.client.getPrompt({ name: "team", arguments: { goal: "Add {{CSV}} export" } });
  expect(messages).toMatchObject([{ role: "user", content: { text: expect.stringContaining("Add {{CSV}} export") } }]);
  await expect(broken.client.getPrompt({ name: "team" })).rejects.toThrow("needs a goal");

  const nowhere = await connect(at, { cwd: scratch() });
  expect(await nowhere.use("team_create")).toEqual({ isError: true, text: expect.stringContaining("repository") });
  expect(await nowhere.use("team_wait")).toEqual({ isError: true, text: expect.stringContaining("no team") });
  expect(await at.cli("mcp")).toMatchObject({ code: 0, stdout: "" });
});

test("the user's agent sees a permission ask, and cannot grant it", async () => {
  const at = await project();
  const { use } = await connect(at);
  await use("team_create", { name: "t" });
  const { id, now } = await ask(at, {});
  expect((await use("team_wait")).text).toContain("make deploy");
  expect(await use("ask_respond", { id, approve: true })).toEqual({
    isError: true,
    text: expect.stringContaining("only the user can decide"),
  });
  expect(await use("team_create", { name: "u", options: { permissions: "bypass" } })).toMatchObject({ isError: true });
  expect((await now()).status).toBe("open");
});

test.for([
  ["2025-11-25", "legacy"],
  ["2026-07-28", { pin: "2026-07-28" }],
] as const)("under protocol %s, the user decides asks through forms, and no mail is lost", async ([, mode]) => {
  const at = await project();
  const responses: ElicitResult[] = [
    { action: "accept", content: { decision: "always" } },
    { action: "accept", content: { decision: "deny", text: "Too dear" } },
    { action: "accept", content: { text: "Stop talking" } },
    { action: "decline" },
    { action: "accept", content: {} },
  ];
  const shown: string[] = [];
  const user = ({ message }: { message: string }) => responses[shown.push(message) - 1] as ElicitResult;
  const { use } = await connect(at, { mode, user });
  await use("team_create", { name: "t" });
  const asks = [
    await ask(at, { text: "Run `make\x1b[2K deploy`", rules: ["Bash(make deploy)"] }),
    await ask(at, { kind: "budget" }),
    await ask(at, { kind: "question", subject: "replies of ann" }),
    await ask(at, { text: "Declined" }),
    await ask(at, { text: "Accepted unseen" }),
    await ask(at, { kind: "question", text: "For the lead" }),
  ];

  const { text } = await use("team_wait");
  await use("team_wait");

  expect(shown).toHaveLength(5);
  expect(shown[0]).toContain("make\\u001b[2K deploy");
  expect(await Promise.all(asks.map(({ now }) => now()))).toMatchObject([
    { status: "approved", decidedBy: "user" },
    { status: "denied", decidedBy: "user", response: "Too dear" },
    { status: "answered", decidedBy: "user", response: "Stop talking" },
    { status: "open" },
    { status: "open" },
    { status: "open" },
  ]);
  expect(text).toMatch(/<message[^>]*>\nFor the lead.*Declined/s);
});

test("a form is taken back when its ask is decided elsewhere", async () => {
  const at = await project();
  const takenBack = Promise.withResolvers<void>();
  const { use } = await connect(at, {
    async user(_, signal) {
      signal.addEventListener("abort", () => takenBack.resolve());
      await at.call("ask.deny", { id });
      await takenBack.promise;
      return { action: "accept", content: { decision: "approve" } };
    },
  });
  await use("team_create", { name: "t" });
  const { id, now } = await ask(at, {});
  expect((await use("team_wait")).text).toContain('"asks":[]');
  await takenBack.promise;
  expect((await now()).status).toBe("denied");
});

// The suite's other scenarios test HTTP, capabilities that the server does not declare, or tools that a server has to
// carry for the suite's sake.
test("the server passes the conformance suite's scenarios that apply to it", async () => {
  const at = await project();
  for (const scenario of ["server-initialize", "ping", "tools-list", "prompts-list"]) {
    // The suite speaks only HTTP, so its messages are passed to and from stdio as they are.
    const stdio = new StdioClientTransport(mcpCommand(at));
    const http = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
    http.onmessage = (message) => stdio.send(message);
    stdio.onmessage = (message) => http.send(message);
    const url = `${await serveHttp((request, response) => http.handleRequest(request, response))}/mcp`;
    onTestFinished(() => stdio.close());
    await stdio.start();
    const args = ["server", "--url", url, "--scenario", scenario];
    const { stdout } = await run(join(programs, ".bin", "conformance"), args, { cwd: scratch(), env: at.env });
    expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  }
});

test("Claude Code leads a Codex teammate and a built-in teammate who mail each other", async () => {
  function lead(request: ModelRequest) {
    const heard = request.results.map(({ text }) => text).join("\n");
    if (heard.includes("The team has ended")) return say("The team has finished.");
    const opening = [
      call("team_create", { name: "t", goal: "Agree on a word" }),
      call("member_spawn", { name: "bea", prompt: "Wait for cody." }),
      call("member_spawn", { name: "cody", profile: "codexer", prompt: "Ask bea for the word." }),
      call("team_run"),
    ];
    if (request.step < opening.length) return steps(request, ...opening);
    const finishing = heard.includes("We agree on marmalade") && !heard.includes("The team is ending");
    const waited = request.results.at(-1)?.name === "team_wait";
    return finishing && waited ? call("team_finish", { summary: "They agreed." }) : call("team_wait");
  }
  function teammate(request: ModelRequest) {
    const mail = (to: string, text: string) => call("send_message", { to, text });
    const all = [request.text, ...request.results.map(({ text }) => text)].join("\n");
    const said = JSON.stringify(request.messages.flatMap((message) => message.tool_calls ?? []));
    if (about(request).member === "bea")
      return all.includes("Which word?") && !said.includes("marmalade")
        ? mail("cody", "It is marmalade.")
        : say("Idle.");
    if (!said.includes("Which word?")) return mail("bea", "Which word?");
    if (!all.includes("It is marmalade.") || said.includes("We agree")) return say("Idle.");
    return mail("lead", "We agree on marmalade");
  }
  const home = scratch();
  const at = await project({
    config: { permissions: "ask", verify: "off" },
    files: { ".teamwright/profiles/codexer.md": "---\nname: codexer\ndescription: On Codex\nagent: codex\n---\nWork." },
    env: (url) => programEnv(home, url, ["claude", "codex"]),
    script: (request) => (request.api === "anthropic" ? lead(request) : teammate(request)),
  });
  stopRunnersAfter(at);
  const { command, args } = mcpCommand(at);
  write(home, { "mcp.json": JSON.stringify({ mcpServers: { teamwright: { command, args } } }) });
  const claude = join(programs, "@anthropic-ai", `claude-agent-sdk-${process.platform}-${process.arch}`, "claude");
  const options = ["--mcp-config", join(home, "mcp.json"), "--allowedTools", "mcp__teamwright"];

  const leading = run(claude, ["-p", "/mcp__teamwright__team Agree on a word", ...options], {
    cwd: at.repo,
    env: at.env,
    timeout: 170_000,
  });
  leading.child.stdin.end();

  expect((await leading).stdout).toBe("The team has finished.\n");
  expect(at.model.requests[0]?.text).toMatch(/Agree on a word.*with you as its lead.*all that I typed/s);
  const apis = (name: string) => at.model.requests.filter((one) => about(one).member === name).map(({ api }) => api);
  expect([apis("cody")[0], apis("bea")[0]]).toEqual(["openai-responses", "openai-chat"]);
  expect((await at.call("team.status", {})).status).toBe("done");
  const mail = (await at.call("mail.list", {})).filter(({ kind, from }) => kind === "text" && from !== "lead");
  expect(mail.map(({ from, to, status }) => `${from} → ${to}: ${status}`)).toEqual([
    "cody → bea: handled",
    "bea → cody: handled",
    "cody → lead: handled",
  ]);
});
