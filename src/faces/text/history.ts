import type { Event } from "../../model/events.ts";
import type { LogEntry } from "../../model/schemas.ts";
import { dateAndTime, indent, timeOfDay } from "./layout.ts";
import { oneLine, plain } from "./plain.ts";

/** Any event, with all its fields. */
export function drawEvent({ id, at, team: _team, type, ...rest }: Event): string {
  const given = Object.entries(rest).filter(([, value]) => value !== null);
  const details = given.map(([key, value]) => {
    const text = oneLine(String(value), 300);
    return `${key}=${/^[^\s"]+$/.test(text) ? text : JSON.stringify(text)}`;
  });
  return [id, dateAndTime(at), type, ...details].join(" ");
}

/** The text is indented, so that none of it can pass for the head of another entry. */
export function drawLogEntry({ at, member, task, kind, text }: LogEntry): string {
  const head = `${timeOfDay(at)} ${member}${task ? ` [${task}]` : ""} ${kind}:`;
  const body = plain(text).trimEnd();
  return body.includes("\n") ? `${head}\n${indent(body, 4)}` : `${head} ${body}`;
}
