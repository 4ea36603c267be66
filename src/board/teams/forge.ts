import { isDeepStrictEqual } from "node:util";
import type { Ask } from "../../model/ask.ts";
import { Problem } from "../../model/errors.ts";
import { type ForgeState, forgeOf, type Watcher } from "../../model/forge.ts";
import { RUNTIME, USER } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { PullRecord } from "../../model/status-schemas.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded, taskStatuses } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { getAsk, openAsk, type Question, withdrawAsks } from "../asks/asks.ts";
import { decideAsk } from "../asks/decisions.ts";
import { freeTaskId, getTask, getTeam, rowsOf, tasksIn, updateTask, updateTeam } from "../records.ts";
import { archiveTask, cancelTask, retryTask } from "../tasks/edits.ts";
import { addGoal, addTask } from "../tasks/new-tasks.ts";
import { changeTeam, createTeam, moveTeam, type NewTeam, reopenTeam, setupOf, warn } from "./teams.ts";

// The changes that a team's issue and pull request make to the board. A watcher is the process that polls the forge, and
// a round is one task that it adds for red CI, a review or a moved branch.

function change(tx: Tx, team: Team, patch: Partial<ForgeState>, what: string): Promise<Team> {
  return changeTeam(tx, team, { forge: { ...forgeOf(team), ...patch } }, what);
}

/** Like `change`, without an event, for the watcher's own bookkeeping. */
function remember(tx: Tx, team: Team, patch: Partial<ForgeState>): Promise<Team> {
  return updateTeam(tx, team, { forge: { ...forgeOf(team), ...patch } });
}

function notice(tx: Tx, team: Team, text: string): void {
  tx.emit({ team: team.name }, { type: "notice", level: "info", text });
}

export function markHandled(tx: Tx, team: Team, keys: string[]): Promise<Team> {
  return remember(tx, team, { handled: [...new Set([...forgeOf(team).handled, ...keys])] });
}

export function rememberComment(tx: Tx, team: Team, key: string, id: number): Promise<Team> {
  return remember(tx, team, { posted: { ...forgeOf(team).posted, [key]: id } });
}

export function recordPush(tx: Tx, team: Team, push: Pick<ForgeState, "pull" | "choices" | "pushed">): Promise<Team> {
  const isNew = push.pull?.number !== forgeOf(team).pull?.number;
  if (push.pull) notice(tx, team, `${isNew ? "Opened" : "Updated"} pull request ${push.pull.url}`);
  return change(tx, team, { ...push, ...(isNew && { rounds: 0 }) }, "its result was pushed");
}

/** Stores what the forge says of the pull request now. */
export async function recordPull(tx: Tx, team: Team, seen: Partial<PullRecord>): Promise<Team> {
  const known = forgeOf(team).pull;
  const pull = known && { ...known, ...seen };
  return isDeepStrictEqual(pull, known) ? team : change(tx, team, { pull }, "its pull request has changed");
}

/** Stores the watcher's latest error, or clears it. The same error gives only one warning. */
export async function recordTrouble(tx: Tx, team: Team, trouble: string | null): Promise<Team> {
  if (trouble === forgeOf(team).trouble) return team;
  if (trouble) warn(tx, team.name, `${trouble}\nThis will be tried again.`);
  return change(tx, team, { trouble }, trouble ? "its watcher has met a fault" : "its watcher goes on");
}

/** Refuses a second watcher, since each would answer every comment. */
export function beginWatching(
  tx: Tx,
  team: Team,
  watcher: Watcher,
  isAlive: (other: Watcher) => boolean,
): Promise<Team> {
  const other = forgeOf(team).watcher;
  if (other && isAlive(other))
    throw new Problem("refused", `team "${team.name}" is watched already, by process ${other.pid} on ${other.host}.`);
  return change(tx, team, { watcher }, "it is watched");
}

/** Returns false if this watcher has been stopped or replaced. */
export async function renewWatch(tx: Tx, team: Team, id: string, expiresAt: number): Promise<boolean> {
  const { watcher } = forgeOf(team);
  if (watcher?.id === id) await remember(tx, team, { watcher: { ...watcher, expiresAt } });
  return watcher?.id === id;
}

/** Removes the watcher with this id or, without one, whichever the team has. Its process exits when it sees that. */
export async function endWatching(tx: Tx, team: Team, id?: string): Promise<Team> {
  const { watcher } = forgeOf(team);
  if (!watcher || (id !== undefined && watcher.id !== id)) return team;
  return change(tx, team, { watcher: null, trouble: null }, "it is watched no longer");
}

/** Counts a round, and takes the events that caused it as handled. */
export async function countRound(tx: Tx, team: Team, keys: string[]): Promise<Team> {
  return remember(tx, await markHandled(tx, team, keys), { rounds: forgeOf(team).rounds + 1 });
}

/** Adds the task for a round. If it has a `cause`, its outcome will be posted on the forge. */
export async function addRound(
  tx: Tx,
  team: Team,
  round: { spec: TaskSpec & { id: string }; keys: string[]; cause?: "review" | "ci" },
): Promise<void> {
  const { spec, keys, cause } = round;
  const id = await freeTaskId(tx, team.name, spec.id);
  const unreported = [...forgeOf(team).unreported, ...(cause ? [{ task: id, cause }] : [])];
  await remember(tx, await countRound(tx, team, keys), { unreported });
  await addTask(tx, team.name, { ...spec, id }, { createdBy: RUNTIME });
}

/** Records that a round's outcome has been posted. A task that failed is archived, so that it does not fail the team. */
export async function closeRound(tx: Tx, team: Team, id: string): Promise<void> {
  await remember(tx, team, { unreported: forgeOf(team).unreported.filter(({ task }) => task !== id) });
  const task = await getTask(tx, team.name, id);
  if (task.status !== "failed" && task.status !== "cancelled") return;
  await archiveTask(tx, task, true);
  await reopenTeam(tx, team.name);
}

export function decisionOn(reader: Reader, team: string, subject: string): Promise<Ask | undefined> {
  const asks = rowsOf(reader, "asks", team).where("subject", "=", subject);
  return asks.where("status", "in", ["approved", "denied"]).orderBy("id", "desc").executeTakeFirst();
}

export type KeyedQuestion = Omit<Question, "from"> & { subject: string };

/** Asks a person, unless they have decided the same before. */
export async function askOnce(tx: Tx, team: Team, question: KeyedQuestion): Promise<void> {
  if (!(await decisionOn(tx, team.name, question.subject))) await openAsk(tx, team, { ...question, from: RUNTIME });
}

export function roundsSubject(team: Team): string {
  return `rounds:${forgeOf(team).grants}`;
}

/** Starts the count of rounds anew if a person has allowed more. */
export async function takeGrantedRounds(tx: Tx, team: Team): Promise<Team> {
  if ((await decisionOn(tx, team.name, roundsSubject(team)))?.status !== "approved") return team;
  return remember(tx, team, { rounds: 0, grants: forgeOf(team).grants + 1 });
}

/** Answers a question with a maintainer's comment. If the question has been answered meanwhile, the comment stays new. */
export async function answerWithComment(tx: Tx, team: Team, id: number, text: string, key: string): Promise<void> {
  const ask = await getAsk(tx, id);
  if (ask.status !== "open") return;
  await decideAsk(tx, await markHandled(tx, team, [key]), ask, { status: "answered", by: USER, text });
}

/** Cancels what is left of a team whose issue or pull request has ended. It has no runner, and keeps its saved work. */
export async function endWithForge(tx: Tx, before: Team, end: "merged" | "closed" | "withdrawn"): Promise<void> {
  const reason = end === "withdrawn" ? "its issue was closed or lost its label" : `its pull request was ${end}`;
  const unfinished = taskStatuses.filter((status) => !hasEnded(status));
  const open = await tasksIn(tx, before.name, unfinished);
  for (const { id } of open) await cancelTask(tx, before, await getTask(tx, before.name, id), reason);
  await withdrawAsks(tx, before.name, () => true);
  let team = await getTeam(tx, before.name);
  const { issue } = forgeOf(team);
  team =
    end === "withdrawn"
      ? await change(tx, team, { issue: issue && { ...issue, withdrawn: open.map(({ id }) => id) } }, reason)
      : await recordPull(tx, team, { state: end, waitsFor: null });
  notice(tx, team, `The team has ended: ${reason}.`);
  if (!hasEnded(team.status)) await moveTeam(tx, team, "cancelled", reason);
}

/** Reopens the tasks that `endWithForge` cancelled, once their issue is open and labelled again. */
export async function takeUpAgain(tx: Tx, team: Team): Promise<void> {
  const { issue } = forgeOf(team);
  await change(tx, team, { issue: issue && { ...issue, withdrawn: null } }, "its issue is wanted again");
  if (team.status === "cancelled") await reopenTeam(tx, team.name);
  for (const id of issue?.withdrawn ?? []) {
    const task = await getTask(tx, team.name, id);
    if (task.status === "cancelled") await retryTask(tx, await getTeam(tx, team.name), task);
  }
}

/** Makes the team for one issue of a label. It has the settings of the label's team, which pays for it. */
export async function createIssueTeam(tx: Tx, parent: Team, made: Omit<NewTeam, "mode" | "creator">): Promise<void> {
  const creator = { team: parent.name, member: RUNTIME };
  await createTeam(tx, { ...made, mode: "batch", creator }, await setupOf(tx, parent));
  await addGoal(tx, made.name, made.goal, USER);
}

/** Gives a new team some of another team's finished tasks, which have been made again as the commits up to `tip`. */
export async function copyLanded(tx: Tx, team: Team, tasks: Task[], tip: string): Promise<void> {
  for (const { id, title, body, summary, commit } of tasks) {
    const copy = await addTask(tx, team.name, { id, title, body }, { createdBy: USER });
    await updateTask(tx, copy, { status: "done", summary, commit });
  }
  await changeTeam(tx, await getTeam(tx, team.name), { tip }, "it has taken over finished tasks");
}
