import * as z from "zod";
import type { Ask } from "../model/ask.ts";
import type { Schedule } from "../model/scheduler/decisions.ts";
import type { BoardSnapshot } from "../model/snapshot.ts";
import type { Task } from "../model/task.ts";
import { formatDuration } from "../model/time.ts";
import { commandLine, startCommand } from "./command-line.ts";

export const Cause = z.enum([
  "done",
  "failed",
  "cancelled",
  "prerequisite",
  "parts",
  "scheduled",
  "triage",
  "ask",
  "blocked",
  "interrupted",
  "review",
  "landing",
  "running",
  "claimed",
  "ready",
  "touches",
  "assignee",
  "max-members",
  "workers",
  "lead",
  "outage",
  "preparing",
  "whole-check",
  "unconfirmed",
  "stopping",
  "no-runner",
  "idle",
  "pull-request",
]);
export type Cause = z.infer<typeof Cause>;

/** One thing that a task, or the team, waits for. */
export const Wait = z.object({
  /** Null when it is not about one task. */
  task: z.string().nullable(),
  cause: Cause,
  /** Whole sentences. */
  text: z.string(),
  /** What frees it, quoted for a shell. Null if it goes on by itself, or once the next in its chain does. */
  command: z.string().nullable(),
});
export type Wait = z.infer<typeof Wait>;

/** A team's board, with only the runners that are alive, and what the scheduler makes of it. */
export interface Situation extends BoardSnapshot {
  now: number;
  schedule: Schedule;
  /** The tasks that are not done, by id, oldest first. */
  unfinished: Map<string, Task>;
  /** For each of them, its prerequisites among them. */
  after: Map<string, string[]>;
}

/** The command that starts a runner for the team. */
export function resumeCommand({ team }: Situation): string {
  return startCommand(team.name, team.mode === "standing");
}

/** A command that changes the board, and then starts a runner if there is none to act on the change. */
export function remedy(situation: Situation, verb: string, ...words: string[]): string {
  const command = commandLine(situation.team.name, verb, ...words);
  return situation.runners.length > 0 ? command : `${command} && ${resumeCommand(situation)}`;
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

/** The wait for an open ask. `subject` begins the sentence, and names who waits. */
export function askWait(situation: Situation, ask: Ask, subject: string): Wait {
  const id = String(ask.id);
  const awaited = ask.pauses && ask.kind === "question" ? "you" : wanted[ask.kind];
  const takesText = ask.kind === "question" && !ask.pauses;
  return {
    task: ask.task,
    cause: "ask",
    text: because(`${subject} waits for ${awaited} (ask ${id})`, ask.text),
    command: takesText ? remedy(situation, "answer", id, "YOUR ANSWER") : remedy(situation, "approve", id),
  };
}
