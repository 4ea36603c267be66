import { access, constants, readdir, readFile, stat } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import type { Repository } from "../git/repository.ts";
import type { CommitStyle } from "../model/commit-style.ts";
import { limits } from "../model/limits.ts";
import { clip } from "../model/text.ts";
import { holdsSecret } from "./secrets.ts";

const HOOK = "commit-msg";
const SUBJECTS = 8;

/** Reads how a repository writes its commits. `warnings` gets the reason if it has a hook that cannot be copied. */
export async function readCommitStyle(repository: Repository, warnings: string[]): Promise<CommitStyle> {
  const ownCommits = ["--no-merges", "--invert-grep", "--grep=^Teamwright-Team: ", `--max-count=${SUBJECTS}`];
  const [log, hooks] = await Promise.all([
    // A repository may have no commit yet.
    repository.git.run(["log", "--format=%s", "--no-show-signature", ...ownCommits]),
    repository.git.line(["rev-parse", "--path-format=absolute", "--git-path", "hooks"], { asUser: true }),
  ]);
  const subjects = log.stdout.split("\n").flatMap((subject) => (subject ? clip(subject, 200) : []));
  return { subjects, hook: await copyHook(hooks, warnings) };
}

/** Copies the hook, with the files around it that it names. The other hooks stay behind. */
async function copyHook(hooks: string, warnings: string[]): Promise<CommitStyle["hook"]> {
  const entry = join(hooks, HOOK);
  // Git passes over a hook that is not executable.
  const isActive = !(await access(entry, constants.X_OK).catch((error: Error) => error));
  // Husky keeps a stub for every hook in `.husky/_`, and the stub runs the file of its name in the folder above.
  const root = basename(hooks) === "_" ? dirname(hooks) : hooks;
  if (!isActive || !(await stat(join(root, HOOK)).catch(() => null))) return null;

  const around = await filesAround(root);
  const files: Record<string, string> = {};
  let size = 0;
  // A Set's iterator also visits the entries that are added on the way.
  const wanted = new Set([
    entry,
    ...around.filter((path) => /^commit-msg(\.d\/|\.legacy$|$)/.test(relative(root, path))),
  ]);
  for (const path of wanted) {
    size += (await stat(path)).size;
    const bytes = size > limits.hookBytes ? null : await readFile(path);
    if (!bytes || bytes.toString().split("\n").some(holdsSecret)) {
      const cause = bytes ? "seems to hold a secret" : `takes it past ${limits.hookBytes / 2 ** 20} MiB`;
      warnings.push(`Commit messages are not put through your ${HOOK} hook. It is not copied, as ${path} ${cause}.`);
      return null;
    }
    files[relative(root, path)] = bytes.toString("base64");
    const named = new Set(bytes.toString().match(/(?<=\/)[\w.-]+/g));
    for (const other of around) if (named.has(basename(other))) wanted.add(other);
  }
  return { path: relative(root, entry), files };
}

/** The files in a folder and in its folders. The depth is bounded, since `core.hooksPath` may name any folder. */
async function filesAround(folder: string, depth = 1): Promise<string[]> {
  const files: string[] = [];
  for (const name of await readdir(folder)) {
    const path = join(folder, name);
    const info = await stat(path).catch(() => null);
    if (info?.isFile()) files.push(path);
    else if (info?.isDirectory() && depth > 0) files.push(...(await filesAround(path, depth - 1)));
  }
  return files;
}
