import { isPooled } from "../board/mail/post.ts";
import { PERSON, taskProfile } from "../model/rights.ts";
import type { Attempt, Task } from "../model/state.ts";
import { touchesOverlap } from "../model/touches.ts";
import { inWords } from "../model/transitions.ts";
import { commandLine, startCommand } from "./command-line.ts";
import type { Cause, Scene, Wait } from "./why-scene.ts";
import { askWait, because, remedy, type Shortages, when } from "./why-team.ts";

export interface Outlook extends Scene {
  halt: Wait | null;
  shortages: Shortages;
  /** Of some tasks, the one whose root cause most needs a person. */
  worst(ids: string[]): string;
}

/** What a task waits for, and what lies behind that: another task, something that many share, or nothing. */
export interface Step {
  wait: Wait;
  behind: string | Wait | null;
}

function step(task: Task, cause: Cause, text: string, behind: Step["behind"], command: string | null = null): Step {
  return { wait: { task: task.id, cause, text, command }, behind };
}

function nameOf({ kind, id }: Task): string {
  return kind === "goal" ? "The goal" : `Task "${id}"`;
}

export function stepOf(scene: Outlook, task: Task): Step {
  const { id, status, reason } = task;
  const name = nameOf(task);
  if (status === "done") return step(task, "done", `${name} is done, and waits for nothing.`, null);
  if (status === "failed" || status === "cancelled") {
    const text = because(`${name} ${inWords(status)}`, reason);
    return step(task, status, text, null, remedy(scene, "task retry", id));
  }
  const ask = scene.askOf.get(id);
  if (ask) return { wait: askWait(scene, ask, name), behind: null };
  if (status === "blocked")
    return step(task, "blocked", because(`${name} is blocked`, reason), null, remedy(scene, "task unblock", id));
  if (status === "interrupted") {
    const text = because(`${name} was interrupted`, reason);
    if (scene.runners === 0) return step(task, "interrupted", text, scene.halt);
    return step(task, "interrupted", text, null, remedy(scene, "task retry", id));
  }
  const attempt = scene.attempts.get(id);
  if (attempt) return held(scene, task, attempt);
  if (status !== "landing") return beforeItsTurn(scene, task) ?? inLine(scene, task);
  const ahead = scene.queue.get(id) ?? 0;
  const text = `${name} is ${ahead === 0 ? "first in the landing queue" : `in the landing queue, behind ${ahead} more`}.`;
  return step(task, "landing", text, scene.halt);
}

function held(scene: Outlook, task: Task, { member, job, runner, expiresAt }: Attempt): Step {
  const { team, now } = scene;
  const name = nameOf(task);
  if (runner === null) {
    const claimed = `${name} is claimed by ${member}, from outside the team.`;
    if ((expiresAt ?? 0) > now) {
      const text = `${claimed} Without a heartbeat the claim ends at ${when(expiresAt ?? 0, now)}.`;
      return step(task, "claimed", text, null);
    }
    const command = scene.runners > 0 ? null : startCommand(team.name, team.mode === "standing");
    return step(task, "claimed", `${claimed} Its heartbeats have stopped, so a runner takes it back.`, null, command);
  }
  const holder = scene.members.get(member);
  const doing = { work: "running with", plan: "being planned by", review: "being reviewed by" }[job];
  const waiting = holder?.status === "waiting";
  const text = because(`${name} is ${doing} ${member}${waiting ? ", who waits" : ""}`, waiting ? holder.reason : null);
  const cause = ({ work: "running", plan: "triage", review: "review" } as const)[job];
  return step(task, cause, text, scene.halt ?? outageOf(scene, task) ?? null);
}

function outageOf({ shortages, settings }: Outlook, task: Task): Wait | undefined {
  return isCommand(task) ? undefined : shortages.outages.get(taskProfile(settings, task).name);
}

function isCommand({ run, rough, status }: Task): boolean {
  return run !== null && !rough && status !== "review";
}

/** What has to come to pass before anyone may take the task. */
function beforeItsTurn(scene: Outlook, task: Task): Step | null {
  const name = nameOf(task);
  const unmet = scene.after.get(task.id) ?? [];
  if (unmet.length > 0) {
    const first = scene.worst(unmet);
    const isPart = scene.tasks.get(first)?.partOf === task.id;
    const more = unmet.length > 1 ? ` and ${unmet.length - 1} more` : "";
    const text = `${name} ${isPart ? "waits for its part" : "comes after"} "${first}"${more}.`;
    return step(task, isPart ? "parts" : "prerequisite", text, first);
  }
  if (task.notBefore === null || task.notBefore <= scene.now) return null;
  const text = `${name} is scheduled for ${when(task.notBefore, scene.now)}.`;
  // With no runner its time would pass unseen.
  return step(task, "scheduled", text, scene.halt, remedy(scene, "task edit --at 0s", task.id));
}

/** A task that could be taken now. */
function inLine(scene: Outlook, task: Task): Step {
  const { halt, shortages, settings } = scene;
  const name = nameOf(task);
  const profile = task.reviewer === PERSON ? PERSON : taskProfile(settings, task).name;
  const lacking = outageOf(scene, task) ?? (isCommand(task) && !task.profile ? undefined : shortages.full.get(profile));
  if (task.status === "review")
    return step(task, "review", `${name} waits for a review by ${profile}.`, halt ?? lacking ?? shortages.workers);
  if (task.status === "triage") {
    const text = because(`${name} waits to be planned`, task.reason);
    return step(task, "triage", text, halt ?? lacking ?? shortages.workers);
  }
  const ready = task.reason ? because(`${name} is ready to be tried again`, task.reason) : `${name} is ready.`;
  const assigned = withAssignee(scene, task);
  if (assigned) return assigned;
  // This comes before `touches`, which is costly to compare for each task of a long queue.
  if (shortages.workers) return step(task, "ready", ready, halt ?? shortages.workers);
  const rival = scene.touching.find((other) => touchesOverlap(task.touches, other.touches));
  if (rival) return step(task, "touches", `${name} touches the same files as "${rival.id}".`, rival.id);
  const undecided = task.assignee === null && task.run === null ? shortages.lead : null;
  const behind = halt ?? shortages.preparing ?? lacking ?? undecided;
  return step(task, "ready", behind ? ready : `${ready} It goes to the next member that is free and fits it.`, behind);
}

function withAssignee(scene: Outlook, task: Task): Step | null {
  const member = task.assignee === null ? undefined : scene.members.get(task.assignee);
  if (!member) return null;
  const assigned = `${nameOf(task)} is assigned to ${member.name}`;
  if (member.outside) {
    const command = commandLine(scene.team.name, "task claim --as", member.name);
    return step(task, "assignee", `${assigned}, who is outside the team and has to claim it.`, null, command);
  }
  const unassign = remedy(scene, "task edit --assignee ''", task.id);
  // A pool worker that has stopped is started again for its task.
  if (member.status === "stopped" && !isPooled(member))
    return step(task, "assignee", `${assigned}, who has stopped.`, null, unassign);
  if (member.status === "idle" || member.status === "stopped") return null;
  const other = member.task !== null && scene.attempts.get(member.task)?.member === member.name ? member.task : null;
  const text = `${assigned}, who is busy${other === null ? "" : ` with "${other}"`}.`;
  return step(task, "assignee", text, other ?? scene.halt, other === null ? null : unassign);
}
