import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, fail, say, shell, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { scratch, write } from "../support/repo.ts";
import { by, handled, profileFile, standing, submit, tell, turnsOf } from "./support.ts";

test("a follow-up reopens a finished team in the worker's conversation, and three failed tries are reported", async () => {
  const p = await project({
    script(request) {
      const { task } = about(request);
      if (!task) return say("No prose.");
      return request.prompt.includes("Impossible") ? fail(400) : steps(request, writeFile(task, "x"), submit());
    },
  });
  await p.runTeam({ tasks: [{ id: "a", title: "First job" }] });
  expect(await p.call("mail.send", { to: "worker-1", text: "One more" })).toMatchObject({ running: false });
  expect((await p.run("t")).status).toBe("done");
  expect(p.landed("a.follow-up")).toBe("x");
  expect(turnsOf(p, "worker-1")[1]?.messages.length).toBeGreaterThan(4);

  await p.call("mail.send", { to: "a", text: "Impossible" });
  expect((await p.run("t")).status).toBe("failed");
  const sent = await p.call("mail.list", { from: "user" });
  expect(sent).toMatchObject([{ status: "handled" }, { status: "undeliverable", tries: 3 }]);
  expect((await p.call("mail.inbox", {}))[0]?.text).toContain("undeliverable");
});

test("a scratch folder and a named folder are reviewed where they are, and reworked there", async () => {
  const named = scratch();
  const p = await project({
    script(request) {
      const { role, task } = about(request);
      const verdict = call("task_review", { approve: !!request.results[0]?.text.includes("v2"), comments: "Redo it" });
      if (role === "reviewer") return steps(request, shell("cat out"), verdict);
      const command = request.prompt.includes("Redo it") ? "sed -i s/v1/v2/ out" : "echo v1 > out";
      return task ? steps(request, shell(command), submit()) : say("No prose.");
    },
  });
  const tasks = ["scratch", named].map((workspace, n) => ({ id: `t${n}`, title: "T", workspace, review: "reviewer" }));
  const status = await p.runTeam({ tasks, options: { permissions: "bypass" } });

  expect(status).toMatchObject({ status: "done", tip: status.base, tasks: [{ attempts: 2 }, { attempts: 2 }] });
  const { output } = await p.call("task.show", { id: "t0" });
  expect([output ?? "", named].map((folder) => readFileSync(join(folder, "out"), "utf8"))).toEqual(["v2\n", "v2\n"]);
});

test("a profile brings its environment and its limit, a task waits for its time, and instructions never vary", async () => {
  const p = await project({
    files: profileFile("solo", `maxMembers: 1\nenv: { REGION: "\${PLACE}" }`),
    env: { PLACE: "north" },
    script: (request) =>
      about(request).task ? steps(request, shell("printenv REGION"), submit(request.results[0]?.text)) : say("None."),
  });
  const at = Date.now() + 2_000;
  const task = (id: string) => ({ id, title: id, profile: "solo", expects: "answer" as const });
  const tasks = [task("a"), task("b"), { ...task("c"), at: new Date(at).toISOString() }];
  const status = await p.runTeam({ tasks, options: { permissions: "bypass" } });

  expect(status.tasks).toMatchObject(tasks.map(() => ({ summary: expect.stringContaining("north") })));
  const attempts = (await p.call("event.list", {})).filter(({ type }) => type.startsWith("attempt."));
  expect(attempts.map(({ task }) => task)).toEqual(["a", "a", "b", "b", "c", "c", "(verify)", "(verify)"]);
  expect(attempts[4]?.at).toBeGreaterThanOrEqual(at);
  const workers = p.model.requests.filter((request) => about(request).task);
  expect(new Set(workers.map(({ system, raw }) => JSON.stringify([system, raw.tools]))).size).toBe(1);
});

test("a member's budget and the day's pause the team, and mail that met one is read after the grant", async () => {
  const p = await project({ config: { memberBudget: { turns: 1 }, budget: { turns: 2 } } });
  await standing(p, "ada", "bob");
  await tell(p, "ada", "One");
  for (const [to, text, owner] of [
    ["ada", "Two", 'member "ada"'],
    ["bob", "Three", "for today"],
  ] as const) {
    await p.call("mail.send", { to, text });
    const [ask] = await p.until(({ status, asks }) => status === "paused" && asks);
    expect(ask?.text).toContain(owner);
    await p.call("ask.approve", { id: ask?.id ?? "" });
    await handled(p, text);
  }

  expect(p.model.requests.map(({ prompt }) => prompt.includes("repeat"))).toEqual([false, false, false]);
});

test("a subordinate that its caller's task cannot afford answers so, once", async () => {
  const p = await project({
    config: { taskBudget: { turns: 1 } },
    script: (request) => steps(request, call("delegate", { message: "Help" }), shell("ls"), shell("ls"), submit()),
  });
  await standing(p, "ada");
  await p.call("task.add", { id: "a", title: "A", expects: "answer" });
  await p.until(
    ({ tasks, members }) => tasks[0]?.status !== "running" && !!members[1] && members[0]?.status === "idle",
  );

  expect((await p.call("mail.list", {})).filter(({ kind }) => kind === "answer")).toHaveLength(1);
  expect(by(p.model.requests, "ada")[1]?.results[0]?.text).toContain("has used its budget");
});

test("prompt and agent hooks are judged by a model, and a teammate that is always refused goes idle in the end", async () => {
  const p = await project({
    config: {
      hooks: {
        TaskCompleted: [{ hooks: [{ type: "agent", prompt: "Is there a note?" }] }],
        TeammateIdle: [{ hooks: [{ type: "prompt", prompt: "May it rest?" }] }],
      },
    },
    script(request) {
      const verdict = (ok: boolean, reason: string) => call("verdict_submit", { ok, reason });
      const judging = request.tools.includes("verdict_submit");
      if (judging && request.prompt.includes("May it rest?")) return verdict(false, "Never rest");
      if (judging)
        return steps(request, shell("ls"), verdict(!!request.results[0]?.text.includes("note"), "Write a note"));
      if (!request.prompt.includes("<task ")) return say("Nothing more.");
      return steps(request, writeFile("a", "a"), submit(), writeFile("note", "n"), submit());
    },
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A" }] });
  await p.call("member.spawn", { name: "ada" });

  expect(await p.run("t")).toMatchObject({ status: "done", reason: null });
  expect(p.landed("note")).toBe("n");
  expect(turnsOf(p, "ada").filter(({ prompt }) => prompt.includes("Never rest"))).toHaveLength(4);
});

test("the answer to a follow-up question reaches the user's inbox", async () => {
  const p = await project({
    script(request) {
      if (about(request).task === "a") return steps(request, writeFile("a.txt", "a"), submit());
      return request.prompt.includes("submit your answer") ? submit("It is quicker.") : say("");
    },
  });
  await p.runTeam({ tasks: [{ id: "a", title: "A" }] });
  await p.call("mail.send", { to: "worker-1", text: "Why a cursor?" });
  expect((await p.run("t")).status).toBe("done");
  expect(await p.call("mail.inbox", {})).toMatchObject([{ from: "worker-1", text: "It is quicker." }]);
});

test("a team that ends short says what it lacks, and why names a command that helps", async () => {
  const p = await project();
  const tasks = [
    { id: "a", title: "A", run: "exit 1", attempts: 1 },
    { id: "b", title: "B", run: "true", after: ["a"] },
  ];
  await p.runTeam({ tasks });
  await p.call("task.archive", { id: "a" });
  expect(await p.run("t")).toMatchObject({ status: "failed", reason: expect.stringContaining('after "a"') });
  await p.call("task.cancel", { id: "b" });
  expect((await p.run("t")).status).toBe("cancelled");
  expect((await p.call("team.why", {})).command).toContain("task retry b");
});

test("a split card is steered through its parts, and an agent mends it when its own check fails", async () => {
  const part = (id: string) => ({ id, title: id, body: "Do it." });
  const p = await project({
    files: profileFile("backend"),
    script(request) {
      const { role, task } = about(request);
      if (role === "planner") return call("plan_submit", { rationale: "So.", tasks: [part("a"), part("b")] });
      return task ? steps(request, writeFile(task, ""), submit()) : say("");
    },
  });
  await p.call("team.create", { name: "t" });
  await p.call("task.add", {
    id: "card",
    title: "Idea",
    triage: true,
    profile: "backend",
    check: "test -e card",
    attempts: 1,
  });
  await p.run("t", { only: ({ rough }) => rough });
  expect(p.model.requests[0]?.prompt).toContain("- profile: backend\n- check: test -e card");
  for (const [name, input] of [
    ["task.edit", { at: "1d" }],
    ["task.block", { reason: "Wait" }],
  ] as const)
    await expect(p.call(name, { id: "card", ...input })).rejects.toThrow(/has been split.*parts: a, b/);
  await p.call("task.cancel", { id: "b" });
  await p.call("task.link", { id: "card", after: ["b"], remove: true });
  await expect(p.call("task.retry", { id: "card" })).rejects.toThrow("Only a failed");
  await p.call("task.archive", { id: "b" });
  await p.call("task.comment", { id: "card", text: "Use UTC" });
  await expect(p.call("mail.send", { to: "card", text: "Be brief" })).rejects.toThrow("one of its parts: a.");
  await p.call("task.edit", { id: "card", check: "test -f card" });

  expect(await p.run("t")).toMatchObject({ status: "done", tasks: [{}, { profile: "backend" }] });
  expect(p.model.requests.find((request) => about(request).task === "a")?.text).toMatch(/Use UTC/);
  expect([p.landed("a"), p.landed("card")]).toEqual(["", ""]);
  write(p.repo, profileFile("later"));
  await expect(p.call("task.add", { title: "T", profile: "later" })).rejects.toThrow(/is newer than.* --yes/);
});
