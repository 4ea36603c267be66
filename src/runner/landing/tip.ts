import { adoptedBy, completeLanding, intendLanding } from "../../board/tasks/landings.ts";
import { recordLeaks } from "../../board/teams/verification.ts";
import { holdingSecrets, versionsAdded } from "../../git/inspect/leaks.ts";
import type { CheckResult, PassedCommit } from "../../model/checks.ts";
import type { Commands } from "../../model/gates.ts";
import type { LandingIntent } from "../../model/team.ts";
import type { Runner } from "../context.ts";

// Git and the board cannot change in one transaction, so the tip moves in an order that survives a crash at any point:
//   1. The new commit gets a ref, so that it is not pruned and other machines can fetch it.
//   2. The intent goes on the board. From here on the landing happens, whichever runner has to finish it.
//   3. The tip's ref moves, by compare-and-swap.
//   4. The result branch follows.
//   5. The board marks the tasks done, and clears the intent.
// `runner.result` is null in a team that works in its folder as it is. There only the board's steps happen.

/** False if the tip or the commands have changed, or a task has left the queue, since the check began. */
export async function moveTip(runner: Runner, intent: LandingIntent, checkedWith: Commands): Promise<boolean> {
  if (intent.to !== intent.from) await runner.result?.offer(intent.to);
  const isIntended = await runner.write((tx, team) => intendLanding(tx, team, runner.id, intent, checkedWith));
  if (isIntended) await finishMove(runner, intent);
  return isIntended;
}

/** Carries out an intent that is on the board. Each step may have been done already, before a crash. */
export async function finishMove(runner: Runner, intent: LandingIntent): Promise<void> {
  const { from, to } = intent;
  if (to !== from) {
    await runner.result?.advance(from, to);
    await noteLeaks(runner, intent);
  }
  // The branch may move off the user's own commits once this landing has taken them in.
  const adopted = await runner.read((reader) => adoptedBy(reader, runner.team.name, intent));
  // Whoever sees a task as done must find it on the branch, so the branch moves first.
  if (to !== from || adopted.length > 0) await publish(runner, to, adopted);
  await runner.write((tx, team) => completeLanding(tx, team, runner.id, intent));
}

/** Records which landed files hold a known secret. `pr` refuses to push them, even where the secret's variable is not set. */
async function noteLeaks(runner: Runner, { from, to }: LandingIntent): Promise<void> {
  const { result, team } = runner;
  const secrets = runner.secrets.spellings();
  if (!result || secrets.length === 0) return;
  const added = await versionsAdded(result.repository, from, to);
  const leaks = await holdingSecrets(result.repository, added, secrets, team.base ?? from);
  if (leaks.length > 0) await runner.write(async (tx) => recordLeaks(tx, team.name, leaks));
}

/** Moves the result branch to the tip. If it must stay, as while the user has it checked out, the team warns once. */
export async function publish(runner: Runner, tip: string, adopted: string[] = []): Promise<void> {
  const obstacle = (await runner.result?.publish(tip, adopted)) ?? null;
  runner.warnOnce("result branch", obstacle);
}

/** The board's record that the whole check has passed on `commit`. */
export async function passedOn({ result }: Runner, commit: string, { clean }: CheckResult): Promise<PassedCommit> {
  return { commit, tree: (await result?.repository.treeOf(commit)) ?? "", clean };
}
