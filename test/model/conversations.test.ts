import { expect, test } from "vitest";
import { ask, attempt, decide, member, session, sessions, task } from "./snapshots.ts";

// Who gets a task that has a conversation, a review, or a plan that is being revised.

const talk = (name, more = {}) => ({ member: name, role: "worker", ...more });
const busy = (name) => ({ sessions: sessions(session(name, { busy: true })) });

test("the single task of a plan waits for the end of its planner's turn, and then goes to that planner", () => {
  const tasks = [task("only", { conversation: talk("planner", { role: "planner" }) })];
  const ending = decide({ tasks, members: [member("planner", { status: "working" })], runner: busy("planner") });
  expect(ending.why).toEqual({ only: "member-busy" });
  expect(decide({ tasks, members: [member("worker-1"), member("planner")] }).started).toEqual(["only:planner"]);
});

test("a rework does not wait for a member that has taken another task", () => {
  expect(
    decide({
      tasks: [task("a", { conversation: talk("worker-1", { movable: true }) }), task("b", { status: "running" })],
      members: [member("worker-1", { status: "working" })],
      attempts: [attempt("b", "worker-1")],
    }).started,
  ).toEqual(["a:worker-2"]);
});

test("a folder to which a conversation is tied is kept until its task has ended, while the pool may grow", () => {
  const next = (count, status, more = {}) => {
    const numbers = Array.from({ length: count }, (_, n) => n + 1);
    return decide({
      settings: { workers: 1 },
      tasks: [...numbers.map((n) => task(`t${n}`, { status })), task("next")],
      asks: status === "blocked" ? [ask(1, { task: "t1" })] : [],
      members: numbers.map((n) => member(`worker-${n}`, { task: `t${n}`, conversation: talk(`worker-${n}`, more) })),
    }).started;
  };
  expect(next(1, "landing")).toEqual(["next:worker-2"]);
  expect(next(1, "blocked")).toEqual(["next:worker-2"]);
  expect(next(1, "done")).toEqual(["next:worker-1"]);
  expect(next(1, "landing", { movable: true })).toEqual(["next:worker-1"]);
  expect(next(4, "landing")).toEqual(["next:worker-1"]);
});

test("a review goes to an idle teammate of its profile, and else to the pool, but never to its author", () => {
  const reviewer = (owner, more = {}) =>
    decide({
      tasks: [task("a", { status: "review", reviewer: "reviewer", owner, conversation: talk(owner) })],
      members: [member("worker-1"), member("rita", { role: "teammate", profile: "reviewer", ...more })],
    }).started;
  expect(reviewer("worker-1")).toEqual(["a:rita"]);
  expect(reviewer("rita")).toEqual(["a:reviewer"]);
  expect(reviewer("worker-1", { status: "working" })).toEqual(["a:reviewer"]);
  expect(reviewer("worker-1", { profile: "solo" })).toEqual(["a:reviewer"]);
});

test("while a plan is revised its unstarted tasks wait, and reworks and other tasks go on", () => {
  const plan = "(goal)";
  const revision = task("(revision)", { kind: "goal", status: "triage", rough: true, plan });
  const tasks = [revision, task("new", { plan }), task("rework", { plan, attempts: 1 }), task("other")];
  expect(decide({ tasks, settings: { workers: 4 } })).toMatchObject({
    started: ["(revision):planner", "rework:worker-1", "other:worker-2"],
    why: { new: "revision" },
  });
});
