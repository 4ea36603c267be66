import { isHiddenCard } from "../../model/acceptance.ts";
import { priceOf } from "../../model/budget.ts";
import type { Event } from "../../model/events.ts";
import type { Status } from "../../views/status.ts";
import { describeEvent } from "./events.ts";
import { dollars, timeOfDay } from "./layout.ts";

/** Gives each event its line, with a tally that the events themselves keep up to date. */
export function progressLines(start: Status): (event: Event) => string | null {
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
    const said = event.type === "team.moved" && asked.has(event.reason) ? { ...event, reason: null } : event;
    // The line that says that a task is done says this too.
    const line = event.type === "task.landed" ? null : describeEvent(said);
    const ends = event.type === "task.moved" && event.to === "done";
    const tally = ends ? ` (${done.size} of ${tasks.size} ${word}, ${dollars(priceOf(priced, whole))})` : "";
    return line && `${timeOfDay(event.at)} ${line}${tally}`;
  };
}
