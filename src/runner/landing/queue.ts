import { setTimeout as delay } from "node:timers/promises";
import { getTeam } from "../../board/records.ts";
import { completeLanding, heldQueue, intendLanding, landingQueue } from "../../board/tasks/landings.ts";
import { recordLeaks } from "../../board/teams/leaks.ts";
import { holdingSecrets, versionsAdded } from "../../git/leaks.ts";
import type { LandingIntent, Team } from "../../model/state.ts";
import { awakeNow } from "../../process/clock.ts";
import type { Runner } from "../context.ts";
import { meetTrouble } from "../trouble.ts";
import { prepareBase } from "./base.ts";
import { buildChain, headOf, type Link, redCheck, reject } from "./chain.ts";
import { type Checked, check } from "./checks.ts";

/** Submissions that are checked together. */
const BATCH = 64;
/** How long a round waits for submissions that are on their way. */
const GATHER_MS = 500;

/** One round of the landing queue: finishes what was intended, or else readies the base, or else lands a batch. */
export async function land(runner: Runner, submissions: Promise<unknown>[]): Promise<void> {
  try {
    await gather(submissions);
    const { team, queue } = await runner.read(async (reader) => ({
      team: await getTeam(reader, runner.team.name),
      queue: await landingQueue(reader, runner.team.name),
    }));
    if (team.intent) return await fulfil(runner, team.intent);
    if (!team.prepared) return await prepareBase(runner, team);
    // Until the check first passes, each change is tried alone, so that none can slip in behind the one that mends it.
    const batch = queue.slice(0, team.gated ? BATCH : 1);
    const commits = [team.tip, ...batch.map(({ attempt }) => attempt.commit)].filter((commit) => commit !== null);
    if (team.remote) await runner.result?.fetch(commits);
    const began = awakeNow();
    await landChain(runner, team, await buildChain(runner, team, batch));
    runner.landingMs = awakeNow() - began;
    runner.troubles = 0;
  } catch (error) {
    if (!runner.departure) await meetTrouble(runner, error);
  }
}

/** Of tasks that end together, the first would else have a check to itself, and the rest would wait for that. */
async function gather(calls: Promise<unknown>[]): Promise<void> {
  if (calls.length > 0) await Promise.race([Promise.allSettled(calls), delay(GATHER_MS, undefined, { ref: false })]);
}

async function landChain(runner: Runner, team: Team, chain: Link[]): Promise<void> {
  const command = runner.settings.check;
  if (command === null || headOf(chain) === undefined) return commit(runner, team, chain, false);
  const checkFirst = (count: number, wasRed = false): Promise<Checked> => {
    const links = chain.slice(0, count);
    const on = { commit: headOf(links) ?? team.tip ?? "" };
    return check(runner, { command, on, tasks: links.map(({ task }) => task.id) }, wasRed);
  };
  if ((await checkFirst(chain.length)).passed) return commit(runner, team, chain, true);
  if (!team.gated) return commit(runner, team, chain, false);

  // The first `green` links pass, and the first `red` do not.
  let [green, red] = [0, chain.length];
  while (red - green > 1) {
    const middle = Math.floor((green + red) / 2);
    if ((await checkFirst(middle)).passed) green = middle;
    else red = middle;
  }
  const again = await checkFirst(red, true);
  if (again.passed) return commit(runner, team, chain.slice(0, red), true);
  const culprit = chain[green];
  if (culprit && (green === 0 || (await intend(runner, team, chain.slice(0, green), true)))) {
    await reject(runner, culprit, redCheck(again));
  }
}

async function commit(runner: Runner, team: Team, links: Link[], verified: boolean): Promise<void> {
  if (links.length > 0) await intend(runner, team, links, verified);
}

/** Lands the links, unless one has left the queue, or the check has changed, since they were tried. */
async function intend(runner: Runner, team: Team, links: Link[], verified: boolean): Promise<boolean> {
  const from = team.tip ?? "";
  const landings = links.map(({ attempt, task, commit }) => ({ attempt: attempt.id, task: task.id, commit }));
  const intent = { from, to: headOf(links) ?? from, verified, landings };
  if (intent.to !== from) await runner.result?.offer(intent.to);
  const intended = await runner.write(async (tx) => {
    const current = await heldQueue(tx, team.name, runner.id);
    return current.prepared && intendLanding(tx, current, intent);
  });
  if (!intended) return false;
  await fulfil(runner, intent);
  // These refs hold nothing that the result does not have now, and git slows down as refs pile up.
  const spent = links.flatMap(({ task }) => (task.work && task.expects !== "answer" ? task.work.ref : []));
  if (spent.length > 0) runner.background(async () => runner.result?.drop(spent).catch(() => {}));
  return true;
}

/** Moves the result as the board says that it will. Each step may have been done already, before a crash. */
async function fulfil(runner: Runner, intent: LandingIntent): Promise<void> {
  if (intent.to !== intent.from) {
    await runner.result?.advance(intent.from, intent.to);
    await noteLeaks(runner, intent);
    // Whoever sees a task as done must find it on the branch.
    await publish(runner, intent.to);
  }
  await runner.write(async (tx, { name }) => {
    const team = await heldQueue(tx, name, runner.id);
    if (team.intent) await completeLanding(tx, team, team.intent);
  });
}

async function noteLeaks(runner: Runner, { from, to }: LandingIntent): Promise<void> {
  const { result, team, secrets } = runner;
  if (!result) return;
  const added = await versionsAdded(result.repository, from, to);
  const leaks = await holdingSecrets(result.repository, added, secrets.spellings(), team.base ?? from);
  if (leaks.length > 0) await runner.write(async (tx) => recordLeaks(tx, team.name, leaks));
}

/** Lets the public branch follow, and says once if it cannot. */
export async function publish(runner: Runner, tip: string): Promise<void> {
  const obstacle = (await runner.result?.publish(tip)) ?? null;
  if (obstacle !== null && obstacle !== runner.unpublished) runner.warn(obstacle);
  runner.unpublished = obstacle;
}
