import { type LandedCommit, recordLanded } from "../../board/tasks/landings.ts";
import { isRemoteAway } from "../../git/remote.ts";
import type { Result } from "../../git/result/result.ts";
import type { Team } from "../../model/team.ts";
import type { Store } from "../../store/store.ts";

/** Brings a board that was restored from a copy level with the team's result, so that no task lands twice. */
export async function catchUp(store: Store, result: Result, team: Team): Promise<Team> {
  const { repository } = result;
  const known = team.tip;
  if (known === null) return team;
  const tip = await result.tip().catch(async (error) => {
    // A team that has nothing left to do needs no remote. Any other is refused when its runner tries to join, with
    // advice for a remote that is away or a clone that lacks the team's code.
    if (isRemoteAway(error) || !(await repository.resolve(known))) return null;
    throw error;
  });
  if (tip === null || tip === known || tip === team.intent?.to) return team;
  if (!(await repository.resolve(known)) || !(await repository.isAncestor(known, tip))) return team;

  const format = "--format=%H%n%P%n%ct%n%B%x00";
  const args = ["rev-list", "--first-parent", "--reverse", "--no-commit-header", format, `${known}..${tip}`];
  const entries = (await repository.git.text(args)).split("\0").slice(0, -1);
  // The tip is either a runner's commit or the user's, from the result branch. The landing queue refuses any other.
  if (!entries.at(-1)?.split("\n").includes(`Teamwright-Team: ${team.name}`)) {
    const shown = await repository.resolve(`refs/heads/${team.branch}`);
    if (!shown || !(await repository.isAncestor(tip, shown))) return team;
  }
  const landings = entries.flatMap((entry) => parseLanding(entry.trim(), team.name) ?? []);
  return store.write(team.name, (tx) => recordLanded(tx, team, tip, landings));
}

/** Undefined for a commit that is not a task's. */
function parseLanding(entry: string, team: string): LandedCommit | undefined {
  const [commit = "", parents = "", seconds, title = "", ...body] = entry.split("\n");
  const trailers = body.lastIndexOf(`Teamwright-Team: ${team}`);
  const task = body.findLast((line) => line.startsWith("Teamwright-Task: "))?.replace("Teamwright-Task: ", "");
  if (trailers < 0 || !task) return undefined;
  const summary = body.slice(0, trailers).join("\n").trim();
  return { commit, merges: parents.split(" ")[1] ?? null, at: Number(seconds) * 1_000, task, title, summary };
}
