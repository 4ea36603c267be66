import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { quoted } from "../model/text.ts";
import type { Env } from "../process/marks.ts";
import { cacheEnv } from "./environment.ts";
import { keyPaths } from "./keys.ts";
import { isWithin, realPath } from "./paths.ts";
import { needProgram } from "./programs.ts";
import { startProxy } from "./proxy.ts";
import { npmrcForInstalling, npmrcPath, registryHosts } from "./registries.ts";
import type { Confinement } from "./shell.ts";
import { libraryFile, type WrapOptions, wrap } from "./wrap.ts";

export interface Sandbox {
  /** Lines of bash that hand their arguments to a bash in the sandbox. */
  script: string;
  close(): Promise<void>;
}

const onLinux = process.platform === "linux";
/** Where the library's relay to the proxy listens, inside a sandbox on Linux. */
const PROXY_PORT = 3128;

/** Prepares a sandbox that any number of commands can start in. `folder` is its own. */
export async function confine(confinement: Confinement, env: Env, folder: string): Promise<Sandbox> {
  const home = env.HOME ?? homedir();
  const hosts = [...registryHosts(home, env), ...confinement.hosts].map((host) =>
    host.replace(/^localhost:/i, "127.0.0.1:"),
  );
  const [tmp, masks, empty] = [made(join(folder, "tmp")), made(join(folder, "masks")), made(join(folder, "empty"))];
  const writable = [tmp, ...confinement.writable.map(made)];
  const npmrc = join(masks, "npmrc");
  writeFileSync(npmrc, npmrcForInstalling(npmrcPath(home, env)), { mode: 0o600 });
  writeFileSync(join(masks, "nothing"), "");

  const keys = existing([...keyPaths(home, env), ...keyPaths(homedir(), process.env), npmrcPath(home, env)]);
  const keyFiles = keys.filter((path) => statSync(path).isFile());
  const keyFolders = keys.filter((path) => statSync(path).isDirectory());
  const guarded = confinement.opensGit ? [] : writable;
  const repositories = guarded.map((one) => join(one, ".git")).filter((one) => existsSync(join(one, "config")));
  const hooks = repositories.map((one) => made(join(one, "hooks")));
  const readable = existing(confinement.readable);
  // A readable folder is mounted over the writable ones inside it. Each of those is hidden, and so mounted again.
  const covered = writable.filter((one) => readable.some((outer) => one.startsWith(`${outer}/`)));
  const proxy = await startProxy(
    confinement.gateway ? [...hosts, `127.0.0.1:${confinement.gateway}`] : hosts,
    env,
    folder,
  );
  const options: WrapOptions = {
    command: inside(ownEnv(env, writable, tmp, npmrc), onLinux ? loopbackPorts(hosts) : []),
    binShell: needProgram("bash"),
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...existing(confinement.hidden), ...keyFolders, ...covered],
      literalAllowWithinDeny: [...writable, ...readable, masks],
    },
    writeConfig: {
      allowOnly: onLinux ? [] : ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/tty", "/dev/fd"],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      // Git runs what its settings and hooks name, also when it is later started outside the sandbox.
      literalDenyWithinAllow: [
        ...repositories.map((one) => join(one, "config")),
        ...hooks,
        masks,
        made(join(folder, "bin")),
      ],
    },
    // An empty file, because many tools give up on one that they may not read.
    maskedFileBinds: keyFiles.map((path) => ({
      realPath: path,
      fakePath: path === realPath(npmrcPath(home, env)) ? npmrc : join(masks, "nothing"),
    })),
    needsNetworkRestriction: true,
    javaAgentJarPath: libraryFile("vendor/java-proxy-agent/srt-proxy-agent.jar"),
    ...(typeof proxy.address === "number"
      ? { httpProxyPort: proxy.address, allowLocalBinding: true, allowUnixSockets: [tmp], allowPty: true }
      : {
          httpSocketPath: proxy.address,
          socksSocketPath: proxy.address,
          bwrapPath: needProgram("bwrap"),
          socatPath: needProgram("socat"),
          // It would search an empty folder.
          ripgrepConfig: { command: needProgram("true") },
        }),
  };
  try {
    const script = [
      // A workspace that was made anew may lack the folder, and only what exists can be protected.
      ...hooks.map((path) => `[[ -d ${quoted(path)} ]] || ${quoted(needProgram("mkdir"))} ${quoted(path)}`),
      `n=0; for arg; do export "TEAMWRIGHT_ARG_$((n++))=$arg"; done; export TEAMWRIGHT_ARGS=$n`,
      `exec ${await wrap(options, empty)}`,
    ];
    return { script: script.join("\n"), close: proxy.close };
  } catch (error) {
    await proxy.close();
    throw error;
  }
}

/** What runs first in the sandbox. The arguments come in variables, so that one command line serves every command. */
function inside(env: Record<string, string>, ports: number[]): string {
  return [
    ...Object.entries(env).map(([name, value]) => `export ${name}=${quoted(value)}`),
    ...ports.map(forward),
    `for ((n = 0; n < TEAMWRIGHT_ARGS; n++)); do name=TEAMWRIGHT_ARG_$n; set -- "$@" "\${!name}"; unset "$name"; done`,
    "unset TEAMWRIGHT_ARGS",
    `exec ${quoted(needProgram("bash"))} --norc "$@"`,
  ].join("\n");
}

/** On Linux the sandbox has a loopback of its own. This makes a port there lead, by the proxy, to the machine's. */
function forward(port: number): string {
  const route = `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=256 PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT}`;
  // A socket counts as in use once it listens. To look for it in /proc/net/tcp is slower.
  const count = "{ read -r _; read -r _ _ _now _; } </proc/net/sockstat";
  return [
    `${count}; _before=$_now`,
    `${quoted(needProgram("socat"))} ${route} </dev/null >/dev/null 2>&1 &`,
    `while kill -0 $! 2>/dev/null && ${count} && ((_now == _before)); do sleep 0.002; done`,
  ].join("\n");
}

function loopbackPorts(hosts: string[]): number[] {
  return [...new Set(hosts.flatMap((host) => /^127\.0\.0\.1:(\d+)$/.exec(host)?.[1] ?? []))].map(Number);
}

function ownEnv(env: Env, writable: string[], tmp: string, npmrc: string): Record<string, string> {
  // The user's own caches are read-only here, so one that the caller has not moved goes with the temporary files.
  const isInside = (path: string): boolean => writable.some((folder) => isWithin(path, folder));
  const isMoved = (path: string | undefined): boolean => !!path && (isInside(path) || isInside(realPath(path)));
  const caches = Object.entries(cacheEnv(join(tmp, "cache"))).filter(
    ([name]) => !isMoved(env[name]?.replace(/^.*=/, "")),
  );
  // The library would leave out private networks too, and a company's registry with them.
  const direct = "localhost,127.0.0.1,::1";
  return {
    ...Object.fromEntries(caches),
    ...(onLinux && { TEAMWRIGHT_PROXY_PORT: String(PROXY_PORT) }),
    TMPDIR: tmp,
    NO_PROXY: direct,
    no_proxy: direct,
    npm_config_userconfig: npmrc,
    NPM_CONFIG_USERCONFIG: npmrc,
    // The signing key is hidden.
    GIT_CONFIG_PARAMETERS: "'commit.gpgsign=false' 'tag.gpgsign=false'",
  };
}

function made(folder: string): string {
  mkdirSync(folder, { recursive: true });
  return realpathSync.native(folder);
}

function existing(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))];
}
