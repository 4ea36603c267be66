import * as z from "zod";
import { settingsOf } from "../board/records.ts";
import { checkPurposes, type RunningCheck } from "../model/checks.ts";
import { agentsMayStart } from "../model/gates.ts";
import type { RunnerLease, Team } from "../model/team.ts";
import type { Reader } from "../store/store.ts";

/** A check that is running now. */
export const CheckView = z.object({
  purpose: z.enum(checkPurposes),
  tasks: z.array(z.string()),
  workspace: z.string(),
  startedAt: z.number(),
  /** The check's line, or `setup`'s if that is tried alone. */
  command: z.string(),
  /** Null for a check in a folder. */
  commit: z.string().nullable(),
  host: z.string(),
  /** The first few of the other tasks that wait for it. */
  waiting: z.array(z.string()),
});
export type CheckView = z.infer<typeof CheckView>;

const MOST_WAITING = 20;

export async function checkViews(reader: Reader, team: Team, alive: RunnerLease[]): Promise<CheckView[]> {
  const views: CheckView[] = [];
  for (const check of team.checks) {
    const { purpose, tasks, workspace, startedAt, on } = check;
    const host = alive.find(({ id }) => id === check.runner)?.host;
    if (host === undefined || check.state === "ended") continue;
    const command = check.command ?? (await settingsOf(reader, team)).setup ?? "";
    const [commit, waiting] = ["commit" in on ? on.commit : null, await waitingFor(reader, team, check)];
    views.push({ purpose, tasks, workspace, startedAt, command, commit, host, waiting });
  }
  return views;
}

async function waitingFor({ db }: Reader, team: Team, { purpose, tasks }: RunningCheck): Promise<string[]> {
  const checked = team.checks.flatMap((check) => check.tasks);
  const dependants = db.selectFrom("links").select("task").where("team", "=", team.name).where("after", "in", tasks);
  const ofTeam = db.selectFrom("tasks").select("id").where("team", "=", team.name).where("kind", "=", "task");
  const waiting = ofTeam.where(({ eb, and, or }) => {
    const [isReady, isLanding] = [eb("status", "=", "ready"), eb("status", "=", "landing")];
    const isReadyCommand = and([isReady, eb("run", "is not", null)]);
    if (purpose === "result") return isReadyCommand;
    if (purpose === "base") return or([isLanding, agentsMayStart(team) ? isReadyCommand : isReady]);
    const comesAfter = and([eb("status", "=", "todo"), eb("id", "in", dependants)]);
    return or([and([isLanding, eb("id", "not in", checked)]), comesAfter]);
  });
  return (await waiting.orderBy("seq").limit(MOST_WAITING).execute()).map(({ id }) => id);
}
