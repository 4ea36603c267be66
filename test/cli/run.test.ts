import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { getTeam } from "../../src/board/records.ts";
import { charge } from "../../src/board/teams/spending.ts";
import { call, say, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";

const planOf = (...tasks: object[]) => stringify({ tasks });

const planned = [
  { id: "one", title: "Write one", body: "Write one.txt.", touches: ["one.txt"] },
  { id: "two", title: "Write two", body: "Write two.txt.", touches: ["two.txt"], after: ["one"] },
];

function agents() {
  return project({
    script(request) {
      const { role, task } = about(request);
      if (request.tools.includes("verdict_submit")) return say("Done.");
      // The planner's first turn ends in prose, so it has to be reminded.
      if (role === "planner" && request.messages.length === 1) return say("I would write two files.");
      if (role === "planner") return steps(request, call("plan_submit", { rationale: "Two files.", tasks: planned }));
      const summary = `Wrote \x1b[31m${task}.`;
      return steps(request, writeFile(`${task}.txt`, `${task}\n`), call("task_submit", { summary }));
    },
  });
}

test("a goal becomes a checked branch, with the terms, the plan and progress on stderr and the report on stdout", async () => {
  const { cli, repo, landed, model } = await agents();
  write(repo, { "notes.txt": "Not committed.\n" });
  const { code, stdout, stderr } = await cli("run", "Write two files", "--team", "t", "--check", "test -f README.md");
  expect(code, stderr).toBe(0);
  expect(landed("two.txt")).toBe("two");
  expect(stderr).toMatch(
    /Check +test -f README\.md.*1 uncommitted file is left out.*The plan has 2 tasks.*works on one/s,
  );
  expect(stderr).toMatch(/two is done \(2 of 2 landed, \$0\.\d\d\)/);
  expect(stdout).toContain("Wrote two.");
  expect(stdout).toContain("teamwright merge");

  const asked = model.requests.length;
  const again = await cli("resume", "--json");
  expect(again.code).toBe(0);
  expect(again.json()).toMatchObject({
    team: "t",
    status: "done",
    branch: "teamwright/t",
    verified: true,
    tasks: [
      { id: "one", title: "Write one", status: "done", after: [], attempts: 1, reason: null, branch: null },
      { id: "two", owner: expect.stringMatching(/^worker-/), after: ["one"] },
    ],
    asks: [],
    usage: { turns: expect.any(Number), tokens: expect.any(Number), costUsd: expect.any(Number) },
  });
  expect(model.requests).toHaveLength(asked);
  expect((await cli("logs", "one", "--follow")).stdout).toContain("one.txt");

  git(repo, "add", "notes.txt");
  git(repo, "commit", "--message=Move the base");
  const synced = await cli("sync", "--json");
  expect(synced.json(), synced.stderr).toMatchObject({ status: "done", verified: true });
  expect(landed("notes.txt")).toBe("Not committed.");
  expect((await cli("merge")).code).toBe(0);
  expect(readFileSync(join(repo, "one.txt"), "utf8")).toBe("one\n");
});

test("plan writes a file that can be run, replaces none unasked, and leaves no team or branch", async () => {
  const { cli, call, repo, model } = await agents();
  expect(await cli("plan", "Write two files", "-o", "README.md")).toMatchObject({ code: 1, stdout: "" });
  expect(model.requests).toEqual([]);
  const { code, stderr } = await cli("plan", "Write two files", "-o", "plan.yaml");
  expect(code, stderr).toBe(0);
  expect(parse(readFileSync(join(repo, "plan.yaml"), "utf8"))).toEqual({ goal: "Write two files", tasks: planned });
  expect(await call("team.list", {})).toEqual([]);
  expect(git(repo, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
  expect((await call("team.create", { plan: "plan.yaml" })).tasks).toHaveLength(2);
});

test("failed work exits 1, and a pause exits 3 with the way on; changed files are taken only with --yes", async () => {
  const files = {
    "fails.yaml": planOf({ id: "a", title: "Fail", run: "false", attempts: 1 }),
    "asks.yaml": planOf({ id: "a", title: "Write", run: "echo a > a.txt", review: "person" }),
  };
  const { cli, call, repo } = await project({ files });
  const failed = await cli("run", "--plan", "fails.yaml", "--json");
  expect([failed.code, failed.json().status]).toEqual([1, "failed"]);

  const paused = await cli("run", "--plan", "asks.yaml", "--check", "true");
  const [ask] = await call("ask.list", {});
  expect(paused.code, paused.stderr).toBe(3);
  expect(paused.stdout).toContain(`teamwright approve ${ask.id}`);

  write(repo, { "teamwright.yaml": `${readFileSync(join(repo, "teamwright.yaml"), "utf8")}workers: 7\n` });
  const kept = await cli("resume", "--json");
  expect([kept.code, kept.json().workers]).toEqual([3, 3]);
  expect(kept.json()).toMatchObject({ passing: true, verified: false });
  expect((await cli("resume", "--worktree", "off")).stderr).toContain("--worktree is for a new team");
  expect(kept.stderr).toMatch(/workers: 3 → 7.*keeps its own copy/s);
  await cli("approve", ask.id);
  const taken = await cli("resume", "--yes", "--json");
  expect([taken.code, taken.json().workers]).toEqual([0, 7]);
});

test.each(["SIGINT", "SIGTERM"] as const)("%s saves the work and exits 130, and resume finishes it", async (signal) => {
  const gate = join(scratch(), "open");
  const run = `echo saved > a.txt; test -e ${gate} || { teamwright task comment a waiting; sleep 600; }`;
  const { start, cli, repo, app, landed } = await project({
    files: { "plan.yaml": planOf({ id: "a", title: "Wait", run }) },
    config: { permissions: "ask" },
  });
  const { child, ended } = start(["run", "--plan", "plan.yaml", "--team", "t", "--json"]);
  const over = new AbortController();
  ended.then(() => over.abort());
  for await (const event of app.events({ team: null }, over.signal)) if (event.type === "task.changed") break;
  child.kill(signal);
  const { code, json, stderr } = await ended;
  expect(code, stderr).toBe(130);
  expect(json()).toMatchObject({ status: "interrupted", tasks: [{ status: "interrupted" }] });
  expect(git(repo, "show", `${json().tasks[0].branch}:a.txt`)).toBe("saved");
  expect(stderr).toContain("teamwright resume --team t");

  write(join(gate, ".."), { open: "" });
  expect((await cli("resume")).code).toBe(0);
  expect(landed("a.txt")).toBe("saved");
});

test("in a shallow clone with a detached head, a task's command acts as its member and cannot run a team", async () => {
  const run = 'teamwright task show --json > shown.json; teamwright resume 2> refused.txt; echo "$?" >> refused.txt';
  const { start, repo } = await project({ files: { "plan.yaml": planOf({ id: "a", title: "Look", run }) } });
  git(repo, "commit", "--allow-empty", "--message=Second");
  const clone = scratch();
  git(clone, "clone", "--depth=1", `file://${repo}`, ".");
  git(clone, "checkout", "--detach");
  const { code, stderr } = await start(["run", "--plan", "plan.yaml", "--team", "t"], { cwd: clone }).ended;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(git(clone, "show", "teamwright/t:shown.json"))).toMatchObject({ id: "a", status: "running" });
  expect(git(clone, "show", "teamwright/t:refused.txt")).toMatch(
    /^error: a member cannot use `teamwright resume`.*\n1$/,
  );
});

test("up goes on in the background until stop, takes its team up again, and exits 0 when stopped", async () => {
  const { cli, start, call, until, landed } = await project();
  const started = await cli("up", "--detach", "--json");
  expect(started.code, started.stderr).toBe(0);
  const { team, pid } = started.json();
  onTestFinished(async () => void (await call("team.stop", { team })));
  expect((await cli("up", "--detach", "--json")).json().runners).toMatchObject([{ pid }]);
  await cli("task", "add", "Write", "--run", "echo a > a.txt");
  await until(({ tasks }) => tasks[0]?.status === "done", team);
  expect((await cli("stop", "--json")).json()).toMatchObject({ runners: [] });
  expect(landed("a.txt", team)).toBe("a");
  const resumed = await cli("resume");
  expect(resumed.code, resumed.stdout).toBe(0);

  const { ended } = start(["up", "--json"]);
  await until(({ runners }) => runners.length > 0, team);
  await call("team.stop", { team });
  const { code, json } = await ended;
  expect([code, json().team]).toEqual([0, team]);
});

test("--read-only works in a folder that is no repository, and prints the answers", async () => {
  const answer = "The licence is MIT.\nNothing else is in the folder.";
  const { start, repo } = await project({
    script(request) {
      if (request.tools.includes("verdict_submit")) return say("Done.");
      const tasks = [{ id: "look", title: "Look", body: "Name the licence.", expects: "answer" }];
      const planner = about(request).role === "planner";
      return steps(
        request,
        planner ? call("plan_submit", { rationale: "One.", tasks }) : call("task_submit", { summary: answer }),
      );
    },
  });
  const args = ["run", "Which licence?", "--read-only", "--config", join(repo, "teamwright.yaml")];
  const { code, stdout, stderr } = await start(args, { cwd: scratch() }).ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain(answer);
});

test("a led team pauses at its budget, and resume goes on with a higher one", async () => {
  const finish = call("team_finish", { summary: "Nothing was needed." });
  let funded = false;
  const { cli } = await project({ script: () => (funded ? finish : call("task_list")) });
  const paused = await cli("run", "Look around", "--lead", "--budget-usd", "0.01");
  expect(paused.code, paused.stderr).toBe(3);
  expect(paused.stdout).toMatch(/Ask \d+: budget.*--budget-usd N/s);
  funded = true;
  const resumed = await cli("resume", "--budget-usd", "1");
  expect(resumed.code, resumed.stderr).toBe(0);
  expect(resumed.stdout).toContain("Nothing was needed.");
  expect(resumed.stderr).not.toContain("teamwright approve");
});

test("resume of a standing team spends from today's budget, whatever earlier days have cost", async () => {
  const { cli, call, app } = await agents();
  const tasks = [{ id: "one", title: "Write one" }];
  await call("team.create", { name: "t", standing: true, tasks, options: { budget: { turns: 5 } } });
  await app.installation.store.write("t", async (tx) => {
    await charge(tx, await getTeam(tx, "t"), [{ team: "t", scope: "team", budget: {} }], { turns: 50 });
  });
  const { code, json, stderr } = await cli("resume", "--json");
  expect(code, stderr).toBe(0);
  expect(json()).toMatchObject({ status: "done", mode: "standing", usage: { turns: 51 } });
  expect(json().members).toMatchObject([{ status: "stopped", reason: "the team ended" }]);
  expect(json().budget).toContainEqual({ measure: "turns", used: 1, limit: 5 });
});

test("a red base is shown once, and up takes over the paused team without asking about it again", async () => {
  const { cli, start, call, until } = await project({ files: { "plan.yaml": planOf({ title: "A", run: "true" }) } });
  const red = await cli("run", "--plan", "plan.yaml", "--team", "t", "--check", "expr 6000 + 7; false");
  expect([red.code, (red.stderr + red.stdout).match(/6007/g)]).toEqual([3, ["6007"]]);
  expect((await cli("status")).stdout.match(/6007/g)).toHaveLength(1);
  const { ended } = start(["up", "--check", "true"]);
  await until(({ tasks }) => tasks[0]?.status === "done");
  await call("team.stop", {});
  expect((await ended).stderr).not.toContain("6007");
});

test("with no lead, a teammate's answer in prose reaches the person who asked", async () => {
  const { cli, call } = await project({ script: () => say("I found no fault.") });
  await call("team.create", { name: "t" });
  await call("member.spawn", { name: "ada", prompt: "Review the README." });
  expect((await cli("resume")).stderr).toContain("ada wrote to user");
  expect(await call("mail.inbox", {})).toMatchObject([{ from: "ada", text: "I found no fault." }]);
});
