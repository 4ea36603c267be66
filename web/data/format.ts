import type { TaskView } from "../../src/views/tasks.ts";

export function number(value: number): string {
  return value.toLocaleString("en");
}

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** The time of day, after the date unless that is today's. */
export function moment(time: number): string {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return today ? clock.format(time) : `${calendar.format(time)} ${clock.format(time)}`;
}

/** The tasks that have every word of a search in their id, title, owner or status. */
export function matching<T extends Pick<TaskView, "id" | "title" | "owner" | "status">>(
  tasks: T[],
  search: string,
): T[] {
  const words = search.toLowerCase().match(/\S+/g);
  if (!words) return tasks;
  return tasks.filter(({ id, title, owner, status }) => {
    const text = `${id} ${title} ${owner ?? ""} ${status}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** The ids in a list that someone has typed. */
export function wordsOf(text = ""): string[] {
  return text.match(/[^\s,]+/g) ?? [];
}
