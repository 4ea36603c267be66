import * as z from "zod";
import { parseDuration, parseTime } from "../../model/time.ts";
import { readStats, Stats } from "../../views/stats.ts";
import { action } from "../action.ts";

export const boardStats = action({
  summary: "Sum up cost and outcomes by day, team, profile and model",
  route: "GET /stats",
  who: ["person", "assistant"],
  input: z.strictObject({
    since: z.string().optional().describe("A length of time such as 7d, or an ISO time. Default: from the beginning"),
    team: z.string().optional().describe("Only this team, which may have been deleted. Default: all"),
  }),
  output: Stats,
  handle: ({ store }, { since, team }): Promise<Stats> =>
    store.read((reader) => readStats(reader, since === undefined ? null : startOf(since, reader.now), team)),
});

function startOf(since: string, now: number): number {
  const age = parseDuration(since);
  return age === null ? parseTime(since, now) : Math.max(0, now - age);
}
