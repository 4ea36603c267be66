import { setTimeout as delay } from "node:timers/promises";
import { saveWork } from "../../actions/work.ts";
import { attemptsIn, membersOf } from "../../board/records.ts";
import { recordWork } from "../../board/tasks/kept-work.ts";
import { beginRecovery, disownLease, endRecovery, type Holder } from "../../board/teams/leases.ts";
import { RENEW_MS } from "../../board/teams/runners.ts";
import { isProblem, messageOf } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import type { Work } from "../../model/task.ts";
import type { RunnerLease } from "../../model/team.ts";
import { thisProcess } from "../../process/identity.ts";
import { endChildrenOf } from "../../process/orphans.ts";
import { isAlive } from "../../views/liveness.ts";
import type { Runner } from "../context.ts";
import { retryOnce } from "../member/folder.ts";

/**
 * Takes up what a dead runner held. On its own machine, that begins with its processes and its workspaces. With
 * `interrupt`, its tasks stay interrupted until the team is resumed.
 */
export async function recover(runner: Runner, dead: RunnerLease, interrupt: boolean): Promise<void> {
  const { store } = runner.installation;
  if (!(await store.write(dead.team, (tx) => beginRecovery(tx, holderOf(runner), dead)))) return;
  try {
    const warnings: string[] = [];
    if (dead.machine === runner.machine) {
      await endChildrenOf(dead.id);
      const members = await store.read((reader) => membersOf(reader, dead.team));
      for (const member of members.filter((member) => member.runner === dead.id))
        await retryOnce(() => salvage(runner, member)).catch((error) => warnings.push(messageOf(error)));
    }
    await store.write(dead.team, (tx) => endRecovery(tx, dead, interrupt, warnings));
  } catch (error) {
    void disown(runner, dead.id);
    throw error;
  }
}

/** Saves what a member was doing, and removes its folder, in which anything may have been left half done. */
async function salvage(runner: Runner, { team, name, role, status }: Member): Promise<void> {
  const { result, installation } = runner;
  const workspace = runner.workspace(name);
  if (!result || !workspace || status === "idle") return;
  const running = await installation.store.read((reader) => attemptsIn(reader, team, "running"));
  const attempt = running.find(({ member }) => member === name);
  let work: Work | null = null;
  if (attempt?.job === "work" && attempt.base !== null && attempt.folder === workspace.folder) {
    ({ work } = await saveWork(workspace, attempt));
  } else if (!attempt && role !== "worker" && (await workspace.isDirty())) {
    const ref = result.workRef("member", name, Date.now());
    const { commit, changed } = await workspace.snapshot(ref, `Edits by ${name}\n`);
    work = changed ? { commit, ref } : null;
  }
  // If this runner dies too, the next may find no folder, so the board hears of the work first.
  const kept = work && { work, member: name, attempt: attempt?.id ?? null };
  if (kept) await installation.store.write(team, (tx) => recordWork(tx, team, kept));
  // What a planner, a reviewer or a verifier has changed is an experiment.
  await workspace.remove({ discard: attempt !== undefined && attempt.job !== "work" });
}

/**
 * A lease lives as long as its process, which in a server or a library outlasts a runner that has failed. This marks
 * such a lease as dead, as soon as the board can be written again, so that the next runner takes up its work.
 */
export async function disown(runner: Runner, id: string): Promise<void> {
  const write = (): Promise<void> =>
    runner.installation.store.write(runner.team.name, (tx) => disownLease(tx, holderOf(runner), id));
  const isAway = (error: unknown): boolean => isProblem(error, "unavailable");
  while (await write().catch(isAway)) await delay(RENEW_MS / 5, undefined, { ref: false });
}

/** A runner, as the board's transactions on leases need to know it. */
export function holderOf({ id, team, machine, host, options, run }: Runner): Holder {
  return {
    lease: { id, team: team.name, machine, host, workers: options.workers ?? null, ...thisProcess() },
    isAlive: (other, now) => isAlive(other, machine, now),
    unrecorded: [...run.unrecorded.values()],
    awaitsConfirmation: !run.confirmed && !options.agreed,
  };
}
