import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { refPart } from "../git/refs.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { Result, tipRefOf } from "../git/result/result.ts";
import { Workspace } from "../git/workspace/workspace.ts";
import { realPath, shortHash } from "../guard/paths.ts";
import { Problem } from "../model/errors.ts";
import type { Task } from "../model/task.ts";
import type { Team } from "../model/team.ts";
import type { Installation } from "./context.ts";

type Home = Pick<Installation, "home">;
type Homes = Pick<Installation, "home" | "env">;

/** A path inside the folder that holds all of a team's files on this machine. */
export function teamPath({ home }: Home, team: Pick<Team, "name">, ...path: string[]): string {
  return join(home, "teams", team.name, ...path);
}

/** Holds the package downloads that the teams of the repository at `root` share on this machine. */
export function sharedDownloadsFolder({ home }: Home, root: string): string {
  return join(home, "downloads", shortHash(root));
}

/** The team's result, in the repository that it was made in or, where code travels by a remote, in the clone at hand. */
export async function resultOf(installation: Pick<Installation, "home" | "cwd">, team: Team): Promise<Result> {
  const { branch, base, remote } = team;
  if (branch === null || base === null) {
    throw new Problem("refused", `team "${team.name}" works in its folder as it is, and has no result branch.`);
  }
  const repository = await repositoryOf(installation.cwd, team);
  if (!repository) {
    const way =
      remote === null
        ? "The team has no remote, so it works only in that repository. Run this wherever it is now, or delete the team."
        : "Run this in a clone of it.";
    throw new Problem("unavailable", `the repository of team "${team.name}" is not at ${team.folder}. ${way}`);
  }
  const stateFolder = teamPath(installation, team, "git");
  return new Result({ repository, team: namespaceOf(team), branch, remote, stateFolder });
}

/** Another board, or a deleted team, may have used the same name in this repository. */
export function namespaceOf({ name, createdAt }: Pick<Team, "name" | "createdAt">): string {
  return `${name}-${Math.floor(createdAt).toString(36)}`;
}

/** If a team's folder has been moved, or was a linked worktree, its refs show which repository is its own. */
export async function repositoryOf(cwd: string, team: Team): Promise<Repository | null> {
  if (team.remote !== null) return cloneFor(cwd, team, team.base ?? "");
  const original = await openRepository(team.folder);
  if (original) return original;
  const here = await openRepository(cwd);
  return (await here?.resolve(tipRefOf(namespaceOf(team)))) ? here : null;
}

/** The clone at hand may lack the base. On another machine the team's folder may be missing, or be something else. */
async function cloneFor(cwd: string, team: Team, base: string): Promise<Repository | null> {
  const found = await openRepository(cwd);
  // A folder of the user's has no remote, and stands for the clone whose objects it borrows.
  const lender = found?.root.includes(`/${YOURS}/`) && found.objects[1];
  const here = lender ? await openRepository(dirname(dirname(lender))) : found;
  if (await here?.resolve(base)) return here;
  const original = await openRepository(team.folder);
  if (!(await original?.resolve(base))) return here ?? original;
  const [ours, theirs] = await Promise.all([here, original].map((clone) => clone?.firstCommits()));
  return ours?.some((commit) => theirs?.includes(commit)) ? here : original;
}

/** The folder in which each of a team's workspaces has an entry of its own name. */
export function workspacesFolder(installation: Homes, team: Pick<Team, "name">): string {
  const { home, env } = installation;
  const userHome = env.HOME ?? homedir();
  const [flat, inHome] = [teamPath(installation, team, FLAT_WORKSPACES), teamPath(installation, team, "work")];
  // Many tools, such as Express's `sendFile`, pass over every file below a folder whose name starts with a dot.
  const undotted = home === join(userHome, ".teamwright") ? join(userHome, "teamwright-workspaces", team.name) : inHome;
  return [flat, inHome, undotted].find((folder) => existsSync(folder)) ?? (env.TEAMWRIGHT_HOME ? inHome : undotted);
}

/** The name of the folder that holds the user's own workspaces, for all teams. No team can have it. */
const YOURS = "_yours";

/** Holds the folders that `open` and `task take` make. It is outside all that `clean` and `team delete` remove. */
export function usersFolder({ home, env }: Homes, { name }: Pick<Team, "name">): string {
  const userHome = env.HOME ?? homedir();
  const isDefault = !env.TEAMWRIGHT_HOME && home === join(userHome, ".teamwright");
  return join(isDefault ? join(userHome, "teamwright-workspaces") : home, YOURS, name);
}

/** The name of a workspace of the user's. No member's name starts with an underscore. */
export function usersWorkspaceName(task: Pick<Task, "id"> | null, suffix: string): string {
  return `${task ? `_task-${refPart(task.id)}` : "_result"}-${suffix}`;
}

function isUsersName(name: string): boolean {
  return /^_(task|result)-/.test(name);
}

/** The name of the team for which a folder of the user's was made, if `path` is in such a folder. */
export function teamOfUsersFolder(installation: Homes, path: string): string | null {
  const [team = "", name = ""] = relative(realPath(usersFolder(installation, { name: "" })), realPath(path)).split("/");
  return team !== ".." && isUsersName(name) ? team : null;
}

/** Teams of format 1 keep their workspaces directly in this folder. */
const FLAT_WORKSPACES = "workspaces";

/**
 * Where the workspace of this name is. Its path ends as the checkout's does: tools write a folder's name into
 * lockfiles, and `../util` and `../../util` need a place beside it.
 */
export function workspaceFolder(installation: Homes, team: Pick<Team, "name" | "folder">, name: string): string {
  const all = isUsersName(name) ? usersFolder(installation, team) : workspacesFolder(installation, team);
  if (all === teamPath(installation, team, FLAT_WORKSPACES)) return join(all, name);
  const parent = basename(dirname(team.folder)).replace(/^\.+/, "");
  return join(all, name, parent || "root", basename(team.folder) || "root");
}

/** The name of the workspace at `folder`. It is ".." if the folder is none of this team's workspaces. */
export function workspaceName(installation: Homes, team: Pick<Team, "name">, folder: string): string {
  const [users = "", members = ""] = [usersFolder, workspacesFolder].map(
    (all) => relative(all(installation, team), folder).split("/")[0],
  );
  return isUsersName(users) ? users : members;
}

/** The folder that holds the workspace at `folder`, and whatever must lie beside it. */
export function roomOf(installation: Homes, team: Pick<Team, "name">, folder: string): string {
  const name = workspaceName(installation, team, folder);
  return join((isUsersName(name) ? usersFolder : workspacesFolder)(installation, team), name);
}

/** The workspace of this name, whether or not it has been made. */
export function workspaceOf(
  installation: Homes,
  team: Pick<Team, "name" | "folder" | "base">,
  result: Result,
  name: string,
): Workspace {
  // Workspaces hold copies of the included files, which other users must not read.
  const isUsers = isUsersName(name);
  const all = (isUsers ? usersFolder : workspacesFolder)(installation, team);
  mkdirSync(all, { recursive: true, mode: 0o700 });
  const folder = workspaceFolder(installation, team, name);
  // The records of a user's folder must outlast `clean`, as the folder does.
  const stateFolder = isUsers ? join(all, name, ".state") : teamPath(installation, team, "git", name);
  return new Workspace({ result, folder, stateFolder, base: team.base ?? "" });
}
