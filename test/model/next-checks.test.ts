import * as fc from "fast-check";
import { expect, test } from "vitest";
import { afterLanding, nextStep } from "../../src/model/next-checks.ts";

/**
 * Plays a queue to its end, with checks that take one unit of time. Each submission says when it `arrives`, how it
 * `breaks` the team's check or `breaksOwn`, with which other it `clashes`, and which other it `needs` in order to merge.
 * One that was made from others comes `after` them, and goes back with them.
 */
function play(submissions, { workers = 1, teamCheck = "required", flakes = [], jitter = [] } = {}) {
  const all = submissions.map((given, id) => ({
    id,
    changes: true,
    arrives: 0,
    after: [],
    hasOwnCheck: !!given.breaksOwn,
    ...given,
  }));
  const [landed, sentBack, runs] = [new Map(), new Map(), []];
  let [trials, tip, now] = [[], [], 0];
  const outcomeOf = ({ kind, candidates }) => {
    const code = [...tip, ...candidates];
    if (kind === "own") return all[candidates.at(-1)].breaksOwn ?? "passed";
    const broken = candidates.map((id) => all[id].breaks).find(Boolean);
    return (
      broken ?? (code.some((id) => all[id].clashes !== id && code.includes(all[id].clashes)) ? "failed" : "passed")
    );
  };
  const codeOf = ({ candidates }) => [...tip, ...candidates].join();

  for (let steps = 0; landed.size + sentBack.size < all.length; steps++) {
    expect(steps).toBeLessThan(2_000);
    const open = all.filter(({ id }) => !landed.has(id) && !sentBack.has(id));
    const arrived = open.filter(({ arrives }) => arrives <= now).sort((a, b) => a.arrives - b.arrives);
    const candidates = teamCheck === "advisory" ? arrived.slice(0, 1) : arrived;
    const step = nextStep({ candidates, trials, workers, teamCheck, last: candidates.length === open.length });
    if (step.do === "land") {
      const changes = step.candidates.filter((id) => all[id].changes);
      const passedOn = (kind, candidates) =>
        runs.some((run) => run.kind === kind && run.state === "passed" && run.code === codeOf({ candidates }));
      if (changes.length > 0 && teamCheck === "required") expect(passedOn("team", changes)).toBe(true);
      for (const [place, id] of changes.entries())
        if (all[id].hasOwnCheck) expect(passedOn("own", changes.slice(0, place + 1))).toBe(true);
      for (const id of step.candidates) {
        expect(all[id].after.filter((earlier) => !landed.has(earlier))).toEqual([]);
        landed.set(id, now);
      }
      tip = [...tip, ...changes];
      trials = trials.filter((trial) => {
        if (changes.length === 0 || !all[trial.candidates[0]].changes) return true;
        const after = afterLanding(trial, changes);
        return after && Object.assign(trial, after);
      });
    } else if (step.do === "sendBack") {
      expect(all[step.candidate].after.filter((earlier) => !landed.has(earlier))).toEqual([]);
      sentBack.set(step.candidate, now);
      for (const { id, after } of all) if (after.some((earlier) => sentBack.has(earlier))) sentBack.set(id, now);
    } else if (step.start.length + step.end.length > 0) {
      trials = trials.filter((trial) => !step.end.includes(trial));
      for (const question of step.start) {
        const ids = question.candidates;
        expect([...tip, ...ids]).toEqual(expect.arrayContaining(ids.flatMap((id) => all[id].after)));
        const lacks = (id) =>
          candidates.findIndex((one) => one.id === all[id].needs && one.changes && !ids.includes(one.id));
        const merges = ids.every((id) => !all[id].changes || lacks(id) < 0 || lacks(id) >= candidates.indexOf(all[id]));
        const isFlake = !question.repeats && flakes.includes(runs.length) && outcomeOf(question) === "passed";
        const isSlow = question.brief && (outcomeOf(question) === "timeout" || ids.some((id) => all[id].slow));
        const outcome = isSlow ? "slow" : isFlake ? "failed" : outcomeOf(question);
        const ends = now + 1 + (jitter[runs.length] ?? 0) / 100;
        const trial = { ...question, state: merges ? "running" : "unmergeable", named: [], outcome, ends };
        trials.push(Object.assign(trial, { code: codeOf(question), held: ids }));
        if (merges) runs.push(trial);
      }
      expect(trials.filter(({ state }) => state === "running").length).toBeLessThanOrEqual(workers);
    } else {
      const running = trials.filter(({ state }) => state === "running");
      now = Math.min(
        ...running.map(({ ends }) => ends),
        ...open.map(({ arrives }) => arrives).filter((at) => at > now),
      );
      expect(now, "the queue waits for nothing").toBeLessThan(Number.POSITIVE_INFINITY);
      for (const trial of running.filter(({ ends }) => ends === now)) {
        trial.state = trial.outcome;
        if (trial.state === "failed") trial.named = trial.candidates.filter((id) => all[id].named);
      }
    }
  }
  return { landed, sentBack, runs, lastLanding: Math.max(...landed.values()) };
}

const seldom = (arbitrary) =>
  fc.option(arbitrary, { nil: undefined, freq: 2 }).chain((v) => fc.constantFrom(v, undefined));
const red = fc.constantFrom("failed", "failed", "timeout", "killed");
const submission = fc.record({
  arrives: fc.constantFrom(0, 0, 0, 0.3, 1.5, 4),
  changes: fc.constantFrom(true, true, true, false),
  breaks: seldom(red),
  own: fc.constantFrom(false, false, true),
  ownRed: seldom(red),
  clashes: seldom(fc.nat(9)),
  needs: seldom(fc.nat(9)),
  named: fc.boolean(),
  slow: fc.constantFrom(false, false, false, true),
  madeFrom: fc.array(fc.nat(9), { maxLength: 2 }),
});

test("every submission is decided, only what passed as it lands is landed, and no good one is blamed", () => {
  const options = fc.record({
    workers: fc.integer({ min: 1, max: 5 }),
    teamCheck: fc.constantFrom("required", "required", "required", "advisory", "none"),
    flakes: fc.array(fc.nat(20), { maxLength: 3 }),
    jitter: fc.array(fc.nat(60), { maxLength: 30 }),
  });
  const property = fc.property(fc.array(submission, { maxLength: 10, size: "max" }), options, (drawn, options) => {
    const submissions = drawn.map(({ own, ownRed, madeFrom, ...rest }, id) => ({
      ...rest,
      after: madeFrom.filter((n) => n < id && rest.changes && drawn[n].changes && drawn[n].arrives <= rest.arrives),
      hasOwnCheck: own,
      breaksOwn: own ? ownRed : undefined,
    }));
    const { landed, sentBack } = play(submissions, options);
    for (const [id, { changes, breaks, breaksOwn, clashes, after }] of submissions.entries()) {
      const gated = changes && options.teamCheck === "required";
      const clashed = [...landed.keys()].some((other) => other === clashes || submissions[other].clashes === id);
      if (breaksOwn || (gated && breaks) || after.some((earlier) => sentBack.has(earlier)))
        expect(sentBack.has(id)).toBe(true);
      else if (!(gated && clashed)) expect(landed.has(id)).toBe(true);
    }
  });
  return fc.assert(property, { seed: 15, numRuns: 1_500 });
});

const oneBad = (count, bad, how) => Array.from({ length: count }, (_, id) => (id === bad ? how : {}));
const places = [0, 1, 2, 3, 4, 5, 6, 7];

test.each(places)("with four workers, seven land within three checks when number %i is bad", (bad) => {
  const property = fc.property(fc.array(fc.nat(5), { minLength: 40, maxLength: 40 }), fc.nat(3), (jitter, gap) => {
    const staggered = oneBad(8, bad, { breaks: "failed" }).map((one, id) => ({ ...one, arrives: (id * gap) / 100 }));
    const { landed, lastLanding } = play(staggered, { workers: 4, jitter });
    expect(landed.size).toBe(7);
    expect(lastLanding).toBeLessThan(2.6);
  });
  return fc.assert(property, { seed: 15, numRuns: 50 });
});

test.each(places)("a culprit whose file the failure names costs three checks, as number %i of eight", (bad) => {
  expect(play(oneBad(8, bad, { breaks: "failed", named: true })).runs).toHaveLength(3);
});

test("among tasks that have passed their own checks, the one with none is suspected first", () => {
  const submissions = places.map((id) => (id === 2 ? { breaks: "failed" } : { hasOwnCheck: true }));
  expect(play(submissions).runs.filter(({ kind }) => kind === "team")).toHaveLength(3);
});

test.each([
  ["timeout", 1, 1],
  ["timeout", 8, 1],
  ["killed", 1, 3],
  ["killed", 8, 3],
])("a check that ends as %s, in a batch of %i, does so at most %i times", (breaks, count, most) => {
  for (let bad = 0; bad < count; bad++) {
    const { runs, sentBack } = play(oneBad(count, bad, { breaks }));
    expect([...sentBack.keys()]).toEqual([bad]);
    expect(runs.filter(({ state }) => state === breaks).length).toBeLessThanOrEqual(most);
  }
});

test("the result is one clean check away from the last submission, and a busy team still lands", () => {
  const { landed, runs } = play([0, 0.5, 1.2, 1.7].map((arrives) => ({ arrives })));
  expect([...landed.values()]).toEqual([1, 2.7, 2.7, 2.7]);
  expect(runs.map(({ state, clean }) => [state, clean])).toEqual([
    ["passed", false],
    ["running", false],
    ["passed", true],
  ]);
});
