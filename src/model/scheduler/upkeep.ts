import { jobOf, type Task } from "../task.ts";
import type { Round } from "./choose-member.ts";
import type { Reason } from "./decisions.ts";

/** For this long after a look at the base, the tasks that were on the board by then start without another. */
const BASE_FRESH_MS = 60_000;

/**
 * Why a task that could start should wait for newer code: an upkeep task is about to change the result, or a standing
 * team has not looked at its base lately. An upkeep task that waits for a person holds up no other.
 */
export function upkeepWait({ snapshot, starts }: Round, task: Task, now: number): Reason | null {
  const { team, active, attempts } = snapshot;
  const job = jobOf(task);
  if (task.upkeep || task.workspace !== "repository" || (job !== "work" && job !== "plan")) return null;
  const getsOn = ({ id, status }: (typeof active)[number]): boolean =>
    status === "landing" || attempts.some((attempt) => attempt.task === id && attempt.runner !== null);
  const ahead = active.find((one) => one.upkeep && getsOn(one)) ?? starts.find(({ task }) => task.upkeep)?.task;
  if (ahead) return { kind: "upkeep", task: ahead.id };
  if (team.mode !== "standing" || !team.branch) return null;
  const { baseSeen } = team;
  const isFresh = baseSeen && task.seq <= baseSeen.seq && Math.abs(now - baseSeen.at) < BASE_FRESH_MS;
  return isFresh ? null : { kind: "base-unseen" };
}
