// Members that no runner runs: a person or a program that claims tasks, and the user's own agent as a lead.

import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import { PERSON } from "../../model/rights.ts";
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
 * The tasks in one status that may be taken now, best first: by priority, then longest chain, then age. An outside
 * worker has no runner, so the scheduler does not choose for it.
 */
export async function* claimable(tx: Tx, team: string, status: "review" | "triage" | "ready"): AsyncGenerator<Task> {
  const waiting = rowsOf(tx, "tasks", team).where("status", "=", status);
  const line = waiting.orderBy("priority", "desc").orderBy("rank", "desc").orderBy("seq");
  const seen = new Set<number>();
  let busy: Touching[] | undefined;
  // The first will nearly always do. Each page starts at the front again, since tasks leave the queue on the way.
  for (let size = 1; ; size *= 16) {
    const page = await line.limit(size).execute();
    for (const task of page) {
      if (seen.has(task.seq)) continue;
      seen.add(task.seq);
      if (task.attempt !== null || task.unmet > 0 || task.reviewer === PERSON || (task.notBefore ?? 0) > tx.now)
        continue;
      if (status === "ready" && task.touches.length > 0) {
        busy ??= await activeTasks(tx, team);
        if (overlappingTask(task, busy)) continue;
      }
      yield task;
      // The caller may have started this task, so the list of busy tasks must be read again.
      if (task.touches.length > 0) busy = undefined;
    }
    if (page.length < size) return;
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
  for await (const task of claimable(tx, team.name, "ready")) {
    // A command that an agent wrote has to pass the guard, which only a runner has.
    if (!task.vetted || (task.assignee !== null && task.assignee !== known?.name)) continue;
    const member = known ?? (await addMember(tx, team, { name, role: "worker", outside: true, createdBy: USER }));
    return beginAttempt(tx, task, member, { runner: null, folder: folderOf(task) });
  }
  return null;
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
