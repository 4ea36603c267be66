import { randomUUID } from "node:crypto";
import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import { jobOf, type Task } from "../../model/task.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { moveMember } from "../members/members.ts";
import { getTask, openAttemptsOf } from "../records.ts";
import { moveTask } from "./tasks.ts";

/** A task, with the attempt that holds it. */
export interface Claim {
  task: Task;
  attempt: Attempt;
}

/** What proves that a caller holds a task. */
export interface Ticket {
  team: string;
  task: string;
  token: string;
}

/** How long an outsider's claim lasts without a heartbeat. */
export const OUTSIDE_LEASE_MS = 15 * 60_000;

/** Where an attempt runs. Without a runner, it lasts as long as its heartbeats do. */
type Place = Pick<Attempt, "runner"> & Partial<Pick<Attempt, "folder" | "base">>;

/** Gives a task that no one holds to a member. */
export async function beginAttempt(
  tx: Tx,
  task: Task,
  member: Member,
  place: Place,
  patch: Partial<Member> = {},
): Promise<Claim> {
  const job = jobOf(task);
  const attempt = await addAttempt(tx, task, member, { ...place, job }, patch);
  const work = job === "work" && { owner: member.name, attempts: task.attempts + 1, entrants: null };
  const held = await moveTask(tx, task, work ? "running" : task.status, null, { attempt: attempt.id, ...work });
  return { task: held, attempt };
}

/** Sets one more member to work on a task that is under way. It spends none of the task's attempts. */
export async function beginRivalAttempt(
  tx: Tx,
  task: Task,
  member: Member,
  place: Place,
  patch: Partial<Member> = {},
): Promise<Claim> {
  const open = (await openAttemptsOf(tx, task)).filter(({ job }) => job === "work");
  if (open.length === 0)
    throw new Problem(
      "refused",
      `task "${task.id}" ${inWords(task.status)}, so no attempt is under way to compete with.`,
    );
  if (open.some((attempt) => attempt.member === member.name))
    throw new Problem("refused", `${member.name} has an attempt at task "${task.id}" already.`);
  if (task.unmet > 0)
    throw new Problem("refused", `task "${task.id}" has started on a guess, and takes no rival until that has landed.`);
  if (task.workspace !== "repository")
    throw new Problem("refused", `task "${task.id}" has a single folder, which two attempts cannot share.`);
  return { task, attempt: await addAttempt(tx, task, member, { ...place, job: "work" }, patch) };
}

async function addAttempt(
  tx: Tx,
  task: Task,
  member: Member,
  { job, runner, folder = null, base = null }: Place & Pick<Attempt, "job">,
  patch: Partial<Member>,
): Promise<Attempt> {
  const begun = {
    team: task.team,
    task: task.id,
    job,
    member: member.name,
    profile: patch.profile === undefined ? member.profile : patch.profile,
    token: randomUUID(),
    runner,
    status: "running" as const,
    expiresAt: runner ? null : tx.now + OUTSIDE_LEASE_MS,
    folder,
    base,
    cleared: false,
    passed: false,
    killed: false,
    startedAt: tx.now,
  };
  const attempt = await tx.db.insertInto("attempts").values(begun).returningAll().executeTakeFirstOrThrow();
  tx.emit(
    { team: task.team, task: task.id, member: member.name },
    { type: "attempt.started", attempt: attempt.id, job },
  );
  const activity = task.activeForm ?? task.title;
  await moveMember(tx, member, "working", null, { ...patch, task: task.id, runner, nudges: 0, refusals: 0, activity });
  return attempt;
}

/** The claim behind a token. Every write of an attempt starts here, so that a stale one changes nothing. */
export async function heldClaim(reader: Reader, { team, task: id, token }: Ticket): Promise<Claim> {
  const task = await getTask(reader, team, id);
  const attempt = (await openAttemptsOf(reader, task)).find((attempt) => attempt.token === token);
  if (attempt?.status === "running") return { task, attempt };
  throw new Problem(
    "stale",
    `that token does not hold task "${id}", which ${inWords(task.status)}. The attempt is over.`,
  );
}

export function ticketOf({ team, task, token }: Attempt): Ticket {
  return { team, task, token };
}

/** The claim that a member is working on, if any. */
export async function claimOf(reader: Reader, member: Member): Promise<Claim | null> {
  const task = member.task === null ? undefined : await getTask(reader, member.team, member.task);
  const open = task ? await openAttemptsOf(reader, task) : [];
  const attempt = open.findLast((attempt) => attempt.status === "running" && attempt.member === member.name);
  return task && attempt ? { task, attempt } : null;
}
