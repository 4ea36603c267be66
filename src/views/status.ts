import { openAsks } from "../board/asks/asks.ts";
import { membersOf, settingsOf } from "../board/records.ts";
import { currentOutages } from "../board/teams/outages.ts";
import { spendingOf, teamAccounts } from "../board/teams/spending.ts";
import { type Gauge, gauges, type Usage, usageOf } from "../model/budget.ts";
import { modeOf } from "../model/rights.ts";
import type { PermissionMode, Settings } from "../model/settings.ts";
import type { Ask, Member, Outage, Team } from "../model/state.ts";
import { hasEnded } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { liveRunners } from "./liveness.ts";
import { type TaskView, taskViews } from "./tasks.ts";

export type MemberView = Pick<
  Member,
  | "name"
  | "status"
  | "reason"
  | "role"
  | "outside"
  | "profile"
  | "agent"
  | "color"
  | "task"
  | "activity"
  | "caller"
  | "host"
  | "proposing"
  | "pane"
> & { permissions: PermissionMode };

export function memberView(settings: Settings, member: Member): MemberView {
  const { name, status, reason, role, outside, profile, agent, color, task, activity, caller, host, proposing, pane } =
    member;
  return {
    name,
    status,
    reason,
    role,
    outside,
    profile,
    agent,
    color,
    task,
    activity,
    caller,
    host,
    proposing,
    pane,
    permissions: modeOf(settings, member, null),
  };
}

export type AskView = { id: string } & Pick<
  Ask,
  "kind" | "from" | "text" | "team" | "task" | "rules" | "status" | "createdAt"
>;

export function askView({ id, kind, from, text, team, task, rules, status, createdAt }: Ask): AskView {
  return { id: String(id), kind, from, text, team, task, rules, status, createdAt };
}

/** A team without its tasks and members. */
export interface TeamView
  extends Pick<
    Team,
    | "status"
    | "reason"
    | "branch"
    | "goal"
    | "mode"
    | "folder"
    | "lead"
    | "baseRef"
    | "base"
    | "tip"
    | "taskCount"
    | "createdAt"
    | "endedAt"
  > {
  team: string;
  /** The check has passed on the result as it is now, which may be no more than the base. */
  passing: boolean;
  /** It is passing, and the result is one to take: the team has ended or, if it stands, has landed something. */
  verified: boolean;
  check: string | null;
  setup: string | null;
  permissions: PermissionMode;
  workers: number;
  asks: AskView[];
  usage: Usage;
  /** For a standing team, today's. */
  budget: Gauge[];
  runners: { host: string; pid: number }[];
}

export async function teamView(reader: Reader, team: Team, home: string): Promise<TeamView> {
  const { check, setup, permissions, workers } = await settingsOf(reader, team);
  const { branch, goal, mode, folder, lead, baseRef, base, tip, taskCount, createdAt, endedAt } = team;
  const passing = team.verified;
  const runners = (await liveRunners(reader, team.name, home)).map(({ host, pid }) => ({ host, pid }));
  const orphaned = team.status === "running" && runners.length === 0;
  const budget: Gauge[] = [];
  for (const account of await teamAccounts(reader, team))
    budget.push(...gauges(await spendingOf(reader, team.name, account.scope), account.budget));
  return {
    team: team.name,
    status: orphaned ? "interrupted" : team.status,
    reason: orphaned ? "its runner has died" : team.reason,
    branch,
    passing,
    verified: passing && (hasEnded(team.status) || (mode === "standing" && tip !== base)),
    goal,
    mode,
    folder,
    lead,
    baseRef,
    base,
    tip,
    taskCount,
    createdAt,
    endedAt,
    check,
    setup,
    permissions,
    workers,
    asks: (await openAsks(reader, team.name)).map(askView),
    usage: usageOf(await spendingOf(reader, team.name, "team")),
    budget,
    runners,
  };
}

export interface Status extends TeamView {
  /** Without those that are archived. */
  tasks: TaskView[];
  members: MemberView[];
  /** The providers that are paused now. */
  outages: Outage[];
}

export async function statusOf(reader: Reader, team: Team, home: string): Promise<Status> {
  const settings = await settingsOf(reader, team);
  return {
    ...(await teamView(reader, team, home)),
    tasks: (await taskViews(reader, team.name)).filter((task) => !task.archived),
    members: (await membersOf(reader, team.name)).map((member) => memberView(settings, member)),
    outages: await currentOutages(reader),
  };
}
