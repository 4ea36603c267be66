import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, fail, say, shell, steps, together, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { scratch } from "../support/repo.ts";
import { by, finish, gate, goalMet, profileFile, send, submit, turnsOf } from "./support.ts";

const wait = call("team_wait");
const spawn = (name: string, more = {}) => call("member_spawn", { name, ...more });
const add = (id: string, more = {}) => call("task_create", { id, title: id, ...more });

test("team_wait returns when only the lead can move: for its own task, or a proposal that it left open", async () => {
  const p = await project({
    script(request) {
      const { member, task } = about(request);
      if (member === "ada") return steps(request, call("proposal_submit", { proposal: "A plan" }));
      if (request.prompt.includes("<task-notification>")) return finish();
      if (task) return steps(request, wait, writeFile("own.txt", "own"), submit());
      const ada = spawn("ada", { prompt: "Plan", proposeFirst: true });
      return steps(request, ada, wait, wait, add("own", { assignee: "lead" }), wait, shell("true"));
    },
  });
  await p.call("team.create", { name: "t", goal: "Go", lead: true });
  void p.run("t", { stay: true });
  await p.until(({ tasks }) => tasks[0]?.status === "done");

  expect(p.landed("own.txt")).toBe("own");
});

test("a teammate that writes and forgets to submit is reminded while the lead is in team_wait", async () => {
  const p = await project({
    config: { verify: "off" },
    script(request) {
      if (about(request).member === "lead")
        return steps(request, together(spawn("ada"), add("a", { assignee: "ada" })), wait, finish());
      return request.prompt.includes("Reminder") ? submit() : steps(request, writeFile("a", "a"), send("user", "Done"));
    },
  });

  expect(await p.runTeam({ goal: "Go", lead: true })).toMatchObject({ status: "done", usage: { turns: 3 } });
});

test("a lead that only trades words with a teammate through team_wait is stopped too", async () => {
  // Not by the request's step, which starts again when mail is steered into the turn.
  let moves = 0;
  const p = await project({
    script(request) {
      if (about(request).member === "ada") return steps(request, send("lead", "Thank you!"));
      if (moves++ === 0) return spawn("ada");
      if (moves > 100 || request.text.includes('"undeliverable"')) return say("Enough.");
      return moves % 2 === 0 ? send("ada", "Thank you!") : wait;
    },
  });
  const { asks } = await p.runTeam({ goal: "Go", lead: true });

  expect(asks[0]?.text).toContain("have answered each other");
});

test("a lead is woken once, with the result, by a team that it started, and cannot finish before that", async () => {
  const refused = join(scratch(), "refused");
  const p = await project({
    script(request) {
      if (about(request).member !== "lead") return goalMet("The side job is done.");
      if (request.prompt.includes("<task-notification>")) return finish();
      const make = call("team_create", {
        name: "side",
        tasks: [{ id: "s", title: "S", run: `until test -e ${refused}; do sleep 0.05; done` }],
      });
      const more = add("more", { run: "touch more.txt", team: "side" });
      return steps(request, make, more, call("team_run", { team: "side" }), finish());
    },
  });
  const running = p.runTeam({ goal: "Go", lead: true, options: { permissions: "bypass" } });
  await p.until(({ members }) => members[0]?.status === "idle");
  writeFileSync(refused, "");

  expect((await running).status).toBe("done");
  expect(by(p.model.requests, "lead")[4]?.results[3]?.text).toContain('team "side" is running');
  expect(turnsOf(p, "lead").map(({ prompt }) => /completed.*teamwright\/side/s.test(prompt))).toEqual([false, true]);
  expect(p.landed("more.txt", "side")).toBe("");
  const shown = p.model.requests[0]?.toolDefinitions.find(({ name }) => name === "task_create");
  expect(shown?.parameters.properties).toHaveProperty("team");
});

test.each(["SIGINT", "SIGKILL"] as const)(
  "a team that a lead started stops when the lead's runner gets %s, and the lead can go on with it",
  async (signal) => {
    const resumed = join(scratch(), "resumed");
    const p = await project({
      config: { permissions: "bypass" },
      script(request) {
        if (about(request).member !== "lead") return goalMet("The side job is done.");
        if (request.prompt.includes("<status>completed")) return finish();
        const run = call("team_run", { team: "side" });
        if (request.prompt.includes("was stopped before its end")) return steps(request, run);
        const tasks = [{ id: "s", title: "S", run: `until test -e ${resumed}; do sleep 0.05; done; touch s.txt` }];
        return steps(request, call("team_create", { name: "side", tasks }), run);
      },
    });
    const first = p.start(["run", "Go", "--lead", "--team", "t"]);
    await p.until(({ tasks }) => tasks[0]?.status === "running", "side");
    await p.until(({ members }) => members[0]?.status === "idle");
    first.child.kill(signal);
    await p.until(({ status, tasks }) => status === "interrupted" && tasks[0]?.status === "interrupted", "side");

    writeFileSync(resumed, "");
    expect((await p.run("t")).status).toBe("done");
    expect(p.landed("s.txt", "side")).toBe("");
  },
);

test("a report is not kept when work fails after the lead has finished", async () => {
  const finished = join(scratch(), "finished");
  const p = await project({
    config: { check: `test ! -e bad.txt || { until test -e ${finished}; do sleep 0.05; done; false; }` },
    async script(request) {
      if (request.prompt.includes("<status>failed")) return say("Oh.");
      if (request.prompt.includes('kind="reminder"')) return finish("It failed.");
      if (request.step === 0) return add("a", { run: "touch bad.txt", attempts: 1 });
      if (request.step === 1) return call("team_wait", { seconds: 0.01 });
      if (request.step === 2) {
        await p.until(({ tasks }) => tasks[0]?.status === "landing");
        return finish("All is well.");
      }
      return say("Done.");
    },
  });
  await p.call("team.create", { name: "t", goal: "Go", lead: true, options: { permissions: "bypass" } });
  const running = p.run("t");
  await p.until(({ tasks, members }) => tasks[0]?.status === "landing" && members[0]?.status === "idle");
  writeFileSync(finished, "");

  expect((await running).status).toBe("failed");
  expect(JSON.stringify(await p.call("team.report", {}))).not.toContain("All is well.");
});

test("a lead that keeps failing pauses the team, and still gets its goal once the cause is mended", async () => {
  const p = await project({
    files: profileFile("lead", `env: { REGION: "\${REGION}" }`),
    script: (request) => (request.text.includes("Paint the fence") ? finish() : fail(400)),
  });
  const paused = await p.runTeam({ goal: "Paint the fence", lead: true });
  expect(paused).toMatchObject({ status: "paused", reason: expect.stringContaining("REGION is not set") });

  p.env.REGION = "north";
  expect((await p.run("t")).status).toBe("done");
});

test("a team whose lead is killed before anything is done does not end as done", async () => {
  const thinking = gate();
  const p = await project({ script: () => thinking.pass().then(() => say("Too late.")) });
  const running = p.runTeam({ goal: "Go", lead: true });
  await thinking.reached;
  await p.call("member.kill", { name: "lead" });

  expect(await running).toMatchObject({ status: "cancelled", reason: expect.stringContaining("lead") });
});

test("a person is notified of a question that the lead leaves open, and not of one that it answers", async () => {
  const told = join(scratch(), "told");
  const p = await project({
    config: { notify: `echo "$TEAMWRIGHT_TEXT" >> ${told}` },
    script(request) {
      const { member } = about(request);
      const easy = /ask="(\d+)"[^>]*>\nEasy/.exec(request.prompt)?.[1];
      if (easy) return steps(request, call("ask_respond", { id: easy, text: "Plainly so" }));
      if (member === "lead") return request.prompt.includes("Hard") ? say("No idea.") : steps(request, add("a"));
      return call("task_block", { reason: request.prompt.includes("Plainly so") ? "Hard?" : "Easy?" });
    },
  });

  expect((await p.runTeam({ goal: "Go", lead: true })).status).toBe("paused");
  expect(existsSync(told) && readFileSync(told, "utf8")).toBe("Hard?\n");
  expect(by(p.model.requests, "worker-1")).toHaveLength(2);
});

test("a lead cannot finish over edits of its own that it has not submitted", async () => {
  const p = await project({
    script: (request) =>
      request.prompt.includes("<task-notification>")
        ? finish()
        : steps(request, writeFile("fix.txt", "fix"), finish(), submit("A small fix")),
  });

  expect((await p.runTeam({ goal: "Go", lead: true })).status).toBe("done");
  expect(p.landed("fix.txt")).toBe("fix");
});

test("a lead hears of work that comes after it has finished, and its report outlasts a follow-up", async () => {
  const late = gate();
  const p = await project({
    async script(request) {
      if (about(request).member === "ada") {
        if (request.prompt.includes("Why?")) return say("Because.");
        return late.pass().then(() => steps(request, writeFile("late.txt", "x"), submit()));
      }
      if (request.prompt.includes("Work was added")) return finish("With ada's work.");
      if (request.step === 0) return call("member_spawn", { name: "ada", prompt: "Work" });
      return late.reached.then(() => finish("Too early."));
    },
  });
  const running = p.runTeam({ goal: "Go", lead: true });
  await late.reached;
  await p.when(async () => (await p.call("event.list", {})).some(({ what }) => what === "lead finished it"));
  late.open();
  expect((await running).status).toBe("done");

  await p.call("mail.send", { to: "ada", text: "Why?" });
  expect((await p.run("t")).status).toBe("done");
  expect((await p.call("team.report", {})).summary).toBe("With ada's work.");
  expect(await p.call("mail.inbox", {})).toMatchObject([{ from: "ada", text: "Because." }]);
});
