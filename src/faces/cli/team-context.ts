import { inTeam, type TeamContext } from "../../actions/action.ts";
import { person } from "../../actions/context.ts";
import { teamOf } from "../../actions/team-of.ts";
import type { Teamwright } from "../../app.ts";
import { isServed } from "../../views/liveness.ts";

/** The team that is named, or else the folder's newest, as the user's actions see it. */
export async function teamContext(app: Teamwright, name: string | undefined, neverGuess = false): Promise<TeamContext> {
  const context = { ...app.installation, actor: person, signal: new AbortController().signal };
  return inTeam(context, await teamOf(context, name, neverGuess));
}

export function hasRunner({ store, team, home }: TeamContext): Promise<boolean> {
  return store.read((reader) => isServed(reader, team.name, home));
}
