import type { Attempt, Outcome } from "../../model/attempt.ts";
import type { Tx } from "../../store/store.ts";
import { moveMember } from "../members/members.ts";
import { dismissSubordinates } from "../members/stopping.ts";
import { findMember, getMember, getTeam, updateAttempt } from "../records.ts";

/** Ends an attempt. The caller decides what becomes of its task. */
export async function endAttempt(
  tx: Tx,
  attempt: Attempt,
  outcome: Outcome,
  patch: Partial<Attempt> = {},
): Promise<void> {
  await updateAttempt(tx, attempt, { ...patch, status: "ended", outcome, endedAt: tx.now });
  const subject = { team: attempt.team, task: attempt.task, member: attempt.member };
  tx.emit(subject, { type: "attempt.ended", attempt: attempt.id, outcome, reason: patch.reason ?? null });
  await idleOutsider(tx, attempt);
  if (outcome === "done" || attempt.status !== "running" || attempt.runner === null) return;
  // Subordinates that share the attempt's folder must stop: what they wrote there now would belong to no task.
  const [team, member] = [await getTeam(tx, attempt.team), await getMember(tx, attempt.team, attempt.member)];
  await dismissSubordinates(tx, team, member, ({ errand, isolated }) => errand !== null && !isolated);
}

/** Makes an outside member idle once its attempt stops running, since it has no runner to do that. */
export async function idleOutsider(tx: Tx, attempt: Attempt): Promise<void> {
  if (attempt.runner !== null || attempt.status !== "running") return;
  const member = await findMember(tx, attempt.team, attempt.member);
  if (member?.outside && member.status === "working" && member.task === attempt.task)
    await moveMember(tx, member, "idle");
}

/** Reports the work of an attempt that gave way to a rival. No later attempt builds on it, so it is listed as kept. */
export function reportUnusedWork(tx: Tx, { team, task, member, work }: Attempt): void {
  const reason = `the attempt of ${member} at "${task}" gave way to another`;
  if (work) tx.emit({ team, task, member }, { type: "work.kept", where: work.ref, reason });
}
