import { messageOf, Problem } from "../../model/errors.ts";
import type { RunnerLease, Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { openAsks, withdrawAsks } from "../asks/asks.ts";
import { TEAM_ENDED } from "../members/stopping.ts";
import { getTeam, tasksIn, updateTeam } from "../records.ts";
import { type KeptWork, recordWork } from "../tasks/kept-work.ts";
import { takeQueue } from "../tasks/landings.ts";
import { releaseTask } from "../tasks/tasks.ts";
import { endTeamIfOver, tellCreator } from "./ending.ts";
import { cutLongPauses } from "./outages.ts";
import {
  addRunner,
  adoptLease,
  heldLease,
  type Removal,
  refuseWhileTidying,
  removeRunner,
  runnersOf,
} from "./runners.ts";
import { liftBudgetPause } from "./spending.ts";
import { confirmPlan, moveTeam, warn } from "./teams.ts";

// How a runner joins a team and leaves it, and what becomes of the team.

/** Why a runner leaves. */
export type Departure =
  /** The team has no work left, and this runner is to end it. */
  | { why: "finished" }
  /** Another runner has ended or stopped the team. */
  | { why: "ended" }
  | { why: "paused" | "interrupted"; reason: string }
  /** It has lost its lease, the board or the remote, and will try to join again. */
  | { why: "lost"; reason: string }
  | { why: "crashed"; error: unknown };

/** The runner that makes one of these transactions. */
export interface Holder {
  lease: Omit<RunnerLease, "expiresAt">;
  /** Whether another runner still lives, which the board alone cannot tell. */
  isAlive(other: RunnerLease, now: number): boolean;
  /** Work that it has saved in git, and not yet recorded on the board. */
  unrecorded: KeptWork[];
  /** The user has yet to agree to the plan. */
  awaitsConfirmation: boolean;
}

interface Arrival {
  /** The lease that this process had before, and lost. */
  former: string | null;
  /** A person has started this runner to resume the team, and not just to add a machine to it. */
  resumes: boolean;
  /** The names of the secret variables that it keeps from agents and checks. */
  withheld: string[];
  /** Whether the team is past needing this runner, and so is not to be set going. */
  hasNoUseFor(team: Team): boolean;
}

async function otherLiveRunners(reader: Reader, { lease, isAlive }: Holder): Promise<RunnerLease[]> {
  return (await runnersOf(reader, lease.team)).filter((other) => other.id !== lease.id && isAlive(other, reader.now));
}

/** Takes a lease, and sets the team going. */
export async function joinTeam(
  tx: Tx,
  holder: Holder,
  { former, resumes, withheld, hasNoUseFor }: Arrival,
): Promise<void> {
  const { id, team: name, host } = holder.lease;
  for (const kept of holder.unrecorded) await recordWork(tx, name, kept);
  const lost = (await runnersOf(tx, name)).find((lease) => lease.id === former);
  const removal = { outcome: "interrupted", reason: "its runner lost the board", lost: true } as const;
  if (lost) await removeRunner(tx, await getTeam(tx, name), lost, removal);
  const others = await otherLiveRunners(tx, holder);
  refuseWhileTidying(others);
  await addRunner(tx, holder.lease, withheld);
  await takeQueue(tx, name, id);
  let team = await getTeam(tx, name);
  const elsewhere = others.find((other) => other.host !== host);
  if (elsewhere && team.remote === null) {
    const cause = `team "${name}" runs on ${elsewhere.host}, and has no git remote through which its code could come here.`;
    throw new Problem("refused", `${cause} To spread a team over machines, make it with --remote NAME.`);
  }
  // The team may have ended or been stopped while this runner was starting, or away.
  if (former === null ? hasNoUseFor(team) : hasEnded(team.status) || team.status === "interrupted") return;
  if (others.length === 0 && team.wish === "stop" && former === null) team = await updateTeam(tx, team, { wish: null });
  if (resumes) {
    team = await confirmPlan(tx, team);
    // A person who resumes a team is taken to have fixed whatever paused it. A spent budget must be raised first.
    await withdrawAsks(tx, name, ({ pauses, kind }) => pauses && kind !== "budget");
    if (team.status !== "created") await cutLongPauses(tx);
  }
  await holdUnconfirmed(tx, holder);
  await liftBudgetPause(tx, team);
  for (const task of await tasksIn(tx, name, ["interrupted"])) await releaseTask(tx, task, task.reason);
  const pause = (await openAsks(tx, name)).find(({ pauses }) => pauses);
  team = await getTeam(tx, name);
  if (!pause || team.status !== "paused") team = await moveTeam(tx, team, "running");
  if (pause) await moveTeam(tx, team, "paused", pause.text);
}

/** Keeps all runners from working on a plan until the user confirms it or resumes the team. */
async function holdUnconfirmed(tx: Tx, { lease, awaitsConfirmation }: Holder): Promise<void> {
  if (!awaitsConfirmation) return;
  const team = await getTeam(tx, lease.team);
  if (team.wish === null && !hasEnded(team.status)) await updateTeam(tx, team, { wish: "confirm" });
}

/** Gives back all that a runner holds. Returns false if new work has come, so that it should join again. */
export async function leaveTeam(tx: Tx, team: Team, holder: Holder, departure: Departure): Promise<boolean> {
  for (const kept of holder.unrecorded) await recordWork(tx, team.name, kept);
  const last = (await otherLiveRunners(tx, holder)).length === 0;
  await removeRunner(tx, team, await heldLease(tx, holder.lease.id), removalFor(departure, last));
  const left = await getTeam(tx, team.name);
  if (departure.why === "finished") return endTeamIfOver(tx, team.name);
  if (departure.why === "ended") return left.status !== "created";
  if (last) await recordStop(tx, left, departure);
  await holdUnconfirmed(tx, holder);
  return true;
}

/** If the `last` runner is interrupted or fails, its tasks stay interrupted until the team is resumed. */
function removalFor(departure: Departure, last: boolean): Removal {
  const { why } = departure;
  if (why === "interrupted") return { outcome: "interrupted", reason: departure.reason, hold: last };
  if (why === "crashed") return { outcome: "interrupted", reason: "its runner failed", hold: last, lost: true };
  if (why === "finished") return { outcome: "paused", ...TEAM_ENDED };
  return { outcome: "paused", reason: why === "paused" ? "the team was paused" : "its runner left" };
}

/** Records why a team's last runner has left before the team's end. */
async function recordStop(tx: Tx, team: Team, departure: Departure): Promise<void> {
  if (hasEnded(team.status)) return;
  const current = team.wish === "stop" ? await updateTeam(tx, team, { wish: null }) : team;
  if (departure.why === "crashed") await moveTeam(tx, current, "interrupted", messageOf(departure.error));
  else if (departure.why === "paused" || departure.why === "interrupted") {
    const halted = await moveTeam(tx, current, departure.why, departure.reason);
    if (departure.why === "interrupted") await tellCreator(tx, halted);
  }
}

/** Marks a team as interrupted, unless it has ended or a runner serves it. */
export async function markInterrupted(tx: Tx, holder: Holder): Promise<void> {
  const team = await getTeam(tx, holder.lease.team);
  if (hasEnded(team.status) || (await otherLiveRunners(tx, holder)).length > 0) return;
  await moveTeam(tx, team, "interrupted", "it was marked as interrupted");
}

/** Takes over a dead runner's lease, in order to save its work. False if another runner was first. */
export async function beginRecovery(tx: Tx, holder: Holder, dead: RunnerLease): Promise<boolean> {
  refuseWhileTidying(await otherLiveRunners(tx, holder));
  return adoptLease(tx, dead, { pid: holder.lease.pid, started: holder.lease.started });
}

/** Gives back what the dead runner held. With `hold`, its tasks stay interrupted until the team is resumed. */
export async function endRecovery(tx: Tx, dead: RunnerLease, hold: boolean, warnings: string[]): Promise<void> {
  if (!(await runnersOf(tx, dead.team)).some(({ id }) => id === dead.id)) return;
  for (const text of warnings) warn(tx, dead.team, text);
  const removal = { outcome: "interrupted", reason: "its runner died", hold, lost: true } as const;
  await removeRunner(tx, await getTeam(tx, dead.team), dead, removal);
}

/** Makes a lease of the holder's process look dead, so that the next runner recovers its work. */
export async function disownLease(tx: Tx, { lease: { team, pid } }: Holder, id: string): Promise<void> {
  const lease = (await runnersOf(tx, team)).find((one) => one.id === id && one.pid === pid);
  if (lease) await adoptLease(tx, lease, { pid, started: "disowned" });
}
