import type { Generated } from "kysely";
import type { EventData } from "../model/events.ts";
import type * as state from "../model/state.ts";
import type { StoredSettings } from "../model/stored-settings.ts";

/** A record whose key the database gives out. Keys only rise, and none is used again. */
type Numbered<T, K extends keyof T> = Omit<T, K> & Record<K, Generated<number>>;

export interface Tables {
  teams: state.Team;
  /** Never updated: a change is a new row, so that a process may keep what it has read. */
  settings: { id: Generated<number>; team: string; settings: StoredSettings; options: Record<string, unknown> };
  tasks: Numbered<state.Task, "seq">;
  links: state.Link;
  attempts: Numbered<state.Attempt, "id">;
  members: state.Member;
  messages: Numbered<state.Message, "id">;
  asks: Numbered<state.Ask, "id">;
  comments: Numbered<state.Comment, "id">;
  spending: state.Spending;
  runners: state.RunnerLease;
  /**
   * `seenAt` is the last time that a runner saw the pause go on. It is in the future if the clock has been set back.
   * `totalMs` is the length of this pause together with those that led up to it.
   */
  outages: state.Outage & { seenAt: number; totalMs: number };
  tallies: state.Tally;
  logs: Numbered<state.LogEntry, "id">;
  notes: state.Note;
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
