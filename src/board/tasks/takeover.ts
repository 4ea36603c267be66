// A person takes a task over from the agents, and hands it back.

import { type Attempt, isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { isBeingLanded } from "../../model/gates.ts";
import type { Member } from "../../model/member.ts";
import { freeName, USER } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
import type { Task, Work } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { withdrawAsksAbout } from "../asks/asks.ts";
import { addMember } from "../members/members.ts";
import { findMember, getMember, openAttemptsOf, rowsOf, updateAttempt, updateTask } from "../records.ts";
import { reopenTeam } from "../teams/teams.ts";
import { type Claim, heldClaim, type Ticket } from "./claims.ts";
import { endAttempt } from "./endings.ts";
import { sendBack, withdrawDependants } from "./setbacks.ts";
import { beginAttempt } from "./starts.ts";
import { addComment, afresh, moveTask, refuseIfSplit, unheld } from "./tasks.ts";

/** The attempt by which a person holds a task, if one does. */
async function takenAttempt(reader: Reader, task: Task): Promise<Attempt | undefined> {
  return (await openAttemptsOf(reader, task)).find((attempt) => attempt.status === "running" && isByHand(attempt));
}

/**
 * Ends all attempts at a task, and begins the person's in the same step, so that no agent can come in between. The task
 * keeps its owner until `recordTakenFolder`, and so still gets the work that the stopped agent saves.
 */
export async function takeTask(tx: Tx, team: Team, task: Task): Promise<Claim> {
  const held = await takenAttempt(tx, task);
  if (held) return { task, attempt: held };
  if (task.status === "done" || isBeingLanded(team, task.id)) {
    const state = task.status === "done" ? "is done" : "has passed its check and is being landed";
    throw new Problem("refused", `task "${task.id}" ${state}. To change its work, add a task and take that.`);
  }
  if (task.kind !== "task") throw new Problem("refused", `"${task.id}" is no task, but one of the team's own jobs.`);
  await refuseIfSplit(tx, task, "Take");
  await reopenTeam(tx, team.name);
  if (task.status === "landing") await withdrawDependants(tx, team, task, "a person has taken over");
  for (const attempt of await openAttemptsOf(tx, task))
    await endAttempt(tx, attempt, "paused", { reason: "a person took the task over" });
  await withdrawAsksAbout(tx, task);
  const free = { ...unheld, rough: false, notBefore: null, entrants: null };
  const ready = await moveTask(tx, task, "ready", "a person takes it over", { ...afresh, ...free });
  const claim = await beginAttempt(tx, ready, await personOf(tx, team), { runner: null });
  return {
    task: await updateTask(tx, claim.task, { owner: task.owner ?? claim.task.owner }),
    attempt: await updateAttempt(tx, claim.attempt, { expiresAt: null }),
  };
}

/** The outside member under whose name the user holds tasks. */
async function personOf(tx: Tx, team: Team): Promise<Member> {
  const name = await freeName(PERSON, async (name) => (await findMember(tx, team.name, name))?.outside === false);
  const known = await findMember(tx, team.name, name);
  return known ?? addMember(tx, team, { name, role: "worker", outside: true, createdBy: USER });
}

/** Whether the member of an attempt that was ended from outside has stopped since. Its runner saves its work first. */
export async function hasMemberStopped(reader: Reader, { team, member, task, endedAt }: Attempt): Promise<boolean> {
  const isFree = (status: Member["status"]): boolean => status === "idle" || status === "stopped";
  const now = await getMember(reader, team, member);
  if (isFree(now.status) || now.task !== task) return true;
  const events = rowsOf(reader, "events", team).where("member", "=", member).where("type", "=", "member.moved");
  const moves = events.where("at", ">=", endedAt ?? 0);
  return (await moves.execute()).some(({ data }) => data.type === "member.moved" && isFree(data.to));
}

/** Records that the person's folder is ready, and holds `work` on top of `base`. */
export async function recordTakenFolder(
  tx: Tx,
  ticket: Ticket,
  { work, ...place }: Pick<Attempt, "folder" | "base" | "work">,
): Promise<Claim> {
  const { task, attempt } = await heldClaim(tx, ticket);
  return {
    task: await updateTask(tx, task, { owner: attempt.member, work }),
    attempt: await updateAttempt(tx, attempt, place),
  };
}

export async function takenClaim(reader: Reader, task: Task): Promise<Claim> {
  const attempt = await takenAttempt(reader, task);
  if (attempt) return { task, attempt };
  const way = `Give the token of your claim if you have one, or run: teamwright task take ${task.id}`;
  throw new Problem("invalid", `you have not taken task "${task.id}" over: it ${inWords(task.status)}. ${way}`);
}

/** Hands a task back to the agents at no cost in attempts. `work` is all that is to be kept of it. */
export async function releaseTaken(
  tx: Tx,
  team: Team,
  ticket: Ticket,
  work: Work | null,
  note?: string,
): Promise<Task> {
  const { task, attempt } = await heldClaim(tx, ticket);
  if (note?.trim()) await addComment(tx, task, USER, note);
  // If the person has undone everything, the earlier work must not come back.
  const claim = { task: await updateTask(tx, task, { work }), attempt };
  return sendBack(tx, team, claim, { outcome: "paused", reason: "a person worked on it, and handed it back", work });
}
