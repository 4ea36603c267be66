import { expect, test } from "vitest";
import { getTask, settingsOf, updateTask, updateTeam } from "../../src/board/records.ts";
import { readSnapshot } from "../../src/board/snapshot.ts";
import { closeRace } from "../../src/board/tasks/advance.ts";
import { heldClaim } from "../../src/board/tasks/claims.ts";
import { completeDrop } from "../../src/board/tasks/dropping.ts";
import { forgetWork, recordWork } from "../../src/board/tasks/kept-work.ts";
import { completeLanding, intendLanding, landingQueue, passSubmission } from "../../src/board/tasks/landings.ts";
import { sendBack } from "../../src/board/tasks/setbacks.ts";
import { submit } from "../../src/board/tasks/submissions.ts";
import { charge, payingAccounts } from "../../src/board/teams/spending.ts";
import { entrantsOf } from "../../src/model/races.ts";
import { type OpenBoard, RUNNER, refused } from "./board.ts";

const workOf = (name: string) => ({ commit: `commit-${name}`, ref: `refs/${name}` });

export function rivalRules(open: OpenBoard) {
  /** Task "t", on which a, b and c work at once. */
  async function race(task = {}) {
    const board = await open();
    const { write, call } = board;
    await board.add("t", task);
    await write((tx, team) => updateTeam(tx, team, { tip: "tip", lander: RUNNER, prepared: true }));
    const held = {
      a: await board.take("a"),
      b: await board.compete("b", "t", "base-b"),
      c: await board.compete("c", "t", "base-c"),
    };
    const history = async () => (await call("task.show", { id: "t" })).history.filter(({ job }) => job === "work");
    return {
      ...board,
      ...held,
      history,
      outcomes: async () => (await history()).map(({ outcome }) => outcome),
      queue: () => write(async (tx, team) => (await landingQueue(tx, team.name)).map(({ attempt }) => attempt.member)),
      handIn: (name: string) =>
        write(async (tx, team) =>
          submit(tx, team, await heldClaim(tx, held[name].ticket), {
            summary: name,
            metadata: { name },
            work: workOf(name),
          }),
        ),
      async save(name: string) {
        const { id } = (await history()).find(({ member }) => member === name);
        await write((tx, team) => recordWork(tx, team.name, { work: workOf(name), member: name, attempt: id }));
      },
      check: (passes: boolean) =>
        write(async (tx, team) => {
          const [claim] = await landingQueue(tx, team.name);
          if (!passes) return sendBack(tx, team, claim, { outcome: "failed", reason: "the check failed" });
          const landings = [{ attempt: claim.attempt.id, task: "t", commit: "landed" }];
          const intent = { from: "tip", to: "landed", verified: true, landings };
          expect(await intendLanding(tx, team, RUNNER, intent, await settingsOf(tx, team))).toBe(true);
          return completeLanding(tx, { ...team, intent }, RUNNER, intent);
        }),
    };
  }

  test.for(["has begun", "has yet to start"])(
    "a race goes to review without a profile that %s and cannot work",
    async (state) => {
      const { handIn, write, history, task, asks, b, c } = await race({ review: "person" });
      const change = (patch) => write(async (tx) => updateTask(tx, await getTask(tx, "t", "t"), patch));
      await change({ race: ["implementer", "researcher"], entrants: state === "has begun" ? null : ["researcher"] });
      await handIn("a");
      const [first, second] = await history();
      await write((tx, team) => passSubmission(tx, team, RUNNER, first.id));
      await c.sendBack("failed");
      if (state !== "has begun") await b.sendBack("failed");
      const { waitingRaces } = await write((tx) => readSnapshot(tx, "t", 0));
      expect(waitingRaces).toMatchObject([{ id: "t" }]);

      await write((tx, team) => closeRace(tx, team, "t", [second.id]));
      expect(await task("t")).toMatchObject({ status: "review", owner: "a", attempts: 1, entrants: null });
      expect(await asks()).toMatchObject([{ kind: "review" }]);
      expect((await history())[1].outcome).toBe(state === "has begun" ? "lost" : "failed");
    },
  );

  test("a submission leaves the queue when a task that it comes after is dropped", async () => {
    const { add, take, write, task, statuses } = await open();
    await add("a");
    const first = await take("w");
    await write(async (tx, team) => submit(tx, team, await heldClaim(tx, first.ticket), { summary: "A.", work: null }));
    await add("b", { after: ["a"] });
    const { ticket } = await take("v");
    await write(async (tx, team) => {
      await submit(tx, team, await heldClaim(tx, ticket), { summary: "Done.", work: workOf("b") });
      await completeDrop(tx, team, { kind: "drop", work: "revert", tasks: [{ id: "a", work: null }] });
    });
    expect(await statuses()).toEqual({ a: "cancelled", b: "todo" });
    expect(await task("b")).toMatchObject({ work: workOf("b"), failures: 0 });
  });

  test("a mend that changes nothing and passes the check has the tip checked again", async () => {
    const { add, take, write } = await open();
    await add("mend", { check: "true", expects: "either" });
    const { ticket } = await take("w");
    const red = { tip: "tip", lastFailed: "tip", mendTask: "mend", lander: RUNNER, prepared: true };
    await write(async (tx, team) => {
      const claim = await heldClaim(tx, ticket);
      await submit(tx, team, claim, { summary: "It was flaky.", work: null });
      const landings = [{ attempt: claim.attempt.id, task: "mend", commit: null }];
      const intent = { from: "tip", to: "tip", verified: false, landings };
      await completeLanding(tx, await updateTeam(tx, team, { ...red, intent }), RUNNER, intent);
    });
    expect(await write(async (_, team) => team.lastFailed)).toBeNull();
  });

  test("a dropped task that a person takes over counts again", async () => {
    const { add, call, write, task } = await open();
    await add("a");
    await call("task.cancel", { id: "a" });
    await write(async (tx) => updateTask(tx, await getTask(tx, "t", "a"), { dropped: true }));
    await call("task.take", { id: "a" });
    expect(await task("a")).toMatchObject({ status: "running", dropped: false });
  });

  test("the first submission that passes lands, and the others lose at no cost and keep their work", async () => {
    const { handIn, queue, check, task, history, save, a, call } = await race();
    await Promise.all([handIn("b").then(() => handIn("c")), save("a")]);
    expect(await queue()).toEqual(["b"]);
    await check(true);
    await save("a");
    expect(await task("t")).toMatchObject({
      status: "done",
      owner: "b",
      summary: "b",
      attempts: 1,
      failures: 0,
      setbacks: 0,
      work: null,
    });
    expect(await history()).toMatchObject([
      { member: "a", outcome: "lost", branch: "refs/a" },
      { member: "b", outcome: "done", base: "base-b", branch: null },
      { member: "c", outcome: "lost", base: "base-c", branch: "refs/c", summary: "c" },
    ]);
    await refused(a.submit(), "stale", "done");
    expect(await queue()).toEqual([]);
    const kept = (await call("event.list", {})).flatMap((event) => (event.type === "work.kept" ? event.where : []));
    expect(new Set(kept)).toEqual(new Set(["refs/a", "refs/c"]));
  });

  test("submissions at once put one attempt in the queue", async () => {
    const { handIn, queue } = await race();
    await Promise.all(["a", "b", "c"].map(handIn));
    expect(await queue()).toHaveLength(1);
  });

  test("when a submission fails, the next takes its place, then one that still works, and only the last one pays", async () => {
    const { handIn, queue, check, task, outcomes, save, a } = await race({ attempts: 1 });
    await save("a");
    await handIn("c");
    await handIn("b");
    await check(false);
    expect(await queue()).toEqual(["b"]);
    expect(await task("t")).toMatchObject({ owner: "b", summary: "b", metadata: { name: "b" }, work: workOf("b") });
    await check(false);
    expect(await task("t")).toMatchObject({ status: "running", owner: "a", work: workOf("a"), failures: 0 });
    await a.sendBack("failed");
    expect(await task("t")).toMatchObject({ status: "failed", attempts: 1, failures: 1 });
    expect(await outcomes()).toEqual(["failed", "failed", "failed"]);
  });

  test("an attempt that fails or asks a question leaves the task to its rivals", async () => {
    const { a, b, c, task, asks, save } = await race({ attempts: 1 });
    await save("c");
    expect((await task("t")).work).toBeNull();
    await a.sendBack("failed", { final: true });
    await b.call("task.block", { reason: "Which?" });
    expect(await task("t")).toMatchObject({
      status: "running",
      owner: "c",
      work: workOf("c"),
      failures: 0,
      setbacks: 0,
    });
    expect(await asks()).toEqual([]);
    await c.call("task.block", { reason: "Which, then?" });
    expect(await asks()).toMatchObject([{ from: "c", text: "Which, then?" }]);
  });

  test("a person reviews one submission at a time, and a rival's failure leaves that review open", async () => {
    const { handIn, asks, call, c, task, queue } = await race({ review: "person" });
    await handIn("a");
    await handIn("b");
    await c.sendBack("failed");
    const [first, ...others] = await asks();
    expect([first.from, others]).toEqual(["a", []]);
    await call("ask.deny", { id: first.id, text: "No." });
    const [second] = await asks();
    expect(second.from).toBe("b");
    await call("ask.approve", { id: second.id });
    expect([await queue(), (await task("t")).setbacks]).toEqual([["b"], 0]);
  });

  test.each([
    ["task.cancel", "cancelled"],
    ["task.block", "blocked"],
  ])("%s stops every attempt", async (action, status) => {
    const { call, outcomes } = await race();
    expect(await call(action, { id: "t", reason: "Not now." })).toMatchObject({ status });
    expect(await outcomes()).toEqual([status, status, status]);
  });

  test("discarding the work lets no submission on standby land", async () => {
    const { handIn, write, queue, task, history } = await race();
    for (const name of ["a", "b", "c"]) await handIn(name);
    await write((tx, team) => forgetWork(tx, team, () => null));
    expect([await queue(), (await task("t")).status]).toEqual([[], "ready"]);
    expect((await history()).map(({ branch }) => branch)).toEqual([null, null, null]);
  });

  test("each attempt's cost is known, and the task's is their sum", async () => {
    const { write, call, history } = await race();
    for (const [name, usd] of Object.entries({ a: 1, b: 2 }))
      await write(async (tx, team) => charge(tx, team, await payingAccounts(tx, team, name), { tokens: 10, usd }));
    expect((await history()).map(({ usage }) => usage?.costUsd)).toEqual([1, 2, undefined]);
    expect((await call("task.show", { id: "t" })).usage).toMatchObject({ costUsd: 3, tokens: 20 });
  });

  test("no profile joins a race whose prerequisite has been dropped", async () => {
    const running = { ...(await (await race()).task("t")), race: ["implementer", "tester"], entrants: ["tester"] };
    expect(entrantsOf(running)).toEqual(["tester"]);
    expect(entrantsOf({ ...running, unmet: 1 })).toEqual([]);
  });
}
