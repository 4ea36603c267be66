import { hash } from "node:crypto";
import type { PassedCommit } from "../../model/checks.ts";
import { type Commands, sameCommands } from "../../model/gates.ts";
import { RUNTIME } from "../../model/names.ts";
import type { TaskSpec } from "../../model/plan.ts";
import type { Team } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsIn, findTask, freeTaskId, getTask, settingsOf, updateTeam } from "../records.ts";
import { addTask } from "../tasks/new-tasks.ts";
import { sendBack } from "../tasks/setbacks.ts";
import { changeTeam, pauseTeam, reopenTeam } from "./teams.ts";

// What the board knows of the check on a team's base and on its result. A check takes minutes, in which the tip may move
// or the commands may be changed. So a result is recorded with the commit and the commands for which it holds.

/** What a check of the base or of the result was run on, and with. */
export interface Finding {
  /** Null for a team that works in its folder. */
  commit: string | null;
  commands: Commands;
}

/** Whether any team's check has passed on this tree with these commands, with nothing left over from other code. */
export async function isKnownGreen({ db }: Reader, tree: string, commands: Commands): Promise<boolean> {
  const key = greenKey(tree, commands);
  return (await db.selectFrom("teams").select("greenKeys").execute()).some(({ greenKeys }) => greenKeys.includes(key));
}

function greenKey(tree: string, { check, quickCheck, setup }: Commands): string {
  return hash("sha256", JSON.stringify([tree, check, quickCheck, setup]));
}

/** The patch for a team whose whole check has passed on a commit. `greenKeys` keeps its first and latest green tree. */
export function afterPass(team: Team, commands: Commands, passed: PassedCommit): Partial<Team> {
  const key = greenKey(passed.tree, commands);
  const greenKeys = passed.clean ? [team.greenKeys[0] ?? key, key] : team.greenKeys;
  return { gated: true, assumedBase: null, lastPassed: passed, greenKeys };
}

/** Lets agents start while the base is still being checked: `setup` has passed, and the check has not failed at once. */
export async function assumeGreenBase(tx: Tx, team: Team, checkId: string): Promise<void> {
  if (team.prepared || !team.checks.some(({ id }) => id === checkId)) return;
  await changeTeam(tx, team, { assumedBase: "surviving" }, "agents may start beside the check of its base");
}

export type BaseOutcome =
  /** `passed` is null if there was no check to run on a commit. */
  | { kind: "green"; passed: PassedCommit | null }
  | { kind: "remembered" | "allowed-red" }
  | { kind: "red"; text: string };

export async function recordBase(
  tx: Tx,
  team: Team,
  finding: Finding,
  outcome: BaseOutcome,
  baseCheck: Team["baseCheck"] = null,
): Promise<void> {
  const { commit, commands } = finding;
  const isTip = commit === team.tip;
  if (!sameCommands(commands, await settingsOf(tx, team)) || !(isTip || team.prepared)) return;
  const ready = { prepared: true, gated: true, verified: false, assumedBase: null, baseCheck };
  if (outcome.kind === "green") {
    const proven = outcome.passed && { ...afterPass(team, commands, outcome.passed), verified: isTip };
    await changeTeam(tx, team, { ...ready, ...proven }, "its base is ready");
  } else if (outcome.kind === "remembered") {
    await changeTeam(tx, team, { ...ready, assumedBase: "remembered" }, "its base has passed this check before");
  } else if (outcome.kind === "red") {
    await stopForRedBase(tx, await updateTeam(tx, team, { ...ready, prepared: false, gated: false }), outcome.text);
  } else {
    await changeTeam(tx, team, { ...ready, gated: false, lastFailed: commit }, "its base is red");
  }
}

/** Pauses the team, and takes back the tasks that agents began while the base was being checked. They lose no attempt. */
async function stopForRedBase(tx: Tx, team: Team, text: string): Promise<void> {
  await pauseTeam(tx, team.name, { kind: "question", subject: "red base", topic: { kind: "red-base" }, text });
  for (const attempt of await attemptsIn(tx, team.name, "running")) {
    const task = await getTask(tx, team.name, attempt.task);
    const isAgent = attempt.runner !== null && (task.run === null || attempt.job !== "work");
    if (isAgent) await sendBack(tx, team, { task, attempt }, { outcome: "paused", reason: "the base is red" });
  }
}

/** The whole check has passed on a commit of the result or, with no `passed`, in the team's folder. */
export async function recordGreen(tx: Tx, team: Team, finding: Finding, passed: PassedCommit | null): Promise<void> {
  if (!sameCommands(finding.commands, await settingsOf(tx, team))) return;
  const proven = passed ? afterPass(team, finding.commands, passed) : { gated: true };
  await changeTeam(tx, team, { ...proven, verified: team.verified || finding.commit === team.tip }, "its check passed");
}

/** The whole check has failed. With `mend`, a task is added to put that right. */
export async function recordRed(tx: Tx, team: Team, finding: Finding, mend?: Omit<TaskSpec, "id">): Promise<void> {
  if (!sameCommands(finding.commands, await settingsOf(tx, team))) return;
  const verified = team.verified && finding.commit !== team.tip;
  const failed = await changeTeam(tx, team, { verified, lastFailed: finding.commit }, "its check failed");
  // A later commit may have passed while this one was being checked.
  if (!mend || verified) return;
  const id = await freeTaskId(tx, team.name, "mend");
  await addTask(tx, team.name, { ...mend, id }, { createdBy: RUNTIME });
  await updateTeam(tx, failed, { mendTask: id });
}

/** Whether an earlier task that was to mend the result is still open or has failed, so that no second one is wanted. */
export async function isBeingMended(reader: Reader, { name, mendTask }: Team): Promise<boolean> {
  const task = mendTask === null ? undefined : await findTask(reader, name, mendTask);
  return task !== undefined && task.status !== "done" && !task.archived;
}

/** Sets a finished team going again, so that a runner judges what has come into its result since. */
export async function reopenToCheck(tx: Tx, { name, prose }: Team): Promise<Team> {
  return updateTeam(tx, await reopenTeam(tx, name), { prose });
}

/** Records files with a secret that have landed. Whoever pushes the result later may not have that secret to look for. */
export function recordLeaks(tx: Tx, team: string, files: { path: string; blob: string }[]): void {
  tx.emit({ team }, { type: "secret.landed", files });
}

/** The ids of the blobs that were found to hold a secret when they landed. */
export async function leakedBlobs({ db }: Reader, team: string): Promise<string[]> {
  const events = db.selectFrom("events").select("data").where("team", "=", team).where("type", "=", "secret.landed");
  return (await events.execute()).flatMap(({ data }) =>
    data.type === "secret.landed" ? data.files.map(({ blob }) => blob) : [],
  );
}
