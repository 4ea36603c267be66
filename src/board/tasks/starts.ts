import { randomUUID } from "node:crypto";
import type { Attempt } from "../../model/attempt.ts";
import type { Member } from "../../model/member.ts";
import { RUNTIME } from "../../model/names.ts";
import { asSeenBy, entrantsOf } from "../../model/races.ts";
import type { Start } from "../../model/scheduler/decisions.ts";
import type { AgentChoice } from "../../model/snapshot.ts";
import { jobOf, type Task } from "../../model/task.ts";
import type { RunnerLease, Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { addMember, moveMember } from "../members/members.ts";
import { attemptsOf, getMember, getTask, updateTask } from "../records.ts";
import { type Claim, OUTSIDE_LEASE_MS } from "./claims.ts";
import { guessesOf } from "./submissions.ts";
import { moveTask } from "./tasks.ts";

// How attempts begin.

/** Where an attempt runs. Without a runner, it lasts as long as its heartbeats do. */
type Place = Pick<Attempt, "runner"> & Partial<Pick<Attempt, "folder" | "base">>;

/** A new claim, with its member as that is now. */
type Taken = Claim & { member: Member };

/** Gives a task that no one holds to a member. */
export async function beginAttempt(
  tx: Tx,
  task: Task,
  member: Member,
  place: Place,
  patch: Partial<Member> = {},
): Promise<Taken> {
  const taken = await addAttempt(tx, task, member, place, patch);
  // A task keeps its status while it is planned, reviewed or verified.
  const work = taken.attempt.job === "work" && { owner: member.name, attempts: task.attempts + 1, entrants: null };
  const held = await moveTask(tx, task, work ? "running" : task.status, null, { attempt: taken.attempt.id, ...work });
  return { ...taken, task: held };
}

/** Sets a member to work and leaves the task as it is, so that several attempts side by side count as one. */
export async function addAttempt(
  tx: Tx,
  task: Task,
  member: Member,
  place: Place,
  patch: Partial<Member> = {},
): Promise<Taken> {
  const { runner } = place;
  const job = jobOf(task);
  const subject = { team: task.team, task: task.id, member: member.name };
  const attempt = await insertAttempt(tx, {
    ...subject,
    ...place,
    job,
    profile: patch.profile === undefined ? member.profile : patch.profile,
    status: "running",
    expiresAt: runner ? null : tx.now + OUTSIDE_LEASE_MS,
  });
  tx.emit(subject, { type: "attempt.started", attempt: attempt.id, job });
  const atWork = { ...patch, task: task.id, runner, nudges: 0, refusals: 0, activity: task.activeForm ?? task.title };
  return { task, attempt, member: await moveMember(tx, member, "working", null, atWork) };
}

export function insertAttempt(
  tx: Tx,
  fields: Pick<Attempt, "team" | "task" | "job" | "member" | "status"> & Partial<Attempt>,
): Promise<Attempt> {
  const row = { token: randomUUID(), cleared: false, passed: false, killed: false, startedAt: tx.now, ...fields };
  return tx.db.insertInto("attempts").values(row).returningAll().executeTakeFirstOrThrow();
}

/** Begins the attempt of one of a race's profiles. The claim has the task as that profile is to see it. */
async function beginRacer(
  tx: Tx,
  { team, id }: Task,
  member: Member,
  place: Place,
  patch: Partial<Member>,
): Promise<Taken> {
  // Another profile may have started in this same transaction.
  const task = await getTask(tx, team, id);
  const left = entrantsOf(task).filter((profile) => profile !== patch.profile);
  const taken = await (task.status === "running" ? addAttempt : beginAttempt)(tx, task, member, place, patch);
  const entered = await updateTask(tx, taken.task, { entrants: left.length > 0 ? left : null });
  return { ...taken, task: asSeenBy(entered, await attemptsOf(tx, task), taken.attempt) };
}

export interface Begun {
  member: Member;
  claim: Claim;
  /** The commit to start from. */
  base: string | null;
  /** The prerequisites' submissions to merge onto `base`, in this order, because they have not landed yet. */
  guesses: Claim[];
  /** Null for a command. */
  choice: AgentChoice | null;
}

type Runner = Pick<RunnerLease, "id" | "host">;

/** Begins the attempts that the scheduler has chosen in this same transaction. */
export async function beginScheduled(tx: Tx, team: Team, { id, host }: Runner, starts: Start[]): Promise<Begun[]> {
  const begun: Begun[] = [];
  for (const { task, member: name, isNew, profile, agent } of starts) {
    const chosen = await (isNew
      ? addMember(tx, team, { name, role: "worker", createdBy: RUNTIME })
      : getMember(tx, team.name, name));
    // A pool worker takes on its task's profile and agent.
    const ofTask = { profile, agent: agent?.name ?? null, model: agent?.model ?? null, fallback: null };
    const patch = chosen.role === "worker" ? { host, ...ofTask } : { host };
    const ready =
      task.status === "todo" ? await moveTask(tx, task, "ready", "its prerequisites are being checked") : task;
    const begin = task.race && jobOf(task) === "work" ? beginRacer : beginAttempt;
    const { member, ...claim } = await begin(tx, ready, chosen, { runner: id }, patch);
    begun.push({ member, claim, base: team.tip, guesses: await guessesOf(tx, task), choice: agent?.choice ?? null });
  }
  return begun;
}

/** Adds a member to the pool before it has a task. Its runner holds it from the start. */
export function addIdleWorker(tx: Tx, team: Team, { id, host }: Runner, name: string): Promise<Member> {
  return addMember(tx, team, { name, role: "worker", createdBy: RUNTIME, status: "idle", runner: id, host });
}
