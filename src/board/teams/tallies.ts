import type { Attempt } from "../../model/attempt.ts";
import type { Tally } from "../../model/budget.ts";
import { withoutRivals } from "../../model/races.ts";
import type { Task } from "../../model/task.ts";
import type { Tx } from "../../store/store.ts";
import { attemptsOf } from "../records.ts";

// The running totals behind `stats`. Nothing deletes them, and no budget reads them.

/** Every time zone is a whole number of quarters of an hour from UTC, so a period never spans two local days. */
export const PERIOD_MS = 15 * 60_000;

export const measures = ["tokens", "usd", "unpriced", "activeMs", "landed", "firstTry"] as const;
export type Amounts = Pick<Tally, (typeof measures)[number]>;
export const nothing: Amounts = { tokens: 0, usd: 0, unpriced: 0, activeMs: 0, landed: 0, firstTry: 0 };

/** Whose work is counted: a member or an attempt. */
export type Doer = Pick<Attempt, "team" | "profile" | "agent" | "model">;

export async function tally(tx: Tx, { team, profile, agent, model }: Doer, amounts: Partial<Amounts>): Promise<void> {
  const added = measures.flatMap((measure) => (amounts[measure] ? [[measure, amounts[measure]] as const] : []));
  if (added.length === 0) return;
  const key = { team, period: tx.now - (tx.now % PERIOD_MS), profile: profile ?? "", model: model ?? agent ?? "" };
  await tx.db
    .insertInto("tallies")
    .values({ ...key, ...nothing, ...Object.fromEntries(added) })
    .onConflict((conflict) =>
      conflict
        .columns(["period", "team", "profile", "model"])
        .doUpdateSet((row) =>
          Object.fromEntries(added.map(([name, amount]) => [name, row(`tallies.${name}`, "+", amount)])),
        ),
    )
    .execute();
}

/** Counts a task that has landed. It did so at the first try if none of its work was sent back. Rivals do not count. */
export async function tallyLanding(tx: Tx, task: Task, attempt: Attempt): Promise<void> {
  const wasSentBack = ({ job, outcome }: Attempt): boolean =>
    job === "work" && (outcome === "failed" || outcome === "conflict" || outcome === "rejected");
  const firstTry = !withoutRivals(task, await attemptsOf(tx, task), attempt.profile).some(wasSentBack);
  await tally(tx, attempt, { landed: 1, firstTry: Number(firstTry) });
}
