import { saveWork } from "../../actions/tasks/work.ts";
import { attemptsIn, getTeam, membersOf } from "../../board/records.ts";
import { recordWork } from "../../board/tasks/kept-work.ts";
import { adoptLease, refuseWhileTidying, removeRunner, runnersOf } from "../../board/teams/runners.ts";
import { messageOf } from "../../model/errors.ts";
import type { Member, RunnerLease, Work } from "../../model/state.ts";
import { thisProcess } from "../../process/identity.ts";
import { endChildrenOf } from "../../process/orphans.ts";
import type { Runner } from "../context.ts";
import { twice } from "../member/folder.ts";
import { disown, othersAlive } from "./lease.ts";

/** Takes up what a dead runner held. On its own machine, that begins with its processes and its workspaces. */
export async function recover(runner: Runner, dead: RunnerLease, hold: boolean): Promise<void> {
  const heir = thisProcess();
  const adopted = await runner.installation.store.write(dead.team, async (tx) => {
    refuseWhileTidying(await othersAlive(tx, runner));
    return adoptLease(tx, dead, heir);
  });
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
      await twice(() => salvage(runner, member)).catch((error) => warnings.push(messageOf(error)));
    }
  }
  await store.write(name, async (tx) => {
    if (!(await runnersOf(tx, name)).some(({ id }) => id === dead.id)) return;
    for (const text of warnings) tx.emit({ team: name }, { type: "notice", level: "warning", text });
    const parting = { outcome: "interrupted", reason: "its runner died", hold, lost: true } as const;
    await removeRunner(tx, await getTeam(tx, name), dead, parting);
  });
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
  await workspace.remove({ discard: false });
}
