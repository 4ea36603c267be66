import { saveWork } from "../../actions/work.ts";
import { attemptsIn, membersOf } from "../../board/records.ts";
import { recordWork } from "../../board/tasks/kept-work.ts";
import { beginRecovery, endRecovery } from "../../board/teams/leases.ts";
import { messageOf } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import type { Work } from "../../model/task.ts";
import type { RunnerLease } from "../../model/team.ts";
import { endChildrenOf } from "../../process/orphans.ts";
import type { Runner } from "../context.ts";
import { retryOnce } from "../member/folder.ts";
import { disown, holderOf } from "./lease.ts";

/** Takes up what a dead runner held. On its own machine, that begins with its processes and its workspaces. */
export async function recover(runner: Runner, dead: RunnerLease, hold: boolean): Promise<void> {
  const adopted = await runner.installation.store.write(dead.team, (tx) => beginRecovery(tx, holderOf(runner), dead));
  if (!adopted) return;
  try {
    await takeUp(runner, dead, hold);
  } catch (error) {
    void disown(runner, dead.id);
    throw error;
  }
}

async function takeUp(runner: Runner, dead: RunnerLease, hold: boolean): Promise<void> {
  const { store } = runner.installation;
  const { team: name } = dead;
  const warnings: string[] = [];
  if (dead.machine === runner.machine) {
    await endChildrenOf(dead.id);
    const members = await store.read((reader) => membersOf(reader, name));
    for (const member of members.filter(({ runner: holder }) => holder === dead.id)) {
      await retryOnce(() => salvage(runner, member)).catch((error) => warnings.push(messageOf(error)));
    }
  }
  await store.write(name, (tx) => endRecovery(tx, dead, hold, warnings));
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
    ({ work } = await saveWork(result, workspace, attempt));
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
