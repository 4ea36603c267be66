import { type LandedCommit, recordLanded } from "../../board/tasks/landings.ts";
import { isRemoteAway } from "../../git/remote.ts";
import type { Commit } from "../../git/repository.ts";
import type { Result } from "../../git/result/result.ts";
import type { Team } from "../../model/team.ts";
import type { Store } from "../../store/store.ts";

/** A board that was restored from a backup lags the team's result. This records what has landed since, so that no task lands twice. */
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

  const commits = await repository.log(["--first-parent", "--reverse", `${known}..${tip}`]);
  // The tip is either a runner's commit or the user's, from the result branch. The landing queue refuses any other.
  if (!commits.at(-1)?.message.split("\n").includes(`Teamwright-Team: ${team.name}`)) {
    const shown = await repository.resolve(`refs/heads/${team.branch}`);
    if (!shown || !(await repository.isAncestor(tip, shown))) return team;
  }
  const landings = commits.flatMap((commit) => parseLanding(commit, team.name) ?? []);
  return store.write(team.name, (tx) => recordLanded(tx, team, tip, landings));
}

/** Undefined for a commit that is not a task's. */
function parseLanding({ id, parents, committedAt, message }: Commit, team: string): LandedCommit | undefined {
  const [title = "", ...body] = message.split("\n");
  const trailers = body.lastIndexOf(`Teamwright-Team: ${team}`);
  const task = body.findLast((line) => line.startsWith("Teamwright-Task: "))?.replace("Teamwright-Task: ", "");
  if (trailers < 0 || !task) return undefined;
  const summary = body.slice(0, trailers).join("\n").trim();
  return { commit: id, merges: parents[1] ?? null, at: Number.parseInt(committedAt, 10) * 1_000, task, title, summary };
}
