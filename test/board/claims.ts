import { expect, test } from "vitest";
import { addMember } from "../../src/board/members/members.ts";
import { nextClaimable } from "../../src/board/members/outsiders.ts";
import { settingsOf, updateTeam } from "../../src/board/records.ts";
import { heldClaim, OUTSIDE_LEASE_MS } from "../../src/board/tasks/claims.ts";
import {
  assertLander,
  completeLanding,
  intendLanding,
  landingQueue,
  takeQueue,
} from "../../src/board/tasks/landings.ts";
import { beginAttempt } from "../../src/board/tasks/starts.ts";
import { submit } from "../../src/board/tasks/submissions.ts";
import { adoptLease, heldLease, RENEW_MS, removeRunner, renewLease } from "../../src/board/teams/runners.ts";
import { limits } from "../../src/model/limits.ts";
import { type OpenBoard, RUNNER, refused } from "./board.ts";

export function claimRules(open: OpenBoard) {
  test("a task has one owner, and a stale token changes nothing", async () => {
    const { add, take, call, task } = await open();
    await add("a");
    const first = await take("w1");
    expect(await take("w2")).toBeNull();
    await first.sendBack("interrupted");
    const second = await take("w2");
    await refused(first.submit(), "stale", "The attempt is over");
    await refused(first.call("task.block", { reason: "Why?" }), "stale", "running");
    await refused(first.call("task.heartbeat", {}), "stale", "running");
    await refused(call("task.submit", { id: "a", token: "guessed", summary: "x" }), "stale", "does not hold");
    await refused(call("task.submit", { id: "a", summary: "x" }), "invalid", "token");
    await second.submit("Mine.");
    await refused(second.submit("Again."), "stale", "done");
    expect(await task("a")).toMatchObject({ status: "done", owner: "w2", summary: "Mine.", attempts: 2 });
  });

  test("ready tasks go out by priority, then longest chain, then age", async () => {
    const { add, take, call } = await open();
    for (const id of ["old", "young", "short", "long"]) await add(id);
    await add("s1", { after: ["short"] });
    await add("l1", { after: ["long"] });
    await add("l2");
    await call("task.link", { id: "l2", after: ["l1"] });
    await add("urgent", { priority: 5 });
    await add("idle", { priority: -1 });
    const order = [];
    for (let held = await take("w"); held; held = await take("w")) order.push(held.id);
    expect(order).toEqual(["urgent", "long", "short", "old", "young", "idle"]);
  });

  test("tasks whose touches overlap do not run at once, even when one transaction hands out many", async () => {
    const others = Array.from({ length: 20 }, (_, n) => ({ id: `t${n}`, title: "t" }));
    const touching = (id, glob) => ({ id, title: id, touches: [glob] });
    const tasks = [
      touching("all", "src/**"),
      touching("one", "src/a.ts"),
      touching("d1", "docs"),
      touching("d2", "docs/x.md"),
    ];
    const { write, take, team, call } = await open({ tasks: [...tasks, ...others] });
    const taken = await write(async (tx, current) => {
      const ids = [];
      const next = () => nextClaimable(tx, team, () => true);
      for (let task = await next(); task; task = await next()) {
        const member = await addMember(tx, current, { name: "w", role: "worker", createdBy: "teamwright" });
        ids.push((await beginAttempt(tx, task, member, { runner: RUNNER })).task.id);
      }
      return ids;
    });
    expect(taken).toEqual(["all", "d1", ...others.map(({ id }) => id)]);
    await call("task.cancel", { id: "all" });
    expect((await take("x")).id).toBe("one");
  });

  test("only its own failures spend a task's attempts, and setbacks have a cap of their own", async () => {
    const { add, take, task, call, statuses } = await open();
    await add("a", { attempts: 2 });
    await add("b", { after: ["a"] });
    await add("c", { after: ["b"] });
    for (const outcome of ["paused", "conflict", "failed"])
      await (await take("w")).sendBack(outcome, { evidence: "log" });
    expect(await task("a")).toMatchObject({ status: "ready", failures: 1, setbacks: 1, attempts: 2 });
    await (await take("w")).sendBack("failed");
    expect(await statuses()).toEqual({ a: "failed", b: "todo", c: "todo" });
    const cause = 'its prerequisite "a" failed';
    expect((await call("task.list", {})).map(({ reason }) => reason)).toEqual(["it was failed", cause, cause]);
    expect((await call("task.show", { id: "b" })).reason).toBe(cause);
    expect((await call("task.show", { id: "a" })).history[1]).toMatchObject({ outcome: "conflict", evidence: "log" });

    await call("task.retry", { id: "a" });
    for (let n = 0; n < limits.setbacks; n++) await (await take("w")).sendBack("conflict");
    expect(await task("a")).toMatchObject({
      status: "failed",
      failures: 0,
      reason: expect.stringContaining("set back 20"),
    });
  });

  test("three tasks that fail in the same way pause the team", async () => {
    const tasks = ["a", "b", "c", "d"].map((id) => ({ id, title: id, attempts: 1 }));
    const { take, start, call, asks } = await open({ tasks });
    await start();
    for (const id of ["a", "b", "c"]) {
      await (await take("w")).sendBack("failed", {
        evidence: `task ${id}: cannot reach the database at /tmp/${id}.sock`,
      });
    }
    expect((await call("team.status", {})).status).toBe("paused");
    const [ask] = await asks();
    expect(ask.text).toContain("Tasks a, b, c failed in the same way");
    await call("ask.approve", { id: ask.id });
    expect((await call("team.status", {})).status).toBe("running");
  });

  test("an outsider keeps its claim by heartbeats, and loses it without them", async () => {
    const { add, call, pass, member, take } = await open();
    await add("a");
    await add("b", { after: ["a"] });
    const ann = await call("task.claim", { as: "Ann" });
    const held = { id: "a", token: ann.token };
    for (let beat = 0; beat < 2; beat++) {
      pass(OUTSIDE_LEASE_MS * 0.7);
      expect(await call("task.claim", { as: "bob" })).toEqual({ task: null });
      await call("task.heartbeat", { ...held, note: "Half done" });
    }
    expect(await member("ann")).toMatchObject({ status: "working", activity: "Half done", outside: true });
    pass(OUTSIDE_LEASE_MS);
    const bob = await call("task.claim", { as: "bob" });
    await refused(call("task.submit", { ...held, summary: "Late." }), "stale", "running");
    await call("task.submit", { id: "a", token: bob.token, summary: "Found it.", metadata: { line: 7 } });
    expect([(await member("ann")).status, (await member("bob")).status]).toEqual(["idle", "idle"]);
    expect((await call("task.show", { id: "b" })).prerequisites).toMatchObject([
      { summary: "Found it.", metadata: { line: 7 } },
    ]);

    const worker = await take("w");
    await worker.call("task.add", { title: "Unvetted", run: "rm -rf ~" });
    await add("hers", { assignee: "ANN" });
    expect(await call("task.claim", { as: "bob" })).toEqual({ task: null });
    for (const as of ["w", "User"]) await refused(call("task.claim", { as }), "refused", "is taken");
    await refused(call("task.claim", { as: "a@b" }), "invalid", "cannot name a member");
    await call("member.shutdown", { name: "ann" });
    expect((await call("task.claim", { as: "bob" })).task.id).toBe("hers");
  });

  test("a lost runner is taken over once and gives back all it held, and sleep ends no outsider's claim", async () => {
    const { add, take, start, write, call, pass, statuses, member, mail } = await open();
    await start();
    await add("a");
    await add("b");
    const held = await take("w");
    await call("task.claim", { as: "ann" });
    await write((tx, team) => takeQueue(tx, team.name, RUNNER));
    await call("mail.send", { to: "w", text: "For whoever holds it" });
    pass(OUTSIDE_LEASE_MS + 3 * RENEW_MS);
    await write((tx) => renewLease(tx, RUNNER));
    const lease = await write((tx) => heldLease(tx, RUNNER));
    const heirs = [2, 3].map((pid) => write((tx) => adoptLease(tx, lease, { pid, started: "later" })));
    expect((await Promise.all(heirs)).sort()).toEqual([false, true]);
    await write((tx, team) =>
      removeRunner(tx, team, lease, { lost: true, outcome: "interrupted", reason: "lost", hold: true }),
    );
    expect(await statuses()).toEqual({ a: "interrupted", b: "running" });
    expect(await member("w")).toMatchObject({ status: "stopped", runner: null });
    expect(await mail()).toMatchObject([{ to: "a", status: "queued" }]);
    await refused(held.submit(), "stale", "interrupted");
    await refused(
      write((tx) => renewLease(tx, RUNNER)),
      "stale",
      "given up for lost",
    );
    await refused(
      write(async (_, team) => assertLander(team, RUNNER)),
      "stale",
      "another runner",
    );
  });

  test("a change is done only when it has landed, and a landing that is intended cannot be cancelled", async () => {
    const { add, take, write, call, statuses, task } = await open();
    await write((tx, team) => updateTeam(tx, team, { tip: "c0", prepared: true, lander: RUNNER }));
    for (const id of ["a", "b"]) await add(id);
    await add("c", { after: ["a"] });
    for (const { id, ticket } of [await take("w1"), await take("w2")]) {
      const work = { commit: `work-${id}`, ref: `refs/${id}` };
      await write(async (tx, team) => submit(tx, team, await heldClaim(tx, ticket), { summary: id, work }));
    }
    expect(await statuses()).toEqual({ a: "landing", b: "landing", c: "todo" });
    const queue = await write((tx, team) => landingQueue(tx, team.name));
    const [a, b] = queue.map(({ task, attempt }) => ({ attempt: attempt.id, task: task.id, commit: "c1" }));
    const intent = { from: "c0", to: "c1", verified: true, landings: [a] };
    const intend = (change) =>
      write(async (tx, team) => intendLanding(tx, team, RUNNER, { ...intent, ...change }, await settingsOf(tx, team)));
    expect((await call("task.cancel", { id: "b" })).branch).toBe("refs/b");
    const outcomes = [
      await intend({ landings: [a, b] }),
      await intend({ from: "older" }),
      await intend(),
      await intend(),
    ];
    expect(outcomes).toEqual([false, false, true, false]);
    await refused(call("task.cancel", { id: "a" }), "refused", "too late");
    await write((tx, team) => completeLanding(tx, team, RUNNER, team.intent));
    expect(await statuses()).toEqual({ a: "done", b: "cancelled", c: "ready" });
    expect(await task("a")).toMatchObject({ commit: "c1", work: null });
    expect(await call("team.status", {})).toMatchObject({ tip: "c1", passing: true, verified: false });
    expect(await intend({ from: "c1" })).toBe(false);
  });
}
