// What all ways of making a team share: where it works, where its result goes, and how it gets on the board.

import { realpathSync } from "node:fs";
import * as z from "zod";
import { createTeam, deleteTeam, type NewTeam, type Setup } from "../../board/teams/teams.ts";
import type { Repository } from "../../git/repository.ts";
import { commitUncommitted } from "../../git/result/uncommitted.ts";
import { refuseUnreadableList } from "../../git/workspace/included.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import { freeName, slug } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import type { Context } from "../context.ts";
import { teamsHere } from "../team-of.ts";
import { resultOf } from "../work.ts";

export const placeOptions = z.object({
  base: z.string().optional(),
  branch: z.string().optional(),
  includeDirty: z.boolean().optional(),
  remote: z.string().optional(),
});
type PlaceOptions = z.output<typeof placeOptions>;

type Place = Pick<NewTeam, "folder" | "branch" | "baseRef" | "base" | "remote">;

/** The place of a team that works in the user's folder as it is. */
export function inFolder(cwd: string, repository: Repository | null, input: PlaceOptions): Place {
  const option = (["base", "branch", "remote"] as const).find((key) => input[key] !== undefined);
  const meaningless = "has no meaning for a team that works in the folder as it is. Add --worktree on.";
  if (option) throw new Problem("invalid", `--${option} ${meaningless}`);
  return { folder: repository?.root ?? realpathSync(cwd), branch: null, baseRef: null, base: null, remote: null };
}

/**
 * Chooses the base and the result branch of a team that works in workspaces. Adds a note about uncommitted files to
 * `notes`.
 */
export async function onBranch(
  { store, cwd }: Context,
  repository: Repository | null,
  name: string,
  input: PlaceOptions,
  notes: string[] = [],
): Promise<Place> {
  const others = "To work in the folder as it is, pass --worktree off or --read-only.";
  if (!repository)
    throw new Problem("invalid", `${cwd} is not in a git repository. Run \`git init\` and make a commit. ${others}`);
  if (input.includeDirty && input.base)
    throw new Problem("invalid", "--include-dirty starts from HEAD, so it cannot go with --base.");
  const start = await repository.resolve(input.base ?? "HEAD");
  if (!start && input.base)
    throw new Problem("invalid", `--base: "${input.base}" names no commit in ${repository.root}.`);
  if (!start) throw new Problem("invalid", `the repository ${repository.root} has no commit. Make one. ${others}`);
  await refuseUnreadableList(repository);
  const dirty = input.base ? 0 : (await repository.uncommitted()).length;
  const files = dirty === 1 ? "1 uncommitted file is" : `${dirty} uncommitted files are`;
  const outcome = input.includeDirty ? "included." : "left out. --include-dirty takes uncommitted files.";
  if (dirty > 0) notes.push(`${files} ${outcome}`);
  const remote =
    input.remote ?? (store.kind === "postgres" && (await repository.hasRemote("origin")) ? "origin" : null);
  if (remote && !(await repository.hasRemote(remote)))
    throw new Problem("invalid", `--remote: the repository has no remote "${remote}".`);
  const neighbours = await store.read((reader) => teamsHere(reader, repository.root));
  const faultOf = async (branch: string): Promise<string | null> =>
    neighbours.some((team) => team.branch === branch)
      ? `another team lands on "${branch}".`
      : repository.branchFault(branch);
  return {
    folder: repository.root,
    remote,
    branch: await chooseBranch(name, input.branch, faultOf),
    baseRef: input.base ?? (await repository.currentBranch()) ?? "HEAD",
    base: input.includeDirty ? await commitUncommitted(repository) : start,
  };
}

async function chooseBranch(
  team: string,
  given: string | undefined,
  faultOf: (branch: string) => Promise<string | null>,
): Promise<string> {
  const fault = await faultOf(given ?? `teamwright/${team}`);
  if (!fault) return given ?? `teamwright/${team}`;
  if (given) throw new Problem("invalid", `--branch: ${fault}`);
  // If a branch is named "teamwright", git allows no branch "teamwright/…".
  const joint = (await faultOf(`teamwright/${crypto.randomUUID()}`)) ? "-" : "/";
  return freeName(`teamwright${joint}${slug(team, "team")}`, async (branch) => (await faultOf(branch)) !== null);
}

/** Writes a new team to the board, with whatever `fill` adds in the same transaction. If that fails, no team is left. */
export async function makeTeam<T>(
  context: Context,
  { made, setup, includeDirty }: { made: NewTeam; setup: Setup; includeDirty: boolean | undefined },
  fill: (tx: Tx, team: Team) => Promise<T>,
): Promise<T> {
  const { store } = context;
  const { team, filled } = await store.write(made.name, async (tx) => {
    const team = await createTeam(tx, made, setup);
    return { team, filled: await fill(tx, team) };
  });
  if (team.base === null || !(includeDirty || team.remote)) return filled;
  try {
    // Without the result's ref, git could prune the commit of the uncommitted files, and no other machine could fetch it.
    await (await resultOf(context, team)).create(team.base);
    return filled;
  } catch (cause) {
    if (!isProblem(cause)) throw cause;
    await store.write(team.name, (tx) => deleteTeam(tx, team));
    const way = team.remote ? " Mend that, or name another remote with --remote." : "";
    throw new Problem(cause.code, `${cause.message}\nNo team was made.${way}`, { cause });
  }
}
