import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { quoted } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { existingPaths, isWithin, realPath } from "../paths.ts";
import { needProgram } from "../programs.ts";
import type { SandboxPlan } from "../shell.ts";
import { proxyEnv } from "./proxy.ts";

/** Stand-ins for programs that cannot work as they are in a sandbox on macOS. */
const shims = {
  // With no template, or with -t, macOS's mktemp ignores TMPDIR.
  mktemp: `for arg; do [[ $arg == *XXX* || $arg == -*p* || $arg == --tmpdir* ]] && exec /usr/bin/mktemp "$@"; done
flags=; for arg; do [[ $arg == --directory ]] && flags+=d; [[ $arg == -[a-z]* ]] && flags+=\${arg//[^dqu]/}; done
exec /usr/bin/mktemp \${flags:+-$flags} "$TMPDIR/tmp.XXXXXXXXXX"`,
  // SwiftPM starts a sandbox of its own, and macOS allows none inside another.
  swift: `PATH=\${PATH//"\${0%/*}:"/}
case $1 in build | test | run | package) exec swift "$1" --disable-sandbox "\${@:2}" ;; esac
exec swift "$@"`,
};

/**
 * Lines of bash that run a bash with their own arguments in the sandbox, on macOS. Nothing can be mounted there, so the
 * private home and temporary folder are given through `HOME` and `TMPDIR`.
 */
export async function enterSeatbelt(plan: SandboxPlan, env: Env, tmp: string): Promise<string> {
  const { wrapCommandWithSandboxMacOS } = await import(
    "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
  );
  const bash = needProgram("bash");
  const [bin, shimFolder] = [join(plan.folder, "bin"), join(plan.folder, "bin", "shims")];
  mkdirSync(shimFolder, { recursive: true });
  for (const [name, text] of Object.entries(shims))
    writeFileSync(join(shimFolder, name), `#!${bash}\n${text}\n`, { mode: 0o700 });

  const variables = {
    ...proxyEnv(Number(plan.proxy), env),
    HOME: plan.privateHome,
    // Apple's frameworks take the home from this one.
    CFFIXED_USER_HOME: plan.privateHome,
    CLANG_MODULE_CACHE_PATH: join(plan.privateHome, ".cache", "clang"),
    TMPDIR: tmp,
    ...plan.env,
  };
  const start = [
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)}`),
    // Seatbelt does not take the IPv6 form of 127.0.0.1 for loopback.
    `JAVA_TOOL_OPTIONS+=" -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir=$TMPDIR"`,
    ...linksIntoUserHome(plan),
    `PATH=${quoted(shimFolder)}:$PATH`,
    ...plan.start,
  ];
  writeFileSync(join(bin, "start"), `${start.join("\n")}\n`);

  const writable = existingPaths([...plan.writable, plan.privateHome, tmp]);
  const line = wrapCommandWithSandboxMacOS({
    command: `exec ${quoted(bash)} --norc ${quoted(join(bin, "start"))} "$@"`,
    binShell: bash,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...existingPaths([plan.userHome]), ...plan.hidden, ...plan.keys],
      literalAllowWithinDeny: [...writable, ...existingPaths(plan.readable)],
    },
    writeConfig: {
      allowOnly: ["/dev/stdout", "/dev/stderr", "/dev/null", "/dev/tty", "/dev/fd"],
      literalAllowOnly: writable,
      denyWithinAllow: [],
      literalDenyWithinAllow: plan.fixed,
    },
    needsNetworkRestriction: true,
    httpProxyPort: Number(plan.proxy),
    allowLocalBinding: true,
    allowUnixSockets: [...writable, ...plan.sockets.map((path) => realPath(path))],
    // Go, and all else that checks certificates as macOS does, asks trustd. File watchers ask FSEvents.
    allowMachLookup: ["com.apple.trustd.agent", "com.apple.FSEvents"],
    allowPty: true,
  });
  // This `env` runs outside the sandbox, so it must not be looked for on the command's PATH.
  return `exec ${line.trim().replace(/^env /, "/usr/bin/env ")} bash "$@"`;
}

/**
 * Lines of bash that give the private home a link to each readable part of the user's, where tools look for their
 * toolchains. They run once, and in the sandbox, since agents can write to that folder.
 */
function linksIntoUserHome({ userHome, readable, hidden, replaced }: SandboxPlan): string[] {
  const inHome = readable.filter((path) => path !== userHome && isWithin(path, userHome));
  const outermost = inHome.filter(
    (path) => ![...inHome, ...hidden].some((outer) => outer !== path && outer !== userHome && isWithin(path, outer)),
  );
  const links = [...outermost.map((path) => [path, path] as const), ...Object.entries(replaced)].map(
    ([path, target]) => {
      const place = relative(userHome, path);
      return `mkdir -p "$HOME"/${quoted(dirname(place))} && ln -sfn ${quoted(target)} "$HOME"/${quoted(place)}`;
    },
  );
  return [`if mkdir "$TMPDIR/.linked"; then`, ...links, "fi 2>/dev/null"];
}
