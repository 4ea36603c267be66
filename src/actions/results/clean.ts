// Removing what teams leave behind: `clean`, `team delete` and `prune`. Only `--discard` loses work that has not landed.

import * as z from "zod";
import { allTeams, attemptsIn, membersOf } from "../../board/records.ts";
import { forgetWork } from "../../board/tasks/kept-work.ts";
import { beginTidying, endTidying, refuseWhileTidying } from "../../board/teams/runners.ts";
import { deleteTeam } from "../../board/teams/teams.ts";
import type { Result } from "../../git/result/result.ts";
import { isByHand } from "../../model/attempt.ts";
import { orProblem, Problem } from "../../model/errors.ts";
import type { Team } from "../../model/team.ts";
import { parseDuration } from "../../model/time.ts";
import { hostName, machineId, thisProcess } from "../../process/identity.ts";
import type { Reader } from "../../store/store.ts";
import { commandLine } from "../../views/command-line.ts";
import { liveRunners } from "../../views/liveness.ts";
import { action, inTeam, leads, type TeamContext, teamAction } from "../action.ts";
import { teamPath, workspacesFolder } from "../places.ts";
import { baseWork, repositoryOf, resultOf } from "../work.ts";
import { outputsOf, removeFolders, removeSavedWorkspaces, sortRefs, Unlanded, usersFolders } from "./unlanded.ts";

export const Cleaned = z.object({
  team: z.string(),
  /** Folders and refs. */
  removed: z.array(z.string()),
  kept: z.array(Unlanded),
});
export type Cleaned = z.infer<typeof Cleaned>;

const discard = z.boolean().optional().describe("Also remove the work that has not landed");

/** The team's folders that a runner makes again when it needs them. */
const renewable = ["state", "cache", "bin", "hooks"];

export const teamClean = teamAction({
  summary: "Remove a team's workspaces, caches and conversations",
  route: "POST /teams/:team/clean",
  who: ["person"],
  input: { discard },
  output: Cleaned,
  neverGuess: ({ discard }) => discard === true,
  handle: (context, { discard = false }): Promise<Cleaned> => withRunnersOut(context, () => clean(context, discard)),
});

async function clean(context: TeamContext, discard: boolean): Promise<Cleaned> {
  const { team } = context;
  const result = await resultIfAny(context);
  const { spent, unlanded } = result ? await sortRefs(context, result) : { spent: [], unlanded: [] };
  const remove = (names: string[]): Promise<string[]> =>
    removeFolders(names.map((name) => teamPath(context, team, name)));
  if (discard) {
    await context.write(async (tx, team) => {
      await refuseClaimed(tx, team);
      await forgetWork(tx, team, (commit) => result && baseWork(result, commit));
    });
    const refs = [...spent, ...unlanded.map(({ where }) => where)];
    await result?.drop(refs);
    const folders = [
      ...(await removeFolders([workspacesFolder(context, team)])),
      ...(await remove(["git", "outputs", ...renewable])),
    ];
    return { team: team.name, removed: [...folders, ...refs], kept: await usersFolders(context) };
  }
  const workspaces = await removeSavedWorkspaces(context, result);
  const folders = await remove(workspaces.kept.length > 0 ? renewable : ["git", ...renewable]);
  await result?.drop(spent);
  return {
    team: team.name,
    removed: [...workspaces.removed, ...folders, ...spent],
    kept: [...unlanded, ...workspaces.kept, ...(await outputsOf(context)), ...(await usersFolders(context))],
  };
}

/** After a merge, a team that has ended needs its workspaces no longer. Those that hold unsaved work stay. */
export async function removeMergedWorkspaces(context: TeamContext): Promise<void> {
  if (context.team.endedAt === null) return;
  // This is refused if a runner still serves the team, or another command is cleaning. The merge holds all the same.
  await orProblem(withRunnersOut(context, async () => removeSavedWorkspaces(context, await resultIfAny(context))));
}

/** Null if the team has no result branch, or its repository is gone. */
async function resultIfAny(context: TeamContext): Promise<Result | null> {
  const { branch, remote } = context.team;
  if (branch === null || (remote === null && !(await repositoryOf(context.cwd, context.team)))) return null;
  return resultOf(context, context.team);
}

/** Refuses a team that has a runner, and lets none join for as long as `work` takes. */
async function withRunnersOut<T>({ store, team, home, write }: TeamContext, work: () => Promise<T>): Promise<T> {
  const self = { machine: machineId(home), host: hostName(home), ...thisProcess() };
  const lease = await write(async (tx) => {
    const alive = await liveRunners(tx, team.name, home);
    refuseWhileTidying(alive);
    const [runner] = alive;
    if (!runner) return beginTidying(tx, { team: team.name, ...self });
    const way = `Stop it first: ${commandLine(team.name, "stop")}`;
    throw new Problem("refused", `team "${team.name}" is running, as process ${runner.pid} on ${runner.host}. ${way}`);
  });
  try {
    return await work();
  } finally {
    await store.write(team.name, (tx) => endTidying(tx, lease));
  }
}

/** Refuses while a person or an outside worker holds a task. */
async function refuseClaimed(reader: Reader, team: Team): Promise<void> {
  const running = await attemptsIn(reader, team.name, "running");
  const claim = running.find((attempt) => isByHand(attempt) || (attempt.expiresAt ?? 0) > reader.now);
  if (!claim) return;
  const way = `Wait for it, or end it: ${commandLine(team.name, "task cancel", claim.task)}`;
  throw new Problem("refused", `${claim.member} is at work on task "${claim.task}". ${way}`);
}

export const teamDelete = teamAction({
  summary: "Delete a team, but not its branch",
  route: "DELETE /teams/:team",
  who: ["person", ...leads],
  input: { discard },
  output: z.object({ team: z.string(), branch: z.string().nullable() }),
  tool: { name: "team_delete", fields: ["team"] },
  neverGuess: () => true,
  async handle(context, { discard = false }) {
    if (discard && context.actor.role !== "person")
      throw new Problem("refused", "only a person may discard work that has not landed.");
    await withRunnersOut(context, () => removeTeam(context, discard));
    return { team: context.team.name, branch: context.team.branch };
  },
});

async function removeTeam(context: TeamContext, discard: boolean): Promise<void> {
  const { store, team } = context;
  const members = await store.read(async (reader) => {
    await refuseClaimed(reader, team);
    return membersOf(reader, team.name);
  });
  const active = members.filter(({ role, outside, status }) => role === "teammate" && !outside && status !== "stopped");
  if (active[0] && !discard) {
    const way = `Stop each first: ${commandLine(team.name, "member kill", active[0].name)}`;
    const names = active.map(({ name }) => name).join(", ");
    throw new Problem("refused", `team "${team.name}" still has active members: ${names}. ${way}`);
  }
  const result = await resultIfAny(context);
  const behind = result ? await publishTip(context, result) : [];
  if (!discard) {
    const refs = result ? (await sortRefs(context, result)).unlanded : [];
    refuseLoss(context, [...behind, ...refs, ...(await outputsOf(context))]);
    refuseLoss(context, (await removeSavedWorkspaces(context, result)).kept);
  }
  await result?.dropAll();
  await removeFolders([workspacesFolder(context, team), teamPath(context, team)]);
  await context.write(async (tx, team) => {
    await refuseClaimed(tx, team);
    await deleteTeam(tx, team);
  });
}

/** Moves the result branch up to the tip, unless some branch or tag holds that. Returns the tip as a loss if that fails. */
async function publishTip({ team }: TeamContext, result: Result): Promise<Unlanded[]> {
  const { tip, base } = team;
  if (tip === null || tip === base) return [];
  await result.fetch([tip]);
  const holders = ["for-each-ref", "--count=1", `--contains=${tip}`, "refs/heads", "refs/remotes", "refs/tags"];
  const stuck = (await result.repository.git.line(holders)) ? null : await result.publish(tip);
  return stuck ? [{ where: result.tipRef, what: `landed work that no branch has, as ${stuck}` }] : [];
}

function refuseLoss({ team }: TeamContext, work: Unlanded[]): void {
  if (work.length === 0) return;
  const lines = work.slice(0, 20).map(({ where, what }) => `  ${where}: ${what}`);
  if (work.length > lines.length) lines.push(`  and ${work.length - lines.length} more`);
  const way = `To lose it: ${commandLine(team.name, "team delete --discard")}`;
  throw new Problem("refused", [`team "${team.name}" holds work that would be lost.`, ...lines, way].join("\n"));
}

export const Pruned = z.object({
  deleted: z.array(z.string()),
  kept: z.array(z.object({ team: z.string(), reason: z.string() })),
});
export type Pruned = z.infer<typeof Pruned>;

export const teamPrune = action({
  summary: "Delete the teams that ended long ago, but none that holds work which has not landed",
  route: "POST /prune",
  who: ["person"],
  input: z.strictObject({ olderThan: z.string().describe("Such as 30d") }),
  output: Pruned,
  async handle(context, { olderThan }): Promise<Pruned> {
    const age = parseDuration(olderThan);
    if (age === null) {
      const given = JSON.stringify(olderThan.slice(0, 100));
      throw new Problem("invalid", `${given} is not a length of time. Use one such as 12h, 30d or 4w.`);
    }
    const isOld = ({ endedAt }: Team, now: number): boolean => endedAt !== null && endedAt <= now - age;
    const old = await context.store.read(async (reader) =>
      (await allTeams(reader)).filter((team) => isOld(team, reader.now)),
    );
    const pruned: Pruned = { deleted: [], kept: [] };
    for (const team of old.sort((a, b) => Number(a.endedAt) - Number(b.endedAt))) {
      const own = inTeam(context, team);
      const refusal = await orProblem(withRunnersOut(own, () => removeTeam(own, false)));
      if (refusal) pruned.kept.push({ team: team.name, reason: refusal.message });
      else pruned.deleted.push(team.name);
    }
    return pruned;
  },
});
