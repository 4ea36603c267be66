import { GOAL } from "../board/tasks/new-tasks.ts";
import { memberProfile } from "../model/rights.ts";
import type { Ask, Outage } from "../model/state.ts";
import { counted } from "../model/text.ts";
import { formatDuration } from "../model/time.ts";
import { hasEnded } from "../model/transitions.ts";
import { commandLine, startCommand } from "./command-line.ts";
import type { Cause, Scene, Wait } from "./why-scene.ts";

// What holds up a whole team, or many of its tasks at once.

/** A command that changes the board frees nothing until a runner acts on the change. */
export function remedy({ team, runners }: Scene, verb: string, ...words: string[]): string {
  const command = commandLine(team.name, verb, ...words);
  return runners > 0 ? command : `${command} && ${startCommand(team.name, team.mode === "standing")}`;
}

/** `start`, with a reason if there is one, as a sentence. */
export function because(start: string, reason: string | null): string {
  return `${start}${reason ? `: ${reason.trim()}` : ""}`.replace(/(?<![.?!])$/, ".");
}

export function when(time: number, now: number): string {
  return `${new Date(time).toISOString().replace(/\.\d+/, "")}, in ${formatDuration(time - now)}`;
}

const wanted: Record<Ask["kind"], string> = {
  permission: "a permission",
  proposal: "a decision on a proposal",
  question: "an answer",
  review: "your review",
  budget: "more budget",
};

/** `subject` is who waits. */
export function askWait(scene: Scene, ask: Ask, subject: string): Wait {
  const id = String(ask.id);
  const open = ask.kind === "question" && !ask.pauses;
  return {
    task: ask.task,
    cause: "ask",
    text: because(
      `${subject} waits for ${ask.pauses && ask.kind === "question" ? "you" : wanted[ask.kind]} (ask ${id})`,
      ask.text,
    ),
    command: open ? remedy(scene, "answer", id, "YOUR ANSWER") : remedy(scene, "approve", id),
  };
}

/** Why no runner does anything for the team now. Null if one does. */
export function haltOf(scene: Scene): Wait | null {
  const { team, runners, asks } = scene;
  const name = `Team "${team.name}"`;
  const pause = asks.find((ask) => ask.pauses);
  if (pause) return askWait(scene, pause, `${name} is paused, and`);
  const command = startCommand(team.name, team.mode === "standing");
  if (runners > 0) {
    if (team.wish === "confirm" && !scene.tasks.has(GOAL)) {
      const text = `${name} waits for its plan to be confirmed, where it was started or by a resume.`;
      return { task: null, cause: "unconfirmed", text, command };
    }
    if (team.wish !== "stop") return null;
    return { task: null, cause: "stopping", text: `${name} was asked to stop, and is saving its work.`, command };
  }
  const state = {
    created: "has work that no runner has taken up",
    running: "has lost its runner",
    paused: "is paused, and has no runner",
    interrupted: "was interrupted, and has no runner",
    done: "is done, and has no runner",
    failed: "has failed, and has no runner",
    cancelled: "was cancelled, and has no runner",
  }[team.status];
  const reason = team.status === "created" ? null : team.reason;
  return { task: null, cause: "no-runner", text: because(`${name} ${state}`, reason), command };
}

/** The team's own state, in words. */
export function stateOf(scene: Scene, halt: Wait | null): Wait {
  const { team, tasks, members, runners } = scene;
  const name = `Team "${team.name}"`;
  const state = (cause: Cause, text: string, command: string | null = null): Wait => ({
    task: null,
    cause,
    text,
    command,
  });
  if (team.status === "done") return state("done", `${name} is done, and waits for nothing.`);
  if (hasEnded(team.status)) {
    const failed = team.status === "failed";
    // The task that failed is next in the chain, and says the same.
    const named = [...tasks.values()].some(({ status, archived }) => status === "failed" && !archived);
    const text = because(`${name} ${failed ? "has failed" : "was cancelled"}`, named ? null : team.reason);
    // With every task done, only the check can have failed it, and would again.
    const red = failed && [...tasks.values()].every(({ archived }) => archived);
    return state(
      failed ? "failed" : "cancelled",
      text,
      red ? remedy(scene, "task add", "Make the check pass") : halt?.command,
    );
  }
  if (halt) return halt;
  if (team.status === "paused") return state("blocked", because(`${name} is paused`, team.reason));
  const open = [...tasks.values()].filter(({ status }) => !hasEnded(status)).length;
  if (open > 0) return state("running", `${name} is running, with ${counted(open, "unfinished task")}.`);
  const busy = [...members.values()].filter(({ status }) => status !== "idle" && status !== "stopped");
  if (busy.length > 0) {
    const doing = busy.map(
      (member) => `${member.name} is ${member.status}${member.reason ? ` (${member.reason})` : ""}`,
    );
    return state("running", `${name} waits for its members: ${doing.slice(0, 10).join(", ")}.`);
  }
  if (team.mode === "standing" && runners > 0)
    return state("idle", `${name} is up, and has nothing to do.`, commandLine(team.name, "task add", "TITLE"));
  if (team.mode === "led" && team.lead && team.wish !== "finish") {
    const text = `${name} waits for its lead, ${team.lead}, to add work or to finish it.`;
    return state("idle", text, commandLine(team.name, "send", team.lead, "YOUR MESSAGE"));
  }
  return state("running", `${name} has no task left, and is finishing.`);
}

/** Why no member can be had for a task. Each is made once, so that all the tasks which it holds up share it. */
export interface Shortages {
  preparing: Wait | null;
  workers: Wait | null;
  lead: Wait | null;
  /** By the name of a profile. */
  outages: Map<string, Wait>;
  full: Map<string, Wait>;
}

export function shortagesOf({ team, settings, members, runners, outages, now }: Scene): Shortages {
  const wait = (cause: Cause, text: string): Wait => ({ task: null, cause, text, command: null });
  const own = [...members.values()].filter(({ outside }) => !outside);
  const working = own.filter(({ status, role }) => status === "working" && role !== "lead").map(({ name }) => name);
  const byProfile = Map.groupBy(
    own.filter(({ status }) => status === "working" || status === "waiting"),
    (member) => memberProfile(settings, member),
  );
  const full = [...byProfile].flatMap(([{ name, maxMembers }, users]): [string, Wait][] => {
    if (maxMembers === undefined || users.length < maxMembers) return [];
    const names = users.map((member) => member.name).join(", ");
    return [
      [name, wait("max-members", `Profile "${name}" allows ${maxMembers} at once (maxMembers), and has ${names}.`)],
    ];
  });
  const paused = new Map<Outage, Wait>();
  for (const outage of outages.values()) {
    const text = because(`The provider "${outage.provider}" is paused until ${when(outage.until, now)}`, outage.reason);
    paused.set(outage, wait("outage", text));
  }
  const lead = own.find(({ name, status }) => name === team.lead && (status === "starting" || status === "working"));
  return {
    lead: lead ? wait("lead", `The lead, ${lead.name}, is in its turn, and may yet say who takes what.`) : null,
    preparing: team.prepared ? null : wait("preparing", "Setup and the check are being tried on the base."),
    workers:
      working.length < settings.workers * Math.max(runners, 1)
        ? null
        : wait("workers", `Every worker is busy: ${working.slice(0, 10).join(", ")}.`),
    outages: new Map([...outages].map(([profile, outage]) => [profile, paused.get(outage) as Wait])),
    full: new Map(full),
  };
}
