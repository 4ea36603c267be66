import type { ResultContext } from "../../actions/context.ts";
import { adoptHandCommits, mayQueue, queueBase } from "../../actions/results/bring-in.ts";
import { newestSeq, recordBaseSeen, setAsideRed } from "../../board/tasks/upkeep.ts";
import { isRemoteAway } from "../../git/remote.ts";
import { fetchBaseBranch, headToFollow } from "../../git/result/upstream.ts";
import type { CheckResult } from "../../model/checks.ts";
import { messageOf } from "../../model/errors.ts";
import type { Team } from "../../model/team.ts";
import type { Runner } from "../context.ts";
import type { Candidate } from "./candidates.ts";
import { readTeam, runCheckUntilSure } from "./checks.ts";

// The commits that a runner brings into the result unasked: those that people have made on the result branch and, in a
// standing team, those of the base branch. Each merge is queued as a task, and is checked like any other.

function destinationOf({ installation, result, signal }: Runner, team: Team): ResultContext | null {
  return result && { ...installation, result, team, signal };
}

/** Queues the commits that the user has made on the result branch. Says whether there were any. */
export async function adoptLocalCommits(runner: Runner, team: Team): Promise<boolean> {
  const to = destinationOf(runner, team);
  return to !== null && (await adoptHandCommits(to, { pushed: false })) !== null;
}

/** Queues whatever the next tasks should start from. If that cannot be found out, they start from the result as it is. */
export async function keepUp(runner: Runner): Promise<void> {
  const seq = await runner.read((reader) => newestSeq(reader, runner.team.name));
  const to = destinationOf(runner, await readTeam(runner));
  try {
    // Merges land one at a time, so the scheduler asks again once this one has.
    if (to && (await adoptHandCommits(to, { pushed: true }))) return;
    if (to) await followBase(runner, to);
  } catch (error) {
    if (isRemoteAway(error)) return runner.depart({ why: "lost", reason: error.message });
    warnIfBehind(runner, messageOf(error));
  }
  await runner.write((tx, team) => recordBaseSeen(tx, team, seq));
}

async function followBase(runner: Runner, to: ResultContext): Promise<void> {
  const { result, team } = to;
  const base = team.base ?? "";
  await result.fetch([base]);
  const branch = await fetchBaseBranch(result, team.baseRef ?? "HEAD", base);
  if (!branch) return;
  warnIfBehind(runner, branch.fault);
  // On a machine that has only joined the team, the local branch is not the user's, so only its upstream counts.
  const isGuest = team.remote !== null && runner.options.joins;
  const commit = isGuest ? branch.upstream : await headToFollow(result.repository, branch, base);
  if (!commit || commit === base || !(await mayQueue(to, commit, "sync"))) return;
  if (isGuest && !(await result.repository.isAncestor(base, commit))) return;
  const holders = branch.upstream ? [branch.upstream] : [];
  await queueBase(to, commit, { ifRed: "report", holders });
}

function warnIfBehind(runner: Runner, fault: string | null): void {
  const behind = `The team may be behind ${runner.team.baseRef}, and goes on from the code that it has.`;
  runner.warnOnce("base branch", fault && `${behind} ${fault}`);
}

/**
 * Called when a candidate has failed its check. If it brings in such commits, and they fail the check by themselves too,
 * the merge is cancelled with a warning, and no agent is paid to mend it. Says whether that happened.
 */
export async function setAsideIfRed(runner: Runner, culprit: Candidate, red: CheckResult): Promise<boolean> {
  const { upkeep, id, failures } = culprit.task;
  if (!upkeep || upkeep.kind === "drop" || upkeep.ifRed !== "report" || failures > 0) return false;
  const { commit, kind } = upkeep;
  const check = runner.settings.check ?? red.command;
  const request = { purpose: "result", command: check, on: { commit }, clean: true } as const;
  const { outcome, command, how, output } = culprit.commit === commit ? red : await runCheckUntilSure(runner, request);
  if (outcome === "passed") return false;
  const where = `${kind === "sync" ? runner.team.baseRef : runner.team.branch} at ${commit.slice(0, 12)}`;
  const reason = runner.redact(`${where} is red: \`${command}\` ${how} there`);
  const end = runner.redact(output).trim().slice(-2_000).toWellFormed();
  await runner.write((tx, team) => setAsideRed(tx, team, id, reason, end));
  return true;
}
