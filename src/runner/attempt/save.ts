import { omittedOf, saveWork } from "../../actions/tasks/work.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { type KeptWork, lastAttemptIn, recordWork } from "../../board/tasks/kept-work.ts";
import { isRemoteAway } from "../../git/remote.ts";
import type { Result } from "../../git/result.ts";
import type { Reset } from "../../git/workspace.ts";
import { messageOf } from "../../model/errors.ts";
import type { Work } from "../../model/state.ts";
import type { Runner } from "../context.ts";
import { hangUp } from "../member/conversation.ts";
import type { MemberSession } from "../member/session.ts";

// No work is destroyed: whatever a workspace holds goes to a ref, and the board is told which.

/** Tells the board of saved work. If that fails, the runner tries again when it has joined anew. */
export async function record(runner: Runner, kept: KeptWork): Promise<void> {
  const later = (): void => void runner.unrecorded.set(kept.work.ref, kept);
  // It may not have reached the remote either.
  if (runner.departure?.why === "lost") return later();
  await runner.write((tx, team) => recordWork(tx, team.name, kept)).catch(later);
}

/** Work that is not saved may be paid for again, so one git that fails or is killed must not decide that. */
export function twice<T>(save: () => Promise<T>): Promise<T> {
  return save().catch((error) => (isRemoteAway(error) ? Promise.reject(error) : save()));
}

/** Saves what the member's attempt has done so far, for whoever goes on with the task. */
export async function checkpoint(session: MemberSession): Promise<void> {
  const { runner, workspace, attempt } = session;
  const { result } = runner;
  if (!result || !workspace || !attempt || session.handingIn) return;
  const work = await twice(() => saveWork(result, workspace, attempt)).then(
    (saved) => {
      const omitted = omittedOf(attempt.task, saved);
      if (omitted) runner.warn(`In ${workspace.folder}, ${omitted}`);
      return saved.work;
    },
    (error) => keptLocally(runner, result, result.workRef("task", attempt.task, attempt.id), error),
  );
  if (work) await record(runner, { work, member: session.name, attempt: attempt.id });
}

/** Saves what the member's last attempt at this same task left in the folder, because a disk was full. */
export async function saveLate(session: MemberSession, { task, attempt }: Claim): Promise<Work | null> {
  const { runner, workspace, name: member } = session;
  if (!runner.result || !workspace || attempt.job !== "work" || task.conversation?.member !== member) return null;
  const last = await runner.read((reader) => lastAttemptIn(reader, session.team, workspace.folder));
  if (last?.task !== task.id || last.job !== "work" || last.submittedAt !== null) return null;
  // What no snapshot can take is moved aside by the reset.
  if (!(await workspace.isDirty().catch(() => false))) return null;
  const { work } = await saveWork(runner.result, workspace, attempt);
  if (work) await record(runner, { work, member, attempt: attempt.id });
  return work;
}

/** Saves what a member that holds no task has changed. The edits stay in its workspace. */
export async function saveEdits(session: MemberSession): Promise<void> {
  if (!session.attempt && !session.pooled && session.mode !== "read-only") await snapshotEdits(session);
}

async function snapshotEdits(session: MemberSession): Promise<void> {
  const { runner, workspace } = session;
  const { result } = runner;
  if (!result || !workspace) return;
  const ref = session.edits?.ref ?? result.workRef("member", session.name, Date.now());
  try {
    if (!(await workspace.isDirty())) return;
    const { commit, changed } = await workspace.snapshot(ref, `Edits by ${session.name}\n`);
    if (changed) session.edits = { commit, ref };
    else await releaseEdits(session);
  } catch (error) {
    session.edits = (await keptLocally(runner, result, ref, error)) ?? session.edits;
  }
}

/** A snapshot that could not be pushed is still on its ref here. One that could not be made is still in its folder. */
async function keptLocally(runner: Runner, result: Result, ref: string, error: unknown): Promise<Work | null> {
  runner.warn(messageOf(error));
  const commit = await result.repository.resolve(ref).catch(() => null);
  return commit ? { commit, ref } : null;
}

/** The member moves on from edits that it never submitted. */
export async function abandonEdits(session: MemberSession): Promise<void> {
  const { edits: work } = session;
  session.edits = null;
  if (work) await record(session.runner, { work, member: session.name, attempt: null });
}

/** The member's edits need keeping no longer. */
export async function releaseEdits(session: MemberSession): Promise<void> {
  const { runner, edits, team, name: member } = session;
  if (!edits) return;
  session.edits = null;
  const released = { type: "work.released", where: edits.ref } as const;
  // A ref that stays behind does no harm.
  await runner
    .write(async (tx) => tx.emit({ team, member }, released))
    .then(() => runner.result?.drop(edits.ref))
    .catch(() => {});
}

/** Says where a reset put what it found in its way. */
export async function recordRescue(runner: Runner, member: string, { kept, rescued }: Reset): Promise<void> {
  const found = [
    ...(rescued ? [{ where: rescued, reason: `${member} left changes that it had not submitted` }] : []),
    ...(kept ? [{ where: kept, reason: `the folder of ${member} held what no snapshot can take` }] : []),
  ];
  if (found.length === 0) return;
  await runner.write(async (tx, team) => {
    const where = runner.workspace(member)?.folder;
    if (kept && where) tx.emit({ team: team.name }, { type: "work.released", where });
    for (const place of found) tx.emit({ team: team.name, member }, { type: "work.kept", ...place });
  });
}

export async function closeExecutor(session: MemberSession): Promise<void> {
  const { executor } = session;
  session.executor = null;
  await executor?.shell.close();
}

/** Ends what the member's attempt has left running, and saves what it has not handed in. */
export async function putTaskDown(session: MemberSession): Promise<void> {
  if (!session.ticket) return;
  if (session.pooled) await hangUp(session);
  await closeExecutor(session);
  // Its edits were submitted as a task of their own, whose ref has them now.
  if (session.handingIn && !session.attempt) await releaseEdits(session);
  await checkpoint(session);
  if (session.lateCalls > 0 && session.attempt) {
    await snapshotEdits(session);
    await abandonEdits(session);
  }
  session.letGo();
}

/** Ends all that runs for a member, saves its work and gives up its session. */
export async function vacate(session: MemberSession): Promise<void> {
  await hangUp(session);
  await closeExecutor(session);
  if (session.ticket) await putTaskDown(session);
  if (session.clearAt !== null) await saveEdits(session);
  await abandonEdits(session);
  session.gateway.revoke();
  session.runner.sessions.delete(session.name);
}
