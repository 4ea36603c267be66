import * as z from "zod";
import { openAsks } from "../board/asks/asks.ts";
import { findTask, membersOf, settingsOf } from "../board/records.ts";
import { GOAL } from "../board/tasks/new-tasks.ts";
import { currentOutages } from "../board/teams/outages.ts";
import { balancesOf, spendingOf, teamAccounts } from "../board/teams/spending.ts";
import { type Ask, askKinds, askStatuses, effectsOf } from "../model/ask.ts";
import { gauges, usageOf } from "../model/budget.ts";
import { forgeOf } from "../model/forge.ts";
import { permissionModes } from "../model/keywords.ts";
import { type Member, roles } from "../model/member.ts";
import { modeOf } from "../model/rights.ts";
import { narrowTo, Pane, Usage } from "../model/schemas.ts";
import type { Settings } from "../model/settings.ts";
import { Gauge, Outage, PullRecord } from "../model/status-schemas.ts";
import { type Team, teamModes } from "../model/team.ts";
import { hasEnded, memberStatuses, teamStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { CheckView, checkViews } from "./checks.ts";
import { AcceptanceView, acceptanceView } from "./criteria.ts";
import { isWatched, liveRunners } from "./liveness.ts";
import { TaskView, taskViews } from "./tasks.ts";

export const MemberView = z.object({
  name: z.string(),
  status: z.enum(memberStatuses),
  reason: z.string().nullable(),
  role: z.enum(roles),
  outside: z.boolean(),
  profile: z.string().nullable(),
  agent: z.string().nullable(),
  color: z.string(),
  task: z.string().nullable(),
  activity: z.string().nullable(),
  model: z.string().nullable(),
  fallback: z.string().nullable(),
  caller: z.string().nullable(),
  host: z.string().nullable(),
  proposing: z.boolean(),
  pane: Pane.nullable(),
  shutdownBy: z.string().nullable(),
  wish: z.enum(["cancel", "leave", "kill"]).nullable(),
  permissions: z.enum(permissionModes),
});
export type MemberView = z.infer<typeof MemberView>;

export function memberView(settings: Settings, member: Member): MemberView {
  return narrowTo(MemberView, { ...member, permissions: modeOf(settings, member, null) });
}

export const AskView = z.object({
  id: z.string(),
  kind: z.enum(askKinds),
  from: z.string(),
  text: z.string(),
  team: z.string(),
  task: z.string().nullable(),
  rules: z.array(z.string()),
  status: z.enum(askStatuses),
  createdAt: z.number(),
  /** What each way of deciding it will do. `answer` is null if words cannot decide it. */
  effects: z.object({ approve: z.string(), deny: z.string(), answer: z.string().nullable() }),
});
export type AskView = z.infer<typeof AskView>;

export function askView(ask: Ask): AskView {
  return narrowTo(AskView, { ...ask, id: String(ask.id), effects: effectsOf(ask) });
}

/** A team without its tasks and members. */
export const TeamView = z.object({
  team: z.string(),
  status: z.enum(teamStatuses),
  reason: z.string().nullable(),
  branch: z.string().nullable(),
  goal: z.string(),
  mode: z.enum(teamModes),
  folder: z.string(),
  lead: z.string().nullable(),
  baseRef: z.string().nullable(),
  base: z.string().nullable(),
  tip: z.string().nullable(),
  taskCount: z.number(),
  createdAt: z.number(),
  endedAt: z.number().nullable(),
  /** The check has passed on the result as it is now, which may be no more than the base. */
  passing: z.boolean(),
  /**
   * The check has passed, and the result is ready to take: the team is done, or it has landed something and has
   * ended or is standing.
   */
  verified: z.boolean(),
  /** Set while no work may start until a person has confirmed the plan: whether that plan has been made yet. */
  unconfirmed: z.enum(["planning", "planned"]).nullable(),
  ...AcceptanceView.shape,
  pr: PullRecord.extend({
    /** A process watches it now. Otherwise `state`, `ci` and `waitsFor` may be out of date. */
    watched: z.boolean(),
    /** Why its watcher's last request to the forge failed. */
    trouble: z.string().nullable(),
  }).nullable(),
  /** The issue that the goal was taken from. */
  issue: z.object({ number: z.number(), url: z.string() }).nullable(),
  /** The label that `up --issues` works, on its standing team and on the team of each issue. */
  label: z.string().nullable(),
  check: z.string().nullable(),
  quickCheck: z.string().nullable(),
  setup: z.string().nullable(),
  /** The checks that are running now. */
  checks: z.array(CheckView),
  permissions: z.enum(permissionModes),
  workers: z.number(),
  asks: z.array(AskView),
  usage: Usage,
  /** How much of the budget is used. A standing team's budget is for the current day. */
  budget: z.array(Gauge),
  runners: z.array(z.object({ host: z.string(), pid: z.number() })),
});
export type TeamView = z.infer<typeof TeamView>;

export async function teamView(reader: Reader, team: Team, home: string): Promise<TeamView> {
  const { pull, issue, label, trouble } = forgeOf(team);
  const leases = await liveRunners(reader, team.name, home);
  const runners = leases.map(({ host, pid }) => ({ host, pid }));
  const orphaned = team.status === "running" && runners.length === 0;
  const mayBeTaken = hasEnded(team.status) || team.mode === "standing";
  const balances = await balancesOf(reader, await teamAccounts(reader, team));
  return narrowTo(TeamView, {
    ...(await settingsOf(reader, team)),
    ...team,
    ...acceptanceView(team.acceptance, team.goal, team.tip),
    pr: pull && { ...pull, watched: isWatched(team, home, reader.now), trouble },
    issue: issue && { number: issue.number, url: issue.url },
    label,
    team: team.name,
    status: orphaned ? "interrupted" : team.status,
    reason: orphaned ? "its runner has died" : team.reason,
    passing: team.verified,
    verified: team.verified && (team.status === "done" || (mayBeTaken && team.tip !== team.base)),
    unconfirmed: await unconfirmedOf(reader, team),
    checks: await checkViews(reader, team, leases),
    asks: (await openAsks(reader, team.name)).map(askView),
    usage: usageOf(await spendingOf(reader, team.name, "team")),
    budget: balances.flatMap(({ spent, budget }) => gauges(spent, budget)),
    runners,
  });
}

async function unconfirmedOf(reader: Reader, { name, wish, status }: Team): Promise<TeamView["unconfirmed"]> {
  if (hasEnded(status) || (wish !== "confirm" && status !== "created")) return null;
  const goal = await findTask(reader, name, GOAL);
  if (goal && !hasEnded(goal.status)) return "planning";
  return wish === "confirm" ? "planned" : null;
}

export const Status = TeamView.extend({
  /** The tasks that are not archived. */
  tasks: z.array(TaskView),
  members: z.array(MemberView),
  /** The providers that are paused now. */
  outages: z.array(Outage),
});
export type Status = z.infer<typeof Status>;

export async function statusOf(reader: Reader, team: Team, home: string): Promise<Status> {
  const settings = await settingsOf(reader, team);
  return {
    ...(await teamView(reader, team, home)),
    tasks: (await taskViews(reader, team.name)).filter((task) => !task.archived),
    members: (await membersOf(reader, team.name)).map((member) => memberView(settings, member)),
    outages: await currentOutages(reader),
  };
}
