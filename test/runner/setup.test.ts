import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { selfCommand } from "../../src/process/self.ts";
import { readLogs } from "../../src/views/events.ts";
import { say } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";
import { profileFile, submit } from "./support.ts";

const task = (id: string, run: string) => ({ id, title: id, run, attempts: 1 });

/** Its setup copies the source to `folder`, and its check compares that copy with what is expected. */
const building = (folder: string) =>
  project({
    files: { ".gitignore": `${folder}\n`, source: "1", expected: "1" },
    config: { setup: `mkdir -p ${folder} && cp source ${folder}/built`, check: `cmp ${folder}/built expected` },
  });

test("a change that breaks what setup builds does not land", async () => {
  const p = await building("dist");
  expect(await p.runTeam({ tasks: [task("a", "printf 2 > source")] })).toMatchObject({ tasks: [{ status: "failed" }] });
});

test("what setup made of earlier code neither verifies a result nor gets a task blamed", async () => {
  const p = await building("deps");
  // The last submission's check is a clean one, so a task that changes nothing comes after each.
  const idleAfter = (id: string) => ({ ...task(`after-${id}`, "true"), after: [id] });
  expect(await p.runTeam({ tasks: [task("a", "printf 2 > source"), idleAfter("a")] })).toMatchObject({
    status: "failed",
    verified: false,
  });
  await p.call("task.add", task("b", "printf 3 > source; printf 3 > expected"));
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect((await p.call("team.report", {})).verification.flaky).toEqual([]);

  await p.call("task.add", task("c", "printf 4 > source; printf 4 > expected"));
  await p.call("task.add", idleAfter("c"));
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
});

test("with a red base, a mend that shows only after a new setup is verified", async () => {
  const p = await building("deps");
  write(p.repo, { expected: "2" });
  const input = { tasks: [task("a", "printf 2 > source")], includeDirty: true, options: { allowRed: true } };
  expect(await p.runTeam(input)).toMatchObject({ status: "done", verified: true });
});

test("setup may install git hooks and edit tracked files, and neither outlasts it or lands", async () => {
  const setup = "git config core.hooksPath .hooks && mkdir -p .git/hooks && touch .git/hooks/x && echo made > gen.txt";
  const sound = "grep -q made gen.txt && ! git config core.hooksPath && test ! -e .git/hooks/x";
  const p = await project({ files: { "gen.txt": "" }, config: { setup, check: sound, workers: 1 } });
  const status = await p.runTeam({ tasks: ["a", "b"].map((id) => task(id, `${sound} && touch ${id}`)) });
  expect(status).toMatchObject({ status: "done", verified: true });
  expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).toBe("a\nb");
});

test("a red base passes on resume once the file that it copies is mended", async () => {
  const files = { ".gitignore": ".env", ".worktreeinclude": ".env" };
  const p = await project({ files, config: { check: "grep -q KEY .env" } });
  write(p.repo, { ".env": "", ".worktreeinclude": "other\r.env\r" });
  await expect(p.runTeam({})).rejects.toThrow(".worktreeinclude:1: git cannot read");
  write(p.repo, { ".worktreeinclude": "\uFEFF.env\r\n" });
  expect((await p.runTeam({ tasks: [task("a", "touch a")] })).status).toBe("paused");
  write(p.repo, { ".env": "KEY" });
  expect((await p.run("t")).status).toBe("done");
});

test("a team that was made in a linked worktree goes on from the main one when that is gone", async () => {
  const p = await project();
  const linked = `${p.repo}-linked`;
  git(p.repo, "worktree", "add", "--quiet", linked);
  write(linked, { "plan.json": JSON.stringify({ tasks: [task("a", "touch a")] }) });
  await p.start(["run", "--plan", join(linked, "plan.json"), "--team", "t"], { cwd: linked }).ended;
  rmSync(linked, { recursive: true });
  git(p.repo, "worktree", "prune");
  await p.call("task.add", { team: "t", ...task("b", "touch b") });
  expect((await p.run("t")).status).toBe("done");
  expect((await p.call("team.clean", { team: "t" })).kept).toEqual([]);
});

test.skipIf(process.platform !== "linux")(
  "folders that are left read-only hold up neither the team nor clean",
  async () => {
    const lock = (folder: string) => `mkdir -p ${folder} && touch ${folder}/f && chmod 555 ${folder}`;
    const tasks = [
      task("a", `${lock("made")}; exit 1`),
      task("b", `${lock("cache/b")} && touch b`),
      task("c", "touch c"),
    ];
    const p = await project({
      files: { ".gitignore": "cache\n", "plan.json": JSON.stringify({ workers: 1, check: lock("cache/x"), tasks }) },
      config: { permissions: "bypass" },
    });
    // Root heeds a folder's mode only without this right.
    const asUser = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
    const cli = (...args: string[]) => {
      const [program, ...rest] = [...asUser, ...selfCommand(), ...args, "--json"];
      return JSON.parse(spawnSync(program, rest, { cwd: p.repo, env: p.env, encoding: "utf8" }).stdout);
    };
    expect(cli("run", "--plan", "plan.json").tasks.map(({ status }) => status)).toEqual(["failed", "done", "done"]);
    expect(cli("clean").removed).toContainEqual(expect.stringContaining("worker-1"));
  },
);

test("a variable that is not set leaves an MCP server out, and refuses a profile before anything is made", async () => {
  const p = await project({
    config: { mcpServers: { db: { command: "db-mcp", env: { T: "$".concat("{DB_TOKEN}") } } } },
    files: profileFile("needy", `env: { T: "$\{DB_TOKEN}" }`),
    script: (request) => (about(request).task ? submit() : say("")),
  });
  const needy = p.runTeam({ toRun: true, tasks: [{ title: "A", profile: "needy" }] });
  await expect(needy).rejects.toThrow('profile "needy": the variable DB_TOKEN is not set');
  expect((await p.runTeam({ tasks: [{ title: "A", expects: "answer" }] })).status).toBe("done");
  expect(JSON.stringify(await p.call("event.list", {}))).toMatch(/server \\"db\\" is left out: the variable DB_TOKEN/);
});

test("a check that fails only on what `setup` made of earlier code is not called flaky", async () => {
  const p = await project({
    files: { ".gitignore": "copy.txt\n", "source.txt": "old\n" },
    config: { setup: "cp source.txt copy.txt", check: "cmp source.txt copy.txt" },
  });
  const tasks = [
    { id: "a", title: "A", run: "echo new > source.txt" },
    { id: "b", title: "B", run: "touch b", after: ["a"] },
  ];
  expect(await p.runTeam({ tasks })).toMatchObject({ status: "done", verified: true });
  const { stdout } = await p.cli("report");
  expect(stdout).toContain("`setup` was run anew in between");
  expect(stdout).not.toContain("Flaky");
  const outcomes = (await p.call("team.timeline", {})).spans.map(({ outcome }) => outcome);
  expect(outcomes).toContain("failed");
  expect(outcomes).not.toContain("flaky");
});

test("why says whether `setup` or the check's own command is running", async () => {
  const p = await project({ config: { setup: "teamwright why a", check: "teamwright why a #" } });
  await p.runTeam({ tasks: [task("a", "touch a")] });
  const { store } = p.app.installation;
  const said = (await readLogs(store, { team: "t", member: "_check", limit: 100 })).map(({ text }) => text).join("");
  expect(said.match(/\S+(?= has been running on the base)/g)).toEqual(["Setup", "#`"]);
});
