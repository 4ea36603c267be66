import { setTimeout as delay } from "node:timers/promises";
import type { Installation } from "../actions/context.ts";
import { adoptHandCommits } from "../actions/results/bring-in.ts";
import { resultOf } from "../actions/work.ts";
import { getTeam, settingsOf } from "../board/records.ts";
import { markInterrupted } from "../board/teams/leases.ts";
import { RENEW_MS, runnersOf } from "../board/teams/runners.ts";
import { reopenToCheck } from "../board/teams/verification.ts";
import { isRemoteAway } from "../git/remote.ts";
import { isStale } from "../model/acceptance.ts";
import { isProblem, messageOf } from "../model/errors.ts";
import type { RunnerLease } from "../model/team.ts";
import { awakeNow } from "../process/clock.ts";
import { guardChildren } from "../process/orphans.ts";
import { hasLostCreator } from "../views/liveness.ts";
import { installCommand } from "./commands/executor.ts";
import { openGateway } from "./commands/gateway.ts";
import { type Run, Runner } from "./context.ts";
import { assertDiskSpace } from "./faults.ts";
import { catchUp } from "./landing/catch-up.ts";
import { publish } from "./landing/tip.ts";
import { disown, hasNoUseFor, holderOf, join, leave } from "./lease/lease.ts";
import { needCode, needSandbox } from "./lease/needs.ts";
import { recover } from "./lease/recovery.ts";
import { startUpkeep } from "./lease/upkeep.ts";
import { runLoop } from "./loop.ts";
import { Members } from "./members.ts";
import type { RunOptions } from "./options.ts";

/** Serves a team until it ends, pauses or is interrupted. The board then says which. */
export async function runTeam(outer: Installation, name: string, options: RunOptions): Promise<void> {
  const stored = await outer.store.read((reader) => getTeam(reader, name));
  const result = stored.branch === null ? null : await resultOf(outer, stored);
  let team = result ? await catchUp(outer.store, result, stored) : stored;
  const installation = { ...outer, cwd: result?.repository.root ?? team.folder };
  const leads = !options.joins && options.mode !== "mark-interrupted";
  if (leads && result && (await adoptHandCommits({ ...installation, result, team }, { pushed: true })))
    team = await outer.store.read((reader) => getTeam(reader, name));
  if (leads && team.status === "done" && !options.only && isStale(team.acceptance, team.tip))
    team = await outer.store.write(name, async (tx) => reopenToCheck(tx, await getTeam(tx, name)));
  if (hasNoUseFor(team, options)) {
    // The public branch may be behind: it was checked out when work landed, or other machines did the work.
    if (team.tip && team.remote) await result?.fetch([team.tip]);
    if (team.tip) await result?.publish(team.tip);
    return;
  }
  const gateway = await openGateway(installation, team);
  const run: Run = {
    installation,
    options,
    result,
    gateway,
    unrecorded: new Map(),
    confirmed: !options.confirm,
    tied: !!team.creator && !(await outer.store.read((reader) => hasLostCreator(reader, team, outer.home))),
  };
  try {
    let former: string | null = null;
    for (let gone = false; !gone && !options.signal?.aborted; ) {
      const runner = await enter(run, team.name, former);
      if (!runner) return;
      gone = await serve(runner).catch((error) => {
        void disown(runner, runner.id);
        throw error;
      });
      former = runner.id;
    }
  } finally {
    gateway.close();
    for (const { member, work } of run.unrecorded.values())
      options.say?.(
        `The board has not heard of the last work of ${member}. It is on ${work.ref} in ${installation.cwd}.`,
      );
  }
}

/**
 * Recovers what dead runners left, and joins the team. `former` is the lease that this run has lost, if any: then it
 * keeps trying until the database or the remote is back. Returns null if there is nothing for a runner to do.
 */
async function enter(run: Run, name: string, former: string | null): Promise<Runner | null> {
  const { installation, options, result, unrecorded } = run;
  const { store } = installation;
  for (let tries = 0; !options.signal?.aborted && !(former && options.drain?.aborted); tries++) {
    try {
      const { runner, dead } = await store.read(async (reader) => {
        const team = await getTeam(reader, name);
        const runner = new Runner(run, team, await settingsOf(reader, team));
        if (former !== null) runner.patientUntil = awakeNow() + 3 * RENEW_MS;
        const leases = await runnersOf(reader, name);
        return { runner, dead: leases.filter((lease) => runner.isLost(lease, reader.now)) };
      });
      await needSandbox(runner);
      if (former === null) await needCode(runner);
      else if (runner.team.wish !== "stop") await result?.reachRemote();
      await assertDiskSpace(runner);
      if (dead.length > 0) await recoverAll(runner, dead);
      if (options.mode === "mark-interrupted") {
        await store.write(name, (tx) => markInterrupted(tx, holderOf(runner)));
        return null;
      }
      for (const { work } of unrecorded.values()) await result?.keep(work.ref, work.commit).catch(() => {});
      await join(runner, former);
      if (former !== null) options.say?.("This runner has joined again.");
      return runner;
    } catch (error) {
      if (former === null || !mayComeBack(installation, error)) throw error;
      if (tries === 0) options.say?.(`It cannot join yet, and keeps trying: ${messageOf(error)}`);
      await delay(RENEW_MS / 5);
    }
  }
  return null;
}

async function recoverAll(runner: Runner, dead: RunnerLease[]): Promise<void> {
  const endChildren = await guardChildren(runner.id);
  try {
    for (const lease of dead) await recover(runner, lease, runner.options.mode === "mark-interrupted");
  } finally {
    await endChildren();
  }
}

/** Whether an error is that of a server which may come back. */
function mayComeBack({ store }: Installation, error: unknown): boolean {
  return isRemoteAway(error) || (store.kind === "postgres" && isProblem(error, "unavailable"));
}

/** One lease, from its first snapshot to its last write. Returns false if the runner should join again. */
async function serve(runner: Runner): Promise<boolean> {
  const { signal, drain } = runner.options;
  const endChildren = await guardChildren(runner.id);
  const members = new Members(runner);
  const endUpkeep = startUpkeep(runner, members);
  const unwatch = runner.installation.store.watch(runner.team.name, () => runner.wake());
  const unshare = runner.options.slots?.onRelease(() => runner.wake());
  const listening = new AbortController();
  const interrupt = (): void => runner.depart({ why: "interrupted", reason: "its runner was told to stop" });
  signal?.addEventListener("abort", interrupt, listening);
  drain?.addEventListener("abort", () => runner.wake(), listening);
  // The loop may hang on a database that is away, and the agents must stop all the same.
  runner.signal.addEventListener("abort", () => members.haltAll());
  if (signal?.aborted) interrupt();
  try {
    // This comes after joining, since `clean` removes the files of a team that has no runner.
    await installCommand(runner);
    const departure = await runLoop(runner, members);
    members.haltAll();
    await runner.finishJobs();
    await members.closeAll();
    const shown = departure.why !== "lost" && (await showResult(runner));
    await runner.finishJobs();
    // A team that others have ended is not handed over until its result is here.
    if (departure.why === "lost" || (departure.why === "ended" && !shown)) return false;
    if (departure.why !== "crashed")
      return await leave(runner, departure).catch((error) => rejoinIfLost(runner, error));
    await leave(runner, departure).catch(() => {});
    throw departure.error;
  } finally {
    listening.abort();
    unwatch();
    unshare?.();
    endUpkeep();
    await endChildren();
  }
}

/**
 * Brings this clone's public branch up to date: the last landing may have been another machine's, or cut short.
 * False if the remote is away.
 */
async function showResult(runner: Runner): Promise<boolean> {
  try {
    const { tip, prepared } = await runner.read((reader) => getTeam(reader, runner.team.name));
    if (tip === null || !prepared) return true;
    await runner.result?.fetch([tip]);
    await publish(runner, tip);
    return true;
  } catch (error) {
    if (!isProblem(error)) throw error;
    runner.warn(error.message);
    return !isRemoteAway(error);
  }
}

function rejoinIfLost({ installation }: Runner, error: unknown): false {
  if (isProblem(error, "stale") || mayComeBack(installation, error)) return false;
  throw error;
}
