// Members that no runner runs: a person or a program that claims tasks, and the user's own agent as a lead.

import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { overlappingTask, type Touching } from "../../model/touches.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { findMember, getMember, rowsOf, updateAttempt, updateTeam } from "../records.ts";
import { activeTasks } from "../snapshot.ts";
import { type Claim, heldClaim, OUTSIDE_LEASE_MS, type Ticket } from "../tasks/claims.ts";
import { beginAttempt } from "../tasks/starts.ts";
import { releaseDue } from "../tasks/tasks.ts";
import { expireOutsiders } from "../teams/runners.ts";
import { addMember, changeMember, isReserved, moveMember } from "./members.ts";

/** Makes the user's own agent the lead of a team that has none. */
export async function joinAsOutsideLead(tx: Tx, team: Team, name: string): Promise<Team> {
  const lead = team.lead === null ? undefined : await findMember(tx, team.name, team.lead);
  if (lead && !lead.outside)
    throw new Problem("refused", `team "${team.name}" has a lead of its own, "${lead.name}". You may only look.`);
  if (lead?.status === "stopped") await moveMember(tx, lead, "idle");
  if (lead) return team;
  const joined = await addMember(tx, team, { name, role: "lead", outside: true, status: "idle", createdBy: USER });
  return updateTeam(tx, team, { lead: joined.name });
}

/**
 * The best ready task that `mayTake` accepts and that touches no files of a running one: by priority, then longest
 * chain, then age. An outside worker has no runner, so the scheduler does not choose for it.
 */
export async function nextClaimable(tx: Tx, team: string, mayTake: (task: Task) => boolean): Promise<Task | undefined> {
  const ready = rowsOf(tx, "tasks", team).where("status", "=", "ready");
  const line = ready.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq");
  let active: Touching[] | undefined;
  // The first will nearly always do, so the pages start small.
  for (let offset = 0, size = 1; ; offset += size, size *= 16) {
    const page = await line.offset(offset).limit(size).execute();
    for (const task of page.filter(mayTake)) {
      if (task.touches.length === 0) return task;
      active ??= await activeTasks(tx, team);
      if (!overlappingTask(task, active)) return task;
    }
    if (page.length < size) return undefined;
  }
}

/** Gives the best ready task to the outside worker `name`, who joins the team if need be. Null if no task is ready. */
export async function claimAsOutsider(
  tx: Tx,
  team: Team,
  name: string,
  folderOf: (task: Task) => string | null,
): Promise<Claim | null> {
  if (team.wish === "confirm") return null;
  // A runner would expire old claims and release scheduled tasks, but the team may have no runner.
  await expireOutsiders(tx, team.name);
  await releaseDue(tx, team.name);
  const known = await findMember(tx, team.name, name);
  if (isReserved(name) || (known && !known.outside))
    throw new Problem("refused", `the name "${name}" is taken in team "${team.name}". Claim under another.`);
  // A command that an agent wrote has to pass the guard, which only a runner has.
  const mayTake = ({ commandsAllowed, assignee }: Task): boolean =>
    commandsAllowed && (assignee === null || assignee === known?.name);
  const task = await nextClaimable(tx, team.name, mayTake);
  if (!task) return null;
  const member = known ?? (await addMember(tx, team, { name, role: "worker", outside: true, createdBy: USER }));
  return beginAttempt(tx, task, member, { runner: null, folder: folderOf(task) });
}

/** The workspace of a member's last attempt, if that was submitted. In any other, someone may still be writing. */
export async function reusableWorkspace(reader: Reader, { team, member }: Attempt): Promise<string | null> {
  const own = rowsOf(reader, "attempts", team).where("member", "=", member);
  const last = await own.where("base", "is not", null).orderBy("id", "desc").limit(1).executeTakeFirst();
  if (!last?.folder || last.submittedAt === null) return null;
  const inUse = await own.where("status", "=", "running").where("folder", "=", last.folder).executeTakeFirst();
  return inUse ? null : last.folder;
}

/** Extends an outside worker's claim. For any holder, `note` becomes what the status shows it doing. */
export async function heartbeat(tx: Tx, ticket: Ticket, note?: string): Promise<Claim> {
  const { task, attempt } = await heldClaim(tx, ticket);
  if (note) await changeMember(tx, await getMember(tx, task.team, attempt.member), { activity: note }, note);
  if (attempt.expiresAt === null) return { task, attempt };
  return { task, attempt: await updateAttempt(tx, attempt, { expiresAt: tx.now + OUTSIDE_LEASE_MS }) };
}
