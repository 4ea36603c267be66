import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, type ModelRequest, say, shell, steps } from "../support/model.ts";
import { about, type Project, project } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { gate, submit } from "./support.ts";

/**
 * A team whose check, of any commit with `a.txt`, lasts until the test lets it end and fails on the word "bad".
 * `lines` gives each task's agent a line of shell to run before it submits.
 */
async function team(lines: Record<string, (request: ModelRequest) => string | Promise<string>>) {
  const latch = join(scratch(), "latch");
  const check = `if [ -e a.txt ]; then until [ -e ${latch} ]; do sleep 0.05; done; ! grep bad a.txt; fi`;
  const p = await project({
    config: { permissions: "bypass", check, verify: "off" },
    async script(request) {
      const { task, role } = about(request);
      if (!task) return say("No prose.");
      if (role === "reviewer") return steps(request, shell("cat a.txt"), call("task_review", { approve: true }));
      const line = await lines[task](request);
      return request.step === 0 ? shell(line) : submit(request.results[0].text || "Done.");
    },
  });
  return { ...p, endChecks: () => writeFileSync(latch, "") };
}

const task = (id: string, after: string[] = [], more = {}) => ({ id, title: id, after, attempts: 1, ...more });
const statusesAre = (p: Project, wanted: string) =>
  p.until(({ tasks }) => tasks.map(({ status }) => status).join(" ") === wanted);
const outcomesOf = async (p: Project, id: string) =>
  (await p.call("task.show", { id })).history.map(({ outcome }) => outcome);
const isRework = ({ prompt }: ModelRequest) => prompt.includes("<earlier-attempt");

test("a chain is worked through while its first link is checked, and only a command waits for the landing", async () => {
  const p = await team({
    a: () => "echo one > a.txt",
    b: () => "sed -i s/one/two/ a.txt",
    c: () => "sed -i s/two/three/ a.txt",
    answer: () => "cat a.txt",
    reviewed: () => "cp a.txt copy.txt",
  });
  const touches = ["a.txt"];
  const ended = p.runTeam({
    tasks: [
      task("a", [], { touches }),
      task("b", ["a"], { touches }),
      task("c", ["b"], { touches }),
      task("answer", ["c"], { expects: "answer" }),
      task("command", ["a"], { run: "touch deployed" }),
      task("reviewed", ["c"], { review: "reviewer" }),
    ],
  });
  await statusesAre(p, "landing landing landing landing todo landing");
  expect((await p.call("team.diff", { task: "c" })).diff).toContain("-two\n+three");
  p.endChecks();

  const { verified, tasks } = await ended;
  expect([verified, p.landed("a.txt"), tasks[3].summary]).toEqual([true, "three", expect.stringContaining("three")]);
  expect(git(p.repo, "log", "--reverse", "--format=%s", "main..teamwright/t", "--", "a.txt")).toBe("a\nb\nc");
  const review = p.model.requests.findLast((request) => about(request).role === "reviewer");
  expect([review.prompt.match(/diff --git \S+/g), review.results[0].text]).toEqual([
    ["diff --git a/copy.txt"],
    expect.stringContaining("three"),
  ]);
});

test("when a prerequisite goes back, submitted and unfinished work is carried onto the rework at no cost", async () => {
  const halfway = gate();
  const p = await team({
    a: (request) => `echo ${isRework(request) ? "good" : "bad"} > a.txt; ${isRework(request) ? "rm" : "touch"} stray`,
    b: (request) => (isRework(request) ? "cat a.txt >> b.txt" : "echo first > b.txt"),
    async c(request) {
      if (isRework(request)) return "cat b.txt >> c.txt";
      if (request.step > 0) await halfway.pass();
      return "echo half > c.txt";
    },
  });
  const ended = p.runTeam({ tasks: [task("a", [], { attempts: 2 }), task("b", ["a"]), task("c", ["b"])] });
  await halfway.reached;
  p.endChecks();

  expect(await ended).toMatchObject({ verified: true, tasks: [{ attempts: 2 }, { attempts: 1 }, { attempts: 1 }] });
  expect(p.landed("c.txt")).toBe("half\nfirst\ngood");
  expect(git(p.repo, "diff", "--name-only", "main", "teamwright/t")).toBe("a.txt\nb.txt\nc.txt");
  expect([await outcomesOf(p, "b"), await outcomesOf(p, "c")]).toEqual(Array(2).fill(["paused", "done"]));
});

test.each(["fails", "is cancelled"])("when a prerequisite %s, nothing lands and the guess is kept", async (how) => {
  const p = await team({ a: () => "echo bad > a.txt", b: () => "echo mine > b.txt", answer: () => "true" });
  const ended = p.runTeam({ tasks: [task("a"), task("b", ["a"]), task("answer", ["a"], { expects: "answer" })] });
  await statusesAre(p, "landing landing landing");
  if (how === "is cancelled") await p.call("task.cancel", { id: "a" });
  p.endChecks();

  const { tip, base, tasks } = await ended;
  expect(tip).toBe(base);
  expect(tasks.slice(1)).toMatchObject(Array(2).fill({ status: "todo", attempts: 0 }));
  expect(git(p.repo, "show", `${tasks[1].branch}:b.txt`)).toBe("mine");
});

test("a task whose prerequisites do not merge with each other waits for them to land, and pays nothing", async () => {
  const p = await team({ a: () => "echo a > a.txt", b: () => "echo b > a.txt", c: () => "cp a.txt c.txt" });
  const ended = p.runTeam({ tasks: [task("a"), task("b"), task("c", ["a", "b"])] });
  await statusesAre(p, "landing landing todo");
  await p.when(async () => (await outcomesOf(p, "c")).includes("paused"));
  p.endChecks();
  expect(await ended).toMatchObject({ status: "done", tasks: [{}, {}, { attempts: 1 }] });
  expect(await outcomesOf(p, "c")).toEqual(["paused", "done"]);
});

test("no agent starts from a change to protected files that no person has approved", async () => {
  const p = await team({ a: () => "echo {} > .mcp.json", b: () => "true" });
  const { tasks } = await p.runTeam({ tasks: [task("a"), task("b", ["a"])] });
  expect(tasks).toMatchObject([{ status: "review" }, { status: "todo", attempts: 0 }]);
  expect(p.model.requests.filter((request) => about(request).task === "b")).toEqual([]);
});
