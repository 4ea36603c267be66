import { posix } from "node:path";
import { entryAt, foldersAbove } from "../files.ts";
import { providedPaths, type ReadyWorkspace } from "./state.ts";
import { listInSubmodules } from "./submodules.ts";

/** The ignored files that a task has written, and that will not land. */
export interface IgnoredFiles {
  /** Those that look like code which someone wrote. A rule such as `build/` may have caught them by accident. */
  sources: string[];
  others: string[];
}

/** Installed packages and tools' caches, which are nobody's work. */
const toolFolders = "node_modules venv .venv __pycache__ .tox .gradle .turbo .next .cache .*_cache *.egg-info".split(
  " ",
);

const code =
  /\.([cm]?[jt]sx?|vue|svelte|astro|s?css|less|html|py|rb|php|go|rs|java|kts?|scala|groovy|clj|swift|mm?|cs|fs|[ch](pp|xx)?|cc|hh|zig|dart|exs?|erl|hs|ml|lua|pl|r|jl|sh|bash|ps1|sql|proto|graphql|tf)$/i;
const generated = /\.(d\.[cm]?ts|min\.\w+)$|[._-](pb2?|pb2_grpc|gen|generated)\.\w+$/;
const webOutput = /\.([cm]?js|css|html)$/;

/** Where a build writes, if the folder is at the top of a project. */
const outputFolder = /^(dist|_?build|out|target|obj|coverage|htmlcov|_?site|vendor|gen|generated|te?mp|\..+)$/;
const manifest =
  /^(package\.json|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|.+\.csproj)$/;

/** `workspace.files` must have the index of the latest snapshot, so that what is untracked is what that left out. */
export async function newIgnoredFiles(workspace: ReadyWorkspace): Promise<IgnoredFiles> {
  const { files, atReset, state } = workspace;
  const flags = ["--others", ...toolFolders.map((name) => `--exclude=${name}/`)];
  const untracked = [
    ...(await files.git.fields(["ls-files", "-z", ...flags])),
    ...(await listInSubmodules(workspace, flags)),
  ];
  const provided = untracked.length > 0 ? await providedPaths(workspace) : new Set();
  const written: string[] = [];
  // Git ends the name of a nested repository in a slash.
  for (const path of untracked.filter((path) => !provided.has(path.replace(/\/$/, ""))).sort()) {
    const entry = await entryAt(posix.join(files.folder, path));
    if (entry && entry.ctimeMs >= (state.workBegan ?? 0)) written.push(path);
  }
  if (written.length === 0) return { sources: [], others: [] };

  const [ignored, tracked, before] = await Promise.all([files.ignored(written), files.tracked(), atReset.tracked()]);
  const isSource = sourceTest(tracked, before);
  const { sources = [], others = [] } = Object.groupBy(ignored, (path) => (isSource(path) ? "sources" : "others"));
  return { sources, others };
}

/** Tells written code from a build's output, given the files that are tracked now and were `before` the task. */
export function sourceTest(tracked: string[], before: string[]): (path: string) => boolean {
  const now = new Set(tracked);
  const deleted = new Set(before.filter((path) => !now.has(path)));
  const deletedNames = new Set([...deleted].map((path) => posix.basename(path)));
  const projects = new Set([".", ...tracked.filter((path) => manifest.test(posix.basename(path))).map(posix.dirname)]);
  const isAtTop = (folder: string): boolean => projects.has(posix.dirname(folder));

  return (path) => {
    // The task took it out of git on purpose, or it is a whole repository that the task cloned.
    if (deleted.has(path) || path.endsWith("/")) return false;
    // The task seems to have moved it here.
    if (deletedNames.has(posix.basename(path))) return true;
    if (!code.test(path) || generated.test(path)) return false;
    const tops = foldersAbove(path).filter(isAtTop);
    const output = tops.find((folder) => outputFolder.test(posix.basename(folder)));
    // Builds put the code that they copy or generate in folders of their own, such as `build/lib`.
    if (!webOutput.test(path)) return output === undefined || output === posix.dirname(path);
    const isCompiled = ["ts", "tsx", "scss"].some((type) => now.has(path.replace(/\w+$/, type)));
    return !output && !isCompiled && !tops.some((folder) => posix.basename(folder) === "lib");
  };
}
