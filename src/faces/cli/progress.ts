import { setTimeout } from "node:timers/promises";
import type { Teamwright } from "../../app.ts";
import { isProblem } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import { limits } from "../../model/limits.ts";
import { readEvents } from "../../views/events.ts";
import type { AskView } from "../../views/status.ts";
import { drawAsk } from "../text/asks.ts";
import { progressLines } from "../text/progress.ts";
import { drawOutage } from "../text/status.ts";

export interface Progress {
  /** Passes on what has happened so far. */
  catchUp(): Promise<void>;
  /** Catches up, and follows no further. */
  close(): Promise<void>;
}

/**
 * Calls `each` with every new event of a team and its progress line. First, `opening` gets what is already waiting:
 * open asks (except the `moot` ones), outages and outside claims.
 */
export async function followProgress(
  app: Teamwright,
  team: string,
  opening: (text: string) => void,
  each: (event: Event, line: string | null) => void,
  moot: (ask: AskView) => boolean = () => false,
): Promise<Progress> {
  const { store } = app.installation;
  let after = await store.horizon();
  const status = await app.call("team.status", { team });
  const asks = status.asks.filter((ask) => !moot(ask));
  const claims = status.members.flatMap(({ name, outside, status, task }) =>
    outside && task && status === "working" ? `Task "${task}" is claimed by ${name}, from outside the team.` : [],
  );
  for (const text of [...asks.map(drawAsk), ...status.outages.map(drawOutage), ...claims]) opening(text);
  const lineOf = progressLines(status);
  const take = (event: Event): void => {
    if (event.id <= after) return;
    after = event.id;
    each(event, lineOf(event));
  };
  const closed = new AbortController();
  const follow = async (): Promise<void> => {
    while (!closed.signal.aborted) {
      try {
        for await (const event of app.events({ team, after }, closed.signal)) take(event);
      } catch (error) {
        // The database may come back, and the runner says so if it does not.
        if (!isProblem(error, "unavailable")) throw error;
        await setTimeout(limits.storePollMs, undefined, { signal: closed.signal }).catch(() => {});
      }
    }
  };
  const following = follow();
  const catchUp = async (): Promise<void> => {
    const events = await readEvents(store, { team, after });
    events.forEach(take);
    if (events.length > 0) await catchUp();
  };
  return {
    catchUp,
    async close() {
      closed.abort();
      await following;
      await catchUp();
    },
  };
}
