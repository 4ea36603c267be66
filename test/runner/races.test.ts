import { expect, test } from "vitest";
import { call, shell, steps } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { gate, profileFile, submit } from "./support.ts";

const racers = (...names: string[]) =>
  Object.assign({}, ...names.map((name) => profileFile(name, `model: local/${name}`)));

test("of Claude Code and Codex in a race exactly one lands, and the other is stopped with its work kept", async () => {
  const slow = gate();
  const p = await project({
    config: { permissions: "bypass", check: "true", verify: "off" },
    files: { ...profileFile("claude-dev", "agent: claude"), ...profileFile("codex-dev", "agent: codex") },
    env: (url) => programEnv(scratch(), url, ["claude", "codex"]),
    async script(request) {
      const name = request.api === "anthropic" ? "claude" : "codex";
      // Codex submits only once Claude Code has written its file, and Claude Code never gets its next reply.
      if (request.step > 0) await (name === "claude" ? slow.pass() : slow.reached);
      return steps(request, shell(`echo ${name} > ${name}.txt`), submit());
    },
  });

  const status = await p.runTeam({ tasks: [{ id: "a", title: "A", race: ["claude-dev", "codex-dev"], attempts: 1 }] });
  slow.open();

  expect(status).toMatchObject({ status: "done", verified: true, tasks: [{ attempts: 1, profile: "codex-dev" }] });
  expect(git(p.repo, "diff", "--name-only", "HEAD", "teamwright/t")).toBe("codex.txt");
  const { history } = await p.call("task.show", { id: "a" });
  const lost = history.find(({ agent }) => agent === "claude");
  expect(history.map(({ outcome }) => outcome).sort()).toEqual(["done", "lost"]);
  expect(lost).toMatchObject({ outcome: "lost", profile: "claude-dev", usage: { turns: 1 } });
  expect((await p.cli("diff", "a", "--attempt", String(lost.number))).stdout).toContain("+claude");
});

test.each([1, 3])(
  "with %i workers, a reviewer chooses among the submissions that pass, and sees no other",
  async (workers) => {
    const p = await project({
      config: { workers, check: "! grep -qs red a.txt", verify: "off" },
      files: racers("red", "plain", "fine"),
      script(request) {
        if (about(request).role !== "reviewer")
          return steps(request, shell(`echo ${request.model} > a.txt`), submit(request.model));
        const attempt = Number(/<submission attempt="(\d)">\nfine/.exec(request.text)?.[1]);
        return steps(request, call("task_review", { approve: true }), call("task_review", { approve: true, attempt }));
      },
    });

    const status = await p.runTeam({
      tasks: [{ id: "a", title: "A", race: ["red", "plain", "fine"], review: "reviewer", attempts: 1 }],
    });

    expect(status).toMatchObject({ status: "done", verified: true, tasks: [{ attempts: 1, summary: "fine" }] });
    expect(p.landed("a.txt")).toBe("fine");
    const [first, second] = p.model.requests.filter((request) => about(request).role === "reviewer");
    expect(["+red", "+plain", "+fine"].map((line) => first.text.includes(`\n${line}`))).toEqual([false, true, true]);
    expect(second.results[0].text).toContain("give the number");
    const { history } = await p.call("task.show", { id: "a" });
    expect(Object.fromEntries(history.map(({ profile, outcome }) => [profile, outcome]))).toEqual({
      red: "failed",
      plain: "lost",
      fine: "done",
      reviewer: "done",
    });
  },
);

test("a person who sends all back costs one round, in which each racer mends its own work, and then chooses", async () => {
  const p = await project({
    config: { check: "true", verify: "off" },
    files: racers("one", "two"),
    script: (request) => steps(request, shell(`echo ${request.model} >> a.txt`), submit()),
  });
  await p.call("team.create", { name: "t", standing: true });
  await p.cli("task", "add", "A", "--id", "a", "--race", "One,two", "--review", "person");
  const running = p.run("t", { stay: true, toEnd: true });

  const first = await p.until(({ asks }) => asks[0]);
  await p.call("ask.deny", { id: first.id, text: "Say it twice" });
  const second = await p.until(({ asks }) => asks[0]);
  await expect(p.call("ask.approve", { id: second.id, attempt: 1 })).rejects.toThrow(/Choose one of 3, 4/);
  const [, attempt] = /(\d)\. two/.exec(second.text);
  await p.cli("approve", second.id, "--attempt", attempt);

  expect(await running).toMatchObject({ tasks: [{ status: "done", attempts: 2 }] });
  expect(p.landed("a.txt")).toBe("two\ntwo");
  expect(p.model.requests.findLast(({ model }) => model === "one").text).toContain("Say it twice");
});

test("mail to a race reaches every racer, and makes no follow-up once the winner has read it", async () => {
  const gates = { one: gate(), two: gate() };
  const heard = gate();
  const p = await project({
    config: { verify: "off" },
    files: racers("one", "two"),
    async script(request) {
      if (request.step === 0) await gates[request.model].pass();
      const hasRead = request.text.includes("Use tabs");
      if (!hasRead) return call("task_show", {});
      await (request.model === "one" ? heard.pass() : heard.reached);
      return request.results.some(({ text }) => text.includes("written"))
        ? submit()
        : shell("echo x > a.txt; echo written");
    },
  });
  const running = p.runTeam({ tasks: [{ id: "a", title: "A", race: ["one", "two"] }] });
  await Promise.all([gates.one.reached, gates.two.reached]);

  await p.call("mail.send", { to: "a", text: "Use tabs" });
  for (const { open } of Object.values(gates)) open();

  expect(await running).toMatchObject({ status: "done", tasks: [{ id: "a", profile: "two" }] });
  heard.open();
  expect((await p.call("mail.list", {})).map(({ status }) => status)).toEqual(["handled", "handled"]);
});

test("a race that could not be run is refused with the reason", async () => {
  const p = await project({ files: racers("one", "two") });
  await p.call("team.create", { name: "t", standing: true });
  await p.call("team.create", { name: "plain", standing: true, worktree: "off" });
  const race = ["one", "two"];
  for (const [fields, words] of [
    [{ race: ["one"] }, "at least two"],
    [{ race: ["one", "ONE"] }, "twice"],
    [{ race: ["one", "tow"] }, "does not exist"],
    [{ race: ["one", "researcher"] }, "can only read"],
    [{ race, run: "true" }, "is a command"],
    [{ race, profile: "one" }, "both a `profile` and a `race`"],
    [{ race, workspace: "scratch" }, "single folder"],
    [{ race, triage: true }, "yet to be planned"],
    [{ race, team: "plain" }, "no workspaces"],
  ])
    await expect(p.call("task.add", { team: "t", title: "A", ...fields }), words).rejects.toThrow(words);
  await p.call("task.add", { team: "t", id: "a", title: "A", race });
  await expect(p.call("task.edit", { team: "t", id: "a", run: "true" })).rejects.toThrow("is a command");
  expect(await p.call("task.edit", { team: "t", id: "a", profile: "one" })).toMatchObject({ race: null });
});
