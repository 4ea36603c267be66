import { criteriaOrGoal, unmetCriteria } from "../../model/acceptance.ts";
import { Problem } from "../../model/errors.ts";
import { RUNTIME } from "../../model/names.ts";
import { isOver } from "../../model/scheduler/outlook.ts";
import type { BoardSnapshot } from "../../model/snapshot.ts";
import type { Team } from "../../model/team.ts";
import { inWords } from "../../model/transitions.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { goalOf } from "../acceptance/criteria.ts";
import { advanceGoal } from "../acceptance/rounds.ts";
import { withdrawAsks, withdrawQuestionsOf } from "../asks/asks.ts";
import { stopRunners } from "../asks/decisions.ts";
import { tellMember } from "../mail/post.ts";
import { stopMember } from "../members/roster.ts";
import { TEAM_ENDED } from "../members/stopping.ts";
import { findMember, getMember, hasTaskIn, membersOf, tasksIn, updateTeam } from "../records.ts";
import { readSnapshot } from "../snapshot.ts";
import { hasDroppedTask } from "../tasks/dropping.ts";
import { prerequisitesOf } from "../tasks/tasks.ts";
import { endWatching } from "./forge.ts";
import { spendingOf } from "./spending.ts";
import { changeTeam, moveTeam, reopenTeam } from "./teams.ts";

/** Ends a team as done, failed or cancelled. Returns false, and changes nothing, if the team still has work. */
export async function endTeamIfOver(tx: Tx, name: string): Promise<boolean> {
  const snapshot = await readSnapshot(tx, name, 0);
  if (!isOver(snapshot)) return false;
  const { team, members } = snapshot;
  const [status, reason] = await finalStatus(tx, snapshot);
  await withdrawAsks(tx, team.name, () => true);
  for (const { name, outside } of members) {
    // Stopping a member also stops its subordinates, so each is read again.
    const member = await getMember(tx, team.name, name);
    if (!outside && member.status !== "stopped") await stopMember(tx, team, member, TEAM_ENDED);
  }
  await tellCreator(tx, await moveTeam(tx, await updateTeam(tx, team, { wish: null }), status, reason));
  return true;
}

/**
 * Has the goal judged, or its unmet criteria worked on, if the team would otherwise end. Returns true if the
 * team has work again. `obstacle` says why no verifier can be had.
 */
export async function advanceTeamGoal(tx: Tx, name: string, obstacle: string | null): Promise<boolean> {
  const snapshot = await readSnapshot(tx, name, 0);
  if (!isOver(snapshot)) return true;
  const [status] = await finalStatus(tx, snapshot);
  const hasFailed = status === "failed";
  const hasResult = !hasFailed || (await tasksIn(tx, name, ["done"])).some(({ kind }) => kind === "task");
  if (status === "cancelled" || !hasResult) return false;
  // A round of fixes would build again what a person has dropped.
  const onlyJudges = hasFailed || (await hasDroppedTask(tx, name));
  return (await advanceGoal(tx, await goalOf(tx, name, null), { obstacle, onlyJudges })) === "open";
}

/** Tells the member that made a team, if any did, that the team has ended or been stopped. */
export async function tellCreator(
  tx: Tx,
  { name, goal, status, reason, prose, acceptance, branch, folder, creator, createdAt }: Team,
): Promise<void> {
  if (!creator) return;
  await tx.lock(creator.team);
  const member = await findMember(tx, creator.team, creator.member);
  if (!member) return;
  const { tokens, toolUses } = await spendingOf(tx, name, "team");
  const { verdict } = acceptance;
  const unmet = unmetCriteria(criteriaOrGoal(acceptance, goal), verdict)
    .map(({ text }) => `- ${text}`)
    .join("\n");
  const notice = prompt(status === "interrupted" ? "notices#team-stopped" : "notices#team-ended", { name });
  await tellMember(tx, member, {
    kind: "notification",
    from: RUNTIME,
    summary: goal.slice(0, 120).toWellFormed(),
    text: [reason, unmet && prompt("acceptance#not-accepted", { unmet }), (prose ?? verdict?.prose)?.summary, notice]
      .filter(Boolean)
      .join("\n\n"),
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

/** The status with which a team that has no work left ends, and the reason for any but `done`. */
async function finalStatus(
  reader: Reader,
  { team, settings, members }: BoardSnapshot,
): Promise<["done" | "failed" | "cancelled", string | null]> {
  const left = (await tasksIn(reader, team.name, ["todo", "failed", "cancelled"])).filter(
    ({ kind, archived, dropped, upkeep, status }) =>
      kind !== "verify" && !archived && !dropped && !(upkeep && status === "cancelled"),
  );
  const { failed = [], cancelled = [], todo: stranded = [] } = Object.groupBy(left, ({ status }) => status);
  const count = (tasks: unknown[], what: string): string =>
    tasks.length > 1 ? ` (${tasks.length} tasks ${what})` : "";
  if (failed[0]) return ["failed", `task "${failed[0].id}" failed: ${failed[0].reason}${count(failed, "failed")}`];
  for (const task of stranded) {
    const cause = (await prerequisitesOf(reader, task)).find(({ status }) => status === "failed");
    if (cause) return ["failed", `task "${task.id}" comes after "${cause.id}", which failed and was archived`];
  }
  // A lead cancels tasks as part of its job, so those do not count against a led team.
  const undone = team.mode === "led" ? stranded : [...cancelled, ...stranded];
  if (undone[0]) return ["cancelled", `task "${undone[0].id}" was not done${count(undone, "were not")}`];
  const killed = members.some(({ role, stopCause }) => role === "lead" && stopCause === "killed");
  if (killed && team.wish !== "finish" && !(await hasTaskIn(reader, team.name, ["done"])))
    return ["cancelled", "its lead was killed before any task was done"];
  if (settings.check !== null && !team.verified) return ["failed", "the check does not pass on the result"];
  return ["done", null];
}

/** Asks the team's runners to leave, if it has a live one. Otherwise records that its last runner has died. */
export async function stopTeam(tx: Tx, watched: Team, hasRunner: boolean): Promise<void> {
  const team = await endWatching(tx, watched);
  if (hasRunner) await stopRunners(tx, team);
  else if (team.status === "running") await moveTeam(tx, team, "interrupted", "its runner has died");
}

/** Lets a led team end, with `prose` as its report. Refused while work is under way, here or in `runningChildren`. */
export async function finishTeam(
  tx: Tx,
  name: string,
  { by, prose, runningChildren }: { by: string; prose: Team["prose"]; runningChildren: Team[] },
): Promise<void> {
  const team = await reopenTeam(tx, name);
  if (team.mode === "standing")
    throw new Problem("refused", "a standing team does not end. Tell the user what you have to report.");
  const busy = await tasksIn(tx, name, ["triage", "ready", "running", "review", "blocked", "interrupted"]);
  const named = (await membersOf(tx, name)).filter(({ outside, role }) => !outside && role !== "worker");
  const working = named.filter((member) => member.name !== by && (member.status === "starting" || member.assignment));
  const left = [
    ...busy.map(({ id, status }) => `task "${id}" ${inWords(status)}`),
    ...working.map((member) => `${member.name} is at work`),
    ...runningChildren.map((child) => `team "${child.name}" is running`),
  ];
  if (left.length > 0)
    throw new Problem(
      "refused",
      `${left.slice(0, 10).join(", ")}. Wait for the work, or cancel it, before you finish.`,
    );
  if (team.lead) await withdrawQuestionsOf(tx, name, team.lead);
  await changeTeam(tx, team, { wish: "finish", prose }, `${by} finished it`);
}
