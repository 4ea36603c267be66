import { createHash, randomUUID } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { delimiter, dirname } from "node:path";
import { checkoutOf, teamPath } from "../../actions/places.ts";
import type { Agent } from "../../agents/agent.ts";
import { pathFrom } from "../../git/command.ts";
import { openShell } from "../../guard/open-shell.ts";
import { type ChildEnvOptions, childEnv, fillVariables } from "../../guard/secrets/environment.ts";
import type { KnownSecrets } from "../../guard/secrets/known.ts";
import type { Confinement, Shell } from "../../guard/shell.ts";
import { CHECK } from "../../model/names.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import { quoted } from "../../model/text.ts";
import { withoutRelativeLibraries } from "../../process/environment.ts";
import type { Env } from "../../process/marks.ts";
import { selfCommand } from "../../process/self.ts";
import { downloadsOf } from "./downloads.ts";
import type { Gateway } from "./gateway.ts";
import { type LocalTeam, prepareSurroundings, type Surroundings } from "./surroundings.ts";

/** Who runs commands where, and with what rights. */
interface Occupant {
  name: string;
  folder: string;
  mode: PermissionMode;
  task?: string | null;
  /** The folder is the user's own, or another member's. It is no copy that could be made again. */
  borrowed?: boolean;
  profile?: Profile | null;
  /** What the `teamwright` on its PATH shows to the runner. By default that command can only read the board. */
  token?: string;
}

/** What a member or a check runs commands with: a folder, an environment and a shell. Disposing it closes the shell. */
export interface Executor extends Occupant, Surroundings, AsyncDisposable {
  task: string | null;
  /** Includes `changes`, unless the sandbox sets those. */
  env: Record<string, string>;
  shell: Shell;
  /** Holds its conversations and its temporary files. */
  stateFolder: string;
}

export interface ExecutorHost extends LocalTeam {
  gateway?: Gateway;
  secrets?: KnownSecrets;
  onRefused?: Confinement["onRefused"];
}

export async function openExecutor(host: ExecutorHost, occupant: Occupant): Promise<Executor> {
  const { installation, team, settings } = host;
  const { name, folder, mode, profile } = occupant;
  // The workspace has just been given its copies of the included files, which may hold new secrets.
  await host.secrets?.findFiles();
  const confined = mode === "sandbox" || (settings.sandboxed && mode !== "bypass");
  const stateFolder = teamPath(installation, team, "state", name);
  await mkdir(stateFolder, { recursive: true });
  const start = environment(host, occupant, {});
  const surroundings = await prepareSurroundings(host, {
    folder,
    mayWrite: mode !== "read-only" || !occupant.borrowed,
    confined,
    downloads: await downloadsOf(host, name.startsWith(CHECK) ? "checks" : "members"),
    env: start,
    chosen: Object.keys(profile?.env ?? {}),
  });
  const { access, changes } = surroundings;
  const confinement = confined
    ? { ...access, env: changes, gateway: host.gateway?.port, onRefused: host.onRefused }
    : null;
  const env = confined ? start : { ...start, ...changes };
  const shell = await openShell({ cwd: folder, env, confinement, stateFolder });
  const task = occupant.task ?? null;
  return { ...occupant, ...surroundings, task, env, shell, stateFolder, [Symbol.asyncDispose]: shell.close };
}

/** The environment of an agent's program: that of its commands, and its own keys. */
export function agentEnv(host: ExecutorHost, executor: Executor, agent: Agent): Record<string, string> {
  const env = environment(host, executor, { keys: agent.keys });
  if (!executor.shell.confinement) return { ...env, ...executor.changes };
  // The program runs outside the sandbox, so it must not find programs or libraries in the workspace.
  return { ...env, ...pathFrom(checkoutOf(host.installation, host.team), env.PATH), ...withoutRelativeLibraries(env) };
}

/**
 * The same executor with a shell for `setup`, which also gets the logins to package registries. Many a `setup` installs
 * git hooks, and fails if it cannot, so it may write the clone's settings. The workspace restores them afterwards.
 * `setup` is no part of a member's work, so it does not get the member's token.
 */
export async function openForSetup(host: ExecutorHost, executor: Executor): Promise<Executor> {
  const { folder: cwd, stateFolder, changes } = executor;
  const confinement = executor.shell.confinement && { ...executor.shell.confinement, opensGit: true };
  const env = {
    ...environment(host, { ...executor, token: undefined }, { setup: true }),
    ...(!confinement && changes),
  };
  const shell = await openShell({ cwd, env, confinement, stateFolder });
  return { ...executor, env, shell, [Symbol.asyncDispose]: shell.close };
}

/** A profile's `env`, with the user's variables filled in. */
export function profileEnv(profile: Profile | null | undefined, inherited: Env): Record<string, string> {
  const own = Object.entries(profile?.env ?? {});
  return Object.fromEntries(own.map(([key, value]) => [key, fillVariables(value, inherited)]));
}

function environment(
  { installation, team, settings, gateway }: ExecutorHost,
  { name, task, folder, mode, profile, token }: Occupant,
  needs: Pick<ChildEnvOptions, "keys" | "setup">,
): Record<string, string> {
  const inherited = installation.env;
  const chosen = profileEnv(profile, inherited);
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
    TEAMWRIGHT_TOKEN: token ?? gateway?.readOnlyToken ?? "",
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

/** Writes the `teamwright` that commands find on their PATH. Another runner may be writing it too, hence the draft. */
export async function installCommand({ installation, team }: LocalTeam): Promise<void> {
  const path = teamPath(installation, team, "bin", "teamwright");
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(draft, `#!/bin/sh\nexec ${selfCommand().map(quoted).join(" ")} "$@"\n`, { mode: 0o700 });
  await rename(draft, path);
}
