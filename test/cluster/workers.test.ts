import { existsSync, renameSync } from "node:fs";
import { writeFile as write } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { open } from "../../src/app.ts";
import { serve } from "../../src/faces/http/serve.ts";
import { goalMet } from "../runner/support.ts";
import { call, say, steps, writeFile } from "../support/model.ts";
import { skipPostgres } from "../support/postgres.ts";
import { about, project } from "../support/project.ts";
import { git, makeRepo, scratch } from "../support/repo.ts";
import { gate, sharedProject } from "./machines.ts";

test.skipIf(skipPostgres)(
  "two workers run a team whose folder they lack, each with what it has, and one of them drains",
  { timeout: 600_000 },
  async () => {
    const p = await sharedProject({
      config: { check: "test -f unpushed.txt" },
      script(request) {
        if (about(request).task !== "agent") return say("Heard.");
        if (request.text.includes("Use plum"))
          return steps(request, writeFile("b.txt", "plum"), call("task_submit", { summary: "Chose plum." }));
        const note = call("memory_write", { path: "fruit.md", text: "Ripe in August." });
        return steps(request, writeFile("a.txt", "begun"), note, call("task_block", { reason: "Which fruit?" }));
      },
    });
    const [plain, equipped] = [p.machine({ LOCAL_KEY: "" }), p.machine()];
    await write(join(p.repo, "unpushed.txt"), "");
    git(p.repo, "add", "--all");
    git(p.repo, "commit", "--quiet", "--message=Not on the remote");
    const slowGate = gate();
    const tasks = [
      { id: "agent", title: "Choose a fruit" },
      { id: "slow", title: "Slow", run: `echo half > slow.txt; cat ${slowGate}; echo whole > slow.txt` },
    ];
    await p.call("team.create", { name: "t", tasks });
    await p.call("member.spawn", { team: "t", name: "bob", profile: "reviewer" });
    renameSync(p.repo, `${p.repo}.away`);
    const task = (id: string, status: string) =>
      p.until(({ tasks }) => tasks.find((task) => task.id === id && task.status === status));

    // The one without an agent takes the command, and the landing queue.
    const drained = plain.start("worker");
    await task("slow", "running");
    expect(await p.call("task.show", { team: "t", id: "agent" })).toMatchObject({ status: "ready", attempts: 0 });
    const staying = equipped.start("worker");
    drained.child.kill("SIGTERM");

    const ask = await p.until(({ asks }) => asks[0]);
    expect((await plain.cli("diff", "agent")).stdout).toContain("+begun");
    expect((await plain.cli("why")).stdout).toContain("Which fruit?");
    expect((await plain.cli("status")).stdout).toContain(hostname());
    await plain.cli("answer", ask.id, "Use plum");
    await task("agent", "done");
    await plain.cli("send", "bob", "Hello from afar");
    await p.when(async () =>
      (await p.call("mail.list", { team: "t" })).some(({ to, status }) => to === "bob" && status === "handled"),
    );

    await write(slowGate, "");
    expect(await drained.ended).toMatchObject({ code: 0, stderr: expect.stringContaining("has no agent here") });
    expect(await staying.ended).toMatchObject({ code: 0 });

    // A machine that ran nothing sees it all.
    const onlooker = p.machine();
    expect((await onlooker.cli("diff")).stdout).toMatch(/\+begun.*\+plum.*\+whole/s);
    expect((await onlooker.cli("report")).stdout).toContain("Chose plum.");
    expect((await onlooker.cli("logs", "agent")).stdout).toContain("Which fruit?");
    expect(await p.call("memory.read", { team: "t", path: "fruit.md" })).toMatchObject({ text: "Ripe in August." });
    const app = await open({ cwd: onlooker.cwd, env: { ...p.env, ...onlooker.env } });
    const server = await serve(app, { port: 0 });
    onTestFinished(() => server.close().then(app.close));
    const headers = { authorization: `Bearer ${server.token}` };
    expect(await (await fetch(new URL("/api/teams/t/diff", server.url), { headers })).text()).toContain("+whole");
    expect(await onlooker.cli("resume", "--yes")).toMatchObject({ code: 0 });

    renameSync(`${p.repo}.away`, p.repo);
    const resumed = await p.cli("resume", "--json");
    expect(resumed.code).toBe(0);
    expect(resumed.json()).toMatchObject({ status: "done", verified: true, check: "test -f unpushed.txt" });
    expect(resumed.json().usage.tokens).toBeGreaterThan(0);
    expect(git(p.repo, "rev-parse", "teamwright/t")).toBe(resumed.json().tip);

    expect((await equipped.cli("clean", "--json")).json()).toMatchObject({ kept: [] });
    expect(existsSync(join(equipped.env.TEAMWRIGHT_HOME, "teams/t/work/worker-2"))).toBe(false);
    expect(git(p.remote, "for-each-ref", "refs/teamwright/*/work/**")).toBe("");
  },
);

test.skipIf(skipPostgres)(
  "one budget binds every machine, and `stop` even one that sleeps",
  { timeout: 600_000 },
  async () => {
    const p = await sharedProject({
      config: { budget: { turns: 2 }, workers: 1 },
      script: (request) => steps(request, call("task_submit", { summary: "Answered." })),
    });
    const tasks = ["a", "b", "c", "d"].map((id) => ({ id, title: id, expects: "answer" as const }));
    await p.call("team.create", { name: "t", tasks });
    const workers = [p.machine(), p.machine()].map(({ start }) => start("worker"));
    await p.until(({ runners, asks }) => runners.length === 2 && asks.some(({ kind }) => kind === "budget"));
    // A worker that is stopped inside a transaction would hold the team's lock until the database gives up on it.
    await p.until(({ members }) => members.every(({ status }) => status === "idle"));
    workers[0]?.child.kill("SIGSTOP");
    try {
      // Its lease is ended here, which spares the wait for that.
      await p.app.installation.store.write("t", async (tx) => {
        await tx.db.updateTable("runners").set({ expiresAt: tx.now }).where("pid", "=", workers[0].child.pid).execute();
        tx.emit({ team: "t" }, { type: "team.changed", what: "a lease has run out" });
      });
      await p.when(async () => (await p.call("event.list", {})).some(({ type }) => type === "runner.lost"));
      await p.call("team.stop", {});
    } finally {
      workers[0]?.child.kill("SIGCONT");
    }

    for (const { ended } of workers) expect(await ended).toMatchObject({ code: 0 });
    expect(await p.call("team.status", {})).toMatchObject({ status: "interrupted", runners: [], usage: { turns: 2 } });
  },
);

test.skipIf(skipPostgres)("work that is under way reaches the remote once a minute", async () => {
  // Time also passes by itself, or a slow machine would lose the lease that one of these timers renews.
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const p = await sharedProject();
  const [written, held] = [gate(), gate()];
  const running = p.runTeam({ tasks: [{ id: "a", title: "A", run: `echo half > a; cat ${written} ${held}` }] });
  await write(written, "");
  vi.advanceTimersByTime(60_000);

  const ref = await p.until(({ tasks }) => tasks[0].branch ?? false);
  expect(git(p.remote, "show", `${ref}:a`)).toBe("half");
  await write(held, "");
  expect((await running).status).toBe("done");
});

test.skipIf(skipPostgres)("a worker that cannot get at the team's code says why, and takes nothing", async () => {
  const p = await sharedProject();
  const tasks = [{ id: "a", title: "a", run: "touch a" }];
  const { cwd, env } = p.machine();
  await p.call("team.create", { name: "t", tasks });
  await p.call("team.create", { name: "in-place", tasks, worktree: "off" });
  git(p.repo, "remote", "remove", "origin");
  await p.call("team.create", { name: "no-remote", tasks });
  renameSync(p.repo, `${p.repo}.away`);

  const refusals = [
    ["t", makeRepo({ other: "" }), 'Run this in a clone whose remote "origin" is the team\'s.'],
    ["t", scratch(), "Run this in a clone of it."],
    ["in-place", cwd, "as it is, and that is not here"],
    ["no-remote", cwd, "The team has no remote"],
  ] as const;
  for (const [team, cwd, words] of refusals) {
    const { ended } = p.start(["worker", "--team", team], { cwd, env });
    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining(words) });
    expect(await p.call("team.status", { team })).toMatchObject({ status: "created", tasks: [{ attempts: 0 }] });
  }
});

test("a worker's own agent and model stand in for the team's", async () => {
  const p = await project({
    config: { agent: "absent", model: undefined, agents: { absent: { acp: ["/no/such/program"] } } },
    script: (request) =>
      steps(request, about(request).task ? call("task_submit", { summary: "Answered." }) : goalMet("Answered.")),
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a", expects: "answer" }] });
  const misspelt = await p.cli("worker", "--agent", "biltin");
  expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "builtin"?') });

  expect(await p.cli("worker", "--agent", "builtin", "--model", "local/own")).toMatchObject({ code: 0 });
  expect(await p.call("team.status", {})).toMatchObject({ status: "done" });
  expect(new Set(p.model.requests.map(({ raw }) => raw.model))).toEqual(new Set(["own"]));
});

test("on SQLite a worker serves this machine's own team, and says why it finds no other's", async () => {
  const p = await project();
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "a", run: "echo done > a" }] });
  const stranger = await p.start(["worker", "--team", "t"], { env: { TEAMWRIGHT_HOME: scratch() } }).ended;
  expect(stranger).toMatchObject({ code: 2, stderr: expect.stringContaining("Set TEAMWRIGHT_DB") });

  expect(await p.cli("worker", "--team", "t")).toMatchObject({ code: 0 });
  expect(p.landed("a")).toBe("done");
});
