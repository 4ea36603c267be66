import { existsSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin, realPath } from "../../guard/paths.ts";
import { systemPaths } from "../../guard/sandbox/mounts.ts";
import { keyPaths } from "../../guard/secrets/keys.ts";
import type { Settings } from "../../model/settings.ts";
import type { Env } from "../../process/marks.ts";
import type { Failure } from "./trial.ts";

export const openingKeys = ["hosts", "readable", "writable", "sockets"] as const;

/** Entries for the keys of the configuration that open the sandbox. */
type Openings = Pick<Settings, (typeof openingKeys)[number]>;

const namedPath = /(?<![\w.:/~-])(?:unix:\/\/|file:\/\/)?((?:~|\$HOME|\$\{HOME\})?(?:\/[^\s"'`‘’:;,()[\]<>|&/]+)+)/g;
const localPort = /(?:localhost|127\.0\.0\.1|\[?::1\]?)(?::|\W.{0,25}?\bport\W+)(\d{2,5})\b/g;
const refusedWrite = /read-only file system|EROFS|operation not permitted|EPERM/i;

/** What a command that failed in the sandbox seems to have lacked, going by its own words and by what it printed. */
export function guessOpenings({ command, output, refused, fence }: Failure, home: string, env: Env): Openings {
  const openings: Openings = {
    hosts: refused.map((host) => host.replace(/:443$/, "")),
    readable: [],
    writable: [],
    sockets: [],
  };
  const visible = [...systemPaths, ...fence.readable, ...fence.writable].map((path) => realPath(path));
  const keys = keyPaths(home, env).map((path) => realPath(path));
  for (const line of [command, ...output.split("\n")]) {
    for (const [, port] of line.matchAll(localPort)) openings.hosts.push(`127.0.0.1:${port}`);
    for (const [, named = ""] of line.matchAll(namedPath)) {
      const typed = named.replace(/^(~|\$HOME|\$\{HOME\})/, () => home).replace(/\.$/, "");
      // A file that was to be made is not there, but its folder is.
      const path = [typed, dirname(typed)].find((one) => existsSync(one));
      if (path === undefined) continue;
      const real = realPath(path);
      // Never suggest keys, the system's shared folders, or the whole home.
      const isClosed =
        keys.some((key) => isWithin(real, key)) || /^\/(dev|proc)(\/|$)|^\/(var\/)?(tmp|run)$/.test(real);
      if (isClosed || isWithin(realPath(home), real) || fence.writable.some((open) => isWithin(real, open))) continue;
      const short = isWithin(path, home) ? join("~", relative(home, path)) : path;
      const isVisible = visible.some((open) => isWithin(real, open));
      if (statSync(real).isSocket()) openings.sockets.push(short);
      else if (refusedWrite.test(line)) openings.writable.push(statSync(real).isFile() ? dirname(short) : short);
      else if (!isVisible && !visible.some((open) => isWithin(open, real))) openings.readable.push(short);
    }
  }
  return openings;
}

/** `settings` with the openings added. What may be written to need not be listed as readable too. */
export function withOpenings(settings: Settings, openings: Openings): Settings {
  const merged = Object.fromEntries(
    openingKeys.map((key) => [key, [...new Set([...settings[key], ...openings[key]])]]),
  );
  const { readable, writable } = merged as Openings;
  return {
    ...settings,
    ...merged,
    readable: readable.filter((path) => !writable.some((open) => isWithin(path, open))),
  };
}
