import { createHash } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { delimiter } from "node:path";
import { teamPath } from "../../actions/places.ts";
import { checkoutOf } from "../../actions/secrets.ts";
import type { Agent } from "../../agents/agent.ts";
import { type ChildEnvOptions, cacheEnv, childEnv, fillVariables } from "../../guard/environment.ts";
import { openShell } from "../../guard/open-shell.ts";
import type { Confinement, Shell } from "../../guard/shell.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import { quoted } from "../../model/text.ts";
import { selfCommand } from "../../process/self.ts";
import type { Runner } from "../context.ts";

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
  /** For its conversations. */
  stateFolder: string;
}

export async function openExecutor(runner: Runner, occupant: Occupant): Promise<Executor> {
  const { installation, team, settings, result } = runner;
  const { name, folder, mode } = occupant;
  const path = (...parts: string[]): string => teamPath(installation, team, ...parts);
  const confined = mode === "sandbox" || (settings.sandboxed && mode !== "bypass");
  const stateFolder = path("state", name);
  for (const needed of [stateFolder, path("cache"), path("outputs")]) await mkdir(needed, { recursive: true });
  const fence = {
    writable: mode === "read-only" && occupant.borrowed ? [path("cache")] : [folder, path("cache")],
    readable: [folder, path("bin"), path("outputs"), ...(result?.repository.objects ?? [])],
    hidden: [installation.home],
    hosts: settings.hosts,
    gateway: runner.gateway.port,
  };
  // The workspace has just been given its copies of the included files, which may be new.
  await runner.secrets.findFiles();
  const env = environment(runner, occupant, {}, confined ? cacheEnv(path("cache")) : {});
  const shell = await openShell({ cwd: folder, env, confinement: confined ? fence : null, stateFolder });
  return { ...occupant, env, fence, shell, stateFolder };
}

/** The environment of an agent's program: that of its commands, and its own keys. */
export function agentEnv(runner: Runner, executor: Executor, agent: Agent): Record<string, string> {
  return environment(runner, executor, { keys: agent.keys }, {});
}

/** The environment of `setup`: that of other commands, and the logins to package registries. */
export function setupEnv(runner: Runner, executor: Executor): Record<string, string> {
  const caches = executor.shell.confinement ? cacheEnv(teamPath(runner.installation, runner.team, "cache")) : {};
  return environment(runner, executor, { setup: true }, caches);
}

function environment(
  runner: Runner,
  { name, task, folder, mode, profile, token }: Occupant,
  needs: Pick<ChildEnvOptions, "keys" | "setup">,
  caches: Record<string, string>,
): Record<string, string> {
  const { installation, team, settings } = runner;
  const inherited = installation.env;
  const own = Object.entries(profile?.env ?? {}).map(([key, value]) => [key, fillVariables(value, inherited)]);
  const chosen: Record<string, string> = Object.fromEntries(own);
  const add = {
    ...caches,
    ...chosen,
    PATH: [teamPath(installation, team, "bin"), chosen.PATH ?? inherited.PATH].filter(Boolean).join(delimiter),
    PWD: folder,
    TEAMWRIGHT_TEAM: team.name,
    TEAMWRIGHT_MEMBER: name,
    TEAMWRIGHT_TASK: task ?? "",
    TEAMWRIGHT_WORKSPACE: folder,
    TEAMWRIGHT_PORT_BASE: String(portBase(folder)),
    TEAMWRIGHT_RUNNER: `http://127.0.0.1:${runner.gateway.port}`,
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
