import type { Attempt } from "./attempt.ts";
import { jobOf, type Task } from "./task.ts";

// In a round of a race, each of a task's profiles makes one attempt. A round costs the task one of its attempts, and
// only if none of them lands.

/** Whether an attempt is that of one of the task's racing profiles, and not a person's or a reviewer's. */
export function isRacer({ race }: Pick<Task, "race">, { job, profile }: Pick<Attempt, "job" | "profile">): boolean {
  return job === "work" && !!race?.includes(profile ?? "");
}

/** The profiles that are to begin an attempt at a task as soon as they can. None begins while a submission may land. */
export function entrantsOf(task: Task): string[] {
  if (!task.race || task.unmet > 0 || jobOf(task) !== "work") return [];
  if (task.status === "running") return task.entrants ?? [];
  return task.status === "ready" ? (task.entrants ?? task.race) : [];
}

/** The attempts that one racing profile may learn from and build on: all but those of its rivals. */
export function withoutRivals<T extends Pick<Attempt, "job" | "profile">>(
  task: Task,
  attempts: readonly T[],
  profile: string | null,
): T[] {
  return attempts.filter((attempt) => attempt.profile === profile || !isRacer(task, attempt));
}

/** The task as one racer sees it: with its own earlier work and conversation, in place of the leading attempt's. */
export function asSeenBy(task: Task, attempts: readonly Attempt[], { id, profile }: Attempt): Task {
  const own = withoutRivals(task, attempts, profile).filter(({ job }) => job === "work");
  const isOfAnAttempt = attempts.some(({ work }) => work?.ref === task.work?.ref);
  return {
    ...task,
    attempt: id,
    work: own.findLast(({ work }) => work)?.work ?? (isOfAnAttempt ? null : task.work),
    conversation: own.findLast(({ conversation }) => conversation)?.conversation ?? null,
  };
}

/** Why a task cannot be a race, as the rest of a sentence. Null if it can. */
export function raceObstacle(
  task: Partial<Record<"run" | "profile" | "workspace" | "assignee", string | null>>,
): string | null {
  if (task.run) return "is a command, and only agents can race";
  if (task.profile) return "has both a `profile` and a `race`. Give it one of them";
  if (task.assignee) return "has an assignee, and a race is run by the pool's workers";
  if ((task.workspace ?? "repository").toLowerCase() === "repository") return null;
  return "has a single folder, and a race needs a clone of the repository for each profile";
}
