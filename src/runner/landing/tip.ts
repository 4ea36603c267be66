import { adoptedBy, completeLanding, intendLanding } from "../../board/tasks/landings.ts";
import { recordLeaks } from "../../board/teams/verification.ts";
import { holdingSecrets, versionsAdded } from "../../git/inspect/leaks.ts";
import type { CheckResult, PassedCommit } from "../../model/checks.ts";
import type { Commands } from "../../model/gates.ts";
import type { LandingIntent } from "../../model/team.ts";
import type { Runner } from "../context.ts";

// Moving the result's tip, in an order that a crash cannot spoil: the intent on the board, the ref, the public branch,
// and last the tasks.

/** False if the tip or the commands have changed, or a task has left the queue, since the check began. */
export async function moveTip(runner: Runner, intent: LandingIntent, checkedWith: Commands): Promise<boolean> {
  if (intent.to !== intent.from) await runner.result?.offer(intent.to);
  const isIntended = await runner.write((tx, team) => intendLanding(tx, team, runner.id, intent, checkedWith));
  if (isIntended) await finishMove(runner, intent);
  return isIntended;
}

/** Carries out an intent that is on the board. Each step may have been done already, before a crash. */
export async function finishMove(runner: Runner, intent: LandingIntent): Promise<void> {
  if (intent.to !== intent.from) {
    await runner.result?.advance(intent.from, intent.to);
    await noteLeaks(runner, intent);
  }
  const adopted = await runner.read((reader) => adoptedBy(reader, runner.team.name, intent));
  // Whoever sees a task as done must find it on the branch.
  if (intent.to !== intent.from || adopted.length > 0) await publish(runner, intent.to, adopted);
  await runner.write((tx, team) => completeLanding(tx, team, runner.id, intent));
}

/** `pr` may be run where a secret's variable is not set, so the board remembers which landed files hold one. */
async function noteLeaks(runner: Runner, { from, to }: LandingIntent): Promise<void> {
  const { result, team, secrets } = runner;
  if (!result || secrets.spellings().length === 0) return;
  const added = await versionsAdded(result.repository, from, to);
  const leaks = await holdingSecrets(result.repository, added, secrets.spellings(), team.base ?? from);
  if (leaks.length > 0) await runner.write(async (tx) => recordLeaks(tx, team.name, leaks));
}

/** Lets the public branch follow the tip, and says once if it cannot. */
export async function publish(runner: Runner, tip: string, adopted: string[] = []): Promise<void> {
  const obstacle = (await runner.result?.publish(tip, adopted)) ?? null;
  if (obstacle !== null && obstacle !== runner.unpublished) runner.warn(obstacle);
  runner.unpublished = obstacle;
}

export async function passedOn({ result }: Runner, commit: string, { clean }: CheckResult): Promise<PassedCommit> {
  return { commit, tree: (await result?.repository.treeOf(commit)) ?? "", clean };
}
