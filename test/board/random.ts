import * as fc from "fast-check";
import { expect, test } from "vitest";
import { finishMail, returnMail, takeMail } from "../../src/board/mail/delivery.ts";
import { stopMember } from "../../src/board/members/roster.ts";
import { KILLED } from "../../src/board/members/stopping.ts";
import { findMember, getTask, openAttemptsOf, settingsOf, updateTeam } from "../../src/board/records.ts";
import { claimOf, OUTSIDE_LEASE_MS } from "../../src/board/tasks/claims.ts";
import { completeLanding, intendLanding, landingQueue } from "../../src/board/tasks/landings.ts";
import { sendBack } from "../../src/board/tasks/setbacks.ts";
import { releaseDue } from "../../src/board/tasks/tasks.ts";
import { expireOutsiders } from "../../src/board/teams/runners.ts";
import { isProblem } from "../../src/model/errors.ts";
import { touchesOverlap } from "../../src/model/touches.ts";
import { hasEnded, taskStatuses, transitions } from "../../src/model/transitions.ts";
import type { OpenedStore } from "../support/postgres.ts";
import { type Board, makeBoard } from "./board.ts";

/** Every choice in a step is made by one of its numbers, so that a failing run shrinks and replays. */
type Pick = <T>(options: T[]) => T;

interface World extends Board {
  ids: string[];
  /** Every claim that was ever given out, stale or not. */
  claims: Awaited<ReturnType<Board["take"]>>[];
  /** The tokens that hold a task now. */
  live: string[];
  /** The ids of the messages whose senders got a receipt. */
  sent: number[];
}

const workers = ["w1", "w2", "w3", "ann"];
const traits = [
  {},
  {},
  { triage: true },
  { review: "person" },
  { review: "reviewer" },
  { check: "true" },
  { at: "10m" },
  { touches: ["src/**"] },
  { touches: ["src/a.ts"] },
];
const recent = (world: World, pick: Pick) =>
  pick([...world.claims.filter(({ ticket }) => world.live.includes(ticket.token)), ...world.claims.slice(-1)]);
const onTask = (name: string) => (world: World, pick: Pick) => world.call(name, { id: pick(world.ids) });

function onMember(change) {
  return ({ write }: World, pick: Pick) => {
    const [name, flag] = [pick([...workers, "r1"]), pick([true, false])];
    return write(async (tx, team) => {
      const member = await findMember(tx, team.name, name);
      if (member && member.status !== "stopped") await change(tx, team, member, await claimOf(tx, member), flag);
    });
  };
}

const moves: Record<string, [weight: number, move: (world: World, pick: Pick) => Promise<unknown>]> = {
  add: [
    5,
    (world, pick) =>
      world.call("task.add", {
        title: "t",
        after: pick([[], [pick(world.ids)]]),
        ...pick(traits),
        attempts: pick([1, 2]),
      }),
  ],
  link: [
    2,
    ({ call, ids }, pick) =>
      call("task.link", { id: pick(ids), after: [pick(ids)], remove: pick([false, false, true]) }),
  ],
  cancel: [1, onTask("task.cancel")],
  hold: [1, ({ call, ids }, pick) => call("task.block", { id: pick(ids), reason: "Wait." })],
  retry: [2, onTask("task.retry")],
  unblock: [1, onTask("task.unblock")],
  archive: [1, onTask("task.archive")],
  edit: [
    1,
    ({ call, ids }, pick) =>
      call("task.edit", { id: pick(ids), ...pick([{ at: "10m" }, { at: "0s" }, { body: "New" }]) }),
  ],
  take: [
    9,
    async (world, pick) => {
      const name = pick(workers);
      const free = await world.write(async (tx, team) => {
        const member = await findMember(tx, team.name, name);
        return !member || (!(await claimOf(tx, member)) && (name !== "ann" || member.status !== "stopped"));
      });
      const claim =
        free && ((await world.take(name, "review")) ?? (await world.take(name, "triage")) ?? (await world.take(name)));
      if (claim) world.claims.push(claim);
    },
  ],
  guess: [
    2,
    async (world, pick) => {
      if (pick([true, false])) {
        await world.call("task.add", { title: "t", check: "true", priority: 1, attempts: 1 });
        await (await world.take(`g${world.ids.at(-1)}`))?.submit();
      }
      const landing = await world.write((tx, team) => landingQueue(tx, team.name));
      if (landing.length > 0)
        await world.call("task.add", { title: "t", after: [pick(landing).task.id], ...pick(traits) });
      const claim = await world.guess();
      if (claim) world.claims.push(claim);
    },
  ],
  compete: [
    5,
    async (world, pick) => {
      const [name, id] = [pick(["r1", "r2", "r3"]), recent(world, pick)?.id];
      if (!id) return;
      // Only the scheduler starts a rival, and these are its conditions.
      const mayJoin = await world.write(async (tx, team) => {
        const [member, task] = [await findMember(tx, team.name, name), await getTask(tx, team.name, id)];
        const working = (await openAttemptsOf(tx, task))
          .filter(({ job }) => job === "work")
          .map(({ member }) => member);
        const isFree = !(member && (await claimOf(tx, member))) && !working.includes(name);
        return isFree && working.length > 0 && task.unmet === 0 && task.touches.length === 0;
      });
      if (mayJoin) world.claims.push(await world.compete(name, id));
    },
  ],
  claim: [
    1,
    async ({ call }, pick) => {
      const { task, token } = await call("task.claim", { as: "outsider" });
      if (task && pick([true, false])) await call("task.submit", { id: task.id, token, summary: "Done." });
    },
  ],
  submit: [
    7,
    async (world, pick) => {
      const claim = recent(world, pick);
      const parts = pick([
        [{ title: "a" }],
        [{ id: "x", title: "x", after: pick([[], [pick(world.ids)]]) }, { title: "y" }],
      ]);
      if (claim?.role === "planner") await claim.call("plan.submit", { rationale: "So.", tasks: parts });
      else if (claim?.role === "reviewer")
        await claim.call("task.judge", { approve: pick([true, false]), comments: "Hm." });
      else await claim?.submit();
    },
  ],
  block: [1, async (world, pick) => recent(world, pick)?.call("task.block", { reason: "Which?" })],
  fail: [
    3,
    async (world, pick) =>
      recent(world, pick)?.sendBack(pick(["failed", "failed", "paused", "interrupted"]), { hold: pick([true, false]) }),
  ],
  land: [
    3,
    ({ write }, pick) => {
      const passes = pick([true, true, false]);
      return write(async (tx, team) => {
        const claim = pick(await landingQueue(tx, team.name));
        if (!claim) return;
        const intent = {
          from: "tip",
          to: "tip",
          verified: true,
          landings: [{ attempt: claim.attempt.id, task: claim.task.id, commit: null }],
        };
        if (!passes) await sendBack(tx, team, claim, { outcome: "failed", reason: "the check failed" });
        else if (await intendLanding(tx, team, team.name, intent, await settingsOf(tx, team)))
          await completeLanding(tx, { ...team, intent }, team.name, intent);
      });
    },
  ],
  decide: [
    3,
    async ({ call, asks }, pick) => {
      const ask = pick(await asks());
      if (ask) await call(pick(["ask.approve", "ask.deny", "ask.answer"]), { id: ask.id, text: "So." });
    },
  ],
  send: [
    3,
    async (world, pick) => {
      const send = pick([world.call, recent(world, pick)?.call ?? world.call]);
      const { messages } = await send("mail.send", {
        to: pick([pick(world.ids), pick(workers), "*"]),
        text: `No. ${world.sent.length}`,
      });
      world.sent.push(...messages.map(({ id }) => Number(id)));
    },
  ],
  read: [
    2,
    onMember((tx, team, { name }, claim) => takeMail(tx, { team: team.name, name, task: claim?.task.id ?? null })),
  ],
  endTurn: [
    2,
    onMember((tx, team, { name }, _, failed) =>
      failed ? returnMail(tx, team.name, name, "it crashed", true) : finishMail(tx, team.name, name),
    ),
  ],
  stop: [1, onMember((tx, team, member) => stopMember(tx, team, member, KILLED))],
  wait: [
    1,
    ({ pass, write }) => {
      pass(OUTSIDE_LEASE_MS);
      return write(async (tx, team) => {
        await expireOutsiders(tx, team.name);
        await releaseDue(tx, team.name);
      });
    },
  ],
};

function snapshot({ store, team }: World) {
  return store.read(async ({ db }) => {
    const all = (table) => db.selectFrom(table).selectAll().where("team", "=", team).execute();
    const [tasks, links, attempts, messages, members, asks] = await Promise.all(
      ["tasks", "links", "attempts", "messages", "members", "asks"].map(all),
    );
    return { tasks: tasks.sort((a, b) => a.seq - b.seq), links, attempts, messages, members, asks };
  });
}

/** The rules that the board breaks as it stands. */
function faultsOf({ tasks, links, attempts, messages, members, asks }, sent: number[]) {
  const faults: string[] = [];
  const hold = (rule: string, of: unknown, kept: unknown) => kept || faults.push(`${of}: ${rule}`);
  const byId = new Map(tasks.map((task) => [task.id, task]));
  for (const task of tasks) {
    const { id, status } = task;
    const unmet = links.filter((link) => link.task === id && byId.get(link.after).status !== "done").length;
    const open = (state) =>
      attempts.filter((attempt) => attempt.task === id && attempt.status === state).map((attempt) => attempt.id);
    const asked = asks.some((ask) => ask.task === id && ask.status === "open");
    const started = ["ready", "running", "review", "landing", "done"].includes(status) || task.attempt !== null;
    hold("unmet counts its unfinished prerequisites", id, task.unmet === unmet);
    const submitted = links.filter((link) => link.task === id && byId.get(link.after).status === "landing").length;
    const isWithdrawn = attempts.every((one) => one.task !== id || one.status === "ended" || one.withdrawn);
    const guesses = ["running", "review", "landing"].includes(status) && (submitted === unmet || isWithdrawn);
    hold("it starts after its prerequisites, or from their submissions", id, !started || unmet === 0 || guesses);
    hold("it is in todo for a reason", id, status !== "todo" || unmet > 0 || task.notBefore !== null);
    const own = attempts.filter((attempt) => attempt.task === id);
    const working = own.filter((attempt) => attempt.job === "work" && attempt.status === "running");
    const judging = own.filter((attempt) => attempt.job !== "work" && attempt.status === "running");
    const leading = status === "running" ? working.filter(({ member }) => member === task.owner) : judging;
    hold("it has one owner at most", id, `${leading.map((attempt) => attempt.id)}` === `${task.attempt ?? ""}`);
    hold("it is reviewed or planned only in that state", id, !judging[0] || ["review", "triage"].includes(status));
    hold("it is worked on only while under way", id, !working[0] || ["running", "review", "landing"].includes(status));
    hold("a submission stands by only behind another", id, !open("standby")[0] || open("submitted")[0]);
    const finishers = own.filter(({ job, outcome }) => job === "work" && outcome === "done");
    hold("one attempt finishes it at most", id, finishers.length <= Number(status === "done"));
    hold("its owner is the one that finished it", id, !finishers[0] || finishers[0].member === task.owner);
    hold(
      "an attempt loses only to one that finished",
      id,
      finishers[0] || own.every(({ outcome }) => outcome !== "lost"),
    );
    const usual = own.filter(({ job, member }) => job === "work" && !/^r\d/.test(member));
    hold("a rival spends no attempt", id, task.attempts <= usual.length);
    hold("it runs only with an owner", id, status !== "running" || task.attempt !== null);
    hold(
      "it has a submission while one waits",
      id,
      open("submitted").length === Number(status === "review" || status === "landing"),
    );
    hold(
      "a person is asked just when one is needed",
      id,
      asked === (status === "blocked" || task.reviewer === "person"),
    );
    const rivals = tasks.filter(
      (other) => other !== task && other.status === "running" && touchesOverlap(task.touches, other.touches),
    );
    hold("it runs beside nothing that it touches", id, status !== "running" || rivals.length === 0);
  }
  const present = (name) =>
    name === "user" || members.some((member) => member.name === name && member.status !== "stopped");
  for (const id of sent)
    hold(
      "the message is kept",
      id,
      messages.some((message) => message.id === id),
    );
  for (const { id, status, to, task, reader, reason } of messages) {
    hold("someone can still read it", id, status !== "queued" || (to ? present(to) : !hasEnded(byId.get(task).status)));
    hold("its reader is still there", id, status !== "delivered" || present(reader));
    hold("it says why it did not arrive", id, status !== "undeliverable" || reason);
    hold("it was read before it was handled", id, !sent.includes(id) || status !== "handled" || reader);
  }
  return faults;
}

/** Replays the log: each move is in its table, and starts where the last one ended. Returns the tasks' states. */
function replay(events, tasks) {
  const states = new Map();
  const reached = [];
  for (const event of events) {
    const [kind, what] = event.type.split(".");
    const key = `${kind} ${event[kind]}`;
    if (event.type === "task.created") states.set(key, event.status);
    if (what === "moved" && kind !== "message") {
      expect(event.from, key).toBe(states.get(key) ?? event.from);
      expect([event.from, ...transitions[kind][event.from]], key).toContain(event.to);
      states.set(key, event.to);
    }
    if (kind === "task") reached.push(states.get(key));
  }
  expect(tasks.map(({ id }) => states.get(`task ${id}`))).toEqual(tasks.map(({ status }) => status));
  return reached;
}

export function randomRules(open: () => Promise<OpenedStore>) {
  test("keep every rule of the board, and leave no task without a reason", async () => {
    const opened = await open();
    const name = fc.oneof(
      ...Object.entries(moves).map(([move, [weight]]) => ({ weight, arbitrary: fc.constant(move) })),
    );
    const step = fc.tuple(name, fc.array(fc.noBias(fc.nat(999)), { minLength: 6, maxLength: 6 }));
    const reached = new Set();
    const ofAttempts = new Set();
    let teams = 0;
    const property = fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 120, size: "max" }), async (steps) => {
      const board = await makeBoard(opened, { name: `t${++teams}`, tasks: [{ title: "t" }] });
      const world: World = { ...board, ids: ["1"], claims: [], live: [], sent: [] };
      await world.start(world.team);
      await world.write((tx, team) => updateTeam(tx, team, { tip: "tip", prepared: true, lander: team.name }));
      await world.call("member.spawn", { name: "ann" });
      for (const [move, numbers] of steps) {
        let drawn = 0;
        const pick: Pick = (options) => options[numbers[drawn++ % numbers.length] % options.length];
        await moves[move][1](world, pick).catch((error) => {
          // Only a person's own wish may meet the table of transitions. Anything else would fail a runner.
          if (!isProblem(error) || (/cannot become/.test(error.message) && !["cancel", "hold"].includes(move)))
            throw error;
        });
        const state = await snapshot(world);
        expect(faultsOf(state, world.sent), move).toEqual([]);
        for (const { status, outcome, withdrawn } of state.attempts)
          ofAttempts.add(withdrawn ? "withdrawn" : (outcome ?? status));
        world.ids = state.tasks.slice(-8).map(({ id }) => id);
        world.live = state.attempts.filter(({ status }) => status === "running").map(({ token }) => token);
      }
      const { tasks } = await snapshot(world);
      for (const status of replay(await world.call("event.list", { limit: 100_000 }), tasks)) reached.add(status);
      for (const { id } of tasks.filter(({ status }) => status !== "done")) {
        const { chain, roots } = await world.call("team.why", { task: id });
        expect(chain[0]).toMatchObject({ task: id, text: expect.stringContaining(id) });
        expect(roots.map(({ cause }) => cause)).toEqual([expect.not.stringMatching(/^(done|prerequisite|parts)$/)]);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: opened.url ? 16 : 25 });
    expect(reached).toEqual(new Set(taskStatuses));
    expect([...ofAttempts]).toEqual(expect.arrayContaining(["standby", "lost", "withdrawn"]));
  });
}
