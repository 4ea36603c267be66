import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/model/limits.ts";
import { commandOf, descendantsOf } from "../chaos/processes.ts";
import { call, fail, type ModelRequest, shell, steps } from "../support/model.ts";
import { type ProgramName, programEnv } from "../support/programs.ts";
import { about, type ProjectOptions, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";

// The published programs, each playing a profile of its own name. Only the model is scripted.

function mixed(programs: ProgramName[], options: ProjectOptions) {
  const profile = (name: string) => `---\nname: ${name}\ndescription: Uses ${name}.\nagent: ${name}\n---\nWork.\n`;
  const files = Object.fromEntries(
    [...programs, "builtin"].map((name) => [`.teamwright/profiles/${name}.md`, profile(name)]),
  );
  const config = { verify: "off", ...options.config };
  return project({ ...options, config, files, env: (url) => programEnv(scratch(), url, programs) });
}

const submit = call("task_submit", { summary: "Done." });
const taskFor = (name: string) => ({ id: name, title: `Work for ${name}`, profile: name, attempts: 1 });
const work = (request: ModelRequest) =>
  steps(request, shell('echo "$TEAMWRIGHT_TASK" > "$TEAMWRIGHT_TASK.txt"'), submit);

test("Claude Code, Codex and the built-in agent finish a goal in one team, and a refused command does not run", async () => {
  const names = ["claude", "codex", "builtin"];
  const outside = scratch();
  const p = await mixed(["claude", "codex"], {
    config: { permissions: "ask", allow: ["Bash(cp *)"], check: "test ! -e broken" },
    script(request) {
      const { role, task } = about(request);
      if (role === "planner") return call("plan_submit", { rationale: "One each", tasks: names.map(taskFor) });
      return steps(request, shell(`ls && touch ${join(outside, task)}`), shell(`cp README.md ${task}.txt`), submit);
    },
  });
  await p.call("team.create", { name: "t", goal: "Copy the README three times" });
  const running = p.run("t", { stay: true });
  for (const _ of names) await p.call("ask.deny", { id: await p.until(({ asks }) => asks[0]?.id), text: "Not there" });

  expect(await running).toMatchObject({ status: "done", verified: true });
  for (const [name, api] of [
    ["claude", "anthropic"],
    ["codex", "openai-responses"],
    ["builtin", "openai-chat"],
  ] as const) {
    const requests = p.model.requests.filter((request) => about(request).task === name);
    expect(requests[0]).toMatchObject({
      api,
      tools: expect.arrayContaining(["task_submit", "task_block", "send_message"]),
    });
    expect(requests[1]?.results[0]?.text).toContain("Not there");
    expect([existsSync(join(outside, name)), p.landed(`${name}.txt`)]).toEqual([false, "A project."]);
  }
});

test("a worker that goes on after its submission is stopped, and its late edits are kept", async () => {
  const p = await mixed(["claude"], {
    config: { allow: ["Bash"] },
    script(request) {
      return request.step < 2 ? work(request) : shell("echo more >> late.txt");
    },
  });
  expect((await p.runTeam({ tasks: [taskFor("claude")] })).status).toBe("done");
  expect(p.model.requests.filter((request) => about(request).task)).toHaveLength(2 + limits.lateCalls + 1);
  const [kept] = (await p.call("team.report", {})).kept;
  expect(git(p.repo, "show", `${kept.where}:late.txt`)).toBe("more\nmore\nmore");
});

test("Gemini CLI and opencode each finish a task", async () => {
  const p = await mixed(["gemini", "opencode"], {
    config: { allow: ["Bash"] },
    script: work,
  });
  expect((await p.runTeam({ tasks: ["gemini", "opencode"].map(taskFor) })).status).toBe("done");
  expect([p.landed("gemini.txt"), p.landed("opencode.txt")]).toEqual(["gemini", "opencode"]);
});

test("a model that answers 429 until the provider is paused costs Claude Code and Codex no attempt", async () => {
  const providers = { anthropic: "anthropic", "openai-responses": "openai" } as Record<string, string>;
  const p = await mixed(["claude", "codex"], {
    config: { allow: ["Bash"] },
    async script(request) {
      const events = await p.call("event.list", {});
      const paused = events.some(
        (event) => event.type === "provider.paused" && event.provider === providers[request.api],
      );
      return paused ? work(request) : fail(429);
    },
  });
  const status = await p.runTeam({ tasks: ["claude", "codex"].map(taskFor) });

  expect(status).toMatchObject({ status: "done", tasks: [{ attempts: 1 }, { attempts: 1 }] });
  expect([p.landed("claude.txt"), p.landed("codex.txt")]).toEqual(["claude", "codex"]);
});

test.skipIf(process.platform !== "linux").each(["claude", "codex"] as const)(
  "when %s is killed behind its adapter, its task goes on in the same conversation, at no attempt's cost",
  async (name) => {
    let killed = 0;
    const p = await mixed([name], {
      config: { allow: ["Bash"] },
      script(request) {
        if (killed > 0) return work(request);
        if (request.step === 0) return shell("true");
        const programs = descendantsOf(process.pid).filter((pid) => commandOf(pid).split(" ")[0].endsWith(`/${name}`));
        for (const pid of programs) process.kill(pid, "SIGKILL");
        killed = programs.length;
        return new Promise(() => {});
      },
    });
    expect((await p.runTeam({ tasks: [taskFor(name)] })).status).toBe("done");
    expect(p.model.requests.findLast((request) => about(request).task)?.text).toMatch(/<task id.*<task id.*died/s);
    expect((await p.call("event.list", {})).map(({ type }) => type)).not.toContain("provider.paused");
  },
);

test.each(["claude", "codex", "opencode", "gemini"] as const)(
  "%s plans a task and does it in one conversation, which gets the rework although its slot has had other work",
  async (name) => {
    const p = await project({
      config: { agent: name, model: undefined, workers: 1, verify: "off", allow: ["Bash"] },
      env: (url) => programEnv(scratch(), url, [name]),
      script(request) {
        const { task } = about(request);
        const only = { id: "a", title: "A", review: "person" };
        if (task === "(goal)") return steps(request, call("plan_submit", { rationale: "Just one.", tasks: [only] }));
        return request.prompt.includes("<earlier-attempt")
          ? steps(request, shell("touch mended"), submit)
          : work(request);
      },
    });
    await p.call("team.create", { name: "t", goal: "Write a" });
    const running = p.run("t", { stay: true });
    const review = await p.until(({ asks }) => asks[0]?.id);
    await p.call("task.add", { id: "b", title: "B" });
    await p.until(({ tasks }) => tasks[1].status === "done");
    await p.call("ask.deny", { id: review, text: "Mend it" });
    await p.call("ask.approve", { id: await p.until(({ asks }) => asks[0]?.id) });

    expect((await running).tasks).toMatchObject([{ status: "done", owner: "planner" }, { owner: "worker-1" }]);
    const rework = p.model.requests.findLast((request) => about(request).task === "a");
    expect(rework?.text).toMatch(/id="\(goal\)".*Your role has changed.*<task id="a".*<task id="a"/s);
  },
);
