import type { Attempt, Work } from "../../model/state.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { attemptsOf, getAttempt, getTask, updateAttempt, updateTask } from "../records.ts";

/** Work that was saved with no submission: an attempt's, or a member's that held no task. */
export interface KeptWork {
  work: Work;
  member: string;
  attempt: number | null;
}

/** Gives saved work to its task, for the next attempt to go on from. If the task has moved on, says where it is. */
export async function recordWork(tx: Tx, team: string, { work, member, attempt: id }: KeptWork): Promise<void> {
  if (id === null) {
    tx.emit({ team, member }, { type: "work.kept", where: work.ref, reason: unsubmitted(member) });
    return;
  }
  const attempt = await getAttempt(tx, id);
  const task = await getTask(tx, team, attempt.task);
  const latest = (await attemptsOf(tx, task)).findLast(
    (other) => other.job === "work" && other.member === attempt.member,
  );
  const inProgress = attempt.submittedAt === null;
  if (inProgress) await updateAttempt(tx, attempt, { work });
  if (inProgress && latest?.id === id && task.owner === attempt.member) {
    await updateTask(tx, task, { work });
  } else if (attempt.status !== "running") {
    const reason = `the attempt of ${member} at "${task.id}" was over, so its work was refused`;
    tx.emit({ team, task: task.id, member }, { type: "work.kept", where: work.ref, reason });
  }
}

/** The last attempt for which a folder was made ready. */
export function lastAttemptIn({ db }: Reader, team: string, folder: string): Promise<Attempt | undefined> {
  const attempts = db.selectFrom("attempts").selectAll().where("team", "=", team).where("folder", "=", folder);
  return attempts.orderBy("id", "desc").limit(1).executeTakeFirst();
}

/** The ref of the edits that were kept of a member since its last task, if it has not submitted or undone them. */
export async function unsubmittedEdits({ db }: Reader, team: string, member: string): Promise<string | null> {
  const attempts = db.selectFrom("attempts").selectAll().where("team", "=", team).where("member", "=", member);
  const last = await attempts.where("status", "!=", "running").orderBy("id", "desc").limit(1).executeTakeFirst();
  const events = db.selectFrom("events").select("data").where("team", "=", team).where("member", "=", member);
  const since = events
    .where("type", "in", ["work.kept", "work.released"])
    .where("at", ">", last?.submittedAt ?? last?.endedAt ?? 0);
  for (const { data } of await since.orderBy("id", "desc").execute()) {
    if (data.type === "work.released") break;
    if (data.type === "work.kept" && data.reason === unsubmitted(member)) return data.where;
  }
  return null;
}

function unsubmitted(member: string): string {
  return `${member} did not submit these edits`;
}
