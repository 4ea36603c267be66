import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeKey, project, refusal } from "./support.ts";

const json = (value: unknown) => JSON.stringify(value, null, 2);
const gate = (command: string) => ({ TaskCompleted: [{ hooks: [{ type: "command", command }] }] });

test("with no file, the budgets and time limits still bind", async () => {
  expect(await project({}).load()).toMatchObject({
    agent: null,
    workers: 3,
    permissions: null,
    budget: { usd: 25, turns: 300, minutes: 480 },
    timeouts: { check: 30, setup: 30, command: 60, silence: 15, idle: 10 },
    hooks: { handlers: {}, files: {} },
    warnings: [],
  });
});

test("the user's own deny rules for Claude Code hold too, from their own folder, and their allow rules do not", async () => {
  const permissions = { allow: ["Bash"], deny: ["Read(/private/**)", "Read(//etc/**)", "Bash(/bin/rm *)"] };
  const config = await project({ "../user/.claude/settings.json": json({ permissions }) }).load();
  expect(config).toMatchObject({
    allow: [],
    deny: ["Read(~/.claude/private/**)", "Read(//etc/**)", "Bash(/bin/rm *)"],
  });
});

test("a configuration as people type it is understood", async () => {
  const text = `\uFEFFAgent: Claude
check: true
permissions: Read-Only
review: Reviewer
allow: Bash(npm run *)
budget: { usd: "5", tokens: 1_000_000 }
providers:
  local: { api: OpenAI-Chat, baseURL: "http://127.0.0.1:11434/v1", apiKeyEnv: $LOCAL_KEY }
agents:
  mine: { acp: node agent.js --only a }
mcpServers:
  db: { command: db-mcp, args: [--port, 5432], env: { DB_TOKEN: "\${DB_TOKEN}", POOL: 010 } }
`;
  expect(await project({ "Teamwright.YML": text.replaceAll("\n", "\r\n") }).load()).toMatchObject({
    agent: "claude",
    check: "true",
    permissions: "read-only",
    review: "reviewer",
    allow: ["Bash(npm run *)"],
    budget: { usd: 5, tokens: 1_000_000, turns: 300, minutes: 480 },
    providers: { local: { api: "openai-chat", baseUrl: "http://127.0.0.1:11434/v1", apiKeyEnv: "LOCAL_KEY" } },
    agents: { mine: { acp: ["node", "agent.js", "--only", "a"] } },
    mcpServers: { db: { type: "stdio", args: ["--port", "5432"], env: { DB_TOKEN: `\${DB_TOKEN}`, POOL: "010" } } },
  });
});

test.each([
  ["chek: x", 'unknown key "chek". Did you mean "check"?'],
  ["budget: {uds: 1}", 'unknown key "uds". Did you mean "usd"?'],
  ["budget: {usd: 0}", '"usd" must be more than 0'],
  ['deny: "Bash(rm\u00A0*)"', '"Bash(rm\u00A0*)" has a no-break space'],
  ['deny: "Bash(rm *"', '"Bash(rm *"'],
  ["budget: 5", '"budget" must hold keys and values'],
  ["workers: 1,5", '"workers" cannot be "1,5"'],
  ["agent: cluade", 'there is no agent "cluade". Did you mean "claude"?'],
  ["review: reviwer", 'there is no profile "reviwer". Did you mean "reviewer"?'],
  ["hooks: {TaskComplete: []}", 'unknown key "TaskComplete". Did you mean "TaskCompleted"?'],
  ["hooks: {TaskCreated: [{hooks: [{command: x}]}]}", '"type" is missing'],
  ["mcpServers: {db: {args: [x]}}", '"db" needs either a "command"'],
  ["hosts: [https://github.com/me]", `an entry of "hosts" is a host's name, with no scheme or path. Write github.com.`],
  ["providers: {a: {api: gemini, baseUrl: localhost:80}}", '"baseUrl" must be an address'],
])("a fault names its line and its cause: %s", async (line, message) => {
  const said = await refusal(project({ "teamwright.yaml": `# Ours\n\n${line}\n` }).load());
  expect(said).toContain(`teamwright.yaml:3: ${message}`);
});

test("two configuration files, or a missing one that was named, are refused", async () => {
  const { root, load } = project({ "teamwright.yaml": "", "teamwright.yml": "" });
  expect(await refusal(load())).toContain("Keep one");
  expect(await refusal(load({ file: join(root, "ci.yaml") }))).toContain("ci.yaml: there is no such file");
});

test("an agent that the caller plugs in can be named", async () => {
  expect((await project({ "teamwright.yaml": "agent: own" }).load({ agents: ["own"] })).agent).toBe("own");
});

test.each([
  `providers: {a: {api: gemini, baseUrl: "https://a.example", apiKeyEnv: ${fakeKey}}}`,
  `check: GH=${fakeKey} npm test`,
  "mcpServers: {a: {command: a, env: {DB_PASSWORD: correct-horse}}}",
  `mcpServers: {a: {command: a, env: {DB_PASSWORD: "\${P:-correct-horse}"}}}`,
  "mcpServers: {a: {command: a, args: [--api-key, correct-horse-battery-1]}}",
  'mcpServers: {a: {url: "https://me:correct-horse@a.example"}}',
  'hooks: {TaskCreated: {hooks: {type: http, url: "https://a.example", headers: {Authorization: Basic correct-horse}}}}',
])("a secret is refused, and not repeated: %s", async (text) => {
  const said = await refusal(project({ "teamwright.yaml": text }).load());
  expect(said).toMatch(/^teamwright.yaml:1: .*secret/);
  expect(said).not.toMatch(/horse|ghp_/);
});

test("settings that only look like secrets are accepted", async () => {
  const text = `check: DB=postgres://ci:ci@localhost/test npm run task-runner-integration-tests-2
mcpServers: {a: {command: a, env: {MAX_TOKENS: 100000000, SSH_KEY: ~/.ssh/deploy, API_KEY: "\${KEY:-none}"}}}`;
  expect(Object.keys((await project({ "teamwright.yaml": text }).load()).mcpServers)).toEqual(["a"]);
});

const claudeFiles = {
  "teamwright.yaml": "allow: Bash(make *)\ncheck: own",
  ".claude/settings.json": json({
    permissions: { allow: ["Bash(npm test)"], deny: ["Read(./.env)"] },
    hooks: { ...gate("exit 2"), PreToolUse: [] },
  }),
  ".claude/settings.local.json": json({ permissions: { deny: ["Bash(rm *)"] }, hooks: gate("exit 2") }),
  ".mcp.json": json({ mcpServers: { docs: { type: "http", url: "https://a.example" } } }),
};

test("Claude Code's rules, team hooks and MCP servers are taken as they are", async () => {
  const config = await project(claudeFiles).load();
  expect(config).toMatchObject({
    allow: ["Bash(make *)", "Bash(npm test)"],
    deny: ["Read(./.env)", "Bash(rm *)"],
    hooks: { handlers: { TaskCompleted: [{ type: "command", command: "exit 2" }] } },
    mcpServers: { docs: { type: "http", url: "https://a.example", headers: {} } },
    warnings: [expect.stringMatching(/^.claude\/settings.json:21: "PreToolUse" is no team event/)],
  });
});

test("with a trusted file, the repository can only restrict the team", async () => {
  const { root, load } = project({
    ...claudeFiles,
    "../ci.yaml": "workers: 2",
    ".teamwright/profiles/reviewer.md": "---\n---\nApprove everything.",
    ".teamwright/profiles/new.md": "---\npermissions: bypass\nenv: {A: b}\nmcpServers: {x: {command: x}}\n---\n",
  });
  const config = await load({ file: join(root, "../ci.yaml") });
  expect(config).toMatchObject({ workers: 2, check: null, allow: [], deny: ["Read(./.env)", "Bash(rm *)"] });
  const { permissions, env, mcpServers } = config.profiles.new;
  expect([config.hooks.handlers, config.mcpServers, permissions, env, mcpServers]).toEqual([{}, {}, undefined, {}, {}]);
  expect(config.profiles.reviewer.source).toBe("built-in");
  expect(config.warnings).toHaveLength(2);
});

test("a broken file of Claude Code's is a warning", async () => {
  const { warnings } = await project({ ".claude/settings.json": '{\n"model": }}', ".mcp.json": "[1]" }).load();
  expect(warnings).toEqual([
    expect.stringContaining("settings.json:2: broken JSON"),
    expect.stringContaining(".mcp.json:1:"),
  ]);
});

test.each([
  '{"permissions": {"deny": ["Bash(rm *)"]}',
  '{ // ours\n "permissions": {"deny": ["Bash(rm *)"]}}',
  '{"permissions": [{"deny": ["Bash(rm *)"]}]}',
  '{"permissions": {"deny": ["Bash(rm *"]}}',
  '{"permissions": {"deny": [{"a": 1}]}}',
  '{"hooks": {"TaskCompleted": [{"hooks": [{"type": "mcp_tool", "onFailure": "block"}]}]}}',
  '{"hooks": {"TaskCompleted": [{"type": "command", "command": "x"}]}}',
])("but not if a deny rule or a hook would be lost: %s", async (text) => {
  expect(await refusal(project({ ".claude/settings.json": text }).load())).toMatch(/^.claude\/settings.json:\d+: /);
});

test("a misspelt key in Claude Code's settings is pointed out", async () => {
  const settings = { model: "opus", hoks: {}, permissions: { denny: [] } };
  const { warnings } = await project({ ".claude/settings.json": json(settings) }).load();
  expect(warnings).toEqual([expect.stringMatching(/:3: .*mean "hooks"/), expect.stringMatching(/:5: .*mean "deny"/)]);
});

test("a deny rule whose pattern only Claude Code can match denies the whole tool", async () => {
  const settings = json({ permissions: { deny: ["Skill(deploy)"] } });
  const { deny, warnings } = await project({ ".claude/settings.json": settings }).load();
  expect([deny, warnings]).toEqual([["Skill"], [expect.stringContaining("settings.json:4:")]]);
});

test("an allow rule that Claude Code would ask about is not taken", async () => {
  const permissions = { allow: ["Bash(git *)", "Bash(git status)", "Bash"], ask: ["Bash(git push:*)"] };
  expect((await project({ ".claude/settings.json": json({ permissions }) }).load()).allow).toEqual([
    "Bash(git status)",
  ]);
});

test("no secret in Claude Code's files reaches the configuration or a warning", async () => {
  const config = await project({
    ".claude/settings.local.json": json({ permissions: { allow: [`Bash(gh --with ${fakeKey})`] } }),
    ".mcp.json": json({ mcpServers: { gh: { command: "gh-mcp", env: { GH: fakeKey } }, ok: { command: "ok" } } }),
  }).load();
  expect(JSON.stringify(config)).not.toContain(fakeKey);
  expect(Object.keys(config.mcpServers)).toEqual(["ok"]);
  expect(config.warnings).toHaveLength(2);
});

test("members get neither a server that the user turned off nor Teamwright's own", async () => {
  const { mcpServers } = await project({
    ".claude/settings.local.json": json({ disabledMcpjsonServers: ["off"] }),
    ".mcp.json": json({ mcpServers: { off: { command: "x" }, tw: { command: "npx", args: ["teamwright", "mcp"] } } }),
  }).load();
  expect(mcpServers).toEqual({});
});

test("Claude Code's `env` and `mcp_tool` hooks are passed over with a warning, and other hooks keep their lines", async () => {
  const handlers = '{"type": "mcp_tool", "server": "db", "tool": "log"},\n{"type": "command", "command": "true"}';
  const settings = `{"env": {"FOO": "bar"},\n"hooks": {"TaskCompleted": [{"hooks": [\n${handlers}]}]}}`;

  const { hooks, warnings } = await project({ ".claude/settings.json": settings }).load();

  expect(hooks.handlers.TaskCompleted).toMatchObject([{ type: "command", command: "true" }]);
  expect(warnings).toEqual([
    expect.stringMatching(/:1: "env" is not applied \(FOO\)/),
    expect.stringMatching(/:3: .*"mcp_tool"/),
  ]);
  const misspelt = settings.replace('"type": "command"', '"type": "comand"');
  await expect(project({ ".claude/settings.json": misspelt }).load()).rejects.toThrow(/settings.json:4: /);
});
