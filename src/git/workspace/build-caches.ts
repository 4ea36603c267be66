import { join, posix } from "node:path";
import { readPlain } from "../files.ts";

// What one check may leave for the next, so that its build is incremental. A tool's cache is safe if the tool compares
// it with the sources, by their content or by their times: a reset rewrites exactly the files that have changed.
// A build's products and generated code are never kept, since a check could use what the commit no longer builds.
// Go's cache is outside the workspace.

/** A tool's caches, by their paths from a folder that has the tool's manifest. */
interface Tool {
  manifest: RegExp;
  /** The folders in which to look for `kept`. */
  folders: RegExp;
  kept: RegExp;
}

const tools: Tool[] = [
  {
    // Cargo links the programs in `target/debug` anew from `deps`.
    manifest: /^Cargo\.toml$/,
    folders: /^target(\/[^/]+){0,3}$/,
    kept: /^target\/(CACHEDIR\.TAG|\.rustc_info\.json|([^/]+\/){1,2}(deps|incremental|\.fingerprint|build\/[^/]+))$/,
  },
  {
    manifest: /^(build|settings)\.gradle(\.kts)?$/,
    folders: /^build$/,
    kept: /^(\.gradle|build\/(classes|kotlin|tmp))$/,
  },
  {
    manifest: /^turbo\.jsonc?$/,
    folders: /^(\.turbo|node_modules\/\.cache)$/,
    kept: /^(\.turbo\/cache|node_modules\/\.cache\/turbo)$/,
  },
  {
    manifest: /^tsconfig.*\.json$/,
    folders: /^(dist|build|lib|out|node_modules\/\.(tmp|cache))$/,
    kept: /\.tsbuildinfo$/,
  },
];

interface BuildCaches {
  /** Whether a cache may lie somewhere below this untracked folder. */
  mayBeIn(folder: string): boolean;
  /** Whether this untracked path is a cache. */
  has(path: string): Promise<boolean>;
}

export async function buildCaches(folder: string, tracked: string[]): Promise<BuildCaches> {
  const projects = tools.flatMap((tool) =>
    tracked
      .filter((path) => tool.manifest.test(posix.basename(path)))
      .map((path) => ({ ...tool, prefix: path.slice(0, path.lastIndexOf("/") + 1) })),
  );
  const matches = (path: string, part: "folders" | "kept"): boolean =>
    projects.some((one) => path.startsWith(one.prefix) && one[part].test(path.slice(one.prefix.length)));
  const crates = await ownCrates(folder, tracked);
  return {
    mayBeIn: (path) => matches(path, "folders") && !matches(path, "kept"),
    async has(path) {
      if (!matches(path, "kept")) return false;
      if (path.endsWith(".tsbuildinfo")) return isTypeCheck(join(folder, path));
      // Cargo never empties the output folder of a build script, so only those of dependencies stay.
      return !crates.has(/\/build\/([^/]+)-[0-9a-f]+$/.exec(path)?.[1]);
    },
  };
}

async function ownCrates(folder: string, tracked: string[]): Promise<Set<string | undefined>> {
  const manifests = tracked.filter((path) => posix.basename(path) === "Cargo.toml");
  const texts = await Promise.all(manifests.map((path) => readPlain(join(folder, path))));
  return new Set([...texts.join("\n").matchAll(/\bname\s*=\s*["']([\w-]+)/g)].map(([, name]) => name));
}

/** tsc does not write again what it remembers having written, so its notes stay only after a run that wrote nothing. */
async function isTypeCheck(buildInfo: string): Promise<boolean> {
  return (await readPlain(buildInfo))?.includes('"affectedFilesPendingEmit"') ?? false;
}
