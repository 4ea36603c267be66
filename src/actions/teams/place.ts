import { realpathSync } from "node:fs";
import type { NewTeam } from "../../board/teams/teams.ts";
import type { Repository } from "../../git/repository.ts";
import { commitUncommitted } from "../../git/result/dirty.ts";
import { refuseUnreadableList } from "../../git/workspace/included.ts";
import { Problem } from "../../model/errors.ts";
import { freeName, slug } from "../../model/names.ts";
import type { Context } from "../context.ts";

// Where a new team works, and where its result goes.

interface PlaceOptions {
  base?: string | undefined;
  branch?: string | undefined;
  remote?: string | undefined;
  includeDirty?: boolean | undefined;
}

type Place = Pick<NewTeam, "folder" | "branch" | "baseRef" | "base" | "remote">;

export function inFolder(cwd: string, repository: Repository | null, input: PlaceOptions): Place {
  const [option] = (["base", "branch", "remote"] as const).filter((key) => input[key] !== undefined);
  if (option)
    throw new Problem(
      "invalid",
      `--${option} has no meaning for a team that works in the folder as it is. Add --worktree on.`,
    );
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
  notes: string[],
): Promise<Place> {
  const others = "To work in the folder as it is, pass --worktree off or --read-only.";
  if (!repository)
    throw new Problem("invalid", `${cwd} is not in a git repository. Run \`git init\` and make a commit. ${others}`);
  if (input.includeDirty && input.base)
    throw new Problem("invalid", "--include-dirty starts from HEAD, so it cannot go with --base.");
  const start = await repository.resolve(input.base ?? "HEAD");
  if (!start) {
    throw new Problem(
      "invalid",
      input.base
        ? `--base: "${input.base}" names no commit in ${repository.root}.`
        : `the repository ${repository.root} has no commit. Make one. ${others}`,
    );
  }
  await refuseUnreadableList(repository);
  const dirty = input.base ? 0 : (await repository.uncommitted()).length;
  const files = dirty === 1 ? "1 uncommitted file is" : `${dirty} uncommitted files are`;
  if (dirty > 0)
    notes.push(
      input.includeDirty ? `${files} included.` : `${files} left out. --include-dirty takes uncommitted files.`,
    );
  const remote =
    input.remote ?? (store.kind === "postgres" && (await repository.hasRemote("origin")) ? "origin" : null);
  if (remote && !(await repository.hasRemote(remote)))
    throw new Problem("invalid", `--remote: the repository has no remote "${remote}".`);
  const used = await store.read(({ db }) =>
    db.selectFrom("teams").select("branch").where("folder", "=", repository.root).execute(),
  );
  const faultOf = async (branch: string): Promise<string | null> =>
    used.some((team) => team.branch === branch) ? `another team lands on "${branch}".` : repository.branchFault(branch);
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
