// Where a team's files lie on this machine. Nothing here reads a repository.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { refPart } from "../git/refs.ts";
import { realPath, shortHash } from "../guard/paths.ts";
import type { Task } from "../model/task.ts";
import type { Team } from "../model/team.ts";
import type { Installation } from "./context.ts";

type Home = Pick<Installation, "home">;
export type Homes = Pick<Installation, "home" | "env">;
type Named = Pick<Team, "name">;

/** The name of the folder that holds the user's own workspaces, for all teams. No team can have this name. */
export const YOURS = "_yours";

/** Teams that version 0.1.0 began keep their workspaces directly in this folder. */
const FLAT_WORKSPACES = "workspaces";

/** A path inside the folder that holds all of a team's files on this machine. */
export function teamPath({ home }: Home, team: Named, ...path: string[]): string {
  return join(home, "teams", team.name, ...path);
}

/** Holds the package downloads that the teams of the repository at `root` share on this machine. */
export function sharedDownloadsFolder({ home }: Home, root: string): string {
  return join(home, "downloads", shortHash(root));
}

/** The user's own copy of the team's project. A team with a remote may be served from a clone on any machine. */
export function checkoutOf({ cwd }: Pick<Installation, "cwd">, team: Pick<Team, "folder" | "remote">): string {
  return team.remote === null ? team.folder : cwd;
}

/** The team's name in its refs. It holds the time too, since another board or a deleted team may have used the name. */
export function namespaceOf({ name, createdAt }: Pick<Team, "name" | "createdAt">): string {
  return `${name}-${Math.floor(createdAt).toString(36)}`;
}

/**
 * Where workspaces lie if the home is `~/.teamwright`, and otherwise null. They stay out of that home because many tools,
 * such as Express's `sendFile`, ignore every file below a folder whose name starts with a dot.
 */
function besideHome({ home, env }: Homes): string | null {
  const userHome = env.HOME ?? homedir();
  return home === join(userHome, ".teamwright") ? join(userHome, "teamwright-workspaces") : null;
}

/** The folder that holds the workspaces of a team's members and checks. A team keeps the one that it already has. */
export function workspacesFolder(installation: Homes, team: Named): string {
  const [flat, inHome] = [teamPath(installation, team, FLAT_WORKSPACES), teamPath(installation, team, "work")];
  const beside = besideHome(installation);
  const usual = beside ? join(beside, team.name) : inHome;
  return [flat, inHome, usual].find(existsSync) ?? (installation.env.TEAMWRIGHT_HOME ? inHome : usual);
}

/** Holds the folders that `open` and `task take` make. It is outside all that `clean` and `team delete` remove. */
export function usersFolder(installation: Homes, { name }: Named): string {
  const { home, env } = installation;
  return join(env.TEAMWRIGHT_HOME ? home : (besideHome(installation) ?? home), YOURS, name);
}

/** The name of a workspace of the user's. No member's name starts with an underscore. */
export function usersWorkspaceName(task: Pick<Task, "id"> | null, suffix: string): string {
  return `${task ? `_task-${refPart(task.id)}` : "_result"}-${suffix}`;
}

export function isUsersName(name: string): boolean {
  return /^_(task|result)-/.test(name);
}

/** The name of the team for which a folder of the user's was made, if `path` is in such a folder. */
export function teamOfUsersFolder(installation: Homes, path: string): string | null {
  const [team = "", name = ""] = relative(realPath(usersFolder(installation, { name: "" })), realPath(path)).split("/");
  return team !== ".." && isUsersName(name) ? team : null;
}

/** The folder that holds the workspace of this name, and whatever must lie beside it. */
export function enclosingFolder(installation: Homes, team: Named, name: string): string {
  return join((isUsersName(name) ? usersFolder : workspacesFolder)(installation, team), name);
}

/**
 * Where the workspace of this name is. Its path ends as the checkout's does: tools write a folder's name into
 * lockfiles, and `../util` and `../../util` need a place beside it.
 */
export function workspaceFolder(installation: Homes, team: Pick<Team, "name" | "folder">, name: string): string {
  const enclosing = enclosingFolder(installation, team, name);
  if (enclosing === teamPath(installation, team, FLAT_WORKSPACES, name)) return enclosing;
  const parent = basename(dirname(team.folder)).replace(/^\.+/, "");
  return join(enclosing, parent || "root", basename(team.folder) || "root");
}

/** The name of the workspace at `folder`. It is ".." if the folder is none of this team's workspaces. */
export function workspaceName(installation: Homes, team: Named, folder: string): string {
  const [users = "", members = ""] = [usersFolder, workspacesFolder].map(
    (all) => relative(all(installation, team), folder).split("/")[0],
  );
  return isUsersName(users) ? users : members;
}

/** The folder of a task that works in no clone: the team's own, a scratch one or a named one. Null for any other task. */
export function plainFolderOf(installation: Home, team: Team, task: Task): string | null {
  if (task.workspace === "scratch") return teamPath(installation, team, "outputs", refPart(task.follows ?? task.id));
  if (task.workspace !== "repository") return task.workspace;
  return team.branch === null ? team.folder : null;
}
