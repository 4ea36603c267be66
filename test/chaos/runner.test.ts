import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { processStart } from "../../src/process/identity.ts";
import { KILL_RUNNER, RUNNER } from "./arena.ts";
import { audit } from "./audit.ts";
import { commandOf, descendantsOf } from "./processes.ts";
import { seeded } from "./random.ts";
import { steps, strikeAt } from "./steps.ts";
import { arena, notLinux, runThrough } from "./support.ts";

const seed = process.env.CHAOS_SEED ?? 1;
const noSandbox = (await sandboxFault()) !== null && !process.env.CI;
const atWork = ["agent * at work"];
const looksAtFolder = "before git * diff-files * in worker-*";

/** Each list of moments is the life of one runner. */
const deaths: string[][][] = [
  ...Object.values(steps).map((moments) => [moments]),
  [["agent * has submitted"]],
  [["check"]],
  // As many deaths as a letter has tries.
  [atWork, atWork, atWork],
  // Three runners die as they recover: before the work is saved, before the board hears of it, and after.
  [atWork, [looksAtFolder], steps["a snapshot that the board has not heard of"], [looksAtFolder, looksAtFolder]],
  [steps.intended, steps["the tip moved"], steps["the tip moved"]],
];

test.skipIf(notLinux)(
  `a runner that is killed at any step loses nothing, lands nothing twice and leaves no orphan (seed ${seed})`,
  { timeout: 900_000 },
  async () => {
    const random = seeded(seed);
    const a = await arena({ workers: 1 });
    await a.add({ id: "first", by: "command" });
    await a.app.run("t");

    const anyCalls = (count: number) => Array(count).fill("after git *");
    const atRandom = [1, 2, 3].map(() => [[steps.claimed[0], ...anyCalls(1 + random(25))]]);
    const left = [...deaths, ...atRandom];
    while (left.length > 0) {
      const [lives] = left.splice(random(left.length), 1);
      const by = lives.flat().some((moment) => moment.startsWith("agent")) || random(4) > 0 ? "agent" : "command";
      await a.add({ id: `task-${left.length}`, by, shares: 0 });
      for (const moments of lives) await runThrough(a, strikeAt(moments, KILL_RUNNER), "SIGKILL");
      // In this process, to spare a start.
      expect(await a.app.run("t"), lives.join("; ")).toMatchObject({ status: "done" });
    }
    await audit(a);
  },
);

test.skipIf(notLinux || noSandbox)("neither the sandbox nor anything in it outlives a killed runner", async () => {
  const a = await arena({ permissions: "sandbox", check: "true" });
  // No trap can be reached from inside, so the first attempt leaves its mark in the team's cache.
  const hang = 'touch "$npm_config_cache.seen"; setsid sleep 601 & env -i sleep 602';
  const run = `echo a >> done/a; [ -e "$npm_config_cache.seen" ] || { ${hang}; }`;
  await a.app.call("task.add", { id: "a", title: "A", run, attempts: 1 });
  a.jobs.push({ id: "a", by: "command" });
  const { child, ended } = a.resume();
  const family = () => descendantsOf(child.pid as number);
  const sleepers = () => family().filter((pid) => commandOf(pid).startsWith("sleep 60"));
  await expect.poll(sleepers, { timeout: 120_000 }).toHaveLength(2);

  const left = family();
  child.kill("SIGKILL");
  await ended;
  await a.noOrphans();
  await expect.poll(() => left.filter(processStart).map(commandOf), { timeout: 20_000 }).toEqual([]);
  await runThrough(a, [], 0);
  await audit(a);
});

test.skipIf(notLinux)("two runners that resume at once do nothing twice", async () => {
  const a = await arena({ workers: 2 });
  for (let n = 0; n < 8; n++) await a.add({ id: `task-${n}`, by: n % 2 ? "command" : "agent" });
  await runThrough(a, [["agent * at work", KILL_RUNNER]], "SIGKILL");
  const { tasks: before } = await a.app.call("team.status", {});

  // No task gets past its work until the second runner has a task too.
  const meet =
    'touch "$CHAOS/met-$TEAMWRIGHT_RUNNERS"; until [ $(ls "$CHAOS" | grep -c met-) = 2 ]; do sleep 0.05; done';
  a.set(["* at work", meet], ["* at work", meet], ["* at work", meet]);
  const ends = await Promise.all([a.resume().ended, a.resume().ended]);

  expect(ends).toMatchObject([{ end: 0 }, { end: 0 }]);
  await audit(a);
  const { tasks } = await a.app.call("team.status", {});
  const wasCut = (id: string) => before.some((task) => task.id === id && task.status === "running");
  expect(tasks.filter(({ id, attempts }) => attempts !== (wasCut(id) ? 2 : 1))).toEqual([]);
  const events = await a.app.call("event.list", {});
  expect(
    events.filter((event) => event.type === "runner.lost" || ("to" in event && event.to === "done" && !event.task)),
  ).toHaveLength(2);
});

test.skipIf(notLinux)("SIGTERM and SIGHUP save all work and interrupt the team, as Ctrl+C does", async () => {
  const a = await arena();
  await a.add({ id: "a", by: "agent" });
  const waiting = join(a.folder, "wait-for-cancel");
  writeFileSync(waiting, "");
  for (const signal of ["INT", "TERM", "HUP"]) {
    await runThrough(a, [["agent a at work", `kill -${signal} ${RUNNER}`]], 130);
    expect(await a.app.call("team.status", {})).toMatchObject({
      status: "interrupted",
      tasks: [{ status: "interrupted", branch: expect.stringContaining("/work/task/a/") }],
    });
  }
  rmSync(waiting);
  await runThrough(a, [], 0);
  await audit(a);
});

test.skipIf(notLinux)("the time for which a runner is suspended counts against no limit and no budget", async () => {
  const minutes = 0.25;
  const a = await arena({ timeouts: { silence: minutes, command: minutes }, taskBudget: { minutes } });
  await a.add({ id: "a", by: "agent" }, { id: "b", by: "command" });
  const untilAwake = 'until [ -e "$CHAOS/awake" ]; do sleep 0.1; done';
  // Both go on for two seconds more, in which a deadline or a budget that had run out would strike.
  const suspend = `kill -STOP ${RUNNER}; sleep ${minutes * 60}; kill -CONT ${RUNNER}; sleep 2; touch "$CHAOS/awake"`;
  await runThrough(
    a,
    [
      ["* at work", untilAwake],
      ["* at work", suspend],
    ],
    0,
  );

  await audit(a);
  const events = await a.app.call("event.list", {});
  expect(events.filter(({ type }) => type === "attempt.started" || type === "turn.started")).toHaveLength(3);
});
