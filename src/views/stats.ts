import * as z from "zod";
import { allTeams } from "../board/records.ts";
import { type Amounts, measures, nothing, PERIOD_MS } from "../board/teams/tallies.ts";
import { priceOf, type Tally } from "../model/budget.ts";
import { Problem } from "../model/errors.ts";
import { asked, nameKey, suggest } from "../model/names.ts";
import { Usage } from "../model/schemas.ts";
import { localDay } from "../model/time.ts";
import type { Reader } from "../store/store.ts";

export const Totals = Usage.omit({ turns: true }).extend({
  /** The tasks that put a commit on a result. */
  landed: z.number(),
  /** How many of those did so with no work sent back, and their share from 0 to 1. The share of none is null. */
  firstTry: z.number(),
  firstTryShare: z.number().nullable(),
  /** The time for which members worked, added up. Waiting does not count. */
  activeMs: z.number(),
});
export type Totals = z.infer<typeof Totals>;

/** `name` is null for what had no profile or no model, such as a command, or where that was not recorded. */
const Groups = z.array(Totals.extend({ name: z.string().nullable() }));

export const Stats = z.object({
  since: z.number().nullable(),
  total: Totals,
  /** By the local date, oldest first. The other lists have the costliest first. */
  days: Groups,
  teams: Groups,
  profiles: Groups,
  /** An agent that chose its model itself is listed by its own name. */
  models: Groups,
});
export type Stats = z.infer<typeof Stats>;

export async function readStats(reader: Reader, since: number | null, team: string | undefined): Promise<Stats> {
  const recent = reader.db
    .selectFrom("tallies")
    .selectAll()
    .where("period", ">", (since ?? 0) - PERIOD_MS);
  const wanted = team === undefined ? recent : recent.where("team", "in", await spellingsOf(reader, team));
  const tallies = await wanted.orderBy("period").execute();
  const by = (nameOf: (tally: Tally) => string): Stats["days"] =>
    [...Map.groupBy(tallies, nameOf)].map(([name, group]) => ({ name: name || null, ...totalsOf(group) }));
  const cost = ({ costUsd, atLeastUsd }: Totals): number => costUsd ?? atLeastUsd ?? 0;
  const costliest = (field: "team" | "profile" | "model"): Stats["days"] =>
    by((tally) => tally[field]).sort((a, b) => cost(b) - cost(a) || b.tokens - a.tokens);
  return {
    since,
    total: totalsOf(tallies),
    days: by(({ period }) => localDay(period)),
    teams: costliest("team"),
    profiles: costliest("profile"),
    models: costliest("model"),
  };
}

/** The teams, present or deleted, that have this name in any letter case. */
async function spellingsOf(reader: Reader, typed: string): Promise<string[]> {
  const counted = await reader.db.selectFrom("tallies").select("team as name").distinct().execute();
  const names = [...new Set([...counted, ...(await allTeams(reader))].map(({ name }) => name))];
  const found = names.filter((name) => nameKey(name) === nameKey(typed));
  if (found.length > 0) return found;
  throw new Problem("unknown", `there has been no team ${asked(typed)}.${suggest(typed, names)}`);
}

function totalsOf(tallies: readonly Amounts[]): Totals {
  const sum = { ...nothing };
  for (const tally of tallies) for (const measure of measures) sum[measure] += tally[measure];
  const { tokens, usd, unpriced, landed, firstTry, activeMs } = sum;
  const firstTryShare = landed > 0 ? firstTry / landed : null;
  return { ...priceOf(usd, unpriced <= 0), tokens, landed, firstTry, firstTryShare, activeMs };
}
