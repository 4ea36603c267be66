import { createHash } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { delimiter } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { teamPath } from "../../actions/places.ts";
import { checkoutOf } from "../../actions/secrets.ts";
import type { Agent } from "../../agents/agent.ts";
import { pathFrom } from "../../git/command.ts";
import { openShell } from "../../guard/open-shell.ts";
import { type ChildEnvOptions, childEnv, fillVariables } from "../../guard/secrets/environment.ts";
import type { Confinement, Shell } from "../../guard/shell.ts";
import { CHECK } from "../../model/names.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";
import { quoted } from "../../model/text.ts";
import { withoutRelativeLibraries } from "../../process/library-paths.ts";
import { selfCommand } from "../../process/self.ts";
import type { Runner } from "../context.ts";
import { prepareSurroundings } from "./surroundings.ts";
import type { TeamHere } from "./team-here.ts";

/** Who works where, and with what rights. */
export interface Occupant {
  name: string;
  task: string | null;
  folder: string;
  /** The folder is the user's own, or another's, and no copy that could be made again. */
  borrowed: boolean;
  mode: PermissionMode;
  profile: Profile | null;
  /** Lets its `teamwright` through the runner's gateway. */
  token: string;
}

/** What a member or a check works with: a folder, an environment and a shell, fenced in as its mode says. */
export interface Executor extends Occupant {
  env: Record<string, string>;
  /** What it may reach. The sandbox enforces this if there is one, and the guard in any case. */
  fence: Confinement;
  shell: Shell;
  /** The variables that differ for its commands. They are in `env` too, unless the sandbox sets them. */
  changes: Record<string, string>;
  /** For its conversations. */
  stateFolder: string;
}

/** What an executor needs of a runner. `doctor` has no runner, and makes its own. */
export interface ExecutorHost extends TeamHere {
  team: Pick<Team, "name" | "folder" | "base" | "remote">;
  installation: Pick<Installation, "home" | "env" | "cwd">;
  gateway?: { port: number };
  onRefused?: Confinement["onRefused"];
}

export async function openExecutor(runner: Runner, occupant: Occupant): Promise<Executor> {
  // The workspace has just been given its copies of the included files, which may be new.
  await runner.secrets.findFiles();
  return equip(runner, occupant);
}

export async function equip(host: ExecutorHost, occupant: Occupant): Promise<Executor> {
  const { installation, team, settings } = host;
  const { name, folder, mode, profile } = occupant;
  const confined = mode === "sandbox" || (settings.sandboxed && mode !== "bypass");
  const stateFolder = teamPath(installation, team, "state", name);
  await mkdir(stateFolder, { recursive: true });
  const start = environment(host, occupant, {});
  const { fence, changes } = await prepareSurroundings(host, {
    folder,
    mayWrite: mode !== "read-only" || !occupant.borrowed,
    confined,
    isCheck: name.startsWith(CHECK),
    env: start,
    chosen: Object.keys(profile?.env ?? {}),
  });
  const confinement = confined
    ? { ...fence, env: changes, gateway: host.gateway?.port, onRefused: host.onRefused }
    : null;
  const env = confined ? start : { ...start, ...changes };
  const shell = await openShell({ cwd: folder, env, confinement, stateFolder });
  return { ...occupant, env, fence, shell, changes, stateFolder };
}

/** The environment of an agent's program: that of its commands, and its own keys. */
export function agentEnv(host: ExecutorHost, executor: Executor, agent: Agent): Record<string, string> {
  const env = environmentWith(host, executor, { keys: agent.keys });
  if (!executor.shell.confinement) return env;
  // The program runs outside the sandbox, so it must not find programs or libraries in the workspace.
  return { ...env, ...pathFrom(checkoutOf(host.installation, host.team), env.PATH), ...withoutRelativeLibraries(env) };
}

/**
 * A shell for `setup`, which also gets the logins to package registries. Many a `setup` installs git hooks, and fails if
 * it cannot, so it may write the clone's settings. The workspace restores them afterwards.
 */
export function openSetupShell(host: ExecutorHost, executor: Executor): Promise<Shell> {
  const { folder: cwd, shell, stateFolder } = executor;
  const confinement = shell.confinement && { ...shell.confinement, opensGit: true };
  return openShell({ cwd, env: environmentWith(host, executor, { setup: true }), confinement, stateFolder });
}

type Needs = Pick<ChildEnvOptions, "keys" | "setup">;

function environmentWith(host: ExecutorHost, executor: Executor, needs: Needs): Record<string, string> {
  return { ...environment(host, executor, needs), ...(!executor.shell.confinement && executor.changes) };
}

function environment(
  { installation, team, settings, gateway }: ExecutorHost,
  { name, task, folder, mode, profile, token }: Occupant,
  needs: Needs,
): Record<string, string> {
  const inherited = installation.env;
  const own = Object.entries(profile?.env ?? {}).map(([key, value]) => [key, fillVariables(value, inherited)]);
  const chosen: Record<string, string> = Object.fromEntries(own);
  const add = {
    ...chosen,
    PATH: [teamPath(installation, team, "bin"), chosen.PATH ?? inherited.PATH].filter(Boolean).join(delimiter),
    PWD: folder,
    TEAMWRIGHT_TEAM: team.name,
    TEAMWRIGHT_MEMBER: name,
    TEAMWRIGHT_TASK: task ?? "",
    TEAMWRIGHT_WORKSPACE: folder,
    TEAMWRIGHT_PORT_BASE: String(portBase(folder)),
    TEAMWRIGHT_RUNNER: gateway && `http://127.0.0.1:${gateway.port}`,
    TEAMWRIGHT_TOKEN: token,
  };
  return childEnv({ inherited, settings, checkout: checkoutOf(installation, team), mode, ...needs, add });
}

const PORT_BLOCKS = 220;
const portBlocks = new Map<string, number>();

/**
 * A hundred ports for each folder, below those that the system hands out by itself. The search starts from the path,
 * so that the teams of other processes seldom meet this one's.
 */
function portBase(folder: string): number {
  if (!portBlocks.has(folder)) {
    if (portBlocks.size >= PORT_BLOCKS) portBlocks.delete(portBlocks.keys().next().value ?? "");
    const taken = new Set(portBlocks.values());
    let block = createHash("sha256").update(folder).digest().readUInt32BE() % PORT_BLOCKS;
    while (taken.has(block)) block = (block + 1) % PORT_BLOCKS;
    portBlocks.set(folder, block);
  }
  return 10_000 + 100 * (portBlocks.get(folder) ?? 0);
}

/** Writes the `teamwright` that children find on their PATH. */
export async function installCommand({ installation, team, id }: Runner): Promise<void> {
  const path = teamPath(installation, team, "bin", "teamwright");
  await mkdir(teamPath(installation, team, "bin"), { recursive: true, mode: 0o700 });
  await writeFile(`${path}.${id}`, `#!/bin/sh\nexec ${selfCommand().map(quoted).join(" ")} "$@"\n`, { mode: 0o700 });
  await rename(`${path}.${id}`, path);
}
