import * as fc from "fast-check";
import { expect, test } from "vitest";
import { definesCi, nextPullStep, type PullFacts } from "../../src/model/pull-steps.ts";

const quiet: PullFacts = {
  ...{ head: "new", pushed: "new", foreignHead: false, busy: false, unpushed: "none", ciChange: null, conflict: null },
  ...{ finished: [], feedback: [], jobs: [], failingOnBase: [], handled: [], roundsLeft: 5 },
};
const red = { id: "1", name: "lint", commit: "new", state: "failed" } as const;

function next(facts: Partial<PullFacts>) {
  const step = nextPullStep({ ...quiet, ...facts });
  return step.kind === "wait" ? `wait: ${step.awaited.kind}` : step.kind;
}

test.each<[string, Partial<PullFacts>, string]>([
  ["green CI waits for a maintainer", { jobs: [{ ...red, state: "passed" }] }, "wait: maintainer"],
  ["running CI is waited for", { jobs: [{ ...red, state: "pending" }] }, "wait: ci"],
  ["red CI is fixed", { jobs: [red] }, "fix-ci"],
  ["one failure is fixed only once", { jobs: [red], handled: ["ci:new:1"] }, "wait: red-ci"],
  ["an older commit's failure starts nothing", { jobs: [{ ...red, commit: "old" }] }, "wait: maintainer"],
  ["nor does it while the forge lags behind a push", { head: "old", jobs: [{ ...red, commit: "old" }] }, "wait: ci"],
  ["a failure that the base has too is reported", { jobs: [red], failingOnBase: ["lint"] }, "report-base-ci"],
  ["and only once", { jobs: [red], failingOnBase: ["lint"], handled: ["ci:new:1"] }, "wait: base-ci"],
  ["another job's failure on the base is no excuse", { jobs: [red], failingOnBase: ["docs"] }, "fix-ci"],
  ["a review comes before CI", { jobs: [red], feedback: ["review:1"] }, "review"],
  ["a team at work is left to finish", { busy: true, jobs: [red], unpushed: "passed" }, "wait: team"],
  ["what has passed is pushed", { unpushed: "passed", feedback: ["review:1"] }, "push"],
  ["what has not is held", { unpushed: "unverified", jobs: [red] }, "wait: unverified"],
  [
    "a reply waits for its commit",
    { unpushed: "unverified", finished: [{ task: "a", landed: true }] },
    "wait: unverified",
  ],
  ["an answer does not", { unpushed: "unverified", finished: [{ task: "a", landed: false }] }, "reply"],
  ["a colleague's push is adopted first", { foreignHead: true, unpushed: "passed" }, "adopt"],
  ["and never pushed over", { foreignHead: true, unpushed: "passed", handled: ["adopt:new"] }, "wait: unadopted"],
  ["a conflict is synced", { conflict: "b" }, "sync"],
  ["once for each commit of the base", { conflict: "b", handled: ["sync:b"] }, "wait: conflict"],
  ["a change to CI waits", { unpushed: "passed", ciChange: { key: "k", decision: null } }, "wait: ci-approval"],
  ["until it is approved", { unpushed: "passed", ciChange: { key: "k", decision: "approved" } }, "push"],
  ["or denied", { unpushed: "passed", ciChange: { key: "k", decision: "denied" } }, "undo-ci-change"],
  [
    "a denied change that stays is not up for approval",
    { unpushed: "passed", ciChange: { key: "k", decision: "denied" }, handled: ["k"] },
    "wait: ci-refused",
  ],
  ["the last round is still pushed", { roundsLeft: 0, unpushed: "passed" }, "push"],
  ["the cap holds for reviews too", { roundsLeft: 0, feedback: ["comment:1"] }, "wait: more-rounds"],
])("%s", (_, facts, step) => expect(next(facts)).toBe(step));

test("CI that flaps between red and green causes no more rounds than the cap", async () => {
  const states = fc.array(fc.constantFrom("failed", "passed", "pending"), { minLength: 20 });
  await fc.assert(
    fc.property(states, (runs) => {
      const facts = { ...quiet, handled: [] as string[], roundsLeft: 3 };
      for (const [id, state] of runs.entries()) {
        const step = nextPullStep({ ...facts, jobs: [{ ...red, id: `${id}`, state }] });
        if (step.kind !== "fix-ci") continue;
        facts.handled.push(...step.keys);
        facts.roundsLeft--;
      }
      expect(facts.handled).toHaveLength(Math.min(3, runs.filter((state) => state === "failed").length));
    }),
    { seed: 18 },
  );
});

test("nothing is pushed that has not passed, that changes CI unapproved, or that lacks a colleague's commit", async () => {
  const decision = fc.constantFrom("approved", "denied", null);
  const facts = fc.record({
    busy: fc.boolean(),
    foreignHead: fc.boolean(),
    unpushed: fc.constantFrom("none", "passed", "unverified"),
    ciChange: fc.option(fc.record({ key: fc.constant("k"), decision }), { freq: 2 }),
    handled: fc.subarray(["k", "adopt:new"]),
    roundsLeft: fc.nat(1),
  });
  await fc.assert(
    fc.property(facts, (given) => {
      const isSafe = !given.busy && !given.foreignHead && given.unpushed === "passed";
      expect(next(given) === "push").toBe(isSafe && (!given.ciChange || given.ciChange.decision === "approved"));
    }),
    { seed: 18, numRuns: 500 },
  );
});

test("CI's own files are known by their paths", () => {
  const ci = [
    ".github/workflows/a.yml",
    ".forgejo/workflows/a.yaml",
    ".woodpecker.yml",
    "ci/x/action.yml",
    "Jenkinsfile",
  ];
  expect([...ci, "src/workflows/a.yml", ".github/CODEOWNERS", "transaction.yml"].filter(definesCi)).toEqual(ci);
});
