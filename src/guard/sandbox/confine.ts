import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { quoted } from "../../model/text.ts";
import { withoutRelativeLibraries } from "../../process/library-paths.ts";
import type { Env } from "../../process/marks.ts";
import { npmrcForInstalling, npmrcPath, registryHosts } from "../builds/registries.ts";
import { existingPaths, madeFolder, realPath } from "../paths.ts";
import { needProgram } from "../programs.ts";
import { keyPaths } from "../secrets/keys.ts";
import type { Confinement, Sandbox, SandboxPlan } from "../shell.ts";
import { gitconfigWithoutLogins } from "./gitconfig.ts";
import { startProxy } from "./proxy.ts";

/** Prepares a sandbox for one shell. `folder` is that shell's own. */
export async function confine(confinement: Confinement, env: Env, folder: string): Promise<Sandbox> {
  const userHome = env.HOME ?? homedir();
  const hosts = [...registryHosts(userHome, env), ...confinement.hosts].map((host) =>
    host.replace(/^localhost:/i, "127.0.0.1:"),
  );
  const workFolders = confinement.writable.map((path) => (existsSync(path) ? realPath(path) : madeFolder(path)));
  // Git runs what its settings and hooks name, also when it is later started outside the sandbox.
  const repositories = (confinement.opensGit ? [] : workFolders)
    .map((path) => join(path, ".git"))
    .filter((path) => realPath(path) === path && existsSync(join(path, "config")));
  const hooks = repositories.map((path) => join(path, "hooks"));

  function copy(name: string, text: string): string {
    const path = join(folder, "bin", name);
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  }
  const npmrc = copy("npmrc", npmrcForInstalling(npmrcPath(userHome, env)));
  const gitconfig = copy("gitconfig", gitconfigWithoutLogins(userHome, env));

  const gateway = confinement.gateway ? [`127.0.0.1:${confinement.gateway}`] : [];
  const proxy = await startProxy([...hosts, ...gateway], env, confinement.onRefused);
  // Linux gets a /tmp of its own. On macOS this folder stands in, and its path is short enough for a socket's.
  const tmp = process.platform === "linux" ? null : realPath(mkdtempSync("/tmp/tw-"));
  async function close(): Promise<void> {
    await proxy.close();
    if (tmp) await rm(tmp, { recursive: true, force: true }).catch(() => {});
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
      fixed: [...repositories.map((path) => join(path, "config")), ...hooks.map(madeFolder)],
      replaced: { [join(userHome, ".npmrc")]: npmrc, [join(userHome, ".gitconfig")]: gitconfig },
      ports: [...new Set(hosts.flatMap((host) => /^127\.0\.0\.1:(\d+)$/.exec(host)?.[1] ?? []))].map(Number),
      proxy: proxy.address,
      env: {
        npm_config_userconfig: npmrc,
        NPM_CONFIG_USERCONFIG: npmrc,
        // The signing key is hidden.
        GIT_CONFIG_PARAMETERS: "'commit.gpgsign=false' 'tag.gpgsign=false'",
        ...relativeSearchPaths(env),
        ...confinement.env,
      },
      start: [...linkCargoSettings(userHome, env, confinement), `exec ${quoted(needProgram("bash"))} --norc "$@"`],
    };
    const enter =
      tmp === null
        ? (await import("./bubblewrap.ts")).enterBubblewrap(plan, env)
        : await (await import("./seatbelt.ts")).enterSeatbelt(plan, env, tmp);
    // A workspace that was made anew may lack the folder, and only what exists can be protected.
    const remake = hooks.map(quoted).map((path) => `[[ -d ${path} ]] || ${quoted(needProgram("mkdir"))} ${path}`);
    return { script: [...remake, enter].join("\n"), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The search paths with relative entries. What starts the sandbox runs without those, and commands get them back. */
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
