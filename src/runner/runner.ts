import { setTimeout as delay } from "node:timers/promises";
import type { Installation } from "../actions/context.ts";
import { adoptHandCommits } from "../actions/results/bring-in.ts";
import { resultOf } from "../actions/work.ts";
import { getTeam, settingsOf } from "../board/records.ts";
import { type Departure, joinTeam, leaveTeam, markInterrupted } from "../board/teams/leases.ts";
import { RENEW_MS, runnersOf } from "../board/teams/runners.ts";
import { reopenToCheck } from "../board/teams/verification.ts";
import { isRemoteAway } from "../git/remote.ts";
import type { Result } from "../git/result/result.ts";
import { withheldVariables } from "../guard/secrets/environment.ts";
import { isStale } from "../model/acceptance.ts";
import { isProblem, messageOf } from "../model/errors.ts";
import type { Team } from "../model/team.ts";
import { hasEnded } from "../model/transitions.ts";
import { awakeNow } from "../process/clock.ts";
import { guardChildren } from "../process/orphans.ts";
import { hasLostCreator } from "../views/liveness.ts";
import { installCommand } from "./commands/executor.ts";
import { openGateway } from "./commands/gateway.ts";
import { type Run, Runner } from "./context.ts";
import { assertCodeIsHere, assertDiskSpace, assertSandbox } from "./faults.ts";
import { catchUp } from "./landing/restored-board.ts";
import { publish } from "./landing/tip.ts";
import { disown, holderOf, recover } from "./lease/recovery.ts";
import { startTimers } from "./lease/timers.ts";
import { runLoop } from "./loop.ts";
import { Members } from "./members.ts";
import type { RunOptions } from "./options.ts";

/** Serves a team until it ends, pauses or is interrupted. The board then says which. */
export async function runTeam(outer: Installation, name: string, options: RunOptions): Promise<void> {
  const stored = await outer.store.read((reader) => getTeam(reader, name));
  const result = stored.branch === null ? null : await resultOf(outer, stored);
  const installation = { ...outer, cwd: result?.repository.root ?? stored.folder };
  const team = await reconcile(installation, result, stored, options);
  if (needsNoRunner(team, options)) {
    // The result branch may be behind: it was checked out when work landed, or other machines did the work.
    if (!result || !team.tip) return;
    await result.fetch([team.tip]);
    await result.publish(team.tip);
    return;
  }
  const run: Run = {
    installation,
    options,
    result,
    unrecorded: new Map(),
    confirmed: !options.confirm,
    stopsWithCreator: !!team.creator && !(await outer.store.read((reader) => hasLostCreator(reader, team, outer.home))),
    gateway: await openGateway(installation, team),
  };
  try {
    // A runner that has lost its lease, say because the database was away, joins again under a new one.
    let formerLease: string | null = null;
    while (!options.signal?.aborted) {
      const runner = await joinWhenPossible(run, team.name, formerLease);
      if (!runner || (await serve(runner)) === "left") return;
      formerLease = runner.id;
    }
  } finally {
    run.gateway.close();
    for (const { member, work } of run.unrecorded.values())
      options.say?.(
        `The board has not heard of the last work of ${member}. It is on ${work.ref} in ${installation.cwd}.`,
      );
  }
}

/** Tells the board of what has happened in the repository while no runner was there. Returns the team as it is then. */
async function reconcile(
  installation: Installation,
  result: Result | null,
  stored: Team,
  options: RunOptions,
): Promise<Team> {
  const { store } = installation;
  const { name } = stored;
  let team = result ? await catchUp(store, result, stored) : stored;
  if (options.joins || options.mode === "mark-interrupted") return team;
  if (result && (await adoptHandCommits({ ...installation, result, team }, { pushed: true })))
    team = await store.read((reader) => getTeam(reader, name));
  // A verdict holds for one commit, so a finished team whose result has changed since is judged again.
  if (team.status !== "done" || options.only || !isStale(team.acceptance, team.tip)) return team;
  return store.write(name, async (tx) => reopenToCheck(tx, await getTeam(tx, name)));
}

function needsNoRunner(team: Team, { up, joins }: RunOptions): boolean {
  return !up && (joins ? hasEnded(team.status) : team.status === "done" && team.prepared);
}

/** A first join fails at once. After a lost lease, this keeps trying until the database or the remote is back. */
async function joinWhenPossible(run: Run, name: string, formerLease: string | null): Promise<Runner | null> {
  if (formerLease === null) return join(run, name, null);
  const { signal, drain, say } = run.options;
  for (let tries = 0; !signal?.aborted && !drain?.aborted; tries++) {
    try {
      const runner = await join(run, name, formerLease);
      say?.("This runner has joined again.");
      return runner;
    } catch (error) {
      if (!mayComeBack(run.installation, error)) throw error;
      if (tries === 0) say?.(`It cannot join yet, and keeps trying: ${messageOf(error)}`);
      await delay(RENEW_MS / 5);
    }
  }
  return null;
}

/** Recovers what dead runners have left, and takes a lease. Returns null if the recovery was all that was asked for. */
async function join(run: Run, name: string, formerLease: string | null): Promise<Runner | null> {
  const { installation, options, result } = run;
  const { store } = installation;
  const onlyRecovers = options.mode === "mark-interrupted";
  const { runner, dead } = await store.read(async (reader) => {
    const team = await getTeam(reader, name);
    const runner = new Runner(run, team, await settingsOf(reader, team));
    if (formerLease !== null) runner.patientUntil = awakeNow() + 3 * RENEW_MS;
    return { runner, dead: (await runnersOf(reader, name)).filter((lease) => runner.isLost(lease, reader.now)) };
  });
  await assertSandbox(runner);
  if (formerLease === null) await assertCodeIsHere(runner);
  else if (runner.team.wish !== "stop") await result?.tip();
  await assertDiskSpace(runner);

  if (dead.length > 0) {
    const endChildren = await guardChildren(runner.id);
    try {
      for (const lease of dead) await recover(runner, lease, onlyRecovers);
    } finally {
      await endChildren();
    }
  }
  if (onlyRecovers) return store.write(name, (tx) => markInterrupted(tx, holderOf(runner))).then(() => null);

  // Work that was saved while the lease was lost may not have reached the remote.
  for (const { work } of run.unrecorded.values()) await result?.keep(work.ref, work.commit).catch(() => {});
  const arrival = {
    former: formerLease,
    resumes: formerLease === null && !options.joins,
    withheld: withheldVariables(installation.env, runner.settings),
    hasNoUseFor: (team: Team) => needsNoRunner(team, options),
  };
  await store.write(name, (tx) => joinTeam(tx, holderOf(runner), arrival));
  run.unrecorded.clear();
  return runner;
}

/** One lease, from its first snapshot to its last write. */
async function serve(runner: Runner): Promise<"left" | "join-again"> {
  const { signal, drain } = runner.options;
  const members = new Members(runner);
  const wake = (): void => runner.wake();
  const interrupt = (): void => runner.depart({ why: "interrupted", reason: "its runner was told to stop" });
  const listening = new AbortController();
  signal?.addEventListener("abort", interrupt, listening);
  drain?.addEventListener("abort", wake, listening);
  // The loop may hang on a database that is away, and the agents must stop all the same.
  runner.signal.addEventListener("abort", () => members.haltAll());
  if (signal?.aborted) interrupt();
  const cleanUps: (() => unknown)[] = [
    () => listening.abort(),
    runner.installation.store.watch(runner.team.name, wake),
    startTimers(runner, members),
  ];
  if (runner.options.slots) cleanUps.push(runner.slots.onRelease(wake));
  try {
    cleanUps.push(await guardChildren(runner.id));
    // This comes after joining, since `clean` removes the files of a team that has no runner.
    await installCommand(runner);
    const departure = await runLoop(runner, members);
    members.haltAll();
    await runner.finishJobs();
    await members.closeAll();
    return await leave(runner, departure);
  } catch (error) {
    cleanUps.push(() => void disown(runner, runner.id));
    throw error;
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Gives up the lease, with all that it holds. If new work has come meanwhile, the runner is to join again. */
async function leave(runner: Runner, departure: Departure): Promise<"left" | "join-again"> {
  const hasResult = departure.why !== "lost" && (await updateResultBranch(runner));
  await runner.finishJobs();
  // A team that others have ended is not handed over until its result is here.
  if (departure.why === "lost" || (departure.why === "ended" && !hasResult)) return "join-again";
  let hasLeft = false;
  try {
    hasLeft = await runner.write((tx, team) => leaveTeam(tx, team, holderOf(runner), departure));
    runner.run.unrecorded.clear();
  } catch (error) {
    const isLost = isProblem(error, "stale") || mayComeBack(runner.installation, error);
    if (!isLost && departure.why !== "crashed") throw error;
  }
  if (departure.why === "crashed") throw departure.error;
  return hasLeft ? "left" : "join-again";
}

/** The last landing may have been another machine's, or cut short. Returns false if the remote is away. */
async function updateResultBranch(runner: Runner): Promise<boolean> {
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

/** Whether an error is that of a server which may come back. */
function mayComeBack({ store }: Installation, error: unknown): boolean {
  return isRemoteAway(error) || (store.kind === "postgres" && isProblem(error, "unavailable"));
}
