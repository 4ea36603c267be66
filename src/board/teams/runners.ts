import { Problem } from "../../model/errors.ts";
import type { RunnerLease, Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { returnMail } from "../mail/delivery.ts";
import { moveMember } from "../members/members.ts";
import { stopMember } from "../members/roster.ts";
import type { Stop } from "../members/stopping.ts";
import { attemptsIn, getMember, getTask, getTeam, membersOf, rowsOf, updateAttempt } from "../records.ts";
import { OUTSIDE_LEASE_MS } from "../tasks/claims.ts";
import { type Setback, sendBack } from "../tasks/setbacks.ts";
import { changeTask } from "../tasks/tasks.ts";
import { releaseLanding } from "./checks.ts";
import { stampOutages } from "./outages.ts";

// A row of `runners` is a lease: a runner's right to its members, its attempts and perhaps the landing queue.

/** How long a runner on another machine may stay silent before its work is taken up. */
export const LEASE_MS = 30_000;
export const RENEW_MS = 5_000;

export function runnersOf({ db }: Reader, team: string): Promise<RunnerLease[]> {
  return db.selectFrom("runners").selectAll().where("team", "=", team).execute();
}

export async function addRunner(
  tx: Tx,
  runner: Omit<RunnerLease, "expiresAt">,
  withheld: string[] = [],
): Promise<void> {
  await shortenLeases(tx, runner.team);
  await stampOutages(tx);
  await tx.db
    .insertInto("runners")
    .values({ ...runner, expiresAt: tx.now + LEASE_MS })
    .execute();
  tx.emit(
    { team: runner.team },
    { type: "runner.joined", runner: runner.id, host: runner.host, ...(withheld.length > 0 && { withheld }) },
  );
}

const TIDYING = "tidying-";

/** Keeps runners out while a team's files are removed. It is a lease, so that a process that dies holds up no one. */
export async function beginTidying(tx: Tx, holder: Omit<RunnerLease, "id" | "workers" | "expiresAt">): Promise<string> {
  const lease = { ...holder, workers: 0, id: `${TIDYING}${crypto.randomUUID()}`, expiresAt: tx.now + LEASE_MS };
  await tx.db.insertInto("runners").values(lease).execute();
  return lease.id;
}

export async function endTidying({ db }: Tx, id: string): Promise<void> {
  await db.deleteFrom("runners").where("id", "=", id).execute();
}

/** Refuses to go on if one of a team's live leases is that of `beginTidying`. */
export function refuseWhileTidying(alive: readonly RunnerLease[]): void {
  const lease = alive.find(({ id }) => id.startsWith(TIDYING));
  if (!lease) return;
  const cause = `team "${lease.team}" is being cleaned or deleted, by process ${lease.pid} on ${lease.host}.`;
  throw new Problem("refused", `${cause} Try again when that has ended.`);
}

const leaseLost = (): Problem =>
  new Problem("stale", "this runner was given up for lost, and its work has gone to others.");

export async function heldLease({ db }: Reader, id: string): Promise<RunnerLease> {
  return db.selectFrom("runners").selectAll().where("id", "=", id).executeTakeFirstOrThrow(leaseLost);
}

/** The team of a runner. Like `heldLease`, it refuses a runner whose lease has been taken from it. */
export async function leasedTeam({ db }: Reader, id: string): Promise<Team> {
  const name = db.selectFrom("runners").select("team").where("id", "=", id);
  return db.selectFrom("teams").selectAll().where("name", "=", name).executeTakeFirstOrThrow(leaseLost);
}

export async function renewLease(tx: Tx, id: string): Promise<void> {
  const lease = await heldLease(tx, id);
  const expiresAt = tx.now + LEASE_MS;
  const sinceRenewal = expiresAt - lease.expiresAt;
  if (sinceRenewal < 0) {
    // The clock has been set back. Shortening the other runners' leases keeps them from shifting the delays again.
    await shiftDelays(tx, lease.team, sinceRenewal);
    await shortenLeases(tx, lease.team);
  }
  await stampOutages(tx);
  await tx.db.updateTable("runners").set({ expiresAt }).where("id", "=", id).execute();
  // A long gap between renewals means that the machine slept. Outside workers' claims get that time back.
  const asleep = sinceRenewal - 2 * RENEW_MS;
  if (asleep > 0) {
    const outside = tx.db.updateTable("attempts").set((row) => ({ expiresAt: row("expiresAt", "+", asleep) }));
    await outside.where("team", "=", lease.team).where("status", "=", "running").where("runner", "is", null).execute();
  }
  await expireOutsiders(tx, lease.team);
}

/** Cuts each lease that has more than `LEASE_MS` left, which happens when the clock has been set back. */
async function shortenLeases({ db, now }: Tx, team: string): Promise<void> {
  const expiresAt = now + LEASE_MS;
  await db
    .updateTable("runners")
    .set({ expiresAt })
    .where("team", "=", team)
    .where("expiresAt", ">", expiresAt)
    .execute();
}

/** Shifts the start of each task that was scheduled with a delay. A task that was given a time of day keeps it. */
async function shiftDelays(tx: Tx, team: string, byMs: number): Promise<void> {
  const scheduled = rowsOf(tx, "tasks", team).where("notBefore", "is not", null);
  for (const task of await scheduled.where("delayed", "=", true).execute())
    await changeTask(tx, task, { notBefore: Number(task.notBefore) + byMs }, "the clock was set back");
}

/** Takes back the tasks of outsiders whose heartbeats have stopped. Their folders are left as they are. */
export async function expireOutsiders(tx: Tx, name: string): Promise<void> {
  const running = rowsOf(tx, "attempts", name).where("status", "=", "running");
  const latest = tx.now + OUTSIDE_LEASE_MS;
  const due = running.where((row) => row("expiresAt", "<=", tx.now).or("expiresAt", ">", latest));
  for (const attempt of await due.execute()) {
    // A claim has more than its full length to go only if the clock has been set back.
    if (Number(attempt.expiresAt) > latest) {
      await updateAttempt(tx, attempt, { expiresAt: latest });
      continue;
    }
    const reason = `${attempt.member} sent no heartbeat${attempt.folder ? `; its files are in ${attempt.folder}` : ""}`;
    const claim = { task: await getTask(tx, name, attempt.task), attempt };
    await sendBack(tx, await getTeam(tx, name), claim, { outcome: "interrupted", reason });
  }
}

/**
 * Takes over a dead runner's lease, so that one runner alone saves its workspaces. If that one dies too, the next
 * finds the same lease, dead again.
 */
export async function adoptLease(
  tx: Tx,
  dead: RunnerLease,
  successor: Pick<RunnerLease, "pid" | "started">,
): Promise<boolean> {
  const lease = tx.db
    .updateTable("runners")
    .set({ ...successor, expiresAt: tx.now + LEASE_MS })
    .where("id", "=", dead.id);
  const unchanged = lease.where("pid", "=", dead.pid).where("started", "=", dead.started);
  return (await unchanged.executeTakeFirst()).numUpdatedRows > 0;
}

/** What becomes of the work of a runner that is removed. */
export interface Removal extends Pick<Setback, "outcome" | "reason" | "hold"> {
  /** The runner died or was cut off. */
  lost?: boolean;
  /** Why its pool workers stop. Default: `runner-left`. */
  cause?: Stop["cause"];
}

/** Gives back all that a runner held: its attempts, its members and their mail, and the landing queue. */
export async function removeRunner(
  tx: Tx,
  team: Team,
  lease: RunnerLease,
  { lost, cause = "runner-left", ...setback }: Removal,
): Promise<void> {
  for (const attempt of await attemptsIn(tx, team.name, "running")) {
    if (attempt.runner === lease.id)
      await sendBack(tx, team, { task: await getTask(tx, team.name, attempt.task), attempt }, setback);
  }
  const held = (await membersOf(tx, team.name)).filter((member) => member.runner === lease.id);
  for (const member of held) {
    await returnMail(tx, team.name, member.name, setback.reason, false);
    await moveMember(tx, member, member.status === "stopped" ? "stopped" : "idle", null, {
      runner: null,
      wish: member.wish === "cancel" ? null : member.wish,
    });
  }
  for (const { name } of held.filter(({ role }) => role === "worker")) {
    await stopMember(tx, team, await getMember(tx, team.name, name), { cause, reason: setback.reason });
  }
  await releaseLanding(tx, await getTeam(tx, team.name), lease.id);
  await tx.db.deleteFrom("runners").where("id", "=", lease.id).execute();
  tx.emit({ team: team.name }, { type: lost ? "runner.lost" : "runner.left", runner: lease.id, host: lease.host });
}
