import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { say, shell, steps } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, project } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";
import { gate, submit } from "./support.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const withSetup = { files: { ".gitignore": "deps\n" }, config: { setup: "echo ready > deps", check: "test ! -e bad" } };

test("a person stops an agent, finishes its work in a folder that is set up, and submits from there", async () => {
  const stuck = gate();
  const p = await project({
    ...withSetup,
    // The default home, in which workspaces lie elsewhere.
    env: { TEAMWRIGHT_HOME: "" },
    async script(request) {
      if (!about(request).task) return say("");
      return request.step === 0 ? shell("mkdir src; echo half > src/a.txt") : stuck.pass().then(() => say(""));
    },
  });
  const running = p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  await stuck.reached;

  const { path } = await p.call("team.open", { task: "a" });
  expect([read(path, "src/a.txt"), (await p.call("team.open", { task: "a" })).path]).toEqual(["half\n", path]);

  const { workspace, token, resume } = await p.call("task.take", { id: "a" });
  expect([read(workspace, "src/a.txt"), read(workspace, "deps"), resume]).toEqual(["half\n", "ready\n", null]);
  expect(await p.call("task.take", { id: "a" })).toMatchObject({ workspace, token });
  expect(await p.call("task.heartbeat", { id: "a", token })).toMatchObject({ expiresAt: null });
  expect(JSON.stringify(await p.call("team.why", { task: "a" }))).toContain("taken over by you");

  write(workspace, { "src/a.txt": "whole\n" });
  expect(await p.start(["task", "submit"], { cwd: join(workspace, "src") }).ended).toMatchObject({ code: 0 });
  expect(await running).toMatchObject({ status: "done", verified: true });
  expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).toBe("src/a.txt");
  expect(p.landed("src/a.txt")).toBe("whole");
  expect((await p.call("team.report", {})).kept).toEqual([]);
  await expect(p.call("task.take", { id: "a" })).rejects.toThrow("is done");
});

test("a failed task comes with its evidence, and goes back to an agent with the person's work and note", async () => {
  const p = await project({
    ...withSetup,
    script(request) {
      if (!about(request).task) return say("");
      return steps(request, shell(request.text.includes("Now copy it") ? "cp mine theirs" : "touch bad a"), submit());
    },
  });
  await p.runTeam({ tasks: [{ id: "a", title: "A", attempts: 1 }] });
  await expect(p.call("task.release", { id: "a" })).rejects.toThrow("you have not taken");

  const { task, workspace } = await p.call("task.take", { id: "a" });
  expect(task.history[0]?.reason).toContain("test ! -e bad");
  await expect(p.call("team.delete", { discard: true })).rejects.toThrow('at work on task "a"');
  await p.call("team.clean", {});
  git(workspace, "clean", "-fq", "bad");
  git(workspace, "rm", "-fq", "--ignore-unmatch", "bad");
  write(workspace, { mine: "by hand\n" });
  expect(await p.call("task.release", { id: "a", note: "Now copy it" })).toMatchObject({ status: "ready" });

  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect([p.landed("a"), p.landed("theirs")]).toEqual(["", "by hand"]);
});

test("a person's submission is checked, does not pass its prerequisites, and is theirs again at the next take", async () => {
  const p = await project(withSetup);
  const tasks = [
    { id: "a", title: "A", run: "touch a" },
    { id: "b", title: "B", run: "touch b", after: ["a"], attempts: 1 },
  ];
  await p.call("team.create", { name: "t", tasks });
  const first = await p.call("task.take", { id: "b" });
  write(first.workspace, { bad: "" });
  await expect(p.call("task.submit", { id: "b", summary: "Mine" })).rejects.toThrow("tasks that are not done");
  expect(await p.call("task.release", { id: "b" })).toMatchObject({ status: "todo" });

  const { workspace } = await p.call("task.take", { id: "b" });
  const running = p.run("t");
  await p.until(({ tasks }) => tasks[0]?.status === "done");
  await p.call("task.submit", { id: "b", summary: "Mine" });
  expect((await running).tasks).toMatchObject([{ status: "done" }, { status: "failed" }]);

  write(workspace, { later: "" });
  const again = await p.call("task.take", { id: "b" });
  expect(["a", "bad", "later"].map((file) => existsSync(join(again.workspace, file)))).toEqual([true, true, true]);
});

test("`open` gives a folder at the result or at a task's work, and nothing removes the edits in it", async () => {
  const p = await project(withSetup);
  const tasks = [
    { id: "a", title: "A", run: "echo a > a" },
    { id: "b", title: "B", run: "echo b > bad", attempts: 1, after: ["a"] },
    { id: "c", title: "C", run: "true", after: ["b"] },
  ];
  await p.runTeam({ tasks });
  const { path } = await p.call("team.open", {});
  expect([read(path, "a"), read(path, "deps"), existsSync(join(path, "bad"))]).toEqual(["a\n", "ready\n", false]);
  const ran = await p.cli("open", "b", "--run", "cat bad deps; exit 7");
  expect(ran).toMatchObject({ code: 7, stdout: expect.stringMatching(/\nb\nready\n$/) });
  await expect(p.call("team.open", { task: "c" })).rejects.toThrow("has saved no change");

  write(path, { a: "edited", deps: "edited" });
  expect((await p.call("team.open", {})).path).toBe(path);
  expect((await p.call("team.clean", { discard: true })).kept).toHaveLength(2);
  await p.call("team.delete", { discard: true });
  expect([read(path, "a"), read(path, "deps")]).toEqual(["edited", "edited"]);
});

/** Codex by itself does not read OPENAI_BASE_URL. */
const onLoopback = `-c model_provider=s -c "model_providers.s={name='s',base_url='$OPENAI_BASE_URL',env_key='OPENAI_API_KEY'}"`;

/** How each program takes one more prompt with no terminal, given the command that resumes it in one. */
const headless = {
  claude: (command: string) => `${command.replace("claude", "claude-agent-acp --cli")} -p "Where were we?"`,
  codex: (command: string) =>
    `codex exec ${onLoopback} ${command.replace(/^codex (.*) (--cd .*)/, "$2 $1")} "Where were we?"`,
};

test.for(["claude", "codex"] as const)(
  "the command that `task take` prints goes on with the conversation of %s",
  async (agent, { signal }) => {
    const stuck = gate();
    const p = await project({
      config: { agent, model: undefined, allow: ["Bash"] },
      env: (url) => programEnv(scratch(), url, [agent]),
      async script(request) {
        if (!about(request).task || request.text.includes("Where were we?")) return say("Here.");
        return request.step === 0 ? shell("touch half") : stuck.pass().then(() => say(""));
      },
    });
    void p.runTeam({ tasks: [{ id: "a", title: "Paint the shed" }] });
    await stuck.reached;
    const { workspace, resume } = await p.call("task.take", { id: "a" });
    const options = { cwd: workspace, env: { ...p.env, PWD: workspace }, signal };
    await promisify(execFile)("sh", ["-c", `exec ${headless[agent](resume ?? "")} </dev/null`], options);

    const resumed = p.model.requests.findLast(({ text }) => text.includes("Where were we?"));
    expect(resumed?.text).toContain("Paint the shed");
    expect(JSON.stringify(resumed?.raw)).toContain(workspace);
  },
);
