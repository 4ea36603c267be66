import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addProfile, hasOwnDescription, setDescription } from "../../src/config/profiles/write.ts";
import { project, refusal } from "./support.ts";

const file = (head: string, body = "Work.") => `---\n${head}\n---\n${body}\n`;

test("the built-in profiles that only judge or plan cannot write", async () => {
  const { profiles } = await project({}).load();
  expect(Object.fromEntries(Object.values(profiles).map(({ name, permissions }) => [name, permissions]))).toStrictEqual(
    {
      "devils-advocate": "read-only",
      implementer: undefined,
      lead: undefined,
      planner: "read-only",
      researcher: "read-only",
      reviewer: "read-only",
      verifier: "read-only",
    },
  );
});

test("the repository's profile wins over the user's, and the user's over a built-in one", async () => {
  const { profiles } = await project({
    "../user/.claude/agents/a.md": file("name: Reviewer", "user"),
    "../home/profiles/api.md": file("", "home"),
    ".claude/agents/api.md": file("", "claude"),
    ".teamwright/profiles/nested/API.MD": file("", "repository"),
    ".teamwright/profiles/README.md": "Ours.",
  }).load();
  expect([profiles.reviewer.prompt, profiles.api.prompt]).toEqual(["user", "repository"]);
});

test("a profile is a whole identity, however it was saved", async () => {
  const head = `name: 백엔드\ndescription: Use for: APIs, as in #12\nagent: Codex\nmodel: openai/gpt\ntools: Read, bash, delegate
permissions: Sandbox\nenv: {PORT: 080}\nskills: sql\nmaxMembers: 2\nbudget: {usd: 3}\nmcpServers: {db: {command: db}}`;
  const text = `\uFEFF\n${file(head, "One\n---\nTwo")}`.replaceAll("\n", "\r\n");
  const { root, load } = project({ ".teamwright/profiles/b.md": text });
  expect((await load()).profiles.백엔드).toStrictEqual({
    name: "백엔드",
    description: "Use for: APIs, as in #12",
    prompt: "One\n---\nTwo",
    source: "repository",
    file: join(root, ".teamwright/profiles/b.md"),
    agent: "codex",
    model: "openai/gpt",
    tools: ["read", "bash", "delegate"],
    permissions: "sandbox",
    env: { PORT: "080" },
    skills: ["sql"],
    mcpServers: { db: { type: "stdio", command: "db", args: [], env: {} } },
    maxMembers: 2,
    budget: { usd: 3 },
  });
});

test("a subagent file that strict YAML rejects is read and mapped, with a word on what is ignored", async () => {
  const description =
    'Use it when: code changed. <example>\nContext: a PR\nuser: "look"\nassistant: "I will"\n</example>';
  const head = `name: Code Critic\ndescription: ${description}\ntools: Grep, Glob, MultiEdit, WebSearch, Task, TodoWrite, mcp__gh__*
disallowedTools: Write, Grep\nmodel: Sonnet\npermissionMode: plan\nmaxTurns: 5\nmcpServers:\n  - docs\n  - db: {command: db}`;
  const { profiles, warnings } = await project({
    ".claude/agents/critic.md": file(head),
    ".claude/agents/any.md": file("tools: *\nmodel: inherit"),
    ".mcp.json": '{"mcpServers": {"docs": {"command": "docs"}}}',
  }).load();
  expect(profiles["code-critic"]).toMatchObject({
    description,
    tools: ["read", "edit", "web", "delegate", "mcp__gh"],
    disallowedTools: ["write"],
    model: "sonnet",
    permissions: "read-only",
    mcpServers: { docs: { command: "docs" }, db: { command: "db" } },
  });
  expect([profiles.any.tools, profiles.any.model]).toEqual([undefined, undefined]);
  expect(warnings).toEqual([
    '.claude/agents/critic.md:12: "maxTurns" is ignored.',
    expect.stringMatching(/critic.md:8: .*TodoWrite/),
    expect.stringMatching(/critic.md:9: .*Grep/),
  ]);
});

test("a broken subagent file is skipped with a warning", async () => {
  const { profiles, warnings } = await project({ ".claude/agents/a.md": "---\nname: a\n" }).load();
  expect(profiles.a).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining("a.md:1: the front matter never ends")]);
});

test.each([
  ["permisions: ask", 'unknown key "permisions". Did you mean "permissions"?'],
  ["tools: raed", 'there is no tool "raed"'],
  ["tools: Bash(git *)", '"Bash(git *)" stands for all of "bash"'],
  ["name: a b", '"a b" cannot name a profile'],
  ["agent: codx", 'there is no agent "codx"'],
  ["env: {API_KEY: correct-horse}", '"API_KEY" seems to hold a secret'],
])("a fault in a profile of our own is an error with its line: %s", async (line, message) => {
  const said = await refusal(project({ ".teamwright/profiles/a.md": file(`description: a: b\n${line}`) }).load());
  expect(said).toContain(`a.md:3: ${message}`);
});

test("a new profile loads, and never replaces one", async () => {
  const { root, load } = project({ ".teamwright/profiles/old.md": file("name: docs") });
  const folder = join(root, ".teamwright/profiles");
  const fields = { name: "api", description: "For: APIs #1\n---\nname: x", prompt: "Be brief.", tools: ["read"] };
  const path = await addProfile({ folder, ...fields });
  for (const name of ["api", "API", "docs"]) expect(await refusal(addProfile({ folder, name }))).toContain("already");
  expect(await refusal(addProfile({ folder, name: "../x" }))).toContain("cannot name a profile");
  expect(await refusal(addProfile({ folder, name: "b", tools: ["raed"] }))).toContain("no tool");
  expect((await load()).profiles.api).toMatchObject({ ...fields, file: path });
});

test.each(["", "description: >\r\n  Old\r\n  words\r\n"])(
  "a model's description changes nothing else, and is a person's once edited",
  async (old) => {
    const [before, after] = ["\uFEFF---\r\nname: a # ours\r\n", "---\r\nWork.\r\n"];
    const { load } = project({ ".teamwright/profiles/a.md": before + old + after });
    const current = async () => (await load()).profiles.a;
    expect(await hasOwnDescription(await current())).toBe(old !== "");
    await setDescription(await current(), "First");
    await setDescription(await current(), 'Second: "b"\npermissions: bypass');
    const profile = await current();
    expect([profile.description, profile.permissions]).toEqual(['Second: "b" permissions: bypass', undefined]);
    expect(await hasOwnDescription(profile)).toBe(false);
    const text = readFileSync(profile.file, "utf8");
    expect(text.replace(/# The description is model-written.*\r\ndescription: .*\r\n/, "")).toBe(before + after);
    writeFileSync(profile.file, text.replace("Second", "Mine"));
    expect(await hasOwnDescription(await current())).toBe(true);
  },
);

test("a description goes on over lines that only look like keys, and takes no real key along", async () => {
  const description = "Reviews code.\nNote: after each change.\n<commentary>\nWhy: it is quick.\n</commentary>";
  const { load } = project({ ".claude/agents/a.md": file(`description: ${description}\nmaxTurns: 3\nTools: Read`) });
  expect((await load()).profiles.a).toMatchObject({ description, tools: ["read"] });
});
