import { existsSync } from "node:fs";
import type { Agent } from "../agents/agent.ts";
import { addMember } from "../board/members/members.ts";
import { KILLED } from "../board/members/stopping.ts";
import { getMember, membersOf } from "../board/records.ts";
import { beginAttempt, claimable } from "../board/tasks/claims.ts";
import { nameKey, RUNTIME } from "../model/names.ts";
import { jobOf, memberProfile, modeOf, taskProfile } from "../model/rights.ts";
import type { Member, Task, Team } from "../model/state.ts";
import type { Tx } from "../store/store.ts";
import type { Assignment } from "./attempt/attempt.ts";
import type { Runner } from "./context.ts";
import { type Awaited, awaitedTasks, yieldsUntil } from "./headway.ts";
import { type Pass, readyAgent } from "./pass.ts";

/** A member of the roster, or the name of one to add to the pool. */
interface Choice {
  who: Member | string;
  agent: Agent | null;
}

/** The setbacks after which no other task starts while this one is under way. */
const STARVING = 6;

const poolNames = { plan: "planner", review: "reviewer", work: "worker" };

/** Gives ready tasks to members, best first, for as long as there are slots. Work that is furthest along goes first. */
export async function dispatch(pass: Pass): Promise<void> {
  const { runner, scene } = pass;
  if (!scene.hasWork || runner.slots.free <= 0) return;
  const assignments = await runner.write(async (tx, team) => {
    const made: Assignment[] = [];
    if (team.status !== "running") return made;
    const roster = new Map((await membersOf(tx, team.name)).map((member) => [member.name, member]));
    const awaited = scene.hasLandings ? await awaitedTasks(tx, runner) : [];
    for (const status of ["review", "triage", "ready"] as const) {
      while (made.length < runner.slots.free) {
        const assignment = await assignNext(tx, team, pass, status, {
          roster,
          awaited,
          slots: runner.slots.free - made.length,
        });
        if (!assignment) break;
        made.push(assignment);
        roster.set(assignment.member.name, assignment.member);
      }
    }
    return made;
  });
  for (const assignment of assignments) pass.members.startAttempt(assignment);
  if (assignments.length > 0 || pass.keepsSlotUntil !== null) pass.underWay = true;
}

async function assignNext(
  tx: Tx,
  team: Team,
  pass: Pass,
  status: "review" | "triage" | "ready",
  { roster, awaited, slots }: { roster: Map<string, Member>; awaited: Awaited[]; slots: number },
): Promise<Assignment | null> {
  const { runner, scene } = pass;
  const members = [...roster.values()];
  if (status === "ready" && (await isOneStarving(tx, team))) return null;
  for await (const task of claimable(tx, team.name, status)) {
    if (!pass.takes(task) || !hasFolder(runner, task)) continue;
    // A plan that is only to be written down needs no working base.
    if (!team.prepared && !(runner.options.only && task.rough)) {
      pass.wantsBase = true;
      return null;
    }
    pass.keepsSlotUntil = status === "ready" ? yieldsUntil(task, awaited, slots) : null;
    if (pass.keepsSlotUntil !== null) return null;
    const choice = choose(pass, members, task);
    if (!choice) continue;
    const { who, agent } = choice;
    const hired =
      typeof who === "string" ? await addMember(tx, team, { name: who, role: "worker", createdBy: RUNTIME }) : who;
    const profile = agent ? taskProfile(scene.settings, task).name : task.profile;
    const patch = { host: runner.host, ...(hired.role === "worker" && { profile, agent: agent?.name ?? null }) };
    const claim = await beginAttempt(tx, task, hired, { runner: runner.id }, patch);
    return { member: await getMember(tx, team.name, hired.name), claim, agent, base: team.tip };
  }
  return null;
}

/** A folder outside the repository does not travel between machines, and its task is checked by the one that lands. */
function hasFolder(runner: Runner, { workspace, check }: Task): boolean {
  if (workspace === "repository" || runner.team.remote === null) return true;
  if (check !== null) return runner.isLander;
  return workspace === "scratch" || !runner.options.joins || existsSync(workspace);
}

/** A slow task can lose every race to quick ones that change the same lines, so in the end it is left to run alone. */
async function isOneStarving({ db }: Tx, team: Team): Promise<boolean> {
  const tasks = db.selectFrom("tasks").select("seq").where("team", "=", team.name);
  const starving = tasks.where("status", "in", ["running", "landing"]).where("setbacks", ">=", STARVING);
  return (await starving.limit(1).executeTakeFirst()) !== undefined;
}

function choose(pass: Pass, members: Member[], task: Task): Choice | null {
  if (jobOf(task) !== "work") return fromPool(pass, members, task, undefined);
  const assignee = members.find(({ name }) => name === task.assignee);
  if (assignee && (assignee.role !== "worker" || assignee.outside)) return asNamed(pass, assignee, task);
  const fitting = assignee ? [] : members.filter((member) => fits(pass, member, task));
  const knowerFirst = fitting.toSorted((a, b) => Number(knows(b, task)) - Number(knows(a, task)));
  for (const member of knowerFirst) {
    const choice = asNamed(pass, member, task);
    if (choice) return choice;
  }
  const lead = members.find(({ name }) => name === pass.scene.team.lead);
  const led = lead !== undefined && lead.status !== "stopped";
  // A lead that is in its turn may be about to spawn the teammate, or name the assignee, that the task is meant for.
  const undecided = lead?.status === "starting" || (lead?.status === "working" && !lead.outside);
  const reserved = fitting.some((member) => led || !pass.scene.attempts.some((held) => held.member === member.name));
  if (!assignee && task.run === null && (undecided || reserved)) return null;
  return fromPool(pass, members, task, assignee);
}

function knows(member: Member, task: Task): boolean {
  return task.conversation?.member === member.name;
}

/** Whether a teammate may be given a task that was not assigned to it. */
function fits({ scene: { settings } }: Pass, member: Member, task: Task): boolean {
  if (member.role !== "teammate" || member.outside || member.status === "stopped" || member.proposing) return false;
  if (task.run !== null || task.workspace !== "repository") return false;
  if (task.profile !== null) return task.profile === memberProfile(settings, member).name;
  return task.expects === "answer" || modeOf(settings, member, null) !== "read-only";
}

function asNamed(pass: Pass, member: Member, task: Task): Choice | null {
  if (!pass.available.has(member.name) || !isIdleHere(pass, member)) return null;
  const agent = task.run === null ? readyAgent(pass, memberProfile(pass.scene.settings, member)) : null;
  return agent === undefined ? null : { who: member, agent };
}

function isIdleHere({ runner, members, busy }: Pass, { name, status, wish, runner: holder }: Member): boolean {
  const occupied = busy.has(name) || !!members.find(name)?.operation;
  return status === "idle" && wish === null && !occupied && (holder ?? runner.id) === runner.id;
}

function fromPool(pass: Pass, members: Member[], task: Task, assignee: Member | undefined): Choice | null {
  const { runner, scene } = pass;
  const job = jobOf(task);
  const profile = taskProfile(scene.settings, task);
  const isActive = ({ status }: Member): boolean => status === "working" || status === "waiting";
  const needsAgent = job !== "work" || task.run === null;
  const alike = members.filter((member) => member.profile === profile.name && isActive(member));
  if ((needsAgent || task.profile) && alike.length >= (profile.maxMembers ?? Number.POSITIVE_INFINITY)) return null;
  const agent = needsAgent ? readyAgent(pass, profile) : null;
  if (agent === undefined) return null;

  const pool = members.filter(({ role, outside }) => role === "worker" && !outside);
  const isDismissed = ({ status, reason }: Member): boolean =>
    status === "stopped" && (reason === KILLED || !!reason?.endsWith("shut it down"));
  const isFree = (member: Member): boolean =>
    member.status === "stopped"
      ? !isDismissed(member) && !pass.members.find(member.name)
      : isIdleHere(pass, member) &&
        !members.some(({ caller, status }) => caller === member.name && status !== "stopped");
  if (assignee && !isDismissed(assignee)) return isFree(assignee) ? { who: assignee, agent } : null;
  // The member that has the task's conversation may have given it back a moment ago, and be all but free.
  const knower = pool.find((member) => knows(member, task) && member.status === "idle");
  if (knower && (pass.busy.has(knower.name) || pass.members.find(knower.name)?.operation)) return null;
  // Each member that waits gives up its slot and keeps its agent, so the pool needs a bound of its own.
  if (pool.filter((member) => isActive(member) && member.runner === runner.id).length >= 4 * runner.slots.capacity)
    return null;

  const kind = poolNames[job];
  const merit = (member: Member): number =>
    Number(knows(member, task)) * 4 + Number(member.status === "idle") * 2 + Number(member.host === runner.host);
  const [best] = pool
    .filter((member) => member.name.startsWith(kind) && isFree(member))
    .sort((a, b) => merit(b) - merit(a));
  if (best) return { who: best, agent };
  let number = 1;
  while (members.some(({ key }) => key === nameKey(`${kind}-${number}`))) number++;
  return { who: job === "work" ? `${kind}-${number}` : kind, agent };
}
