import { agentsMayStart, isOnlyQuickChecked, mayGuess } from "../gates.ts";
import { limits } from "../limits.ts";
import type { Member } from "../member.ts";
import { entrantsOf } from "../races.ts";
import { PERSON } from "../rights.ts";
import type { Snapshot } from "../snapshot.ts";
import { jobOf, type Task } from "../task.ts";
import { overlappingTask, type Touching } from "../touches.ts";
import { hasEnded } from "../transitions.ts";
import { agentForTurn } from "./choose-agent.ts";
import { assigneeWait, chooseMember, needsAgent, type Round } from "./choose-member.ts";
import type { Hold, Reason, Schedule, Start } from "./decisions.ts";
import { isLander, type MemberSchedule, takesWork } from "./members.ts";

/** While a task lands, its worker may stand idle for this share of the time that the task took. */
const IDLE_SHARE = 1 / 3;

/** For this long after a standing team has checked its base, the tasks that it had by then start without another check. */
const BASE_FRESH_MS = 60_000;

/** Goes through the snapshot's tasks in order, and gives each either a member or the reason why it waits. */
export function scheduleTasks(
  snapshot: Snapshot,
  now: number,
  hold: Hold | null,
  members: MemberSchedule,
): Pick<Schedule, "starts" | "waits" | "entrants" | "readFurther"> {
  const taken = new Set(members.decisions.flatMap((decision) => ("member" in decision ? decision.member.name : [])));
  const round: Round = { snapshot, available: members.available, taken, starts: [] };
  const stateWait = stateWaits(snapshot, now);
  const kept = keptWorkers(snapshot, now);
  const touching = snapshot.active.filter(({ touches }) => touches.length > 0);
  let alone = snapshot.active.find((task) => runsAlone(snapshot, task));
  let free = members.freeWorkers;
  let allBusy: Reason | undefined;

  function decide(task: Task): Start | Reason {
    const joinsRace = task.status === "running" && entrantsOf(task).length > 0;
    const wait =
      (joinsRace ? null : stateWait(task)) ?? assigneeWait(snapshot, task) ?? hold ?? scopeWait(snapshot, task);
    if (wait) return wait;
    if (free <= 0) {
      allBusy ??= { kind: "workers", members: workingNames(round) };
      return allBusy;
    }
    if (needsBase(snapshot, task)) return { kind: "base" };
    const upkeep = upkeepWait(round, task, now);
    if (upkeep) return upkeep;
    if (jobOf(task) !== "work") return chooseMember(round, task);
    if (!needsAgent(task) && isOnlyQuickChecked(snapshot.team, snapshot.settings)) return { kind: "whole-check" };
    if (alone && alone.id !== task.id) return { kind: "runs-alone", task: alone.id };
    const rival = task.touches.length > 0 && rivalOf(snapshot, task, touching);
    if (rival) return { kind: "touches", task: rival.id };
    const last = kept[free - 1];
    if (last && byPriority(last, task) < 0)
      return { kind: "worker-kept", until: Math.min(...kept.slice(0, free).map(({ until }) => until)) };
    return chooseMember(round, task);
  }

  /** Starts a task if it can, and else returns why not. */
  function tryStart(task: Task): Reason | null {
    const decided = decide(task);
    if ("kind" in decided) return decided;
    round.starts.push(decided);
    taken.add(decided.member);
    free--;
    if (jobOf(task) !== "work") return null;
    if (task.touches.length > 0) touching.push(task);
    if (task.setbacks >= limits.setbacksToRunAlone) alone = task;
    return null;
  }

  const entrants: Schedule["entrants"] = new Map();
  /** Starts those of a race's profiles that can. The others join when they can, and hold up no rival. */
  function tryRace(task: Task, profiles: string[]): Reason | null {
    const late = profiles.flatMap((profile) => {
      const reason = tryStart({ ...task, profile, assignee: null, conversation: null });
      return reason ? { profile, reason } : [];
    });
    if (late.length > 0) entrants.set(task.id, late);
    if (task.status === "running") return stateWait(task);
    return late.length === profiles.length ? (late[0]?.reason ?? null) : null;
  }

  const waits = new Map<string, Reason>();
  for (const task of snapshot.tasks) {
    const profiles = entrantsOf(task);
    const reason = profiles.length > 0 ? tryRace(task, profiles) : tryStart(task);
    if (reason) waits.set(task.id, reason);
  }
  const { team, runner, tasks, truncated } = snapshot;
  // If the last task read waits for one of these reasons, so do all behind it, and reading them would start nothing.
  const last = waits.get(tasks.at(-1)?.id ?? "")?.kind;
  const blocksTheRest =
    last === "runs-alone" ||
    last === "upkeep" ||
    last === "base-unseen" ||
    last === "worker-kept" ||
    (last === "base" && !runner.options.only && !agentsMayStart(team));
  const readFurther = truncated && !hold && takesWork(snapshot) && free > 0 && !blocksTheRest;
  return { starts: round.starts, waits, entrants, readFurther };
}

/** Returns a function that says why a task cannot start, whichever runner and member there may be for it. */
function stateWaits(snapshot: Snapshot, now: number): (task: Task) => Reason | null {
  const asks = new Map(snapshot.asks.toReversed().map((ask) => [ask.task, ask]));
  const attempts = new Map(snapshot.attempts.map((attempt) => [attempt.task, attempt]));
  const places = new Map(snapshot.submissions.map(({ task }, place) => [task, place]));
  const upcoming = new Set(snapshot.upcoming.map(({ id }) => id));
  return (task) => {
    const { id, status, notBefore } = task;
    if (hasEnded(status)) return { kind: "ended" };
    const [ask, attempt] = [asks.get(id), attempts.get(id)];
    if (ask && (attempt || status === "blocked" || task.reviewer === PERSON)) return { kind: "ask", ask };
    const revision = task.kind === "task" && snapshot.revisions.find(({ plan }) => plan && plan === task.plan);
    if (revision && (status === "blocked" || task.attempts === 0)) return { kind: "revision", task: revision.id };
    if (status === "blocked" || status === "interrupted") return { kind: status };
    if (attempt) {
      const member = needsAgent(task) && snapshot.members.find(({ name }) => name === attempt.member);
      const agent = member && agentForTurn(snapshot, member);
      return { kind: "attempt", attempt, outage: agent && "outage" in agent ? agent.outage : null };
    }
    if (status === "landing") return { kind: "landing", ahead: places.get(id) ?? 0 };
    // A submission in review with prerequisites unmet was made on a guess, so they are all still landing.
    const onlyLandingIsLeft = upcoming.has(id) || status === "review";
    if (task.unmet > 0 && !(onlyLandingIsLeft && mayGuess(snapshot.team, snapshot.settings, task)))
      return { kind: "prerequisites" };
    // A task whose time has come is still `todo` until a runner has released it.
    if (notBefore !== null && (notBefore > now || status === "todo")) return { kind: "scheduled", until: notBefore };
    return (status === "todo" && task.unmet === 0) || task.reviewer === PERSON ? { kind: "blocked" } : null;
  };
}

/**
 * Why a task that could start should wait for newer code: an upkeep task, which merges commits or drops a task, is about
 * to change the result, or a standing team's base may have moved. An upkeep task that waits for a person holds up no other.
 */
function upkeepWait({ snapshot, starts }: Round, task: Task, now: number): Reason | null {
  const { team, active, attempts } = snapshot;
  const job = jobOf(task);
  if (task.upkeep || task.workspace !== "repository" || (job !== "work" && job !== "plan")) return null;
  const isProgressing = ({ id, status }: (typeof active)[number]): boolean =>
    status === "landing" || attempts.some((attempt) => attempt.task === id && attempt.runner !== null);
  const ahead = active.find((one) => one.upkeep && isProgressing(one)) ?? starts.find(({ task }) => task.upkeep)?.task;
  if (ahead) return { kind: "upkeep", task: ahead.id };
  if (team.mode !== "standing" || !team.branch) return null;
  const { baseSeen } = team;
  const isFresh = baseSeen && task.seq <= baseSeen.seq && Math.abs(now - baseSeen.at) < BASE_FRESH_MS;
  return isFresh ? null : { kind: "base-unseen" };
}

/** A task under way that may change the same files. The submissions that a task starts from do not count. */
function rivalOf({ upcoming, submissions }: Snapshot, task: Task, touching: Touching[]): Touching | undefined {
  const builtOn = new Set(task.unmet > 0 ? upcoming.find(({ id }) => id === task.id)?.after : []);
  for (const id of builtOn)
    for (const earlier of submissions.find((one) => one.task === id)?.after ?? []) builtOn.add(earlier);
  const others = touching.filter(({ id }) => !builtOn.has(id));
  return overlappingTask(task, others);
}

/** Why this runner may not take a task. */
function scopeWait(snapshot: Snapshot, task: Task): Reason | null {
  const { team, runner } = snapshot;
  if ((runner.mustConfirm || team.wish === "confirm") && task.kind !== "goal") return { kind: "unconfirmed" };
  const takes = takesWork(snapshot) && (runner.options.only?.(task) ?? true);
  return takes && hasFolder(snapshot, task) ? null : { kind: "elsewhere" };
}

/** Whether this machine has the task's folder. A task with a check goes to the lander, which runs that check in it. */
function hasFolder(snapshot: Snapshot, { workspace, check }: Task): boolean {
  if (workspace === "repository" || snapshot.team.remote === null) return true;
  return check === null ? !snapshot.runner.missingFolders.includes(workspace) : isLander(snapshot);
}

/**
 * Whether a task must wait for the base's check. A plan that is only to be written down need not. An agent may start
 * while that check runs, unless it works in a folder of the user's. A command may deploy or send something, and waits.
 */
function needsBase({ team, runner }: Snapshot, task: Task): boolean {
  if (runner.options.only && task.rough) return false;
  const guessesBase = needsAgent(task) && (task.workspace === "repository" || task.workspace === "scratch");
  return !(guessesBase ? agentsMayStart(team) : team.prepared);
}

/**
 * A slow task can lose every race to quick ones that change the same lines, so after many setbacks no other task starts
 * beside it. That holds only while it makes progress: one that waits for a person, a reply or a provider holds up no one.
 */
function runsAlone({ attempts, members }: Snapshot, { id, status, setbacks }: Snapshot["active"][number]): boolean {
  if (setbacks < limits.setbacksToRunAlone) return false;
  const isWorking = ({ name, status, outside }: Member): boolean =>
    !outside && (status === "working" || members.some((other) => other.caller === name && isWorking(other)));
  const holds = ({ name }: Member): boolean => attempts.some(({ task, member }) => task === id && member === name);
  return status === "landing" || members.some((member) => holds(member) && isWorking(member));
}

/**
 * The upcoming tasks for which a worker is kept free, best first. A worker is free as soon as it has submitted, but a
 * task that may not start from that submission is ready only once it has landed. If the worker took less urgent work in
 * between, the longest chain of tasks would be delayed by one task's time at each step.
 */
function keptWorkers({ submissions, upcoming, runner }: Snapshot, now: number): (Priority & { until: number })[] {
  const soon = new Map<string, number>();
  for (const { task, startedAt, submittedAt } of submissions) {
    const submitted = submittedAt ?? 0;
    const until = submitted + IDLE_SHARE * (submitted - startedAt);
    if (until > submitted + runner.landingMs) soon.set(task, until);
  }
  return upcoming
    .filter(({ guesses }) => !guesses)
    .map((task) => ({ ...task, until: task.after.reduce((first, id) => Math.min(first, soon.get(id) ?? 0), Infinity) }))
    .filter(({ until }) => until > now)
    .sort(byPriority);
}

type Priority = Pick<Task, "priority" | "rank">;

/** Sorts the higher priority first, and then the task with the longer chain after it. */
function byPriority(a: Priority, b: Priority): number {
  return b.priority - a.priority || b.rank - a.rank;
}

function workingNames({ snapshot, starts }: Round): string[] {
  const working = snapshot.members.filter(
    ({ status, role, outside }) => status === "working" && role !== "lead" && !outside,
  );
  return [...working.map(({ name }) => name), ...starts.map(({ member }) => member)];
}
