import type { Member } from "../member.ts";
import { nameKey } from "../names.ts";
import { memberProfile, modeOf, taskProfile } from "../rights.ts";
import type { Profile } from "../settings.ts";
import type { Snapshot } from "../snapshot.ts";
import { jobOf, type Task } from "../task.ts";
import { hasEnded } from "../transitions.ts";
import { chooseAgent } from "./choose-agent.ts";
import type { ChosenAgent, Reason, Start } from "./decisions.ts";
import { isHere } from "./members.ts";

/** A snapshot, with what has been decided on it so far. */
export interface Round {
  snapshot: Snapshot;
  /** The lead and the teammates that would take a task. */
  available: ReadonlySet<string>;
  /** The members that have been given something to do. */
  taken: ReadonlySet<string>;
  starts: Start[];
}

/** A member that waits does not count against `workers` but keeps its agent open, so the pool has a limit of its own. */
const MEMBERS_PER_WORKER = 4;
const poolNames = { plan: "planner", review: "reviewer", work: "worker", verify: "verifier" };

export function needsAgent(task: Task): boolean {
  // A verification with no profile has only commands to run.
  if (task.kind === "verify") return task.profile !== null;
  return jobOf(task) !== "work" || task.run === null;
}

function assigneeOf({ members }: Snapshot, task: Task): Member | undefined {
  return task.assignee !== null && jobOf(task) === "work"
    ? members.find(({ name }) => name === task.assignee)
    : undefined;
}

/** Why the member that a task is assigned to cannot take it. A pool worker that has stopped is started again. */
export function assigneeWait(snapshot: Snapshot, task: Task): Reason | null {
  const member = assigneeOf(snapshot, task);
  if (!member) return null;
  const canTake = member.status === "idle" || (member.status === "stopped" && member.role === "worker");
  return canTake && !member.outside ? null : { kind: "assignee", member };
}

/** Gives a task to its assignee, or else to a teammate that fits it, or else to the pool. */
export function chooseMember(round: Round, task: Task): Start | Reason {
  const { snapshot, starts } = round;
  const { members, team, attempts } = snapshot;
  const assignee = assigneeOf(snapshot, task);
  if (assignee && assignee.role !== "worker")
    return toNamed(round, task, [assignee]) ?? { kind: "assignee", member: assignee };
  if (jobOf(task) === "review") return toReviewer(round, task);
  if (assignee || jobOf(task) !== "work" || task.run !== null || task.override || task.race)
    return toPool(round, task, assignee);

  const fitting = members.filter((member) => fits(snapshot, member, task));
  const chosen = toNamed(round, task, fitting);
  if (chosen) return chosen;
  const lead = members.find(({ name, status }) => name === team.lead && status !== "stopped");
  // A lead that is in its turn may be about to spawn the teammate, or name the assignee, that the task is meant for.
  if (lead?.status === "starting" || (lead?.status === "working" && !lead.outside))
    return { kind: "lead", member: lead.name };
  const holdsNoTask = ({ name }: Member): boolean => ![...attempts, ...starts].some(({ member }) => member === name);
  const awaited = lead ? fitting : fitting.filter(holdsNoTask);
  return awaited.length > 0 ? { kind: "teammates", members: awaited.map(({ name }) => name) } : toPool(round, task);
}

/** A review goes to an idle teammate of the reviewer's profile who did not write the change, or else to the pool. */
function toReviewer(round: Round, task: Task): Start | Reason {
  const { members, settings } = round.snapshot;
  const reviews = (member: Member): boolean =>
    isTeammate(member) && member.name !== task.owner && memberProfile(settings, member).name === task.reviewer;
  return toNamed(round, task, members.filter(reviews)) ?? toPool(round, task);
}

function isTeammate({ role, outside, status, proposing }: Member): boolean {
  return role === "teammate" && !outside && status !== "stopped" && !proposing;
}

/** Whether a teammate may be given a task that was not assigned to it. */
function fits({ settings }: Snapshot, member: Member, task: Task): boolean {
  if (!isTeammate(member) || task.workspace !== "repository") return false;
  if (task.profile !== null) return task.profile === memberProfile(settings, member).name;
  return task.expects === "answer" || modeOf(settings, member, null) !== "read-only";
}

/** Gives a task to the lead or to a teammate. Null if none of the candidates is free. */
function toNamed(round: Round, task: Task, candidates: Member[]): Start | Reason | null {
  const free = candidates
    .filter((member) => round.available.has(member.name) && isIdle(round, member))
    .sort((a, b) => Number(hasConversation(b, task)) - Number(hasConversation(a, task)));
  const waits: Reason[] = [];
  for (const member of free) {
    const profile = memberProfile(round.snapshot.settings, member);
    const agent = agentFor(round.snapshot, task, profile);
    if (!agent || !("kind" in agent)) return startOf(task, profile, agent, member.name);
    waits.push(agent);
  }
  // Each candidate lacks an agent. Give the reason that will end soonest.
  const find = (wanted: Reason["kind"]): Reason | undefined => waits.find(({ kind }) => kind === wanted);
  return find("finding-agent") ?? find("outage") ?? waits[0] ?? null;
}

/** Gives a task to a pool worker, within the limit of its profile. An `assignee` is the worker that must take it. */
function toPool(round: Round, task: Task, assignee?: Member): Start | Reason {
  const { snapshot, starts } = round;
  const profile = taskProfile(snapshot.settings, task);
  const starting = starts.map(({ member, profile }) => ({ name: member, profile }));
  const running = [...snapshot.members.filter(isActive), ...starting];
  const alike = running.filter((member) => member.profile === profile.name).map(({ name }) => name);
  const limit = profile.maxMembers;
  if (limit !== undefined && alike.length >= limit && (needsAgent(task) || task.profile))
    return { kind: "max-members", profile: profile.name, limit, members: alike };
  const agent = agentFor(snapshot, task, profile);
  if (agent && "kind" in agent) return agent;
  if (assignee && !wasDismissed(assignee))
    return isFree(round, assignee)
      ? startOf(task, profile, agent, assignee.name)
      : { kind: "assignee", member: assignee };
  const worker = chooseWorker(round, task);
  return "kind" in worker ? worker : { ...startOf(task, profile, agent, worker.member), ...worker };
}

/** Prefers the worker that has the task's conversation, then one that is free, and only then adds one to the pool. */
function chooseWorker(round: Round, task: Task): Pick<Start, "member" | "isNew"> | Reason {
  const { snapshot, starts, taken } = round;
  const { members, settings, runner } = snapshot;
  const poolLimit = MEMBERS_PER_WORKER * runner.workers;
  const pool = members.filter(({ role, outside }) => role === "worker" && !outside);
  const previous = pool.find((member) => hasConversation(member, task));
  if (previous && isAlmostFree(snapshot, previous)) return { kind: "member-busy", member: previous.name };
  const open = pool.filter((member) => isActive(member) && isHere(snapshot, member.runner));
  if (open.length + starts.length >= poolLimit) return { kind: "pool-full", members: open.map(({ name }) => name) };

  const job = jobOf(task);
  const score = (member: Member): number =>
    Number(member === previous) * 4 + Number(member.status === "idle") * 2 + Number(member.host === runner.host);
  const ofJob = pool.filter((member) => member === previous || member.name.startsWith(poolNames[job]));
  const free = ofJob.filter((member) => isFree(round, member)).sort((a, b) => score(b) - score(a));
  const inUse = ofJob.filter((member) => !wasDismissed(member)).length + starts.filter(({ isNew }) => isNew).length;
  // A worker that keeps its folder for another task is used only when the pool cannot grow.
  const best =
    free.find((member) => member === previous || !keepsFolder(snapshot, member)) ??
    (inUse < poolLimit ? null : free[0]);
  if (best) return { member: best.name, isNew: false };
  const warm = settings.setup && ofJob.find((member) => isQuickerThanNew(snapshot, member));
  if (warm) return { kind: "member-busy", member: warm.name };

  const nameOf = (number: number): string => poolNames[job] + (job === "work" || number > 1 ? `-${number}` : "");
  let number = 1;
  while (taken.has(nameOf(number)) || members.some(({ key }) => key === nameKey(nameOf(number)))) number++;
  return { member: nameOf(number), isNew: true };
}

function isActive({ status }: Member): boolean {
  return status === "working" || status === "waiting";
}

/** Null for a command, which needs no agent. */
function agentFor(snapshot: Snapshot, task: Task, { name }: Profile): ChosenAgent | Reason | null {
  return needsAgent(task)
    ? chooseAgent(snapshot, { profile: name, ...(jobOf(task) === "work" && task.override) })
    : null;
}

function startOf(task: Task, { name }: Profile, agent: ChosenAgent | null, member: string): Start {
  return { task, member, isNew: false, profile: agent === null ? task.profile : name, agent };
}

/** Whether a member has the conversation in which the task is to go on. A review does not go on in its author's. */
function hasConversation(member: Member, task: Task): boolean {
  return task.conversation?.member === member.name && jobOf(task) !== "review";
}

/** Whether a member has handed in or given back its attempt, and is only ending its turn. */
function isAlmostFree({ runner, attempts }: Snapshot, { name, status }: Member): boolean {
  const holdsTask = attempts.some(({ member }) => member === name);
  return !!runner.sessions.get(name)?.busy && (status === "idle" || (status === "working" && !holdsTask));
}

/**
 * Whether a member will be ready sooner than a new one, which has to run `setup` first: it is running `setup` for its
 * first task, or it has submitted and is ending its turn.
 */
function isQuickerThanNew(snapshot: Snapshot, member: Member): boolean {
  const hasNoWork = member.task === null || snapshot.submissions.some(({ task }) => task === member.task);
  return hasNoWork && isAlmostFree(snapshot, member) && !keepsFolder(snapshot, member);
}

/**
 * Whether a member's folder is kept for its last task, which may yet come back. An agent program ties a conversation to
 * its folder, so the next task goes to another member. The kept member uses no worker while it waits.
 */
function keepsFolder({ active, tasks, attempts, asks }: Snapshot, { conversation, task: last }: Member): boolean {
  if (!conversation || conversation.movable || conversation.role !== "worker") return false;
  const isOpen = ({ id, status }: Pick<Task, "id" | "status">): boolean => id === last && !hasEnded(status);
  return active.some(isOpen) || tasks.some(isOpen) || [...attempts, ...asks].some(({ task }) => task && task === last);
}

/** A pool worker that someone has killed or shut down is never started again. */
function wasDismissed({ stopCause }: Member): boolean {
  return stopCause === "killed" || stopCause === "shutdown";
}

function isIdle({ snapshot, taken }: Round, { name, status, wish, runner }: Member): boolean {
  const occupied = taken.has(name) || snapshot.runner.sessions.get(name)?.busy;
  return status === "idle" && wish === null && !occupied && isHere(snapshot, runner);
}

function isFree(round: Round, member: Member): boolean {
  const { members, runner } = round.snapshot;
  const { name, status } = member;
  if (status === "stopped") return !wasDismissed(member) && !runner.sessions.has(name) && !round.taken.has(name);
  return isIdle(round, member) && !members.some((other) => other.caller === name && other.status !== "stopped");
}
