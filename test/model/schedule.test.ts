import { expect, test } from "vitest";
import { LookAhead } from "../../src/model/scheduler/look-ahead.ts";
import { ask, attempt, decide, member, NOW, session, sessions, task } from "./snapshots.ts";

const mailTo = (to, more = {}) => ({ to, task: null, kind: "text", wakes: "now", ...more });
const lead = (more = {}) => member("boss", { role: "lead", ...more });
const led = { mode: "led", lead: "boss" };

test("reviews go first, then plans, then work by priority and by the length of its chain", () => {
  const tasks = [
    task("plain"),
    task("long", { rank: 3 }),
    task("urgent", { priority: 1 }),
    task("idea", { status: "triage", rough: true }),
    task("read", { status: "review", reviewer: "reviewer" }),
  ];
  expect(decide({ tasks, settings: { workers: 4 } })).toMatchObject({
    started: ["read:reviewer", "idea:planner", "urgent:worker-1", "long:worker-2"],
    why: { plain: "workers" },
  });
});

test("mail gets a worker before a new task does, and the lead needs none", () => {
  const members = [lead(), member("ann", { role: "teammate" }), member("bob", { role: "teammate" })];
  const mail = members.map(({ name }) => mailTo(name));
  expect(
    decide({ team: led, members, mail, tasks: [task("a", { run: "true" })], settings: { workers: 1 } }),
  ).toMatchObject({
    decided: ["turn boss", "turn ann"],
    why: { a: "workers" },
  });
});

test("a task with six setbacks runs alone while it is worked on or lands, and holds up no one while it only waits", () => {
  const other = (status, members) =>
    decide({
      tasks: [task("often", { status, setbacks: 6 }), task("other")],
      attempts: status === "running" ? [attempt("often", "w")] : [],
      members,
    }).why.other ?? "starts";
  const waiting = member("w", { status: "waiting" });
  expect(other("ready", [])).toBe("runs-alone");
  expect(other("running", [member("w", { status: "working" })])).toBe("runs-alone");
  expect(other("running", [waiting, member("s", { role: "subordinate", caller: "w", status: "working" })])).toBe(
    "runs-alone",
  );
  expect(other("landing", [])).toBe("runs-alone");
  expect(other("running", [waiting])).toBe("starts");
  expect(other("running", [member("w", { status: "working", outside: true })])).toBe("starts");
  expect(other("blocked", [])).toBe("starts");
});

test("a worker is kept for the next link of a longer chain, but only while that link is about to be ready", () => {
  const input = {
    tasks: [task("a", { status: "landing" }), task("lesser")],
    submissions: [{ task: "a", startedAt: NOW - 9_000, submittedAt: NOW }],
    upcoming: [{ priority: 0, rank: 1, after: ["a"] }],
    settings: { workers: 1 },
  };
  expect(decide(input)).toMatchObject({ why: { lesser: "worker-kept" }, wakeAt: NOW + 3_000 });
  for (const change of [
    { settings: { workers: 2 } },
    { upcoming: [{ priority: 0, rank: 0, after: ["a"] }] },
    { runner: { landingMs: 4_000 } },
    { submissions: [{ task: "a", startedAt: NOW - 13_000, submittedAt: NOW - 4_000 }] },
  ])
    expect(decide({ ...input, ...change }).started).toEqual(["lesser:worker-1"]);
});

test("an agent's task starts from submissions that are being checked, and their touches do not hold it back", () => {
  const touches = ["a.ts"];
  const outcome = (next = {}, { others = [], ...more } = {}) => {
    const { started, why } = decide({
      tasks: [
        ...["a", "b"].map((id) => task(id, { status: "landing", touches })),
        task("next", { status: "todo", unmet: 1, touches, ...next }),
        ...others,
      ],
      submissions: [
        { task: "a", after: [] },
        { task: "b", after: ["a"] },
      ],
      upcoming: [{ id: "next", after: ["b"], guesses: true }],
      ...more,
    });
    return started.length > 0 ? "starts" : why.next;
  };
  expect(outcome()).toBe("starts");
  expect(outcome({ workspace: "scratch" })).toBe("starts");
  expect(outcome({}, { others: [task("other", { status: "landing", touches })] })).toBe("touches");
  for (const next of [{ run: "deploy" }, { workspace: "/home/ann" }, { guessFailed: true }, { split: true }])
    expect(outcome(next)).toBe("prerequisites");
  for (const more of [{ settings: { speculate: false } }, { team: { tip: null } }, { upcoming: [] }])
    expect(outcome({}, more)).toBe("prerequisites");
});

test("workspaces are set up while the base and the last submission are checked, and a task waits for a warm one", () => {
  const warmed = (input) => decide(input).decisions.flatMap((one) => (one.kind === "warm-up" ? one.name : []));
  const settings = { setup: "npm ci", verify: "verifier" };
  const first = { settings, team: { prepared: false, checks: [] }, tasks: [task("a"), task("b"), task("c")] };
  expect(warmed(first)).toEqual(["worker-1", "worker-2"]);
  for (const change of [{ settings: { setup: null } }, { members: [member("worker-1")] }, { tasks: [] }])
    expect(warmed({ ...first, ...change })).toEqual([]);

  const members = [member("worker-1", { task: null })];
  const runner = { sessions: sessions(session("worker-1", { busy: true })) };
  const next = { settings, team: { checks: [] }, tasks: [task("a")], members, runner };
  expect(decide(next).why).toEqual({ a: "member-busy" });
  const ending = { ...next, members: [member("worker-1", { status: "working", task: "z" })] };
  expect(decide({ ...ending, submissions: [{ task: "z" }] }).why).toEqual({ a: "member-busy" });
  expect(decide(ending).started).toEqual(["a:worker-2"]);

  const checking = (clean) => ({ checks: [{ purpose: "landing", clean, on: { commit: "last" } }] });
  const last = { settings, team: checking(true), members: [member("worker-1", { conversation: {} })] };
  expect(warmed(last)).toEqual(["verifier"]);
  for (const change of [{ team: checking(false) }, { members }]) expect(warmed({ ...last, ...change })).toEqual([]);
});

test("a task goes back to the member that knows it, and never to one that was killed or shut down", () => {
  const known = [task("a", { conversation: { member: "worker-2" } })];
  const members = [member("worker-1"), member("worker-2")];
  expect(decide({ tasks: known, members }).started).toEqual(["a:worker-2"]);
  const runner = { sessions: sessions(session("worker-2", { busy: true })) };
  expect(decide({ tasks: known, members, runner })).toMatchObject({
    why: { a: "member-busy" },
    outlook: { kind: "wait" },
  });
  const taker = (stopCause) =>
    decide({ tasks: [task("a")], members: [member("worker-1", { status: "stopped", stopCause, runner: null })] })
      .started[0];
  expect(["idle", "runner-left", "team-ended"].map(taker)).toEqual(Array(3).fill("a:worker-1"));
  expect(["killed", "shutdown"].map(taker)).toEqual(Array(2).fill("a:worker-2"));
});

test("in a led team a task waits for the lead's turn and for a teammate that fits it, and a command for neither", () => {
  const tasks = [task("a"), task("command", { run: "true" })];
  const ann = (status) => member("ann", { role: "teammate", status });
  const inTurn = decide({ team: led, tasks, members: [lead({ status: "working" })] });
  expect(inTurn).toMatchObject({ started: ["command:worker-1"], why: { a: "lead" } });
  expect(decide({ team: led, tasks, members: [lead(), ann("idle")] }).started).toContain("a:ann");
  expect(decide({ team: led, tasks, members: [lead(), ann("working")] }).why).toEqual({ a: "teammates" });
  expect(decide({ team: led, tasks, members: [lead()] }).started).toContain("a:worker-1");
});

test("no work starts before the plan is confirmed, on this runner or another", () => {
  const planning = {
    tasks: [task("goal", { kind: "goal", status: "triage", rough: true }), task("a")],
    goal: "triage",
  };
  for (const unconfirmed of [{ runner: { mustConfirm: true } }, { team: { wish: "confirm" } }])
    expect(decide({ ...planning, ...unconfirmed })).toMatchObject({
      started: ["goal:planner"],
      why: { a: "unconfirmed" },
    });
  const planned = { tasks: [task("a")], goal: "done" };
  expect(decide({ ...planned, runner: { mustConfirm: true } })).toMatchObject({
    started: [],
    decided: ["confirm-plan"],
  });
  expect(decide({ ...planned, team: { wish: "confirm" } })).toMatchObject({
    started: [],
    hold: { kind: "unconfirmed" },
  });
});

test("landing goes on in a paused team, unless the team is paused for its base", () => {
  const paused = {
    team: { status: "paused" },
    tasks: [task("a", { status: "landing" }), task("b")],
    submissions: [{ task: "a" }],
  };
  expect(decide({ ...paused, asks: [ask(1, { pauses: true })] })).toMatchObject({
    decided: ["land"],
    why: { b: "paused" },
  });
  expect(
    decide({
      ...paused,
      asks: [ask(1, { pauses: true, subject: "red base", topic: { kind: "red-base" } })],
      runner: { options: { stay: true } },
    }),
  ).toMatchObject({
    decided: [],
    outlook: { kind: "needs-person", stay: false },
  });
});

test("a profile's agent is looked for once, and a team that lacks it says so and leaves", () => {
  const withAgent = (search) =>
    decide({ tasks: [task("a"), task("b")], runner: { agents: new Map(search && [["implementer", search]]) } });
  expect(withAgent()).toMatchObject({ decided: ["find-agent"], outlook: { kind: "wait" } });
  expect(withAgent({ state: "looking" })).toMatchObject({ decided: [], outlook: { kind: "wait" } });
  expect(withAgent({ state: "missing", reason: "no login" }).outlook).toEqual({
    kind: "needs-person",
    need: { kind: "no-agent", reason: "no login" },
    stay: false,
  });
});

test("an idle led team first wakes its lead with the held mail, then reminds it, and ends only at its word", () => {
  const idle = { team: led, members: [lead()] };
  expect(decide({ ...idle, mail: [mailTo("boss", { wakes: "when-idle" })] }).decided).toEqual(["deliver-held-mail"]);
  expect(decide(idle).decided).toEqual(["remind-lead boss"]);
  expect(decide({ ...idle, runner: { childTeams: [{ team: "c", ask: null }] } })).toMatchObject({
    decided: [],
    outlook: { kind: "wait" },
  });
  expect(decide({ ...idle, runner: { childTeams: [{ team: "c", ask: 7 }] } }).outlook.need).toEqual({
    kind: "child-team",
    team: "c",
    ask: 7,
  });
  expect(decide({ ...idle, team: { ...led, wish: "finish" } }).outlook).toEqual({ kind: "over" });
});

test("a standing team with nothing to do is kept up, left, or ended, as its runner was told", () => {
  const outlookWith = (options) => decide({ team: { mode: "standing" }, runner: { options } }).outlook;
  expect(outlookWith({ up: true })).toEqual({ kind: "needs-person", need: { kind: "work" }, stay: true });
  expect(outlookWith({})).toMatchObject({ stay: false });
  expect(outlookWith({ toEnd: true })).toEqual({ kind: "over" });
});

test("a draining runner starts nothing, finishes what it holds, and hands the queue to the others", () => {
  const runners = [{ id: "r1" }, { id: "r2" }];
  const holding = { attempts: [attempt("a", "w")], members: [member("w", { status: "working" })] };
  const tasks = [task("a", { status: "running" }), task("b")];
  expect(decide({ ...holding, tasks, runners, runner: { draining: true } })).toMatchObject({
    started: [],
    decided: ["give-up-queue"],
    outlook: { kind: "wait" },
  });
  expect(decide({ tasks: [task("b")], runner: { draining: true } }).outlook).toEqual({ kind: "leave", why: "drained" });
  expect(decide({ runner: { draining: true } }).outlook).toEqual({ kind: "over" });
});

test("a member whose attempt someone else has ended is stopped, but not while it is ending the attempt itself", () => {
  const decidedFor = (state) =>
    decide({ members: [member("w")], runner: { sessions: sessions(session("w", { token: "gone", ...state })) } })
      .decided;
  expect(decidedFor({ busy: true })).toEqual(["halt w"]);
  expect(decidedFor({})).toEqual(["withdraw w"]);
  expect(decidedFor({ busy: true, submitting: true })).toEqual([]);
});

test("the scheduler asks for more of a long line only if a task further on could start", () => {
  const tasks = ["a", "b", "c"].map((id) => task(id, { touches: ["same"] }));
  expect(decide({ tasks, depth: 2 })).toMatchObject({ started: ["a:worker-1"], readFurther: true });
  expect(decide({ tasks, depth: 2, settings: { workers: 1 } }).readFurther).toBe(false);
  expect(decide({ tasks, depth: 2, team: { prepared: false } })).toMatchObject({
    decided: ["land"],
    readFurther: false,
  });
});

test("a long line that cannot start is searched to its end again and again, in a tenth of the time", () => {
  const lookAhead = new LookAhead();
  let [now, searching, searches] = [0, 0, 0];
  // The board changes every 50 ms, and 100 tasks take a millisecond to read.
  while (now < 600_000) {
    const read = Math.min(lookAhead.reach(now), 100_000);
    const ms = read / 100;
    const delay = lookAhead.record(read < 100_000, now, now + ms);
    searching += ms;
    searches += Number(read === 100_000);
    now += ms + Math.min(Math.max(delay, 1), 50);
  }
  expect(searches).toBeGreaterThan(40);
  expect(searching / now).toBeLessThan(0.11);
});

test("agents start beside the base's check, and commands only from code that has passed the whole check", () => {
  const tasks = [task("command", { run: "deploy" }), task("mine", { workspace: "/data" }), task("agent")];
  const waits = (team, settings = {}) => decide({ tasks, team, settings: { workers: 3, ...settings } }).why;
  expect(waits({ prepared: false })).toEqual({ command: "base", mine: "base", agent: "base" });
  expect(waits({ prepared: false, assumedBase: "surviving" })).toEqual({ command: "base", mine: "base" });

  const [landed, quick] = [
    { gated: true, base: "old", tip: "new" },
    { check: "all", quickCheck: "some" },
  ];
  expect(waits({ ...landed, verified: false }, quick)).toEqual({ command: "whole-check" });
  expect(waits({ ...landed, verified: true }, quick)).toEqual({});

  // A team whose whole check stays red must still be judged, or it could never end.
  const criteria = task("(verify)", { kind: "verify", status: "triage", rough: true });
  const red = { ...landed, verified: false, lastFailed: "new" };
  expect(decide({ tasks: [criteria], team: red, settings: quick }).started).toEqual(["(verify):verifier"]);
});

test("a standing team looks at its base only for work that could start, and that work waits for the merge", () => {
  const team = { mode: "standing", branch: "result", baseSeen: null };
  const looks = (given) => decide(given).decisions.some(({ kind }) => kind === "keep-up");
  const next = task("next", { seq: 7 });
  expect(looks({ team, tasks: [] })).toBe(false);
  expect(looks({ team, tasks: [task("later", { status: "todo", unmet: 1 })] })).toBe(false);
  expect(looks({ team: { ...team, mode: "batch" }, tasks: [next] })).toBe(false);
  const after = (baseSeen) => looks({ team: { ...team, baseSeen }, tasks: [next] });
  const seen = [null, { at: NOW, seq: 6 }, { at: NOW - 3_600_000, seq: 7 }, { at: NOW, seq: 7 }];
  expect(seen.map(after)).toEqual([true, true, true, false]);

  const behind = (status) => decide({ tasks: [task("sync", { status, upkeep: { kind: "sync" } }), next] }).why.next;
  expect(["ready", "landing", "blocked"].map(behind)).toEqual(["upkeep", "upkeep", undefined]);
});
