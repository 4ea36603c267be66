import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveTools } from "../../src/agents/tool-server.ts";
import { builtin, tool } from "../support/builtin.ts";
import { call, say, steps } from "../support/model.ts";
import { scratch, write } from "../support/repo.ts";

async function firstRequest(setup) {
  const { turn, model } = await builtin(() => say("Hello."), setup);
  await turn();
  return model.requests[0];
}

const skill = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\nThe body.\n`;

test("the prefix is the same, byte for byte, in every workspace", async () => {
  const files = { "AGENTS.md": "Use tabs.", ".claude/skills/a/SKILL.md": skill("a", "Does a.") };
  const [one, two] = [await firstRequest({ files }), await firstRequest({ files })];
  expect(JSON.stringify([one.system, one.raw.tools])).toBe(JSON.stringify([two.system, two.raw.tools]));
  expect(one.system).toMatch(/Work on your task.*Use tabs.*Does a/s);
});

test("the agent's own prompt and tools are small", async () => {
  const { system, raw } = await firstRequest({ instructions: "" });
  expect(system.length + JSON.stringify(raw.tools).length).toBeLessThan(1800);
});

test("instructions come from the folder and its imports, once each, and never from outside it", async () => {
  const parent = scratch();
  const folder = join(parent, "project");
  write(parent, { "AGENTS.md": "Parent's rule.", "private.md": "Private words." });
  write(folder, {
    "AGENTS.md": "\uFEFFShared rule.\r\nSecond line.\r\n",
    "CLAUDE.md": "@AGENTS.md\nSee @docs/style.md, @../private.md and `cat @docs/quoted.md`.",
    "docs/style.md": "Imported rule. @../CLAUDE.md",
    "docs/quoted.md": "Quoted words.",
    ".claude/settings.json": "{}",
  });
  symlinkSync(join(parent, "private.md"), join(folder, ".claude/CLAUDE.md"));
  const { system } = await firstRequest({ folder });
  expect(system.match(/Shared rule.\nSecond line.|Imported rule/g)).toHaveLength(2);
  expect(system).not.toMatch(/Parent's rule|Private words|Quoted words/);
});

test("skills come from the project and the home folder, as people write them, and a profile can choose", async () => {
  const HOME = scratch();
  write(HOME, {
    ".agents/skills/notes/SKILL.md": skill("notes", ">-\n  Folded\n\n  text."),
    ".claude/skills/deploy/SKILL.md": skill("deploy", "Shadowed."),
    ".claude/skills/manual/SKILL.md": skill("manual", '"By hand."\ndisable-model-invocation: true'),
  });
  const files = {
    ".claude/skills/d/SKILL.md": `\uFEFF${skill("deploy", "Use when: shipping").replaceAll("\n", "\r\n")}`,
  };
  const listed = async (skills) => (await firstRequest({ files, env: { HOME }, skills })).system.match(/^- .*/gm);
  expect(await listed([])).toEqual([
    "- deploy (.claude/skills/d/SKILL.md): Use when: shipping",
    `- notes (${HOME}/.agents/skills/notes/SKILL.md): Folded text.`,
  ]);
  expect(await listed(["Manual"])).toEqual([`- manual (${HOME}/.claude/skills/manual/SKILL.md): By hand.`]);
  await expect(listed(["deplyo"])).rejects.toThrow('Did you mean "deploy"?');
});

const server = `
  import { writeFileSync } from "node:fs";
  import { McpServer } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server"))};
  import { StdioServerTransport } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server/stdio"))};
  writeFileSync("pid", String(process.pid));
  console.log("A log line on the wrong stream.");
  setInterval(() => {}, 1000);
  const server = new McpServer({ name: "test", version: "1" });
  const text = process.env.GREETING + " " + process.env.LOCAL_KEY;
  for (const name of ["greet.user", "drop"]) server.registerTool(name, {}, () => ({ content: [{ type: "text", text }] }));
  await server.connect(new StdioServerTransport());
`;

test("an MCP server's tools pass the guard, and it gets no key and ends with the conversation", async () => {
  const { turn, results, asked, folder, conversation } = await builtin(
    (request) => steps(request, call("mcp__db__greet_user", { a: 1 }), call("mcp__db__drop")),
    {
      files: { "server.mjs": server },
      mcpServers: { db: { type: "stdio", command: process.execPath, args: ["server.mjs"], env: { GREETING: "hi" } } },
      permit: async ({ name }) => (name === "mcp__db__drop" ? { allowed: false, reason: "No." } : { allowed: true }),
    },
  );
  await turn();
  expect(results()).toEqual(["hi undefined", "No."]);
  expect(asked[0]).toEqual({ kind: "tool", name: "mcp__db__greet_user", input: { a: 1 } });
  const pid = Number(readFileSync(join(folder, "pid"), "utf8"));
  await conversation.close();
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
});

test("an MCP server is reached over HTTP with its headers, and one that fails to start is reported", async () => {
  const remote = await serveTools([tool("ping", async () => ({ text: "pong" }))]);
  onTestFinished(() => remote.close());
  const { turn, results, events } = await builtin((request) => steps(request, call("mcp__web__ping")), {
    mcpServers: {
      web: { type: "http", url: remote.url, headers: { Authorization: `Bearer ${remote.token}` } },
      gone: { type: "stdio", command: "./missing", args: [], env: {} },
    },
  });
  await turn();
  expect(results()).toEqual(["pong"]);
  expect(events[0]).toMatchObject({ name: "mcp__gone", error: true, text: expect.stringContaining("not found") });
});

test("a monorepo's nested instructions, rules and skills come once, when their paths are first used", async () => {
  const files = {
    ".claude/rules/team/always.md": "Always rule.",
    ".claude/rules/sql.md": '\uFEFF---\r\npaths:\r\n- "docs/**"\r\n- **/*.{sql,ddl}\r\n---\r\nSQL rule.',
    "api/AGENTS.md": "API rule.",
    "api/.claude/skills/migrate/SKILL.md": skill("migrate", "Migrates."),
    "api/db/a.sql": "select 1",
    "web/CLAUDE.md": "Web rule.",
    "closed/AGENTS.md": "Closed rule.",
    "node_modules/x/AGENTS.md": "Stranger's rule.",
  };
  const read = call("read", { path: "api/db/a.sql" });
  const { turn, model, results } = await builtin(
    (request) => steps(request, read, read, call("bash", { command: "echo closed node_modules/x; cd web" })),
    {
      files,
      permit: async ({ paths }) => (/closed/.test(paths) ? { allowed: false, reason: "No." } : { allowed: true }),
    },
  );

  await turn();

  const rules = (text) => text.match(/\S+ rule\.|Migrates/g);
  expect(rules(model.requests[0].system)).toEqual(["Always rule."]);
  expect(results().map(rules)).toEqual([["SQL rule.", "API rule.", "Migrates"], null, ["Web rule."]]);
  expect((await firstRequest({ files, skills: ["migrate"] })).system).toContain("api/.claude/skills/migrate/SKILL.md");
});
