import { execFileSync } from "node:child_process";
import { on } from "node:events";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readScript } from "../../src/faces/demo/script.ts";
import { needProgram } from "../../src/guard/programs.ts";
import { call, say, steps, writeFile } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, project } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";

const attemptsOf = ({ tasks }) => Object.fromEntries(tasks.map(({ id, attempts }) => [id, attempts]));
const scriptedAttempts = { cents: 1, csv: 2, filter: 1, monthly: 1, commands: 1, fix: 1 };

function copyIn(temporary: string) {
  const folder = join(temporary, readdirSync(temporary).find((name) => name.startsWith("teamwright-demo-")) ?? "");
  return { repository: join(folder, "ledger"), shortcut: join(folder, "teamwright") };
}

test("the demo reworks what fails when merged, lands a working result, and touches nothing of the user's", async () => {
  const TMPDIR = scratch();
  const { cli, call, repo, env, model } = await project({ env: { TMPDIR } });
  write(env.HOME, {
    ".claude/agents/implementer.md": "---\nname: implementer\ndescription: Mine\nagent: codex\n---\nMine.\n",
    ".gitconfig": "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n",
  });

  const { code, stderr, json } = await cli("demo", "--json");
  expect(code, stderr).toBe(0);
  expect(json()).toMatchObject({ status: "done", verified: true, asks: [], usage: { costUsd: 0 } });
  expect(attemptsOf(json())).toMatchObject(scriptedAttempts);
  expect(stderr).toContain("Only the model is scripted");
  expect(stderr).toMatch(/criterion readme is not met.*fix is done.*criterion readme is met/s);
  expect(json()).toMatchObject({ accepted: true, fixRounds: 1 });

  const { repository, shortcut } = copyIn(TMPDIR);
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: repository, env, encoding: "utf8", stdio: "pipe" });
  expect(stderr).toContain(`${shortcut} logs csv`);
  expect(run(shortcut, "logs", "csv")).toContain("entries no longer have an amount");
  expect(run(shortcut, "diff")).toContain("formatCents(entry.cents)");
  expect(run("node", "src/cli.js", "expenses.txt")).toContain("rent 1800\n");
  write(env.HOME, { ".gitconfig": "" });
  run(shortcut, "merge");
  expect(run("node", "src/cli.js", "expenses.txt", "--monthly")).toBe("2026-02 958.40\n2026-03 962.05\n");

  expect(await call("team.list", {})).toEqual([]);
  expect(git(repo, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
  expect(model.requests).toEqual([]);
});

test("the demo needs no approval where the sandbox does not start", async () => {
  const broken = scratch();
  symlinkSync(needProgram("false"), join(broken, "bwrap"));
  const { start, env } = await project({ env: { TMPDIR: scratch() } });
  const { code, stderr, json } = await start(["demo", "--json"], { env: { PATH: `${broken}:${env.PATH}` } }).ended;
  expect(code, stderr).toBe(0);
  expect(json()).toMatchObject({
    status: "done",
    accepted: true,
    permissions: process.platform === "linux" ? "ask" : "sandbox",
  });
  expect(attemptsOf(json())).toMatchObject(scriptedAttempts);
});

test("with --web the demo is on a board while it runs, and Ctrl+C ends both", async () => {
  const { start } = await project({ env: { TMPDIR: scratch() } });
  const { child, ended } = start(["demo", "--web", "--json"]);
  let said = "";
  for await (const [chunk] of on(child.stderr, "data", { close: ["end"] })) {
    said += chunk;
    if (said.includes("The plan has")) break;
  }
  const link = new URL(/http:\S+/.exec(said)?.[0] ?? said);
  const headers = { authorization: `Bearer ${link.searchParams.get("token")}` };
  // Only a browser is sure to resolve the link's own host.
  const teamsUrl = `http://127.0.0.1:${link.port}/api/teams`;
  const teams = await (await fetch(teamsUrl, { headers })).json();
  expect(teams).toMatchObject([{ team: "ledger-demo", status: "running" }]);

  child.kill("SIGINT");
  expect((await ended).code).toBe(130);
  await expect(fetch(teamsUrl)).rejects.toThrow();
});

test("with --agent claude, Claude Code is given the same goal; an agent that is missing leaves nothing behind", async () => {
  const TMPDIR = scratch();
  const tasks = [{ id: "note", title: "Write a note" }];
  const { cli, model } = await project({
    env: (url) => ({ ...programEnv(scratch(), url, ["claude"]), TMPDIR }),
    script(request) {
      if (request.tools.includes("verdict_submit")) return say("Done.");
      if (about(request).role === "planner") return steps(request, call("plan_submit", { rationale: "Small.", tasks }));
      return steps(request, writeFile("NOTE.md", "A note.\n"), call("task_submit", { summary: "Written." }));
    },
  });

  expect(await cli("demo", "--agent", "clod")).toMatchObject({ code: 2, stderr: expect.stringContaining("clod") });
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("teamwright-demo-"))).toEqual([]);

  const { code, stderr } = await cli("demo", "--agent", "claude");
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain("scripted");
  expect(model.requests[0]).toMatchObject({ api: "anthropic", text: expect.stringContaining(readScript().goal) });
  expect(git(copyIn(TMPDIR).repository, "show", "teamwright/ledger-demo:NOTE.md")).toBe("A note.");
});
