import { expect, test } from "vitest";
import { attempt, decide, member, NOW, session, sessions, task } from "./snapshots.ts";

// The profile "reviewer" calls the provider "other", and every other profile calls "main".

const out = (provider, lasting = true) => ({ provider, lasting, until: NOW + 1_000 });
const settings = { fallback: ["solo", "reviewer"] };
const agentsOf = ({ starts }) => starts.map(({ profile, agent }) => `${profile} by ${agent.choice.profile}`);

test("new work goes to the first fallback that is up while an outage lasts, and keeps its own profile", () => {
  const during = (...outages) => decide({ settings, outages, tasks: [task("a")] });

  expect(agentsOf(during())).toEqual(["implementer by implementer"]);
  expect(agentsOf(during(out("main")))).toEqual(["implementer by reviewer"]);
  expect(during(out("main", false)).why).toEqual({ a: "outage" });
  expect(during(out("main"), out("other", false)).waits.get("a").outage.provider).toBe("other");
  expect(during(out("main"), out("other")).waits.get("a").outage.provider).toBe("main");
});

test("with no fallback named, no other provider is called", () => {
  expect(decide({ outages: [out("main")], tasks: [task("a")] })).toMatchObject({ starts: [], why: { a: "outage" } });
});

test("an attempt stays with its fallback when the first provider is back, unless the fallback is out in its turn", () => {
  const turnWith = (...outages) =>
    decide({
      settings,
      outages,
      tasks: [task("a", { status: "running" })],
      attempts: [attempt("a", "w")],
      members: [member("w", { status: "waiting", fallback: "reviewer" })],
      runner: { sessions: sessions(session("w", { token: "a/w", reminder: "due" })) },
    }).decisions.map(({ choice }) => choice.profile);

  expect(turnWith()).toEqual(["reviewer"]);
  expect(turnWith(out("other"))).toEqual(["implementer"]);
});

const race = (more = {}) => task("a", { race: ["implementer", "reviewer"], touches: ["a.ts"], ...more });

test("a race takes a worker for each profile, and keeps out other tasks that touch its files", () => {
  const { started, why } = decide({ settings: { workers: 3 }, tasks: [race(), task("b", { touches: ["a.ts"] })] });

  expect([started, why]).toEqual([["a:worker-1", "a:worker-2"], { b: "touches" }]);
});

test("a profile that cannot start holds up no rival, and joins when it can", () => {
  const first = decide({ outages: [out("main")], tasks: [race()] });
  expect([agentsOf(first), first.entrants.get("a")]).toMatchObject([
    ["reviewer by reviewer"],
    [{ profile: "implementer", reason: { kind: "outage" } }],
  ]);

  const later = (status) =>
    decide({
      tasks: [race({ status, entrants: ["implementer"] })],
      attempts: status === "running" ? [attempt("a", "worker-1")] : [],
      members: [member("worker-1", { status: "working", profile: "reviewer" })],
    });
  expect(agentsOf(later("running"))).toEqual(["implementer by implementer"]);
  expect(agentsOf(later("landing"))).toEqual([]);
});

test("a race's review waits for a profile whose provider is out, but not if that is for long", () => {
  const closes = (input) => decide(input).decided.includes("close-race");
  const unstarted = race({ entrants: ["implementer"] });
  const begun = race({ status: "running" });
  for (const state of [
    { tasks: [unstarted], waitingRaces: [unstarted] },
    {
      tasks: [begun],
      waitingRaces: [begun],
      attempts: [attempt("a", "w")],
      members: [member("w", { status: "waiting" })],
      runner: { sessions: sessions(session("w", { token: "a/w", reminder: "due" })) },
    },
  ]) {
    expect(closes({ ...state, outages: [out("main")] })).toBe(true);
    expect(closes({ ...state, outages: [out("main", false)] })).toBe(false);
    expect(closes({ ...state, outages: [out("main")], settings })).toBe(false);
    expect(closes({ ...state, outages: [out("main")], waitingRaces: [] })).toBe(false);
  }
});
