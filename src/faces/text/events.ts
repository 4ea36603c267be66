import { GOAL } from "../../board/tasks/new-tasks.ts";
import { isHiddenCard } from "../../model/acceptance.ts";
import { priceOf } from "../../model/budget.ts";
import type { Event, LogEntry } from "../../model/events.ts";
import { RUNTIME } from "../../model/names.ts";
import { formatDuration } from "../../model/time.ts";
import { inWords } from "../../model/transitions.ts";
import { findingOf } from "../../views/criteria-words.ts";
import type { Status } from "../../views/status.ts";
import { howToDecide } from "./asks.ts";
import { dateAndTime, dollars, indent, literal, oneLine, plain, timeOfDay } from "./layout.ts";

/** One plain line, or null for an event that a person who follows the team need not read. */
export function describeEvent(event: Event): string | null {
  const line = words(event);
  return line === null ? null : oneLine(line, 600);
}

function because(reason: string | null): string {
  return reason ? `: ${oneLine(reason, 300)}` : "";
}

function words(event: Event): string | null {
  const { task, member } = event;
  switch (event.type) {
    case "team.moved":
      if (event.to === "running") return event.from === "paused" ? `team ${event.team} goes on` : null;
      return `team ${event.team} ${inWords(event.to)}${because(event.reason)}`;
    case "team.deleted":
      return `team ${event.team} was deleted`;
    case "runner.lost":
      return `the runner on ${event.host} was lost`;
    case "task.created":
      return isHiddenCard(task) ? null : `${task} was added: ${event.title}`;
    case "task.moved":
      return taskMove(event);
    case "task.planned":
      return `${member} planned ${task === GOAL ? "the goal" : task} as ${event.parts.join(", ")}`;
    case "criterion.judged":
      return `criterion ${event.criterion}${task ? ` of ${task}` : ""} is ${event.met ? "met" : `not met${because(findingOf(event.evidence))}`}`;
    case "task.landed":
      return `${task} landed as ${event.commit.slice(0, 8)}`;
    case "attempt.started": {
      if (event.job === "verify") return `${member} judges the result`;
      if (task !== GOAL && isHiddenCard(task)) return `${member} revises the plan`;
      const verb = { work: "works on", plan: "plans", review: "reviews" }[event.job];
      return `${member} ${verb} ${task === GOAL ? "the goal" : task}`;
    }
    case "member.joined":
      return event.role === "worker" ? null : `${member} joined as ${event.profile ?? event.role}`;
    case "message.sent":
      return event.kind === "text" || event.kind === "errand" ? `${event.from} wrote to ${event.to}` : null;
    case "message.moved":
      return event.to === "undeliverable" ? `message ${event.message} is undeliverable${because(event.reason)}` : null;
    case "ask.opened": {
      const how = howToDecide({ id: String(event.ask), kind: event.kind, from: member ?? "", task });
      // The first line of the runtime's own ask is enough. Any line of a member's may hold a command.
      const text = member === RUNTIME && task === null ? event.text.replace(/:?\n.*/s, "") : event.text;
      return `ask ${event.ask} (${event.kind}): ${oneLine(literal(text), 400)} → ${how}`;
    }
    case "ask.closed":
      return `ask ${event.ask} was ${event.status}`;
    case "check.started":
      return event.tasks.length > 0 ? null : `running \`${oneLine(event.command, 80)}\``;
    case "check.ended": {
      if (event.cancelled) return null;
      const verdict = event.flaky ? "failed once, then passed" : event.passed ? "passed" : "failed";
      const subject = event.tasks.length > 0 ? ` for ${event.tasks.join(", ")}` : "";
      return `\`${oneLine(event.command, 80)}\` ${verdict}${subject} in ${event.ms < 1_000 ? "under 1s" : formatDuration(event.ms)}`;
    }
    case "provider.paused":
      return `${event.provider} is paused until ${dateAndTime(event.until)}${because(event.reason)}`;
    case "provider.resumed":
      return `${event.provider} is back`;
    case "work.kept":
      return `work was kept at ${event.where}${because(event.reason)}`;
    case "secret.landed":
      return `warning: one of your keys is written out in ${oneLine(event.files.map(({ path }) => path).join(", "), 300)}`;
    case "notice":
      return event.level === "warning" ? `warning: ${event.text}` : event.text;
    default:
      return null;
  }
}

function taskMove({ task, from, to, reason }: Extract<Event, { type: "task.moved" }>): string | null {
  if (to === "ready") {
    return from === "running" || from === "review" || from === "landing" ? `${task} goes back${because(reason)}` : null;
  }
  if (to === "landing") return `${task} was submitted`;
  if (to === "review") return `${task} waits for review${because(reason)}`;
  if (to === "done") return isHiddenCard(task) ? null : `${task} is done`;
  if (to === "failed") return `${task} failed${because(reason)}`;
  return to === "todo" || to === "triage" || to === "running" ? null : `${task} ${inWords(to)}${because(reason)}`;
}

/** Words the events that follow `start`. It counts tasks and cost from the events, so that no line needs a query. */
export function progressLines(start: Status): (event: Event) => string {
  const tasks = new Set(start.tasks.filter(({ status }) => status !== "cancelled").map(({ id }) => id));
  const done = new Set(start.tasks.filter(({ status }) => status === "done").map(({ id }) => id));
  const word = start.branch === null ? "done" : "landed";
  let priced = start.usage.costUsd ?? start.usage.atLeastUsd ?? 0;
  let whole = start.usage.costUsd !== null;
  const asked = new Set<string | null>();
  return (event) => {
    const { task } = event;
    if (event.type === "ask.opened") asked.add(event.text);
    if (event.type === "turn.ended") [priced, whole] = [priced + (event.costUsd ?? 0), whole && event.costUsd !== null];
    if (task !== null && !isHiddenCard(task) && (event.type === "task.created" || event.type === "task.moved")) {
      const to = event.type === "task.moved" ? event.to : event.status;
      if (to === "cancelled") tasks.delete(task);
      else tasks.add(task);
      if (to === "done") done.add(task);
      else done.delete(task);
    }
    // A team that pauses for an ask gives the ask's text as its reason, and that has just been shown.
    const said = event.type === "team.moved" && asked.has(event.reason) ? { ...event, reason: null } : event;
    // A landing needs no line of its own, since the next one says that the task is done.
    const line = event.type === "task.landed" ? null : describeEvent(said);
    const ends = event.type === "task.moved" && event.to === "done";
    const tally = ends ? ` (${done.size} of ${tasks.size} ${word}, ${dollars(priceOf(priced, whole))})` : "";
    return line ? `${timeOfDay(event.at)} ${line}${tally}` : "";
  };
}

/** An event as `teamwright events` lists it, with all its fields. */
export function drawEvent({ id, at, team: _team, type, ...rest }: Event): string {
  const given = Object.entries(rest).filter(([, value]) => value !== null);
  const details = given.map(([key, value]) => {
    const text = oneLine(String(value), 300);
    return `${key}=${/^[^\s"]+$/.test(text) ? text : JSON.stringify(text)}`;
  });
  return [id, dateAndTime(at), type, ...details].join(" ");
}

/** An entry of a transcript. Its text is indented, so that none of it looks like the start of another entry. */
export function drawLogEntry({ at, member, task, kind, text }: LogEntry): string {
  const head = `${timeOfDay(at)} ${member}${task ? ` [${task}]` : ""} ${kind}:`;
  const body = plain(text).trimEnd();
  return body.includes("\n") ? `${head}\n${indent(body, 4)}` : `${head} ${body}`;
}
