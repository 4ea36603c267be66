import type { Generated } from "kysely";
import type { Ask } from "../model/ask.ts";
import type { Attempt } from "../model/attempt.ts";
import type { Spending, Tally } from "../model/budget.ts";
import type { EventData, LogEntry } from "../model/events.ts";
import type { Member } from "../model/member.ts";
import type { Message } from "../model/message.ts";
import type { Outage } from "../model/status-schemas.ts";
import type { StoredSettings } from "../model/stored-settings.ts";
import type { Comment, Link, Task } from "../model/task.ts";
import type { Note, RunnerLease, Team } from "../model/team.ts";

/** A record whose key the database gives out. Keys only rise, and none is used again. */
type Numbered<T, K extends keyof T> = Omit<T, K> & Record<K, Generated<number>>;

export interface Tables {
  teams: Team;
  /** Never updated: a change is a new row, so that a process may keep what it has read. */
  settings: { id: Generated<number>; team: string; settings: StoredSettings; options: Record<string, unknown> };
  tasks: Numbered<Task, "seq">;
  links: Link;
  attempts: Numbered<Attempt, "id">;
  members: Member;
  messages: Numbered<Message, "id">;
  asks: Numbered<Ask, "id">;
  comments: Numbered<Comment, "id">;
  spending: Spending;
  runners: RunnerLease;
  /**
   * `seenAt` is the last time that a runner saw the pause go on. It is in the future if the clock has been set back.
   * `totalMs` is the length of this pause together with those that led up to it.
   */
  outages: Outage & { seenAt: number; totalMs: number };
  tallies: Tally;
  logs: Numbered<LogEntry, "id">;
  notes: Note;
  events: {
    id: Generated<number>;
    at: number;
    team: string;
    task: string | null;
    member: string | null;
    type: EventData["type"];
    data: EventData;
  };
}
