import type { Selectable } from "kysely";
import { waitFor } from "../board/waiting.ts";
import type { Event, LogEntry } from "../model/events.ts";
import type { Reader, Store } from "../store/store.ts";
import type { Tables } from "../store/tables.ts";

export interface EventQuery {
  /** Null means every team. */
  team: string | null;
  after?: number;
  limit?: number;
}

/**
 * Events after a cursor, oldest first. It stops before any id that is still uncommitted, so a later call misses none.
 */
export async function readEvents(store: Store, { team, after = 0, limit = 1_000 }: EventQuery): Promise<Event[]> {
  const horizon = await store.horizon();
  const rows = await store.read(({ db }) => {
    const events = db.selectFrom("events").selectAll().where("id", ">", after).where("id", "<=", horizon);
    return (team === null ? events : events.where("team", "=", team)).orderBy("id").limit(limit).execute();
  });
  return rows.map(eventOf);
}

/** Every event after a cursor, as it happens, until `signal` is aborted. */
export async function* followEvents(store: Store, query: EventQuery, signal: AbortSignal): AsyncGenerator<Event> {
  let { after } = query;
  // Keep one watcher throughout. Otherwise PostgreSQL's listening connection would be closed and reopened for each
  // wait.
  const unwatch = store.watch(query.team, () => {});
  try {
    for (;;) {
      const events = await waitFor(store, query.team, signal, async () => {
        const fresh = await readEvents(store, { ...query, after });
        return fresh.length > 0 && fresh;
      });
      if (!events) return;
      yield* events;
      after = events.at(-1)?.id;
    }
  } finally {
    unwatch();
  }
}

interface LogQuery {
  team: string;
  member?: string;
  task?: string;
  /** Without a cursor, the last entries are given. */
  after?: number;
  limit: number;
}

export async function readLogs(store: Store, { team, member, task, after, limit }: LogQuery): Promise<LogEntry[]> {
  const entries = await store.read(({ db }) => {
    let logs = db.selectFrom("logs").selectAll().where("team", "=", team).limit(limit);
    if (member !== undefined) logs = logs.where("member", "=", member);
    if (task !== undefined) logs = logs.where("task", "=", task);
    return (after === undefined ? logs.orderBy("id", "desc") : logs.where("id", ">", after).orderBy("id")).execute();
  });
  return after === undefined ? entries.reverse() : entries;
}

/** A team's events of some types, oldest first. */
export async function eventsOf({ db }: Reader, team: string, types: Event["type"][]): Promise<Event[]> {
  const events = db.selectFrom("events").selectAll().where("team", "=", team).where("type", "in", types);
  return (await events.orderBy("id").execute()).map(eventOf);
}

/** The last events of a team, oldest first. */
export async function latestEvents({ db }: Reader, team: string, limit: number): Promise<Event[]> {
  const log = db.selectFrom("events").selectAll().where("team", "=", team).orderBy("id", "desc");
  return (await log.limit(limit).execute()).map(eventOf).reverse();
}

function eventOf({ data, ...event }: Selectable<Tables["events"]>): Event {
  return { ...event, ...data } as Event;
}
