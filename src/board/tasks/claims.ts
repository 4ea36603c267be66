import type { Attempt } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import type { Task } from "../../model/task.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader } from "../../store/store.ts";
import { getTask, openAttemptsOf, rowsOf } from "../records.ts";

/** A task, with the attempt that holds it. */
export interface Claim {
  task: Task;
  attempt: Attempt;
}

/** What proves that a caller holds a task. */
export interface Ticket {
  team: string;
  task: string;
  token: string;
}

/** How long the claim of an outside worker, which no runner covers, lasts without a heartbeat. */
export const OUTSIDE_LEASE_MS = 15 * 60_000;

/** The claim behind a token. Every write of an attempt starts here, so that a stale one changes nothing. */
export async function heldClaim(reader: Reader, { team, task: id, token }: Ticket): Promise<Claim> {
  const task = await getTask(reader, team, id);
  const attempt = (await openAttemptsOf(reader, task)).find((attempt) => attempt.token === token);
  if (attempt?.status === "running") return { task, attempt };
  throw new Problem(
    "stale",
    `that token does not hold task "${id}", which ${inWords(task.status)}. The attempt is over.`,
  );
}

export function ticketOf({ team, task, token }: Attempt): Ticket {
  return { team, task, token };
}

/** The claim that a member is working on, if any. */
export async function claimOf(reader: Reader, { team, name, task }: Member): Promise<Claim | null> {
  if (task === null) return null;
  const own = rowsOf(reader, "attempts", team).where("task", "=", task).where("member", "=", name);
  const attempt = await own.where("status", "=", "running").orderBy("id", "desc").executeTakeFirst();
  return attempt ? { task: await getTask(reader, team, task), attempt } : null;
}
