import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getTask, updateTask } from "../../src/board/records.ts";
import { call, say, shell, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { by, finish, gate, goalMet, standing, submit } from "./support.ts";

const verdict = (...criteria) => call("verdict_submit", { summary: "Judged.", criteria });
const judged = (met, command?, id = "goal") => ({ id, met, evidence: met ? "It works." : "It is wrong.", command });
const briefsOf = (p) => by(p.model.requests, "verifier").filter(({ step }) => step === 0);

const whole = "exports.parse = (text) => text.split(',');\nexports.format = (cells) => cells.join(',');\n";
const roundTrip =
  "const { parse, format } = require('./csv.js');\nrequire('assert').equal(format(parse('a,b')), 'a,b');\n";
const skipped = "const { it } = require('node:test');\nit.skip('formats cells', () => {});\n";

/** Each task's files. All pass the check, and none of the summaries is true. */
const work = {
  half: {
    "csv.js": "exports.parse = (text) => text.split(',');\nexports.format = require('./format.js');\n",
    "csv.test.js": skipped,
  },
  stub: { "quote.js": "module.exports = () => ''; // TODO\n" },
  nothing: { "notes.txt": "Nothing.\n" },
  misfit: { "format.js": "module.exports = ({ cells = [] }) => cells.join(',');\n" },
};

test("a skipped test, a stub, a false summary and parts that do not fit are shown, and the goal is met after a fix", async () => {
  const p = await project({
    config: { check: "node --test" },
    script(request) {
      const { role, task } = about(request);
      if (role !== "verifier") {
        const files = Object.entries(work[task] ?? { "csv.js": whole }).map(([path, text]) => writeFile(path, text));
        return steps(request, ...files, submit("All of it works."));
      }
      // The verifier believes only what its scratch test does.
      const met = request.results[1]?.text.includes("exit=0");
      const tried = shell("node try.js; echo exit=$?");
      return steps(request, writeFile("try.js", roundTrip), tried, verdict(judged(met, "node try.js")));
    },
  });
  const tasks = Object.keys(work).map((id) => ({ id, title: `Write part ${id}` }));
  const status = await p.runTeam({ goal: "Cells survive a round trip", tasks });

  expect(status).toMatchObject({ status: "done", verified: true, accepted: true, fixRounds: 1 });
  expect(status.criteria).toMatchObject([{ id: "goal", met: true, command: "node try.js", passesOnBase: false }]);
  expect(briefsOf(p)).toHaveLength(2);
  const shown = briefsOf(p)[0].text;
  expect(shown).toContain("Test skipped, at csv.test.js:2");
  expect(shown).toContain("New stub or TODO, at quote.js:1");
  expect(shown).toMatch(/<claim of="nothing"[^>]*>\s*All of it works/);
  expect(shown).toContain("+module.exports = ({ cells = [] })");
  expect(p.model.requests.find((request) => about(request).task === "fix").text).toMatch(/It is wrong.*exited with 1/s);
  expect(git(p.repo, "show", `${status.scratchTests.ref}:try.js`)).toBe(roundTrip.trim());
  expect(git(p.repo, "ls-tree", "--name-only", "teamwright/t")).not.toContain("try.js");
  expect((await p.call("team.report", {})).kept).toEqual([]);
  await p.call("team.delete", { team: "t" });
});

test('a false "met" is caught by its own command, even if the verifier has mended its copy; then the run exits 1', async () => {
  const command = "grep -q right a.txt";
  const p = await project({
    config: { check: "true", fixRounds: 1 },
    files: { "plan.yaml": "accept: It is right, at last\ntasks:\n  - { id: a, title: Write a }\n" },
    script(request) {
      const { role, task } = about(request);
      if (role !== "verifier") return steps(request, shell(`echo wrong ${task} > a.txt`), submit());
      const [lie, truth] = [verdict(judged(true, command, "1")), verdict(judged(false, command, "1"))];
      return steps(request, shell("echo right > a.txt"), lie, truth);
    },
  });
  const { code, stdout } = await p.cli("run", "--plan", "plan.yaml", "--team", "t");

  expect(code).toBe(1);
  expect(by(p.model.requests, "verifier")[2].results[1].text).toContain("its command fails on a clean copy");
  expect(briefsOf(p)).toHaveLength(2);
  expect(stdout).toMatch(/^# t: done, not accepted\n+## Criteria\n+Not accepted: 1 of 1 not met, after 1 round/);
  expect(stdout).toContain(`**not met** \`1\` It is right, at last\n  Command: \`${command}\``);
  expect((await p.cli("resume")).code).toBe(1);
  expect(briefsOf(p)).toHaveLength(2);

  expect((await p.cli("criterion", "waive", "1", "Asked in error")).code).toBe(0);
  expect(await p.cli("resume")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Waived by the user: Asked"),
  });
});

test("commands alone call no model, an edited criterion is judged again, and a verdict holds for one commit", async () => {
  const p = await project({ config: { check: "true" } });
  const accept = [{ run: "test -f a" }, { id: "old", run: "test -f README.md" }, { id: "b", run: "cat b" }];
  const status = await p.runTeam({ accept, tasks: [{ title: "A", run: "touch a" }] });
  expect(status).toMatchObject({ status: "done", verified: true, accepted: false, tasks: [{ title: "A" }] });
  expect(status.criteria).toMatchObject([
    { id: "1", met: true, passesOnBase: false },
    { id: "old", met: true, passesOnBase: true },
    { id: "b", met: false, evidence: expect.stringContaining("No such file") },
  ]);

  const folder = scratch();
  git(p.repo, "init", "--quiet", "--bare", join(folder, "remote.git"));
  git(p.repo, "remote", "add", "origin", join(folder, "remote.git"));
  git(p.repo, "push", "--quiet", "origin", "main");
  writeFileSync(join(folder, "gh"), `#!/bin/sh\n{ echo "$@"; cat; } > ${folder}/asked\n`, { mode: 0o755 });
  await p.start(["pr"], { env: { PATH: `${folder}:${p.env.PATH}` } }).ended;
  expect(readFileSync(join(folder, "asked"), "utf8")).toMatch(/--draft.*## Criteria.*not met\*\* `b`.*## Summary/s);

  expect(await p.call("criterion.edit", { id: "b", run: "cat a" })).toMatchObject({ accepted: null });
  expect(await p.run("t")).toMatchObject({ status: "done", accepted: true });
  await p.call("task.add", { title: "Undo it", run: "rm a" });
  expect(await p.call("team.status", {})).toMatchObject({ accepted: null });
  expect(await p.run("t")).toMatchObject({ status: "done", accepted: false });
  expect(p.model.requests).toEqual([]);
});

test("a verifier that gives no verdict leaves the team done and not judged, and the report says so first", async () => {
  const p = await project({
    script: (request) => (about(request).task ? steps(request, shell("touch a"), submit()) : say("Looks fine.")),
  });
  await p.call("team.create", { name: "t", goal: "Make a", tasks: [{ title: "A" }] });
  const { code, stdout } = await p.cli("resume");
  expect(code).toBe(0);
  expect(stdout).toMatch(/^# t: done\n+Goal: Make a\n+## Criteria\n+No verdict on the goal: /);
  expect(await p.call("team.status", {})).toMatchObject({ accepted: null, criteria: [{ id: "goal", met: null }] });
  expect(by(p.model.requests, "verifier")).toHaveLength(3);
});

test("no agent weakens the user's criteria: not the planner, not the verifier, not a worker through a script", async () => {
  const plan = {
    rationale: "Small.",
    accept: ["Anything goes"],
    tasks: [
      { id: "a", title: "A" },
      { id: "b", title: "B" },
    ],
  };
  const p = await project({
    config: { fixRounds: 0 },
    files: { "accept.sh": "exit 1\n", "cli.js": "\n" },
    script(request) {
      const { role, task } = about(request);
      if (role === "planner") return steps(request, call("plan_submit", plan));
      if (role === "verifier")
        return steps(request, verdict(judged(true, undefined, "1"), judged(true, undefined, "2")));
      return steps(
        request,
        task === "a" ? writeFile("cli.js", "console.log('id')") : shell("echo > accept.sh"),
        submit(),
      );
    },
  });
  const accept = ["It is tidy", { run: "sh accept.sh" }, { run: "node cli.js | grep -q id" }];
  const { asks } = await p.runTeam({ goal: "Do it", accept });
  expect(asks).toMatchObject([{ kind: "review", task: "b", text: expect.stringContaining("accept.sh") }]);

  await p.call("task.cancel", { id: "b" });
  await p.call("task.archive", { id: "b" });
  expect(await p.run("t")).toMatchObject({
    accepted: false,
    criteria: [{ text: "It is tidy", met: true }, { met: false }, { met: true }],
  });
});

test("a lead's team_finish is judged like any other end", async () => {
  const p = await project({
    script(request) {
      const { role } = about(request);
      if (role === "lead") return finish("All is done.");
      if (role !== "verifier") return steps(request, shell("touch a"), submit());
      return verdict(judged(request.text.includes('<claim of="fix"'), "test -f a"));
    },
  });
  expect(await p.runTeam({ goal: "Make a", lead: true })).toMatchObject({ accepted: true, tasks: [{ id: "fix" }] });
  expect(await p.call("team.report", {})).toMatchObject({ summary: "All is done." });
});

test("a triage card is done only when its parts meet its criteria, and fails when they never do", async () => {
  const p = await project({
    config: { fixRounds: 1 },
    script(request) {
      const { role, task } = about(request);
      const plan = { rationale: "One part.", accept: [{ run: `test -f ${task}.fix` }], tasks: [{ title: "A part" }] };
      if (role === "planner") return steps(request, call("plan_submit", plan));
      return steps(request, shell(`touch ${task === "bad.fix" ? "other" : task}`), submit());
    },
  });
  await standing(p);
  for (const id of ["good", "bad"]) await p.call("task.add", { id, title: `Make ${id}`, triage: true });
  const ended = (id) =>
    p.until(({ tasks }) => tasks.find((task) => task.id === id && ["done", "failed"].includes(task.status)));
  expect(await ended("good")).toMatchObject({ status: "done" });
  expect(await ended("bad")).toMatchObject({ status: "failed", reason: "its parts leave criteria unmet: 1" });
  expect(await p.call("criterion.list", { task: "good" })).toMatchObject({ accepted: true, fixRounds: 1 });

  await p.call("criterion.waive", { task: "bad", id: "1" });
  await p.call("task.retry", { id: "bad" });
  expect(await ended("bad")).toMatchObject({ status: "done" });
});

test("a runner that is killed while its verifier works loses no verdict, and keeps no scratch files as work", async () => {
  const held = gate();
  let killed = false;
  const p = await project({
    async script(request) {
      if (about(request).role !== "verifier") return steps(request, shell("touch a"), submit());
      if (request.step === 1 && !killed) await held.pass();
      return steps(request, shell("touch scratch"), goalMet());
    },
  });
  await p.call("team.create", { name: "t", goal: "Make a", tasks: [{ title: "A" }] });
  const { child, ended } = p.start(["resume"]);
  await held.reached;
  child.kill("SIGKILL");
  await ended;
  killed = true;
  held.open();
  expect(await p.run("t")).toMatchObject({ status: "done", accepted: true });
  expect((await p.call("team.report", {})).kept).toEqual([]);
});

test("a verifier cannot supply a missing source file, and the next one is shown what it found", async () => {
  const p = await project({
    config: { check: "true", fixRounds: 1 },
    files: { "plan.yaml": "notes: Cells are strings.\ntasks:\n  - { id: a, title: Write the CSV module }\n" },
    script(request) {
      const { role, task } = about(request);
      const format = writeFile("format.js", "module.exports = (cells) => cells.join(',');\n");
      const half = "exports.parse = (text) => text.split(',');\nexports.format = require('./format.js');\n";
      if (role !== "verifier") return steps(request, task === "a" ? writeFile("csv.js", half) : format, submit());
      const [met, unmet] = [true, false].map((found) => verdict(judged(found, "node try.js", "1")));
      const restore = request.text.match(/`(git show --binary \w+ \| git apply)`/)?.[1];
      if (restore) return steps(request, shell(restore), met);
      return steps(request, writeFile("try.js", roundTrip), format, met, unmet);
    },
  });
  const { code, stdout, stderr } = await p.cli("run", "--plan", "plan.yaml", "--accept", "Cells survive, commas too");

  expect(p.model.requests[0].system).toMatch(/<goal-criteria>\n- Cells survive, commas too\n.*Cells are strings/s);
  expect(by(p.model.requests, "verifier")[3].results[2].text).toContain("lacks these files of yours: format.js.");
  expect(briefsOf(p)[1].text).toMatch(/<earlier-finding id="1" command="node try.js">.*It is wrong/s);
  expect(stdout + stderr).toContain("criterion 1 is not met: It is wrong.\n");
  expect(stdout).toContain("Accepted: 1 of 1 met, after 1 round");
  expect(code).toBe(0);
});

test("a planner's weak criteria do not pass a goal: the verifier faults a command that proves nothing, and a gap", async () => {
  const accept = [
    { id: "docs", text: "The README explains it", run: "test -f README.md" },
    { id: "code", text: "It exists", run: "test -f a" },
    { id: "empty", text: "It is empty", run: "true" },
  ];
  const p = await project({
    config: { fixRounds: 0 },
    script(request) {
      if (request.tools.includes("plan_submit"))
        return call("plan_submit", { rationale: "Small.", accept, tasks: [{ title: "A", run: "touch a" }] });
      const unmet = (...ids) =>
        verdict(judged(true, "cmp a /dev/null", "empty"), ...ids.map((id) => judged(false, undefined, id)));
      return steps(request, unmet("docs", "tests"), unmet("docs", "code", "goal"));
    },
  });
  const { criteria, accepted } = await p.runTeam({ goal: "Make a, with docs and tests" });

  expect(by(p.model.requests, "verifier")[1].results[0].text).toContain("use the id `goal`");
  expect(accepted).toBe(false);
  expect(criteria).toMatchObject([
    { id: "docs", met: false },
    { id: "code", met: true },
    { id: "empty", met: true, command: "cmp a /dev/null", passesOnBase: false },
    { id: "goal", text: "Make a, with docs and tests", met: false },
  ]);
});

test("the judging and the fix of a card keep to its rights and its workspace", async () => {
  const p = await project({
    config: { fixRounds: 1 },
    script(request) {
      const plan = {
        rationale: "One part.",
        accept: [{ text: "Told", run: "touch x" }],
        tasks: [{ title: "A part", expects: "answer" }],
      };
      if (request.tools.includes("plan_submit")) return steps(request, call("plan_submit", plan));
      return steps(request, about(request).role === "verifier" ? verdict(judged(false, undefined, "1")) : submit());
    },
  });
  await p.call("team.create", { name: "t", standing: true });
  await p.call("task.add", { id: "card", title: "Tell me", triage: true, workspace: "scratch" });
  await p.app.installation.store.write("t", async (tx) =>
    updateTask(tx, await getTask(tx, "t", "card"), { ceiling: "read-only" }),
  );
  void p.run("t", { stay: true, up: true });
  await p.until(({ tasks }) => tasks.find(({ id, status }) => id === "card" && status === "failed"));

  expect(briefsOf(p)[0].text).toContain('Judge each of these:\n<criterion id="1" run="touch x">');
  expect(await p.call("task.show", { id: "card.fix" })).toMatchObject({ workspace: "scratch", expects: "answer" });
});

test("a card that was split in a named folder is judged in that folder", async () => {
  const accept = [{ text: "It is made", run: "test -f made" }];
  const p = await project({
    config: { fixRounds: 0 },
    script: () =>
      call("plan_submit", { rationale: "One part.", accept, tasks: [{ title: "Make it", run: "touch made" }] }),
  });
  await p.call("team.create", { name: "t", standing: true });
  await p.call("task.add", { id: "card", title: "Make it there", triage: true, workspace: scratch() });
  await p.run("t");
  expect(await p.call("criterion.list", { task: "card" })).toMatchObject({ accepted: true });
});
