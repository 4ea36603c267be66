import { LEASE_MS, RENEW_MS, renewLease } from "../../board/teams/runners.ts";
import { chargeTime } from "../../board/teams/spending.ts";
import { awakeNow, awakeTimeout } from "../../process/clock.ts";
import { endChildrenOf } from "../../process/orphans.ts";
import type { Runner } from "../context.ts";
import { pauseIfDiskFull } from "../faults.ts";
import type { Operation } from "../member/operation.ts";
import type { Members } from "../members.ts";

/** How often working time is booked, and so by how much a budget in minutes can be overshot. */
const TICK_MS = 1_000;
/** A runner that has not renewed its lease for this long stops its agents, before another machine takes up their work. */
const GIVE_UP_MS = LEASE_MS - 2 * RENEW_MS;
/** How much work a machine that is lost for good can take with it. */
const CHECKPOINT_MS = 60_000;

/** Starts what a runner does by the clock: renew its lease, book time, watch the disk, save work. Returns how to stop. */
export function startTimers(runner: Runner, members: Members): () => void {
  let cancelDeadline = (): void => {};
  function setDeadline(renewedAt: number): void {
    cancelDeadline();
    // On SQLite all runners are on one machine, where a lease lasts as long as its process.
    if (runner.installation.store.kind === "postgres")
      cancelDeadline = awakeTimeout(GIVE_UP_MS - (awakeNow() - renewedAt), giveUp);
  }
  function giveUp(): void {
    if (runner.departure) return;
    runner.depart({ why: "lost", reason: "it could not renew its lease in time" });
    // An orderly end would wait for the database, and an agent may not heed a request to stop.
    runner.background(endChildrenOf(runner.id));
  }
  async function renew(): Promise<void> {
    const began = awakeNow();
    await runner.write((tx) => renewLease(tx, runner.id));
    setDeadline(began);
  }
  let ticked = awakeNow();
  function tick(): void {
    if (runner.isDoing("time")) return;
    const elapsed = Math.round(awakeNow() - ticked);
    ticked += elapsed;
    const active = runner.isDoing("landing") || runner.othersAreWorking || atWork(members).length > 0;
    if (!active || runner.departure) return;
    runner.job("time", async () => {
      await bookTime(runner, members, elapsed);
      if (runner.team.status === "running") await pauseIfDiskFull(runner);
    });
  }
  async function checkpoint(): Promise<void> {
    for (const { attempt } of members.all) await attempt?.checkpoint();
  }
  setDeadline(awakeNow());
  const timers = [setInterval(() => runner.job("lease", renew), RENEW_MS), setInterval(tick, TICK_MS)];
  if (runner.team.remote) timers.push(setInterval(() => runner.job("checkpoints", checkpoint), CHECKPOINT_MS));
  return () => {
    for (const timer of timers) clearInterval(timer);
    cancelDeadline();
  };
}

/** The members whose time counts towards a budget now. */
function atWork(members: Members): { name: string; operation: Operation }[] {
  return members.all.flatMap(({ name, operation }) =>
    operation && !operation.isWaiting && !operation.signal.aborted ? { name, operation } : [],
  );
}

/** Charges the time that has passed, and halts the members whose budget has run out. */
async function bookTime(runner: Runner, members: Members, elapsed: number): Promise<void> {
  const working = atWork(members).map((member) => ({ ...member, activeMs: member.operation.takeTime() }));
  const overruns = await runner.write((tx, team) => chargeTime(tx, team, runner.id, elapsed, working));
  for (const { name, operation } of working) {
    const overrun = overruns.get(name);
    if (overrun) operation.halt({ stop: "overrun", overrun });
  }
}
