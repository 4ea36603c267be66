import { join, posix } from "node:path";
import { readPlain } from "./files.ts";

// What one check may leave for the next, so that its build is incremental. A tool's cache is safe if the tool compares
// it with the sources, by their content or by their times: a reset rewrites exactly the files that have changed.
// A build's products are never kept, since a check could run one that the commit no longer builds.
// Go's cache is outside the workspace.

/** Each tool's caches, by their paths from the folder that has the tool's manifest. */
const caches = [
  {
    // Cargo links the programs in `target/debug` anew from `deps`.
    manifest: /^Cargo\.toml$/,
    folders: /^target(\/[^/]+){0,2}$/,
    kept: /^target\/(CACHEDIR\.TAG|\.rustc_info\.json|([^/]+\/){1,2}(deps|build|incremental|\.fingerprint))$/,
  },
  {
    manifest: /^(build|settings)\.gradle(\.kts)?$/,
    folders: /^build$/,
    kept: /^(\.gradle|build\/(classes|generated|kotlin|resources|tmp))$/,
  },
  {
    manifest: /^turbo\.jsonc?$/,
    folders: /^(\.turbo|node_modules\/\.cache)$/,
    kept: /^(\.turbo\/cache|node_modules\/\.cache\/turbo)$/,
  },
];

export interface BuildCaches {
  /** Whether a cache may lie somewhere below this untracked folder. */
  mayBeIn(folder: string): boolean;
  /** Whether this untracked path is a cache. */
  has(path: string): Promise<boolean>;
}

export function buildCaches(folder: string, tracked: string[]): BuildCaches {
  const projects = caches.flatMap((cache) =>
    tracked
      .filter((path) => cache.manifest.test(posix.basename(path)))
      .map((path) => ({ ...cache, prefix: path.slice(0, path.lastIndexOf("/") + 1) })),
  );
  const matches = (path: string, part: "folders" | "kept"): boolean =>
    projects.some(
      (project) => path.startsWith(project.prefix) && project[part].test(path.slice(project.prefix.length)),
    );
  return {
    mayBeIn: (path) => matches(path, "folders") && !matches(path, "kept"),
    has: async (path) => matches(path, "kept") || (path.endsWith(".tsbuildinfo") && isTypeCheck(join(folder, path))),
  };
}

/** tsc does not write again what it remembers having written, so its notes stay only after a run that wrote nothing. */
async function isTypeCheck(buildInfo: string): Promise<boolean> {
  return (await readPlain(buildInfo))?.includes('"affectedFilesPendingEmit"') ?? false;
}
