import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getTeam, settingsOf, updateTeam } from "../../src/board/records.ts";
import { recordBase, recordGreen } from "../../src/board/teams/verification.ts";
import { say, shell, steps, writeFile } from "../support/model.ts";
import { about, type Project, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { submit } from "./support.ts";

const task = (id: string, run = `touch ${id}.txt`, more = {}) => ({ id, title: id, run, attempts: 1, ...more });

/** A file that holds a command up until the test makes it. */
function latch() {
  const path = join(scratch(), "latch");
  return { path, wait: `until [ -e ${path} ]; do sleep 0.05; done`, open: () => writeFileSync(path, "") };
}

const trusting = (config, more = {}) => project({ config: { permissions: "bypass", ...config }, ...more });
const checksOf = async (p: Project, team = "t") =>
  (await p.call("event.list", { team })).filter(({ type }) => type === "check.ended");
const statuses = ({ tasks }) => Object.fromEntries(tasks.map(({ id, status }) => [id, status]));

test.each([
  ["the team's check", (check) => [{ check }, {}]],
  ["a task's own check", (check) => [{}, { check }]],
  ["the check behind quickCheck", (check) => [{ check, quickCheck: "true" }, {}]],
])("what lands passes as it stands, when %s fixes files before it tests them", async (_, place) => {
  const [config, own] = place("sed s/bad/good/ a.txt > fixed && mv fixed a.txt && ! grep bad a.txt");
  const p = await trusting(config, { files: { "a.txt": "fine\n" } });
  const status = await p.runTeam({ tasks: [task("a", "echo bad > a.txt", own)] });

  expect(status).toMatchObject({ status: "done", verified: "check" in config });
  expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).toBe("a.txt");
  expect(p.landed("a.txt")).toBe("good");
});

test("a check that changes a file each time still lands work, and one that rewrites a protected file is red", async () => {
  const check = "echo ran >> log; if [ -e b.txt ]; then echo new > golden; fi";
  const p = await trusting({ check, protect: ["golden"] }, { files: { log: "", golden: "old\n" } });
  const { tasks } = await p.runTeam({ tasks: [task("a"), task("b", undefined, { after: ["a"] })] });
  expect(tasks).toMatchObject([
    { status: "done" },
    { status: "failed", reason: expect.stringContaining("rewrote protected files (golden)") },
  ]);
});

test.each([
  ["hangs", "sleep 600", /ran past its limit/, 3],
  ["is killed", "kill -9 $$", /was killed|137/, 1],
])("a check that %s for a task of three attempts runs three times", async (_, harm, reason, attempts) => {
  const log = join(scratch(), "log");
  const check = `if [ -e a.txt ]; then echo >> ${log}; ${harm}; fi`;
  const p = await trusting({ check, timeouts: { check: 0.03 } });
  const { tasks } = await p.runTeam({ tasks: [task("a", undefined, { attempts: 3 })] });
  expect(tasks).toMatchObject([{ status: "failed", attempts, reason: expect.stringMatching(reason) }]);
  expect(readFileSync(log, "utf8")).toHaveLength(3);
});

test("a check that hangs for one task of a batch is not waited out again for that task alone", async () => {
  // The last submission ends the check of the first alone, so both are checked together, with the bad one in front.
  const second = latch();
  const p = await trusting({ check: "if [ -e a.txt ]; then sleep 600; fi", timeouts: { check: 0.15 } });
  const running = p.runTeam({ tasks: [task("a"), task("b", `${second.wait}; touch b.txt`)] });
  await p.until(({ checks }) => checks.some(({ tasks }) => tasks.includes("a")));
  second.open();
  expect(statuses(await running)).toEqual({ a: "failed", b: "done" });
  expect((await checksOf(p)).slice(2, 4)).toMatchObject([
    { tasks: ["a", "b"], passed: false },
    { tasks: ["a"], cancelled: true },
  ]);
});

test("neither setup nor a hook can submit the task that it runs for", async () => {
  const log = join(scratch(), "log");
  const attempt = `teamwright task submit --summary early 2>> ${log}; true`;
  const hooks = { TaskCompleted: [{ hooks: [{ type: "command", command: attempt }] }] };
  const p = await trusting({ setup: attempt, hooks });
  const status = await p.runTeam({ tasks: [task("a", "touch a.txt; echo proper")] });
  expect(status).toMatchObject({ status: "done", tasks: [{ summary: "proper" }] });
  expect(readFileSync(log, "utf8")).toMatch(/may not do this.*may not set itself off/s);
});

test("a check of a commit that is no longer the tip, or by commands that were replaced, verifies nothing", async () => {
  const p = await trusting({ check: "true" });
  const { base } = await p.call("team.create", { name: "t" });
  const verifiedAfter = (record, commit, commands = {}) =>
    p.app.installation.store.write("t", async (tx) => {
      const team = await updateTeam(tx, await getTeam(tx, "t"), { tip: "moved", verified: false });
      await record(tx, team, { commit, commands: { ...(await settingsOf(tx, team)), ...commands } });
      return (await getTeam(tx, "t")).verified;
    });
  const passed = { commit: base, tree: "tree", clean: true };
  for (const record of [
    (...args) => recordBase(...args, { kind: "green", passed }),
    (...args) => recordGreen(...args, passed),
  ]) {
    expect(await verifiedAfter(record, base)).toBe(false);
    expect(await verifiedAfter(record, "moved", { check: "older" })).toBe(false);
    expect(await verifiedAfter(record, "moved")).toBe(true);
  }
});

test("agents start beside the base's check, and a red base stops them with their work saved and no blame", async () => {
  const [ends, mended] = [latch(), latch()];
  const p = await trusting(
    { check: `${ends.wait}; test -e ${mended.path}` },
    {
      script(request) {
        if (!about(request).task) return say("No prose.");
        if (existsSync(mended.path)) return submit();
        if (request.step === 0) return writeFile("half.txt", "half\n");
        ends.open();
        return new Promise(() => {});
      },
    },
  );
  const paused = await p.runTeam({ tasks: [task("command"), { id: "agent", title: "Agent", attempts: 1 }] });
  expect(paused).toMatchObject({ status: "paused", reason: expect.stringContaining("exited with 1") });
  expect(paused.tasks).toMatchObject([
    { status: "ready", attempts: 0, branch: null },
    { status: "ready", attempts: 0 },
  ]);
  expect(git(p.repo, "show", `${paused.tasks[1].branch}:half.txt`)).toBe("half");

  mended.open();
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(p.landed("half.txt")).toBe("half");
});

test("a green base is remembered across teams, and is checked after all before a task is blamed", async () => {
  const broken = latch();
  const p = await trusting({ check: `test ! -e ${broken.path}` });
  const run = async (name, input) => p.run((await p.call("team.create", { name, ...input })).team);
  await p.runTeam({ tasks: [task("a")] });

  expect(await run("second", { tasks: [task("b")] })).toMatchObject({ verified: true });
  expect(await checksOf(p, "second")).toMatchObject([{ tasks: ["b"] }]);
  expect(await run("idle", { tasks: [task("c", "true")] })).toMatchObject({ verified: true });
  expect(await checksOf(p, "idle")).toMatchObject([{ tasks: [], passed: true }]);
  await run("other", { tasks: [task("d")], options: { setup: "true" } });
  expect(await checksOf(p, "other")).toMatchObject([{ tasks: [], command: expect.stringContaining("test") }, {}]);

  broken.open();
  expect(await run("third", { tasks: [task("e")] })).toMatchObject({
    status: "paused",
    verified: false,
    tasks: [{ status: "landing", attempts: 1 }],
  });
});

test("the last submission ends a needless check, and its own check is the clean and final one", async () => {
  const second = latch();
  const p = await trusting(
    { setup: "ls > made", check: "if [ -e a.txt ]; then grep b.txt made || sleep 600; fi" },
    { files: { ".gitignore": "made" } },
  );
  const running = p.runTeam({ tasks: [task("a"), task("b", `${second.wait}; touch b.txt`)] });
  const { checks } = await p.until((status) => status.checks.some(({ tasks }) => tasks.includes("a")) && status);
  expect(checks).toMatchObject([{ purpose: "landing", tasks: ["a"], startedAt: expect.any(Number) }]);
  expect((await p.cli("status")).stdout).toMatch(/Checking:? +a .*for \w+/);
  expect((await p.cli("why", "a")).stdout).toMatch(/"a" is being checked.*for \w+/);
  second.open();

  expect(await running).toMatchObject({ status: "done", verified: true });
  expect(await checksOf(p)).toMatchObject([{ tasks: [] }, { cancelled: true }, { tasks: ["a", "b"], passed: true }]);
});

test("checks run at once, each with its own workspace and ports, and only the bad task goes back", async () => {
  const [log, all] = [join(scratch(), "log"), latch()];
  const check = `ls *.txt || exit 0; echo $PWD $TEAMWRIGHT_PORT_BASE >> ${log}; ${all.wait}; test ! -e 5.txt`;
  const p = await trusting({ check: check.replace("*.txt", "*.txt > /dev/null"), workers: 8 });
  const ids = [..."01234567"];
  const running = p.runTeam({ tasks: ids.map((id) => task(id)), options: { checkWorkers: 4 } });
  await p.until(({ checks }) => checks.length === 4 && checks.some(({ tasks }) => tasks.length === 8));
  await expect
    .poll(() => new Set(existsSync(log) && readFileSync(log, "utf8").match(/\S+/g)).size, { timeout: 60_000 })
    .toBe(8);
  all.open();

  expect((await running).tasks.filter(({ status }) => status !== "done")).toMatchObject([
    { id: "5", status: "failed" },
  ]);
  expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).not.toContain("5.txt");
  expect((await p.call("team.clean", { discard: true })).kept).toEqual([]);
});

test("another machine runs some of the checks", async () => {
  const [log, both] = [join(scratch(), "log"), latch()];
  const check = `if ls *.txt; then echo $MACHINE >> ${log}; ${both.wait}; fi`;
  const p = await trusting({ check, checkWorkers: 2 }, { env: { MACHINE: "here" } });
  const [remote, clone] = [join(scratch(), "remote.git"), scratch()];
  git(p.repo, "clone", "--quiet", "--bare", p.repo, remote);
  git(p.repo, "remote", "add", "origin", remote);
  git(clone, "clone", "--quiet", remote, ".");
  const start = latch();
  const tasks = ["a", "b"].map((id) => task(id, `${start.wait}; touch ${id}.txt`));
  const running = p.runTeam({ tasks, remote: "origin" });
  await p.until(({ tasks }) => tasks.every(({ status }) => status === "running"));
  const worker = p.start(["worker", "--team", "t"], { cwd: clone, env: { MACHINE: "there" } });
  await p.until(({ runners }) => runners.length === 2);
  start.open();
  await expect.poll(() => existsSync(log) && readFileSync(log, "utf8"), { timeout: 60_000 }).toContain("there");
  both.open();

  expect(await running).toMatchObject({ status: "done", verified: true });
  expect(await worker.ended).toMatchObject({ code: 0 });
});

test("quickCheck lands work ahead of the whole check, a new task mends what that finds, and commands wait", async () => {
  const whole = latch();
  const p = await trusting(
    { quickCheck: "true", check: `ls *.txt || exit 0; ${whole.wait}; test ! -e b.txt || test -e mended.txt` },
    {
      script(request) {
        const { task } = about(request);
        return task ? steps(request, shell(`touch ${task === "mend" ? "mended" : task}.txt`), submit()) : say("");
      },
    },
  );
  const tasks = [
    { id: "a", title: "A" },
    { id: "b", title: "B", after: ["a"] },
    { id: "c", title: "C", after: ["b"] },
    task("deploy", "test -e mended.txt", { after: ["c"] }),
  ];
  const running = p.runTeam({ tasks });
  const ahead = await p.until((status) => statuses(status).c === "done" && status);
  expect(ahead).toMatchObject({ passing: false, checks: [{ purpose: "result", waiting: ["deploy"] }] });
  expect((await p.cli("why", "deploy")).stdout).toContain("whole check");
  whole.open();

  const status = await running;
  expect(status).toMatchObject({ status: "done", verified: true });
  expect(status.tasks.at(-1)).toMatchObject({ id: "mend", status: "done", title: expect.stringContaining('by "b"') });
});
