import { openAsks } from "../board/asks/asks.ts";
import { wakingMail } from "../board/mail/delivery.ts";
import { attemptsIn, getTeam, hasTaskIn, membersOf, settingsOf } from "../board/records.ts";
import { nextDue } from "../board/tasks/tasks.ts";
import { currentOutages } from "../board/teams/outages.ts";
import { runnersOf } from "../board/teams/runners.ts";
import type { Settings } from "../model/settings.ts";
import type { Ask, Attempt, Member, Message, Outage, RunnerLease, Team } from "../model/state.ts";
import type { Reader } from "../store/store.ts";

/** One look at the board. Its size follows what is going on, and not how many tasks there are. */
export interface Scene {
  now: number;
  team: Team;
  settings: Settings;
  members: Member[];
  runners: RunnerLease[];
  asks: Ask[];
  /** Those that are running. */
  attempts: Attempt[];
  /** Unread mail that is worth a turn. */
  mail: Pick<Message, "to" | "task" | "kind">[];
  /** Those that have not ended. */
  outages: Outage[];
  /** When the next scheduled task comes due. */
  due: number | null;
  /** Some task may be there for the taking. */
  hasWork: boolean;
  hasLandings: boolean;
}

export async function readScene(reader: Reader, name: string): Promise<Scene> {
  const team = await getTeam(reader, name);
  return {
    now: reader.now,
    team,
    settings: await settingsOf(reader, team),
    members: await membersOf(reader, name),
    runners: await runnersOf(reader, name),
    asks: await openAsks(reader, name),
    attempts: await attemptsIn(reader, name, "running"),
    mail: await wakingMail(reader, name),
    outages: await currentOutages(reader),
    due: await nextDue(reader, name),
    hasWork: await hasTaskIn(reader, name, ["triage", "ready", "review"]),
    hasLandings: await hasTaskIn(reader, name, ["landing"]),
  };
}

/** The kinds of waking mail that wait for a member, under its name or that of the task which it holds. */
export function mailFor({ mail }: Scene, name: string, task: string | null): Message["kind"][] {
  return mail
    .filter((message) => (message.to === null ? message.task === task : message.to === name))
    .map(({ kind }) => kind);
}
