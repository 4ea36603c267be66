import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { quoted } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { needProgram } from "../programs.ts";
import type { SandboxPlan } from "../shell.ts";
import { layOutMounts, type MountOptions } from "./mounts.ts";
import { proxyEnv } from "./proxy.ts";
import { seccompFilter } from "./seccomp.ts";

/** Bubblewrap's options for a command with its own processes and network, and no privileges. */
export const isolation =
  "--unshare-user --unshare-pid --unshare-net --unshare-ipc --cap-drop ALL --new-session --die-with-parent";

/** The port that leads to the proxy, on the sandbox's own loopback. */
const PROXY_PORT = 3128;
const PROXY_SOCKET = "/.teamwright-proxy";

/** Lines of bash that run a bash with their own arguments in the sandbox, on Linux. */
export function enterBubblewrap(plan: SandboxPlan, env: Env): string {
  const [bash, socat] = [needProgram("bash"), needProgram("socat")];
  // A container's user may have no home but the root.
  const home = plan.userHome === "/" ? "/home/user" : plan.userHome;
  const variables = {
    ...proxyEnv(PROXY_PORT, env),
    TEAMWRIGHT_PROXY_PORT: String(PROXY_PORT),
    GIT_SSH_COMMAND: `ssh -o ControlPath=none -o ProxyCommand='socat - PROXY:127.0.0.1:%h:%p,proxyport=${PROXY_PORT}'`,
    HOME: home,
    TMPDIR: "/tmp",
    ...Object.fromEntries(["TMP", "TEMP", "XDG_RUNTIME_DIR"].flatMap((name) => (env[name] ? [[name, "/tmp"]] : []))),
    ...plan.env,
  };
  const [filter, start] = [join(plan.folder, "seccomp"), join(plan.folder, "bin", "start")];
  const lines = [
    relay(socat, PROXY_PORT, `UNIX-CONNECT:${PROXY_SOCKET}`),
    ...plan.ports.map((port) => relay(socat, port, `PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORT}`)),
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}`),
    ...plan.start,
  ];
  writeFileSync(start, `${lines.join("\n")}\n`);
  writeFileSync(filter, seccompFilter());

  const readable = [...plan.readable, bash, socat];
  const replaced = { ...plan.replaced, [PROXY_SOCKET]: String(plan.proxy) };
  const mounts = layOutMounts({ ...plan, readable, replaced }, home);
  const command = `${quoted(bash)} --norc ${quoted(start)} "$@"`;
  return [
    "mounts=()",
    ...mounts.map(addMount),
    `exec ${quoted(needProgram("bwrap"))} "\${mounts[@]}" ${isolation} --seccomp 9 -- ${command} 9<${quoted(filter)}`,
  ].join("\n");
}

/** What was there when the shell was opened may be gone by the time of a command, and bubblewrap would fail on that. */
function addMount({ options, needs }: MountOptions): string {
  const add = `mounts+=(${options.map(quoted).join(" ")})`;
  return needs ? `[[ -e ${quoted(needs)} ]] && ${add}` : add;
}

/** Makes a port on the sandbox's loopback lead to a socat address, and waits until socat says that it listens. */
function relay(socat: string, port: number, address: string): string {
  // With socat's own backlog of 5, some of a package installer's connections would wait for a minute.
  const listener = `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=4096`;
  const start = `trap '' PIPE; ${quoted(socat)} -d -d ${listener} ${address} 2>&1 </dev/null &`;
  return `while read -r line && [[ $line != *listening* ]]; do :; done < <(${start})`;
}
