import { allTeams, getTask, getTeam, tasksIn } from "../../board/records.ts";
import { copyLanded } from "../../board/teams/forge.ts";
import { createTeam, isTeamName, setupOf } from "../../board/teams/teams.ts";
import { waitFor } from "../../board/waiting.ts";
import { updateRefs } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import { carryOver } from "../../git/result/rewritten-base.ts";
import { Problem } from "../../model/errors.ts";
import { forgeOf, unlinked } from "../../model/forge.ts";
import { freeName, slug } from "../../model/names.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { clip } from "../../model/text.ts";
import { inWords } from "../../model/transitions.ts";
import type { Reader } from "../../store/store.ts";
import { isServed } from "../../views/liveness.ts";
import { inTeam, type TeamContext } from "../action.ts";
import { teamDelete } from "../results/clean.ts";
import { onBranch } from "../teams/new-team.ts";
import { detach } from "../teams/run.ts";
import { resultOf } from "../work.ts";

/**
 * The team for a pull request of one task: it has that task and its prerequisites on the base, and a branch of its own.
 * As a team it is checked, reported on and watched like any other. The first call makes it.
 */
export async function teamForTask(context: TeamContext, id: string): Promise<Team> {
  const { store, team } = context;
  const { task, tasks, earlier } = await store.read(async (reader) => {
    const task = await getTask(reader, team.name, id);
    const isFor = (other: Team): boolean => {
      const from = forgeOf(other).takenFrom;
      return from?.team === team.name && from.task === task.id && other.createdAt >= team.createdAt;
    };
    return { task, tasks: await withAllItNeeds(reader, task), earlier: (await allTeams(reader)).find(isFor) };
  });
  if (task.status !== "done")
    throw new Problem(
      "refused",
      `task "${task.id}" ${inWords(task.status)}. Only a task that is done can be proposed.`,
    );
  if (earlier?.forge?.pushed) return earlier;
  if (earlier) await discard(inTeam(context, earlier));

  const result = await resultOf(context, team);
  await result.fetch([team.base ?? "", team.tip ?? ""]);
  const { copies, tip } = await makeAgainOnBase(result.repository, team, task, tasks);
  const own = inTeam(context, await createFor(context, result.repository, task));
  const ownResult = await resultOf(own, own.team);
  await ownResult.create(tip);
  await own.write((tx, made) => copyLanded(tx, made, copies, tip));
  return checked(own, task);
}

/** A task that is done, with its prerequisites, and the parts and follow-ups of each of them. */
async function withAllItNeeds(reader: Reader, task: Task): Promise<Task[]> {
  const done = await tasksIn(reader, task.team, ["done"]);
  const links = await reader.db.selectFrom("links").selectAll().where("team", "=", task.team).execute();
  const prerequisites = Map.groupBy(links, (link) => link.task);
  const belonging = Map.groupBy(done, ({ partOf, follows }) => follows ?? partOf);
  const needed = new Set([task.id, ...(task.follows ? [task.follows] : [])]);
  for (const id of needed) {
    for (const { after } of prerequisites.get(id) ?? []) needed.add(after);
    for (const other of belonging.get(id) ?? []) needed.add(other.id);
  }
  return done.filter(({ id, kind, merges }) => needed.has(id) && kind === "task" && merges === null);
}

async function makeAgainOnBase(
  repository: Repository,
  team: Team,
  wanted: Task,
  tasks: Task[],
): Promise<{ copies: Task[]; tip: string }> {
  const base = team.base ?? "";
  const byCommit = new Map(tasks.map((task) => [task.commit, task]));
  const copies = tasks.filter(({ commit }) => commit === null);
  let tip = base;
  for (const commit of await repository.git.lines(["rev-list", "--topo-order", "--reverse", `${base}..${team.tip}`])) {
    const task = byCommit.get(commit);
    if (!task) continue;
    const parent = await repository.git.line(["rev-parse", `${commit}^`]);
    const carried = await carryOver(repository, { base: parent, tip: commit, onto: tip });
    if ("conflicts" in carried) {
      const files = clip(carried.conflicts.join(", "), 300);
      const cause = `task "${task.id}" builds on work that is not among its prerequisites, and conflicts in ${files}`;
      throw new Problem("refused", `nothing was pushed: ${cause}. \`teamwright pr\` proposes the whole result.`);
    }
    tip = carried.commit;
    copies.push({ ...task, commit: tip });
  }
  if (tip === base) throw new Problem("refused", `task "${wanted.id}" has landed no change that the base lacks.`);
  return { copies, tip };
}

async function createFor(context: TeamContext, repository: Repository, task: Task): Promise<Team> {
  const { store, team } = context;
  const name = await freeName(slug(`${team.name} ${task.id}`, "task"), (name) =>
    store.read((reader) => isTeamName(reader, name)),
  );
  const { branch } = await onBranch(context, repository, name, { base: team.base ?? "" }, []);
  const { folder, baseRef, base, remote } = team;
  const forge = { ...unlinked, takenFrom: { team: team.name, task: task.id } };
  return store.write(name, async (tx) => {
    const { settings, options } = await setupOf(tx, team);
    const made = { name, goal: task.title, folder, branch, baseRef, base, remote, forge, creator: null };
    // The goal is that of the whole team, which a part of the work cannot be judged by.
    return createTeam(tx, { ...made, mode: "batch" }, { settings: { ...settings, verify: null }, options });
  });
}

/** Has a runner check the team's result. If the check fails, the team is removed again. */
async function checked(context: TeamContext, task: Task): Promise<Team> {
  const { store, home, signal } = context;
  const { name } = context.team;
  await detach(context, ["resume"]);
  const team = await waitFor(store, name, signal, () =>
    store.read(async (reader) => !(await isServed(reader, name, home)) && getTeam(reader, name)),
  );
  if (team?.status === "done") return team;
  await discard(context);
  const cause = clip(team?.reason ?? "it was interrupted", 4_000);
  throw new Problem("refused", `nothing was pushed: task "${task.id}" does not pass by itself on the base. ${cause}`);
}

/** The team holds only copies, so nothing is lost with it. */
async function discard(context: TeamContext): Promise<void> {
  const { team } = context;
  const { repository } = await resultOf(context, team);
  const { tip } = await context.store.read((reader) => getTeam(reader, team.name));
  await teamDelete.handle(context, { team: team.name, discard: true });
  const branch = `refs/heads/${team.branch}`;
  if ((await repository.resolve(branch)) === tip) await updateRefs(repository.git, [`delete ${branch} ${tip}`]);
}
