import { expect, test } from "vitest";
import { drawWhy } from "../../src/faces/text/why.ts";
import { explain, situationOf } from "../../src/views/why.ts";
import { ask, attempt, member, NOW, snapshotOf, task } from "./snapshots.ts";

/** Returns the function that says why a task of a snapshot waits or, with no id, why its team does. */
function whyOf(input, links = []) {
  const situation = situationOf(snapshotOf(input), links, new Map([["implementer", "main"]]));
  return (id?) => {
    const why = explain(situation, situation.unfinished.get(id) ?? null);
    const [causes, text] = ["cause", "text"].map((field) => why.chain.map((wait) => wait[field]).join(" "));
    return { ...why, causes, text };
  };
}

const working = (name, more = {}) => member(name, { status: "working", ...more });

test("why names each thing that keeps a task from starting or landing", () => {
  const running = { status: "running" };
  const expected = {
    claimed: [running, "claimed", /claimed by ann.*ends at 1970/, null],
    src: [{ ...running, touches: ["src/**"] }, "running", /"src" is running with w1/, null],
    solo: [{ ...running, profile: "solo" }, "running", /running with w2/, null],
    rival: [{ touches: ["src/a.ts"] }, "touches running", /"src" is running with w1/, null],
    later: [
      { status: "todo", notBefore: NOW + 7_200_000 },
      "scheduled",
      /scheduled for 1970.*Z, in 2h/,
      "task edit --at 0s later",
    ],
    second: [{ profile: "solo" }, "ready max-members", /"solo" allows 1 at once/, null],
    mine: [{ assignee: "w1" }, "assignee running", /running with w1/, null],
    theirs: [{ assignee: "ann" }, "assignee", /ann, who is outside/, "task claim --as ann"],
    orphan: [{ assignee: "gone" }, "assignee", /gone, who has stopped/, "task edit --assignee '' orphan"],
    free: [{}, "ready", /is ready/, null],
    asks: [{ status: "blocked" }, "ask", /an answer \(ask 1\): Which\?$/, "answer 1 'YOUR ANSWER'"],
    costly: [{ status: "blocked" }, "ask", /more budget/, "approve 2"],
    permit: [running, "ask", /a permission.*rm -r build/, "approve 3"],
    judged: [{ status: "review", reviewer: "person" }, "ask", /your review/, "approve 5"],
    read: [{ status: "review", reviewer: "reviewer" }, "review", /a review by reviewer/, null],
    first: [{ status: "landing" }, "landing", /first in the landing queue/, null],
    next: [{ status: "landing" }, "landing", /behind 1 more/, null],
    cut: [{ status: "interrupted", reason: "Ctrl+C" }, "interrupted", /interrupted: Ctrl\+C/, "task retry cut"],
    held: [{ status: "blocked", reason: "Not yet" }, "blocked", /is blocked: Not yet/, "task unblock held"],
  };
  const input = {
    settings: { workers: 20 },
    tasks: Object.entries(expected).map(([id, [fields]]) => task(id, fields)),
    members: [
      working("w1"),
      working("w2", { profile: "solo" }),
      member("w3", { status: "waiting" }),
      working("ann", { outside: true, runner: null }),
      member("gone", { role: "teammate", status: "stopped" }),
    ],
    attempts: [
      attempt("src", "w1"),
      attempt("solo", "w2"),
      attempt("permit", "w3"),
      attempt("claimed", "ann", { runner: null, expiresAt: NOW + 60_000 }),
    ],
    submissions: [{ task: "first" }, { task: "next" }],
    asks: [
      ask(1, { task: "asks", text: "Which?" }),
      ask(2, { task: "costly", kind: "budget" }),
      ask(3, { task: "permit", kind: "permission", text: "rm -r build" }),
      ask(4, { kind: "proposal", from: "w1" }),
      ask(5, { task: "judged", kind: "review" }),
    ],
  };
  const why = whyOf(input);
  for (const [id, [, causes, text, command]] of Object.entries(expected)) {
    expect([id, why(id).causes, why(id).command]).toEqual([id, causes, command && `teamwright ${command} --team t`]);
    expect(why(id).chain.at(-1).text).toMatch(text);
  }
  expect(why().roots).toContainEqual(expect.objectContaining({ command: "teamwright approve 4 --team t" }));

  const inOutage = whyOf({ ...input, outages: [{ provider: "main", until: NOW + 600_000, reason: "rate limit" }] });
  expect(inOutage("free").text).toMatch(/"main" is paused until 1970.*Z, in 10m: rate limit/);
  expect(inOutage("src").causes).toBe("running outage");
});

test("why counts each runner's own workers, and the tasks that are ahead in line", () => {
  const causesWith = (...workers) => {
    const why = whyOf({
      runners: workers.map((count, n) => ({ id: `r${n + 1}`, workers: count })),
      members: [working("w1"), working("w2")],
      tasks: [task("a"), task("b")],
    });
    return [why("a").causes, why("b").causes];
  };
  expect(causesWith(null)).toEqual(["ready workers", "ready workers"]);
  expect(causesWith(3)).toEqual(["ready", "ready workers"]);
  expect(causesWith(1, 1)).toEqual(["ready workers", "ready workers"]);
  expect(causesWith(null, null)).toEqual(["ready", "ready"]);
});

test("why says when a task waits for the base, a teammate, or a task that runs alone", () => {
  const tasks = [task("a")];
  expect(whyOf({ tasks, team: { prepared: false } })("a").causes).toBe("ready preparing");
  const members = [member("boss", { role: "lead" }), working("ann", { role: "teammate" })];
  expect(whyOf({ tasks, team: { lead: "boss" }, members })("a").text).toContain(
    "left to a teammate that fits it: ann.",
  );
  const often = task("often", { status: "landing", setbacks: 6 });
  expect(whyOf({ tasks: [...tasks, often] })("a").text).toBe(
    'Task "a" waits while "often", which was often set back, runs alone. Task "often" is first in the landing queue.',
  );
});

test("why says what a team in each state waits for", () => {
  const tasks = [task("a")];
  const unserved = { tasks, runners: [] };
  expect(whyOf(unserved)("a")).toMatchObject({ command: "teamwright resume --team t", causes: "ready no-runner" });
  expect(whyOf({ tasks })().text).toBe(
    'Team "t" is running, with 1 unfinished task. Task "a" is ready. It goes to the next member that is free and fits it.',
  );
  const lead = member("boss", { role: "lead", status: "starting" });
  expect(whyOf({ tasks, team: { lead: "boss" }, members: [lead] })("a").causes).toBe("ready lead");

  const paused = { tasks, team: { status: "paused" }, asks: [ask(1, { kind: "budget", pauses: true })] };
  expect(whyOf(paused)()).toMatchObject({ status: "paused", command: "teamwright approve 1 --team t" });
  expect(whyOf({ ...paused, runners: [] })("a").command).toBe(
    "teamwright approve 1 --team t && teamwright resume --team t",
  );

  for (const [status, text] of [
    ["paused", /is paused, and has no runner: why/],
    ["interrupted", /was interrupted/],
    ["running", /lost its runner/],
    ["failed", /has failed: why/],
    ["created", /no runner has taken up/],
    ["cancelled", /was cancelled: why/],
  ]) {
    const why = whyOf({ ...unserved, team: { status, reason: "why" } })();
    expect(why).toMatchObject({ text: expect.stringMatching(text), command: "teamwright resume --team t" });
  }
  expect(whyOf({ ...unserved, team: { status: "done" } })()).toMatchObject({ command: null, causes: "done" });
  expect(whyOf({ team: { mode: "standing", status: "created" }, runners: [] })().command).toBe(
    "teamwright up --team t",
  );
  expect(whyOf({ team: { mode: "standing" } })().causes).toBe("idle");
});

test("a chain of 20,000 prerequisites is followed to its end", () => {
  const links = Array.from({ length: 19_999 }, (_, n) => ({ task: `n${n + 1}`, after: `n${n}` }));
  const tasks = [
    task("n0", { status: "cancelled" }),
    ...links.map((link) => task(link.task, { status: "todo", unmet: 1 })),
  ];
  const why = whyOf({ tasks }, links);
  expect(why("n19999").chain).toHaveLength(20_000);
  expect(drawWhy(why("n19999"))).toContain("… through 19,980 more tasks …");
  expect(why().roots).toMatchObject([{ task: "n0", holds: 19_999 }]);
});
