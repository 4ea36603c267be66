import { isHiddenCard } from "../../model/acceptance.ts";
import { checkSubject } from "../../model/checks.ts";
import type { Member } from "../../model/member.ts";
import { CHECK } from "../../model/names.ts";
import { formatDuration } from "../../model/time.ts";
import type { Dashboard, TaskLine } from "../../views/dashboard.ts";
import { shownStatus } from "../../views/tasks.ts";
import { literal, oneLine } from "../text/layout.ts";
import { inStatus } from "./header.ts";
import { bold, dim, paint, sized, widest } from "./style.ts";

/** What a row is about, and so what the keys act on. */
export interface Subject {
  kind: "ask" | "member" | "check" | "task";
  id: string;
}

export interface Row extends Subject {
  /** Only rows in sight are drawn. */
  draw(): string;
}

export interface Section {
  kind: Subject["kind"];
  heading: string;
  rows: Row[];
  /** How many rows there are, counting those that have not been read from the board. */
  total: number;
}

export function sectionsOf(dashboard: Dashboard): Section[] {
  const colors = new Map(dashboard.members.map(({ name, color }) => [name, color]));
  const width = widest([...colors.keys(), ...dashboard.asks.map(({ from }) => from)], 16);
  const named = (name: string | null): string => paint(colors.get(name ?? ""), sized(oneLine(name ?? ""), width));
  const all = [asks(dashboard, named), members(dashboard, named), landing(dashboard), tasks(dashboard, named)];
  return all.filter(({ rows }) => rows.length > 0);
}

/** A member's name, in its colour and as wide as any other. */
type Named = (name: string | null) => string;

function asks({ asks }: Dashboard, named: Named): Section {
  const kindWidth = widest(
    asks.map(({ kind }) => kind),
    10,
  );
  const rows = asks.map(({ id, kind, from, text }): Row => {
    const draw = (): string =>
      `${named(from)}  ${paint("yellow", sized(kind, kindWidth))}  ${oneLine(literal(text.slice(0, 1_000)), 300)}`;
    return { kind: "ask", id, draw };
  });
  return { kind: "ask", heading: bold(paint("yellow", `Needs you (${rows.length})`)), rows, total: rows.length };
}

/** The id of the task that a member is working on, if any. */
export function heldTask({ status, task }: Member): string {
  return (status === "working" || status === "waiting") && !isHiddenCard(task) ? oneLine(task ?? "") : "";
}

/** What a member is doing, or else why it is not. */
export function doing({ activity, reason }: Member): string {
  return oneLine((activity ?? reason ?? "").slice(0, 1_000), 300);
}

function members({ members, runners }: Dashboard, named: Named): Section {
  const hosts = [...new Set([...members, ...runners].flatMap(({ host }) => (host ? [oneLine(host)] : [])))];
  const hostWidth = hosts.length > 1 ? widest(hosts, 14) : 0;
  const taskWidth = widest(members.map(heldTask), 18);
  const rows = members.map((member): Row => {
    const { name, status, host } = member;
    const draw = (): string =>
      [
        named(name),
        inStatus(status, sized(status, 8)),
        ...(hostWidth > 0 ? [dim(sized(oneLine(host ?? ""), hostWidth))] : []),
        ...(taskWidth > 0 ? [sized(heldTask(member), taskWidth)] : []),
        status === "working" ? doing(member) : dim(doing(member)),
      ].join("  ");
    return { kind: "member", id: name, draw };
  });
  return { kind: "member", heading: bold("Members"), rows, total: rows.length };
}

function landing({ landing, checks, now }: Dashboard): Section {
  const rows = checks.map((check): Row => {
    const { workspace, command, startedAt, waiting } = check;
    const then = waiting.length > 0 ? `  ${dim("then")} ${oneLine(waiting.join(", "), 300)}` : "";
    const about = dim(`${oneLine(command, 30)}, ${formatDuration(now - startedAt)}`);
    const draw = (): string => `${inStatus("landing", "checking")} ${oneLine(checkSubject(check), 60)} ${about}${then}`;
    return { kind: "check", id: workspace, draw };
  });
  if (rows.length === 0 && landing.length > 0)
    rows.push({ kind: "check", id: CHECK, draw: () => `${dim("next")} ${oneLine(landing.join(", "), 300)}` });
  const size = landing.length > 0 ? dim(`  ${landing.length} in the queue`) : "";
  return { kind: "check", heading: bold("Landing") + size, rows, total: rows.length };
}

function tasks({ tasks, counts, now }: Dashboard, named: Named): Section {
  const statusOf = (task: TaskLine): string => shownStatus(task, now);
  const idWidth = widest(
    tasks.slice(0, 500).map(({ id }) => id),
    18,
  );
  const statusWidth = widest([...new Set(tasks.map(statusOf))], 11);
  const rows = tasks.map((task): Row => {
    const { id, title, status, reason, owner, assignee, attempts } = task;
    const note = status === "running" ? attempts > 1 && `attempt ${attempts}` : status !== "done" && reason;
    const draw = (): string =>
      [
        sized(oneLine(id), idWidth),
        inStatus(statusOf(task), sized(statusOf(task), statusWidth)),
        named(owner ?? assignee),
        oneLine(title) + (note ? dim(` · ${oneLine(note)}`) : ""),
      ].join("  ");
    return { kind: "task", id, draw };
  });
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const done = counts.find(([status]) => status === "done")?.[1] ?? 0;
  const rest = counts.flatMap(([status, count]) => (status === "done" ? [] : [inStatus(status, `${count} ${status}`)]));
  return {
    kind: "task",
    heading: `${bold("Tasks")}  ${[`${done} of ${total} done`, ...rest].join(dim(" · "))}`,
    rows,
    total,
  };
}
