import { randomUUID } from "node:crypto";
import type { SelectQueryBuilder } from "kysely";
import { Problem } from "../../model/errors.ts";
import { jobOf, PERSON } from "../../model/rights.ts";
import type { Attempt, Member, Task } from "../../model/state.ts";
import { touchesOverlap } from "../../model/touches.ts";
import type { TaskStatus } from "../../model/transitions.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import type { Tables } from "../../store/tables.ts";
import { moveMember } from "../members/members.ts";
import { getTask, openAttemptsOf, tasksIn } from "../records.ts";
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

function queue(tx: Tx, team: string, status: TaskStatus, size: number): SelectQueryBuilder<Tables, "tasks", Task> {
  const tasks = tx.db.selectFrom("tasks").selectAll().where("team", "=", team).where("status", "=", status);
  return tasks.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq").limit(size);
}

/** The tasks in one status that may be taken now, best first: by priority, then longest chain, then age. */
export async function* claimable(tx: Tx, team: string, status: "review" | "triage" | "ready"): AsyncGenerator<Task> {
  const seen = new Set<number>();
  let busy: Task[] | undefined;
  // The first will nearly always do. Each page starts at the front again, since tasks leave the queue on the way.
  for (let size = 1; ; size *= 16) {
    const page = await queue(tx, team, status, size).execute();
    for (const task of page) {
      if (seen.has(task.seq)) continue;
      seen.add(task.seq);
      if (task.attempt !== null || task.unmet > 0 || task.reviewer === PERSON || (task.notBefore ?? 0) > tx.now)
        continue;
      if (status === "ready" && task.touches.length > 0) {
        busy ??= await tasksIn(tx, team, ["running", "landing"]);
        if (busy.some((other) => touchesOverlap(task.touches, other.touches))) continue;
      }
      yield task;
      // The caller may have started this task, so the list of busy tasks must be read again.
      if (task.touches.length > 0) busy = undefined;
    }
    if (page.length < size) return;
  }
}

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
