import type { Teamwright } from "../../app.ts";
import { waitFor } from "../../board/waiting.ts";
import { isProblem } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import { readEvents } from "../../views/events.ts";
import type { AskView } from "../../views/status.ts";
import { drawAsk } from "../text/asks.ts";
import { progressLines } from "../text/events.ts";
import { drawOutage } from "../text/status.ts";

export interface Progress {
  /** Passes on what has happened so far. */
  catchUp(): Promise<void>;
  /** Catches up, and follows no further. */
  close(): Promise<void>;
}

/**
 * Gives `show` a line for all that a team already waits for (open asks, paused providers and outside claims), and then
 * each new event with its line. The line is empty for an event that a person need not read.
 */
export async function followProgress(
  app: Teamwright,
  team: string,
  show: (line: string, event?: Event) => void,
  hidesAsk?: (ask: AskView) => boolean,
): Promise<Progress> {
  const { store } = app.installation;
  let after = await store.horizon();
  const status = await app.call("team.status", { team });
  const asks = status.asks.filter((ask) => !hidesAsk?.(ask));
  const claims = status.members.flatMap(({ name, outside, status, task }) =>
    outside && task && status === "working" ? `Task "${task}" is claimed by ${name}, from outside the team.` : [],
  );
  for (const line of [...asks.map(drawAsk), ...status.outages.map(drawOutage), ...claims]) show(line);

  const lineOf = progressLines(status);
  async function catchUp(): Promise<void> {
    const events = await readEvents(store, { team, after });
    // Another call may have shown some of them during the read.
    for (const event of events.filter(({ id }) => id > after)) {
      after = event.id;
      show(lineOf(event), event);
    }
    if (events.length > 0) await catchUp();
  }
  const closed = new AbortController();
  const following = waitFor(store, team, closed.signal, () =>
    catchUp().catch((error) => {
      // The database may come back, and the runner says so if it does not.
      if (!isProblem(error, "unavailable")) throw error;
    }),
  );
  return {
    catchUp,
    async close() {
      closed.abort();
      await following;
      await catchUp();
    },
  };
}
