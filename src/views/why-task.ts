import { type Attempt, isByHand } from "../model/attempt.ts";
import { checkSubject, type RunningCheck } from "../model/checks.ts";
import type { Member } from "../model/member.ts";
import { PERSON, taskProfile } from "../model/rights.ts";
import type { Reason } from "../model/scheduler/decisions.ts";
import type { Task } from "../model/task.ts";
import { clip } from "../model/text.ts";
import { formatDuration } from "../model/time.ts";
import { inWords } from "../model/transitions.ts";
import { commandLine } from "./command-line.ts";
import { holdWait, teamWait } from "./why-team.ts";
import { askWait, because, type Cause, remedy, resumeCommand, type Situation, type Wait, when } from "./why-wait.ts";

/** What a task waits for, and what lies behind that: another task by its id, a reason that many share, or nothing. */
export interface Step {
  wait: Wait;
  behind: string | Wait | null;
}

function step(task: Task, cause: Cause, text: string, behind: Step["behind"], command: string | null = null): Step {
  return { wait: { task: task.id, cause, text, command }, behind };
}

function nameOf({ kind, id, plan }: Task): string {
  if (kind === "goal" && plan !== null) return "The revision of the plan";
  if (kind === "verify") return "The verification";
  return kind === "goal" ? "The goal" : `Task "${id}"`;
}

/** Words the scheduler's reason for a task. `worst` picks, of several prerequisites, the one to follow. */
export function stepOf(situation: Situation, task: Task, worst: (ids: string[]) => string): Step {
  const { schedule, runners, unfinished, now } = situation;
  const { id, status } = task;
  const name = nameOf(task);
  if (status === "done") return step(task, "done", `${name} is done, and waits for nothing.`, null);
  const reason = schedule.waits.get(id);
  const hold = schedule.hold && holdWait(situation, schedule.hold);
  switch (reason?.kind) {
    case "ended":
    case "blocked":
    case "interrupted": {
      const cause = status === "failed" || status === "cancelled" || status === "interrupted" ? status : "blocked";
      const text = because(`${name} ${inWords(cause)}`, task.reason);
      if (cause === "interrupted" && runners.length === 0) return step(task, cause, text, hold);
      return step(task, cause, text, null, remedy(situation, cause === "blocked" ? "task unblock" : "task retry", id));
    }
    case "ask":
      return { wait: askWait(situation, reason.ask, name), behind: null };
    case "attempt": {
      const outage = reason.outage && sharedWait(situation, { kind: "outage", outage: reason.outage });
      if (task.race && reason.attempt.job === "work" && reason.attempt.runner)
        return racing(situation, task, hold ?? outage);
      return underWay(situation, task, reason.attempt, hold ?? outage);
    }
    case "landing": {
      const { checks } = situation.team;
      const own = checks.find(({ tasks }) => tasks.includes(id));
      if (own && !hold) return step(task, "landing", `${name} is being checked.${progressOf(situation, own)}`, null);
      const place =
        reason.ahead === 0 ? "first in the landing queue" : `in the landing queue, behind ${reason.ahead} more`;
      return step(task, "landing", `${name} is ${place}.${hold ? "" : progressOf(situation, checks[0])}`, hold);
    }
    case "prerequisites": {
      const unmet = situation.after.get(id) ?? [];
      const first = worst(unmet);
      const isPart = unfinished.get(first)?.partOf === id;
      const more = unmet.length > 1 ? ` and ${unmet.length - 1} more` : "";
      const text = `${name} ${isPart ? "waits for its part" : "comes after"} "${first}"${more}.`;
      return step(task, isPart ? "parts" : "prerequisite", text, first);
    }
    case "scheduled": {
      if (reason.until <= now) return inLine(situation, task, hold);
      const text = `${name} is scheduled for ${when(reason.until, now)}.`;
      return step(task, "scheduled", text, hold, remedy(situation, "task edit --at 0s", id));
    }
    case "touches":
      return step(task, "touches", `${name} touches the same files as "${reason.task}".`, reason.task);
    case "revision":
      return step(task, "prerequisite", `${name} waits while the planner revises its plan.`, reason.task);
    case "upkeep":
      return step(task, "preparing", `${name} is to start from what "${reason.task}" lands.`, reason.task);
    case "runs-alone": {
      const text = `${name} waits while "${reason.task}", which was often set back, runs alone.`;
      return step(task, "touches", text, reason.task);
    }
    case "assignee":
      return assigned(situation, task, reason.member, hold);
    default:
      return inLine(situation, task, reason ? sharedWait(situation, reason) : null);
  }
}

/** Words a reason that can hold up many tasks at once. Null for those that end in a moment. */
function sharedWait(situation: Situation, reason: Reason): Wait | null {
  const names = "members" in reason ? reason.members.slice(0, 10).join(", ") : "";
  const { team, settings, now } = situation;
  const checkFor = (wanted: RunningCheck["purpose"]): RunningCheck | undefined =>
    team.checks.find(({ purpose }) => purpose === wanted);
  switch (reason.kind) {
    case "paused":
    case "no-runner":
    case "unconfirmed":
    case "stopping":
      return holdWait(situation, reason);
    case "base":
      return teamWait(
        "preparing",
        `Setup and the check are being tried on the base.${progressOf(situation, checkFor("base"))}`,
      );
    case "base-unseen":
      return teamWait("preparing", `The team is looking whether ${team.baseRef} has moved.`);
    case "whole-check": {
      const { tip, lastFailed, mendTask } = team;
      const state =
        tip === lastFailed
          ? ` It has failed${mendTask ? `, and task "${mendTask}" is to mend that` : ""}.`
          : progressOf(situation, checkFor("result"));
      return teamWait("whole-check", `Commands wait until the whole check has passed on what has landed.${state}`);
    }
    case "workers":
      return teamWait("workers", `Every worker is busy${names && `: ${names}`}.`);
    case "worker-kept":
      return teamWait("workers", "The free workers are kept for tasks that a landing is about to make ready.");
    case "teammates":
      return teamWait("workers", `It is left to a teammate that fits it: ${names}.`);
    case "pool-full":
      return teamWait("workers", `Too many members wait with their agents open: ${names}.`);
    case "lead":
      return teamWait("lead", `The lead, ${reason.member}, is in its turn, and may yet say who takes what.`);
    case "max-members":
      return teamWait(
        "max-members",
        `Profile "${reason.profile}" allows ${reason.limit} at once (maxMembers), and has ${names}.`,
      );
    case "outage": {
      const { provider, until, lasting, reason: cause } = reason.outage;
      const paused = because(`The provider "${provider}" is paused until ${when(until, now)}`, cause);
      const spares =
        settings.fallback.length > 0
          ? "No fallback can take over."
          : "With `fallback` in teamwright.yaml, another provider would take over.";
      return teamWait("outage", lasting ? `${paused} ${spares}` : paused);
    }
    default:
      return null;
  }
}

/** A sentence, with a space before it, that says how long a check, or the `setup` before it, has been running. */
function progressOf({ settings, now }: Situation, check: RunningCheck | undefined): string {
  if (!check) return "";
  const { command, startedAt, setupEndedAt } = check;
  const isSetup = command === null || (settings.setup !== null && setupEndedAt === undefined);
  const what = isSetup ? "Setup" : `\`${clip(command, 60)}\``;
  return ` ${what} has been running on ${checkSubject(check)} for ${formatDuration(now - (setupEndedAt ?? startedAt))}.`;
}

const jobWords = {
  work: { cause: "running", doing: "running with" },
  plan: { cause: "triage", doing: "being planned by" },
  review: { cause: "review", doing: "being reviewed by" },
  verify: { cause: "review", doing: "being made by" },
} as const;

function underWay(situation: Situation, task: Task, attempt: Attempt, behind: Wait | null): Step {
  const { members, runners, now } = situation;
  const { member, job, runner, expiresAt } = attempt;
  const name = nameOf(task);
  if (isByHand(attempt)) {
    const release = commandLine(situation.team.name, "task release", task.id);
    const where = attempt.folder ? ` Submit it from ${attempt.folder}, or hand it back.` : "";
    return step(task, "claimed", `${name} has been taken over by you.${where}`, null, release);
  }
  if (runner === null) {
    const claimed = `${name} is claimed by ${member}, from outside the team.`;
    if (expiresAt !== null && expiresAt > now)
      return step(task, "claimed", `${claimed} Without a heartbeat the claim ends at ${when(expiresAt, now)}.`, null);
    const command = runners.length > 0 ? null : resumeCommand(situation);
    return step(task, "claimed", `${claimed} Its heartbeats have stopped, so a runner takes it back.`, null, command);
  }
  const holder = members.find(({ name }) => name === member);
  const who = holder?.fallback ? `${member}, on the fallback "${holder.fallback}"` : member;
  const { cause, doing } = jobWords[job];
  const waits = holder?.status === "waiting";
  const text = because(`${name} is ${doing} ${who}${waits ? ", who waits" : ""}`, waits ? holder.reason : null);
  return step(task, cause, text, behind);
}

/** A race that is under way: who is at work on it, and why each other profile has not started. */
function racing(situation: Situation, task: Task, behind: Wait | null): Step {
  const racers = situation.attempts.filter((attempt) => attempt.task === task.id);
  const running = `${nameOf(task)} is a race, running with ${racers.map(({ member, profile }) => `${member} (${profile})`).join(", ")}.`;
  const late = (situation.schedule.entrants.get(task.id) ?? []).map(({ profile, reason }) =>
    `"${profile}" has yet to start. ${sharedWait(situation, reason)?.text ?? ""}`.trim(),
  );
  return step(task, "running", [running, ...late].join(" "), behind);
}

/** A task that lacks only a member. */
function inLine({ settings }: Situation, task: Task, behind: Wait | null): Step {
  const name = nameOf(task);
  if (task.status === "review") {
    const reviewer = task.reviewer === PERSON ? PERSON : taskProfile(settings, task).name;
    return step(task, "review", `${name} waits for a review by ${reviewer}.`, behind);
  }
  if (task.status === "triage")
    return step(task, "triage", because(`${name} waits to be planned`, task.reason), behind);
  if (task.entrants)
    return step(task, "ready", `${name} is a race, in which ${task.entrants.join(", ")} must still have a go.`, behind);
  const ready = task.reason ? because(`${name} is ready to be tried again`, task.reason) : `${name} is ready.`;
  return step(task, "ready", behind ? ready : `${ready} It goes to the next member that is free and fits it.`, behind);
}

function assigned(situation: Situation, task: Task, member: Member, hold: Wait | null): Step {
  const start = `${nameOf(task)} is assigned to ${member.name}`;
  if (member.outside) {
    const command = commandLine(situation.team.name, "task claim --as", member.name);
    return step(task, "assignee", `${start}, who is outside the team and has to claim it.`, null, command);
  }
  const unassign = remedy(situation, "task edit --assignee ''", task.id);
  if (member.status === "stopped" && member.role !== "worker")
    return step(task, "assignee", `${start}, who has stopped.`, null, unassign);
  const other = situation.attempts.find((attempt) => attempt.member === member.name)?.task;
  if (other === undefined) return step(task, "assignee", `${start}, who is busy.`, hold);
  return step(task, "assignee", `${start}, who is busy with "${other}".`, other, unassign);
}
