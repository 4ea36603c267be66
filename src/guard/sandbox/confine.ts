import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { quoted } from "../../model/text.ts";
import { withoutRelativeLibraries } from "../../process/environment.ts";
import { type Env, tempPrefix } from "../../process/marks.ts";
import { npmrcForInstalling, npmrcPath, registryHosts } from "../builds/registries.ts";
import { existingPaths, homeOf, madeFolder, realPath } from "../paths.ts";
import { needProgram } from "../programs.ts";
import { keyPaths } from "../secrets/keys.ts";
import type { Confinement, SandboxPlan } from "../shell.ts";
import { gitconfigWithoutLogins, gitFoldersIn, keepingGitSettings, readOnlyGitPaths } from "./git.ts";
import { startProxy } from "./proxy.ts";

/** A prepared sandbox, in which any number of commands can start. */
export interface Sandbox {
  /** A file for bash to source, which hands its arguments to a bash in the sandbox. */
  script: string;
  /** Calls `run`, which runs a command in the sandbox, and undoes what that changes in git's settings. */
  keepingGitSettings<T>(run: () => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Prepares a sandbox for one shell. `folder` is that shell's own. */
export async function confine(confinement: Confinement, env: Env, folder: string): Promise<Sandbox> {
  const userHome = homeOf(env);
  const hosts = [...registryHosts(userHome, env), ...confinement.hosts].map((host) =>
    host.replace(/^localhost:/i, "127.0.0.1:"),
  );
  const workFolders = confinement.writable.map((path) => (existsSync(path) ? realPath(path) : madeFolder(path)));
  const repositories = confinement.opensGit ? [] : workFolders.flatMap(gitFoldersIn);

  function writeOwn(name: string, text: string): string {
    const path = join(folder, "bin", name);
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  }
  const npmrc = writeOwn("npmrc", npmrcForInstalling(npmrcPath(userHome, env)));
  const gitconfig = writeOwn("gitconfig", gitconfigWithoutLogins(userHome, env));

  const gateway = confinement.gateway ? [`127.0.0.1:${confinement.gateway}`] : [];
  // A socket's path must be short. On Linux this folder holds the proxy's socket, and on macOS it stands in for /tmp.
  const tmp = realPath(mkdtempSync(tempPrefix));
  const onLinux = process.platform === "linux";
  const proxy = await startProxy(
    onLinux ? join(tmp, "proxy") : null,
    [...hosts, ...gateway],
    env,
    confinement.onRefused,
  );
  async function close(): Promise<void> {
    await proxy.close();
    await rm(tmp, { recursive: true, force: true }).catch(() => {});
  }
  try {
    const plan: SandboxPlan = {
      folder,
      userHome,
      privateHome: madeFolder(confinement.home ?? join(folder, "home")),
      writable: confinement.writable,
      readable: [...confinement.readable, join(folder, "bin")],
      sockets: confinement.sockets ?? [],
      hidden: existingPaths(confinement.hidden),
      keys: existingPaths([...keyPaths(userHome, env), ...keyPaths(homedir(), process.env), npmrcPath(userHome, env)]),
      fixed: repositories.flatMap(readOnlyGitPaths),
      replaced: { [join(userHome, ".npmrc")]: npmrc, [join(userHome, ".gitconfig")]: gitconfig },
      ports: [...new Set(hosts.flatMap((host) => /^127\.0\.0\.1:(\d+)$/.exec(host)?.[1] ?? []))].map(Number),
      proxy: proxy.address,
      env: {
        npm_config_userconfig: npmrc,
        NPM_CONFIG_USERCONFIG: npmrc,
        // Git cannot sign, since the user's keys are hidden.
        GIT_CONFIG_PARAMETERS: "'commit.gpgsign=false' 'tag.gpgsign=false'",
        ...relativeSearchPaths(env),
        ...confinement.env,
      },
      start: [...linkCargoSettings(userHome, env, confinement), `exec ${quoted(needProgram("bash"))} --norc "$@"`],
    };
    const enter = onLinux
      ? (await import("./bubblewrap.ts")).enterBubblewrap(plan, env)
      : await (await import("./seatbelt.ts")).enterSeatbelt(plan, env, tmp);
    return {
      script: writeOwn("enter", enter),
      keepingGitSettings: (run) => keepingGitSettings(repositories, run),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The search paths that have relative entries. The sandbox is started without those entries, and restores them inside. */
function relativeSearchPaths(env: Env): Record<string, string> {
  const names = Object.keys(withoutRelativeLibraries(env));
  if (env.PATH?.split(delimiter).some((folder) => !isAbsolute(folder))) names.push("PATH");
  return Object.fromEntries(names.map((name) => [name, env[name] ?? ""]));
}

/**
 * Cargo keeps its settings beside its downloads, so moving those loses the user's mirrors. The link is made from inside
 * the sandbox, since agents can write to that folder.
 */
function linkCargoSettings(userHome: string, env: Env, confinement: Confinement): string[] {
  const settings = join(env.CARGO_HOME || join(userHome, ".cargo"), "config.toml");
  if (!confinement.env?.CARGO_HOME || !existsSync(settings)) return [];
  const link = '"$CARGO_HOME/config.toml"';
  return [`[[ -e ${link} ]] || { mkdir -p "$CARGO_HOME" && ln -sf ${quoted(settings)} ${link}; } 2>/dev/null`];
}
