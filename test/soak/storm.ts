import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { type Arena, type Job, openArena } from "../chaos/arena.ts";
import { audit } from "../chaos/audit.ts";
import { commandOf, descendantsOf, kill } from "../chaos/processes.ts";
import { seeded } from "../chaos/random.ts";

/** How each kind of victim but the runner is known among the runner's descendants. */
const prey = { agent: /^\S*node \S*agent\.ts/, check: /^\S*sh \S*chaos-check/, git: /^\S*git / };
const victims = ["runner", "agent", "check", "git"] as const;
type Victim = (typeof victims)[number];
type Random = ReturnType<typeof seeded>;

/** The share of the tasks over which the kills are spread. The rest leave the last victims time to appear. */
const SPREAD = 0.9;

/** Kills processes at random while one team works through its tasks, and resumes whenever the runner is dead. */
export async function storm(folder: string, { seed, tasks, kills, workers }: Record<string, number>) {
  const random = seeded(seed);
  const arena = await openArena(folder, { workers });
  try {
    await arena.app.call("member.spawn", { name: "reader" });
    await arena.add(...jobsOf(random, tasks));
    const killed = { runner: 0, agent: 0, check: 0, git: 0 };
    let slowestSweepMs = 0;
    let runner = arena.resume();
    let stops = 0;
    /** Resumes a runner that has stopped and given a kill as its reason. Any other end is a failure. */
    async function resumeStopped() {
      const { end, said } = await runner.ended;
      assert.notEqual(end, 0, "The team ended before the last kill. Give it more tasks.");
      const excuse = end === 3 ? /(killed|SIGKILL)\.( Killed)?\s+Mend that/ : /^error: git .*: it was killed/;
      assert.match(said.slice(-4_000), excuse);
      stops++;
      runner = arena.resume();
    }
    async function until(holds: () => boolean | Promise<boolean>, everyMs: number) {
      for (; ; await delay(everyMs)) {
        if (runner.child.exitCode !== null || runner.child.signalCode !== null) await resumeStopped();
        if (await holds()) return;
      }
    }

    /** How many tasks were done at each kill of the check. */
    const doneAtCheckKills: number[] = [];
    for (let n = 0; n < kills; n++) {
      const [drawn, lateMs] = [victims[random(victims.length)], random(1_000)];
      const isDue = async (kill: number) => (await doneIn(arena)) >= (SPREAD * tasks * kill) / kills;
      await until(() => isDue(n), 100);
      // Kills that have fallen behind the work catch up, or the team would end before they do.
      if (!(await isDue(n + 2))) await delay(lateMs);
      // A check that is killed three times in a row fails its task, and no task has an attempt to spare.
      const wouldBeThird = drawn === "check" && doneAtCheckKills.at(-2) === (await doneIn(arena));
      const victim = wouldBeThird ? "git" : drawn;
      await until(() => strike(runner.child.pid as number, victim), 10);
      if (victim === "check") doneAtCheckKills.push(await doneIn(arena));
      killed[victim]++;
      if ((n + 1) % 20 === 0) console.log(`  … ${n + 1} kills, ${await doneIn(arena)} tasks done`);
      if (victim !== "runner") continue;
      await runner.ended;
      slowestSweepMs = Math.max(slowestSweepMs, await arena.noOrphans());
      runner = arena.resume();
    }
    while ((await runner.ended).end !== 0) await resumeStopped();
    await audit(arena);
    return {
      kills: victims.map((victim) => `${killed[victim]} of ${victim}`).join(", "),
      "times that a kill stopped the runner, with a reason": stops,
      "longest life of an orphan, ms": Math.round(slowestSweepMs),
      ...(await figuresOf(arena)),
    };
  } finally {
    await arena.close();
  }
}

/**
 * Half are agents' tasks. Runs of neighbours share a file, and so conflict. Some agents break the check
 * at first, and many tasks come after the one before, so that guesses are made and some go wrong.
 */
function jobsOf(random: Random, count: number) {
  return Array.from({ length: count }, (_, n): Job => {
    const by = random(2) ? "agent" : "command";
    return {
      id: `task-${n}`,
      by,
      shares: random(4) === 0 ? Math.floor(n / 20) : undefined,
      tells: by === "agent" && random(2) ? "reader" : undefined,
      after: n > 0 ? [[`task-${random(n)}`], [`task-${n - 1}`], [`task-${n - 1}`], [], []][random(5)] : [],
      breaks: by === "agent" && random(4) === 0,
    };
  });
}

/** False if no such victim is running now. */
function strike(runner: number, victim: Victim) {
  const pid = victim === "runner" ? runner : descendantsOf(runner).findLast((pid) => prey[victim].test(commandOf(pid)));
  return pid !== undefined && kill(pid);
}

function doneIn({ app }: Arena) {
  return app.installation.store.read(async ({ db }) => {
    const done = await db.selectFrom("tasks").select("id").where("status", "=", "done").execute();
    return done.filter(({ id }) => !id.includes("follow-up")).length;
  });
}

async function figuresOf({ app, jobs, journal }: Arena) {
  const attempts = await app.installation.store.read(({ db }) =>
    db.selectFrom("attempts").select(["outcome", "withdrawn"]).execute(),
  );
  const events = await app.call("event.list", { limit: 100_000 });
  const guesses = events.filter((one) => one.type === "task.moved" && one.reason?.includes("are being checked"));
  const ended = (outcome: string) => attempts.filter((attempt) => attempt.outcome === outcome).length;
  const [sent, heard] = [journal("sent"), journal("heard")];
  return {
    "tasks landed once": jobs.length,
    "of which by agents": jobs.filter(({ by }) => by === "agent").length,
    "attempts cut short": ended("interrupted"),
    conflicts: ended("conflict"),
    "sent back by a red check": ended("failed"),
    "attempts begun on a guess": guesses.length,
    "of which taken back": attempts.filter(({ withdrawn }) => withdrawn).length,
    "letters read": `${sent.filter((letter) => heard.includes(letter)).length} of ${sent.length}`,
  };
}
