import type { Attempt } from "../../model/attempt.ts";
import type { Member } from "../../model/member.ts";
import { asSeenBy, entrantsOf, isRacer } from "../../model/races.ts";
import type { Task } from "../../model/task.ts";
import type { Tx } from "../../store/store.ts";
import { attemptsOf, getTask, updateTask } from "../records.ts";
import { beginAttempt, beginRivalAttempt, type Claim } from "./claims.ts";

// Which of a race's profiles have started. `advance.ts` has what follows when their attempts end.

/** Begins the attempt of one of a race's profiles. The claim has the task as that profile is to see it. */
export async function beginRacer(
  tx: Tx,
  { team, id }: Task,
  member: Member,
  place: Pick<Attempt, "runner">,
  patch: Partial<Member>,
): Promise<Claim> {
  // Another profile may have started in this same transaction.
  const task = await getTask(tx, team, id);
  const left = entrantsOf(task).filter((profile) => profile !== patch.profile);
  const claim = await (task.status === "running" ? beginRivalAttempt : beginAttempt)(tx, task, member, place, patch);
  const entered = await updateTask(tx, claim.task, { entrants: left.length > 0 ? left : null });
  return { ...claim, task: asSeenBy(entered, await attemptsOf(tx, task), claim.attempt) };
}

/** Lets a racer that was stopped through no fault of its own start again in the same round, from its saved work. */
export async function enterAgain(tx: Tx, task: Task, attempt: Attempt): Promise<Task> {
  if (!isRacer(task, attempt)) return task;
  const waiting = [...(task.entrants ?? []), attempt.profile];
  return updateTask(tx, task, { entrants: task.race?.filter((profile) => waiting.includes(profile)) });
}
