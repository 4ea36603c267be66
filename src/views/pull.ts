import * as z from "zod";
import { forgeOf } from "../model/forge.ts";
import { PullRecord } from "../model/schemas.ts";
import type { Team } from "../model/team.ts";
import { machineId } from "../process/identity.ts";
import { isAlive } from "./liveness.ts";

export const PullView = PullRecord.extend({
  /** A process tends it now. Otherwise `state`, `ci` and `waitsFor` may be out of date. */
  watched: z.boolean(),
  /** Why its watcher's last look failed. */
  trouble: z.string().nullable(),
});
export type PullView = z.infer<typeof PullView>;

export const ForgeView = z.object({
  pr: PullView.nullable(),
  /** The issue that the goal was taken from. */
  issue: z.object({ number: z.number(), url: z.string() }).nullable(),
  /** The label that `up --issues` works, on its standing team and on the team of each issue. */
  label: z.string().nullable(),
});
export type ForgeView = z.infer<typeof ForgeView>;

export function isWatched(team: Team, home: string, now: number): boolean {
  const { watcher } = forgeOf(team);
  return watcher !== null && isAlive(watcher, machineId(home), now);
}

export function forgeView(team: Team, home: string, now: number): ForgeView {
  const { pull, issue, label, trouble } = forgeOf(team);
  return {
    pr: pull && { ...pull, watched: isWatched(team, home, now), trouble },
    issue: issue && { number: issue.number, url: issue.url },
    label,
  };
}
