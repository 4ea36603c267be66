import { GOAL } from "../../board/tasks/new-tasks.ts";
import { isHiddenCard } from "../../model/acceptance.ts";
import type { Event } from "../../model/events.ts";
import { RUNTIME } from "../../model/names.ts";
import { formatDuration } from "../../model/time.ts";
import { inWords } from "../../model/transitions.ts";
import { findingOf } from "../../views/criteria-words.ts";
import { howToDecide } from "./asks.ts";
import { dateAndTime } from "./layout.ts";
import { literal, oneLine } from "./plain.ts";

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
      // The runtime's own asks open with their point. A member's may hide a command in any line.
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
