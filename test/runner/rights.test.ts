import { expect, test } from "vitest";
import type { Agent } from "../../src/agents/agent.ts";
import { open } from "../../src/app.ts";
import { getTeam } from "../../src/board/records.ts";
import { changeSettings, setupOf } from "../../src/board/teams/teams.ts";
import { call, say, shell, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git } from "../support/repo.ts";
import { by, gate, handled, profileFile, standing, submit, tell, turnsOf } from "./support.ts";

test("a mode that is lowered in a turn binds the member, its subordinate and the tasks that it makes", async () => {
  const working = gate();
  const p = await project({
    async script(request) {
      const { role } = about(request);
      if (role === "worker") return call("task_block", { reason: "I can only read." });
      if (role === "subordinate") return working.pass().then(() => steps(request, writeFile("below.txt", "x")));
      if (!request.prompt.includes("Start")) return say("Heard.");
      const task = call("task_create", { title: "Write", profile: "free" });
      return steps(request, call("delegate", { message: "Write" }), writeFile("own.txt", "x"), task);
    },
    files: profileFile("free"),
  });
  await standing(p, "ada");
  await p.call("mail.send", { to: "ada", text: "Start" });
  await working.reached;
  await p.call("member.mode", { name: "ada", mode: "read-only" });
  working.open();
  await p.until(({ asks }) => asks[0]);

  expect(by(p.model.requests, "subordinate").at(-1)?.results[0]?.text).toContain("read-only");
  expect(by(p.model.requests, "ada").at(-1)?.results[1]?.text).toContain("read-only");
  expect(turnsOf(p, "worker-1")[0]?.prompt).toContain("cannot change anything");

  // A conversation that goes on hears of each change, once.
  await tell(p, "ada", "One");
  await tell(p, "ada", "Two");
  await p.call("member.mode", { name: "ada", mode: "ask" });
  await tell(p, "ada", "Three");
  const heard = turnsOf(p, "ada").map(({ prompt }) => /cannot change anything|may change files/.exec(prompt)?.[0]);
  expect(heard).toEqual([undefined, "cannot change anything", undefined, "may change files"]);
});

test("a tool that a profile withholds is refused through the teamwright command too", async () => {
  const p = await project({
    files: { ...profileFile("narrow", "tools: [bash]"), ...profileFile("lead", "disallowedTools: [team_create]") },
    script(request) {
      if (about(request).member === "lead") return call("team_finish", { summary: "Over." });
      if (about(request).task !== "a") return say("No prose.");
      const commands = ["task add Extra", "task link a --after a", "memory write note Text", "task comment a Hello"];
      return steps(request, ...commands.map((command) => shell(`teamwright ${command}`)), submit());
    },
  });
  const tasks = [{ id: "a", title: "A", profile: "narrow", expects: "answer" as const }];
  const status = await p.runTeam({ tasks, options: { permissions: "bypass" } });

  expect(status.tasks).toHaveLength(1);
  const results = by(p.model.requests, "worker-1").at(-1)?.results ?? [];
  expect(results.map(({ text }) => text.includes("does not have the tool"))).toEqual([true, true, true, false]);
  await p.runTeam({ name: "led", goal: "Go", lead: true });
  expect(by(p.model.requests, "lead")[0]?.tools).not.toContain("team_create");
});

test("approve --always frees all who wait for the same, and a cancelled turn takes its ask with it", async () => {
  const p = await project({
    config: { permissions: "ask" },
    script: (request) => steps(request, shell(request.prompt.includes("Other") ? "perl -e 1" : "node --eval 1")),
  });
  await standing(p, "ada", "bob");
  for (const to of ["ada", "bob"]) await p.call("mail.send", { to, text: `Run, ${to}` });
  const [first] = await p.until(({ asks }) => asks.length === 2 && asks);
  await p.call("ask.approve", { id: first?.id ?? "", always: true });
  await Promise.all(["ada", "bob"].map((name) => handled(p, `Run, ${name}`)));
  expect(await p.call("ask.list", {})).toEqual([]);

  await p.call("mail.send", { to: "ada", text: "Other" });
  await p.until(({ members }) => members[0]?.status === "waiting");
  await p.call("member.cancel", { name: "ada" });
  await handled(p, "Other");
  expect(await p.call("ask.list", {})).toEqual([]);
  await tell(p, "ada", "Again");
});

test("what a hook prints reaches the board and the model without keys", async () => {
  const token = "token-of-the-tracker";
  const hook = (command: string) => [{ hooks: [{ type: "command", command }] }];
  const p = await project({
    env: { TRACKER_TOKEN: token },
    config: { hooks: { TaskCompleted: hook('echo "No: $TRACKER_TOKEN" >&2; exit 2') } },
    script: (request) => (about(request).task ? submit() : say("No prose.")),
  });
  const status = await p.runTeam({ tasks: [{ id: "a", title: "A", expects: "answer", attempts: 1 }] });

  expect(status.tasks[0]).toMatchObject({ status: "failed", reason: "a hook kept refusing it" });
  const seen = [await p.call("task.show", { id: "a" }), await p.call("event.list", {}), p.model.requests];
  expect(JSON.stringify(seen)).toContain("No: [redacted]");
  expect(JSON.stringify(seen)).not.toContain(token);
});

test("an agent gets its profile's skills and abilities, and only the MCP tools that the profile grants", async () => {
  const seen: unknown[] = [];
  const agent: Agent = {
    name: "probe",
    description: "Notes what it is given",
    provider: "none",
    keys: [],
    toolWaitMs: 1_000,
    open: async ({ tools, skills, abilities, mcpServers, permit }) => ({
      id: crypto.randomUUID(),
      resumed: false,
      close: async () => {},
      async prompt(_text, _onEvent, signal) {
        const may = async (name: string) => (await permit({ kind: "tool", name, input: {} })).allowed;
        seen.push({ skills, abilities, mcpServers, may: [await may("mcp__db__query"), await may("mcp__db__drop")] });
        await tools.find(({ name }) => name === "task_submit")?.call({ summary: "Done." }, signal);
        return { stop: "finished", text: "" };
      },
    }),
  };
  const mcpServers = { db: { command: "db", env: { HOST: `\${DB_HOST}` } }, chat: { command: "chat" } };
  const p = await project({
    config: { agent: "probe", model: null, mcpServers, permissions: "bypass" },
    files: profileFile("analyst", "skills: [sql]\ntools: [read, mcp__db__query]"),
    env: { DB_HOST: "replica" },
  });
  const app = await open({ cwd: p.repo, env: p.env, agents: [agent] });
  await app.call("team.create", { name: "t", tasks: [{ title: "A", profile: "analyst", expects: "answer" }] });
  await app.run("t").finally(app.close);

  expect(seen[0]).toEqual({
    skills: ["sql"],
    abilities: ["read"],
    mcpServers: { db: { type: "stdio", command: "db", args: [], env: { HOST: "replica" } } },
    may: [true, false],
  });
});

test("a subagent's model and its bypass mode are for Claude Code, and a freer profile of the user's is announced", async () => {
  const subagent = (name: string, fields: string) => ({
    [`.claude/agents/${name}.md`]: `---\nname: ${name}\ndescription: Helps.\n${fields}\n---\nHelp.\n`,
  });
  const p = await project({
    config: { permissions: "ask" },
    files: {
      ...subagent("loose", "permissionMode: bypassPermissions\nmodel: claude-opus-4-1"),
      ...subagent("wide", "model: opus[1m]"),
      ...profileFile("free", "permissions: bypass"),
    },
    script: (request) => (about(request).task ? steps(request, shell("touch $TEAMWRIGHT_TASK"), submit()) : say("")),
  });
  const tasks = ["loose", "wide", "free"].map((id) => ({ id, title: id, profile: id }));
  const { warnings } = await p.call("team.create", { name: "t", tasks, toRun: true });
  expect(warnings).toEqual([expect.stringMatching(/^The profile "free" runs its tasks in bypass mode/)]);
  const status = await p.run("t");
  expect(status.asks.map(({ task }) => task).sort()).toEqual(["loose", "wide"]);
  expect(p.landed("free")).toBe("");
});

test.each([true, false])("a read-only team's commands change nothing, with a sandbox or without: %s", async (boxed) => {
  const p = await project();
  const tasks = [
    { id: "moves", title: "Move", run: "mv README.md moved.md", attempts: 1 },
    { id: "counts", title: "Count", run: "wc -l README.md" },
  ];
  await p.call("team.create", { name: "t", tasks, options: { readOnly: true } });
  await p.app.installation.store.write("t", async (tx) => {
    const team = await getTeam(tx, "t");
    const setup = await setupOf(tx, team);
    const sandboxed = boxed && setup.settings.sandboxed;
    await changeSettings(tx, team, { ...setup, settings: { ...setup.settings, sandboxed } }, "as on another machine");
  });
  expect((await p.run("t")).tasks).toMatchObject([{ status: "failed" }, { status: "done", summary: "1 README.md" }]);
  expect(git(p.repo, "status", "--porcelain")).toBe("");
});
