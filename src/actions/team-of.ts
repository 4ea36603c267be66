import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { getTeam } from "../board/records.ts";
import { Problem } from "../model/errors.ts";
import type { Team } from "../model/team.ts";
import type { Reader } from "../store/store.ts";
import type { Context } from "./context.ts";
import { teamOfUsersFolder } from "./places.ts";

/** Finds the team that an action is about. A member may act only on its own team, and on teams that it made. */
export function teamOf(context: Context, named: string | undefined, neverGuess = false): Promise<Team> {
  const { store, actor, cwd } = context;
  return store.read(async (reader) => {
    const own = actor.session?.team;
    const name = named ?? own ?? teamOfUsersFolder(context, cwd);
    if (name === null) return newestTeam(reader, cwd, neverGuess);
    const team = await getTeam(reader, name);
    if (own === undefined || team.name === own || (team.creator?.team === own && team.creator.member === actor.name))
      return team;
    throw new Problem("refused", `you are in team "${own}", and cannot act on team "${team.name}".`);
  });
}

/** The teams of the nearest folder at or above `cwd` that has any, newest first. A repository's root ends the search. */
export async function teamsHere({ db }: Reader, cwd: string): Promise<Team[]> {
  for (let folder = realpathSync(cwd); ; folder = dirname(folder)) {
    const teams = await db
      .selectFrom("teams")
      .selectAll()
      .where("folder", "=", folder)
      .orderBy("settingsId", "desc")
      .execute();
    if (teams.length > 0 || folder === dirname(folder) || existsSync(join(folder, ".git")))
      return teams.sort((a, b) => b.createdAt - a.createdAt);
  }
}

async function newestTeam(reader: Reader, cwd: string, neverGuess: boolean): Promise<Team> {
  // The team that `pr TASK` makes does not take the place of the one that it came from.
  const teams = (await teamsHere(reader, cwd)).filter(({ forge }) => !forge?.takenFrom);
  const way = "Make one with `teamwright run`, `up` or `team create NAME`, or name one with --team.";
  if (!teams[0]) throw new Problem("unknown", `this folder has no team. ${way}`);
  if (!neverGuess || teams.length === 1) return teams[0];
  const names = teams.map(({ name }) => name).join(", ");
  throw new Problem("invalid", `this folder has several teams: ${names}. Name one with --team.`);
}
