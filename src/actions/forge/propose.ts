import { getTeam } from "../../board/records.ts";
import { waitFor } from "../../board/waiting.ts";
import { kindOf } from "../../forge/login.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import type { PullChoices } from "../../model/forge.ts";
import { startDetached } from "../../process/orphans.ts";
import { selfCommand } from "../../process/self.ts";
import { isWatched } from "../../views/liveness.ts";
import { inTeam, type TeamContext } from "../action.ts";
import { teamPath } from "../places.ts";
import { landedResult } from "../results/handover.ts";
import { refuseSecrets } from "../withheld.ts";
import { teamForTask } from "./one-task.ts";
import type { Proposed } from "./proposed.ts";
import { publish } from "./publish.ts";
import { choicesOf, connect, forgeSettingsOf, teamSite } from "./site.ts";

interface Request extends PullChoices {
  task?: string | undefined;
  title?: string | undefined;
  watch?: boolean | undefined;
}

const START_MS = 60_000;

/** What `pr` does. Where the forge's API cannot be used, it still pushes. */
export async function propose(whole: TeamContext, request: Request): Promise<Proposed> {
  const { task, title, watch, remote, upstream, base, draft = false } = request;
  const choices = choicesOf(whole, { remote, upstream, base, draft });
  const site = await orProblem(teamSite(whole, choices));
  if (isProblem(site)) {
    // That there is nothing to push, or that it holds a secret, matters more than where it would go.
    const landed = await landedResult(whole);
    await refuseSecrets(whole, landed.repository, landed);
    throw site;
  }
  const context = task === undefined ? whole : inTeam(whole, await teamForTask(whole, task));
  const settings = await forgeSettingsOf(context);
  const connection = await orProblem(connect(context, site, settings));
  if (!isProblem(connection)) {
    const proposed = await publish(context, connection, { choices, title });
    if (watch && proposed.opened) await watchInBackground(context);
    return proposed;
  }
  if (watch) throw connection;
  const kind = kindOf(settings, site.from);
  const unconnected = { ...site, tryGh: kind !== "gitea", fault: kind ? connection.message : null };
  return publish(context, unconnected, { choices, title });
}

async function watchInBackground(context: TeamContext): Promise<void> {
  const { store, team, home, env, cwd } = context;
  const watched = (): Promise<boolean> =>
    store.read(async (reader) => isWatched(await getTeam(reader, team.name), home, reader.now));
  if (await watched()) return;
  const logFile = teamPath(context, team, "watcher.log");
  const place = { cwd, env: { ...env, TEAMWRIGHT_HOME: env.TEAMWRIGHT_HOME && home }, logFile };
  startDetached([...selfCommand(), "pr", "--watch", "--team", team.name], place);
  if (!(await waitFor(store, team.name, AbortSignal.timeout(START_MS), watched)))
    throw new Problem("unavailable", `the pull request is open, but its watcher did not start. See ${logFile}.`);
}
