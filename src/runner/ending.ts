import * as z from "zod";
import { withdrawAsks } from "../board/asks/asks.ts";
import { wakingMail } from "../board/mail/delivery.ts";
import { tellMember } from "../board/mail/post.ts";
import { KILLED, stopMember, TEAM_ENDED } from "../board/members/roster.ts";
import { findMember, getMember, hasTaskIn, membersOf, tasksIn, updateTeam } from "../board/records.ts";
import { nextDue, prerequisitesOf } from "../board/tasks/tasks.ts";
import { payingAccounts, spendingOf } from "../board/teams/spending.ts";
import { moveTeam } from "../board/teams/teams.ts";
import { spentGauge } from "../model/budget.ts";
import { RUNTIME } from "../model/names.ts";
import type { Settings } from "../model/settings.ts";
import type { Team } from "../model/state.ts";
import { prompt, quote } from "../prompts/prompt.ts";
import type { Reader, Tx } from "../store/store.ts";
import { tag } from "../views/mail.ts";
import { taskViews } from "../views/tasks.ts";
import type { Runner } from "./context.ts";
import { checkTwice, isSetupOlder } from "./landing/checks.ts";

/** Whether no task could ever run again, and no member has anything left to read. */
export async function isOver(reader: Reader, team: string): Promise<boolean> {
  const open = ["triage", "ready", "running", "review", "landing", "blocked", "interrupted"] as const;
  if ((await hasTaskIn(reader, team, [...open])) || (await nextDue(reader, team)) !== null) return false;
  const members = (await membersOf(reader, team)).filter(({ outside, status }) => !outside && status !== "stopped");
  const waking = await wakingMail(reader, team);
  return members.every(({ name, status }) => status === "idle" && !waking.some(({ to }) => to === name));
}

/** The last check, and the report's prose. Then the runner leaves. */
export async function wrapUp(runner: Runner): Promise<void> {
  const { team, settings } = runner;
  const on = team.tip === null ? { folder: team.folder } : { commit: team.tip };
  // What has landed was checked with what setup made of earlier code. The user will run it on this.
  const unproven = team.branch === null || (team.tip !== team.base && (await isSetupOlder(runner, { on })));
  if (unproven && settings.check !== null) {
    if (team.tip && team.remote) await runner.result?.fetch([team.tip]);
    const { passed, command, how, output } = await checkTwice(runner, {
      command: settings.check,
      on,
      tasks: [],
      fresh: true,
    });
    if (!passed) runner.warn(`\`${command}\` ${how} on the final result:\n${output.trim().slice(-2_000)}`);
    await runner.write((tx, current) => updateTeam(tx, current, { verified: passed, gated: current.gated || passed }));
  }
  if (team.prose === null && !runner.options.only) await writeProse(runner);
  runner.depart({ why: "finished" });
}

const PROSE_MS = 3 * 60_000;
const PROSE_LENGTH = 80_000;
const prose = z.object({
  summary: z.string().min(1).max(20_000),
  risks: z.array(z.string().max(2_000)).max(20).default([]),
});

/** The report stands without prose, so nothing here may fail the team or use up its budget. */
async function writeProse(runner: Runner): Promise<void> {
  const { team, settings, installation } = runner;
  const tasks = await runner.read(async (reader) => {
    if ((await spendingOf(reader, team.name, "team")).turns === 0) return [];
    for (const { team: payer, scope, budget } of await payingAccounts(reader, team, null)) {
      if (spentGauge(await spendingOf(reader, payer, scope), budget, true)) return [];
    }
    return (await taskViews(reader, team.name)).filter(({ archived }) => !archived).slice(-400);
  });
  if (!tasks.some(({ status }) => status === "done")) return;
  const room = Math.floor(PROSE_LENGTH / tasks.length);
  const told = tasks.map(({ id, title, status, summary, reason }) =>
    tag("outcome", { id, title, status }, quote((reason ?? summary ?? "").slice(0, room).toWellFormed())),
  );
  const written = await installation
    .consult({
      settings,
      team: team.name,
      name: "_report",
      folder: null,
      tool: "report_submit",
      answer: prose,
      text: prompt("briefs#report", { goal: quote(team.goal), tasks: told.join("\n") }),
      signal: AbortSignal.any([runner.signal, AbortSignal.timeout(PROSE_MS)]),
    })
    .catch(() => null);
  if (written) await runner.write((tx, current) => updateTeam(tx, current, { prose: written }));
}

/** Ends a team whose work is over, as done only if it truly is. */
export async function endTeam(tx: Tx, team: Team, settings: Settings): Promise<void> {
  const [status, reason] = await verdictOn(tx, team, settings);
  await withdrawAsks(tx, team.name, () => true);
  for (const { name, outside } of await membersOf(tx, team.name)) {
    const member = await getMember(tx, team.name, name);
    if (!outside && member.status !== "stopped") await stopMember(tx, team, member, TEAM_ENDED);
  }
  await tellCreator(tx, await moveTeam(tx, await updateTeam(tx, team, { wish: null }), status, reason));
}

/** The member that made a team is woken when it ends or is stopped. */
export async function tellCreator(
  tx: Tx,
  { name, goal, status, reason, prose, branch, folder, creator, createdAt }: Team,
): Promise<void> {
  if (!creator) return;
  await tx.lock(creator.team);
  const member = await findMember(tx, creator.team, creator.member);
  if (!member) return;
  const { tokens, toolUses } = await spendingOf(tx, name, "team");
  const notice = prompt(status === "interrupted" ? "notices#team-stopped" : "notices#team-ended", { name });
  await tellMember(tx, member, {
    kind: "notification",
    from: RUNTIME,
    summary: goal.slice(0, 120).toWellFormed(),
    text: [reason, prose?.summary, notice].filter(Boolean).join("\n\n"),
    data: {
      id: name,
      status: status === "done" ? "completed" : status === "failed" ? "failed" : "killed",
      ...(branch && { branch, folder }),
      tokens,
      toolUses,
      durationMs: tx.now - createdAt,
    },
  });
}

async function verdictOn(
  reader: Reader,
  team: Team,
  { check }: Settings,
): Promise<["done" | "failed" | "cancelled", string | null]> {
  const left = (await tasksIn(reader, team.name, ["todo", "failed", "cancelled"])).filter(({ archived }) => !archived);
  const [failed, cancelled, stranded] = ["failed", "cancelled", "todo"].map((wanted) =>
    left.filter(({ status }) => status === wanted),
  );
  const count = (tasks: unknown[], what: string): string =>
    tasks.length > 1 ? ` (${tasks.length} tasks ${what})` : "";
  if (failed?.[0]) return ["failed", `task "${failed[0].id}" failed: ${failed[0].reason}${count(failed, "failed")}`];
  for (const task of stranded ?? []) {
    const cause = (await prerequisitesOf(reader, task)).find(({ status }) => status === "failed");
    if (cause) return ["failed", `task "${task.id}" comes after "${cause.id}", which failed and was archived`];
  }
  // A lead may well cancel a task that it has thought better of.
  const unwanted = team.mode === "led" ? stranded : cancelled?.concat(stranded ?? []);
  if (unwanted?.[0]) return ["cancelled", `task "${unwanted[0].id}" was not done${count(unwanted, "were not")}`];
  const killed = (await membersOf(reader, team.name)).some(({ role, reason }) => role === "lead" && reason === KILLED);
  if (killed && team.wish !== "finish" && !(await hasTaskIn(reader, team.name, ["done"])))
    return ["cancelled", "its lead was killed before any task was done"];
  if (check !== null && !team.verified) return ["failed", "the check does not pass on the result"];
  return ["done", null];
}
