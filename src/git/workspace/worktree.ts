import { randomUUID } from "node:crypto";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { configFlags, Git, joinFields, pathFrom, splitFields } from "../command.ts";
import { copyIndex, entryAt, removeAll } from "../files.ts";
import { parseRawDiff, type Repository } from "../repository.ts";

/** How a folder differs from its index. A nested repository is one untracked path that ends in a slash. */
export interface Differences {
  modified: string[];
  deleted: string[];
  untracked: string[];
}

/** One path in an index: its mode, and the id of its blob or of its submodule's commit. */
export interface Entry {
  mode: string;
  id: string;
}

/** The mode of a submodule's entry. */
export const SUBMODULE = "160000";

/** Whether a mode is that of a file, executable or not, rather than a link's or a submodule's. */
export function isRegularFile(mode: string): boolean {
  return mode.startsWith("100");
}

const listUntracked = ["ls-files", "-z", "--others", "--exclude-standard"];

/**
 * A folder's files as seen through the user's git directory and an index of the runner's own. The folder's `.git`
 * belongs to an agent, so it is never consulted, and no command is used that would start git inside a submodule.
 */
export class Worktree {
  readonly folder: string;
  readonly index: string;
  readonly #repository: Repository;

  constructor(repository: Repository, folder: string, index: string) {
    this.#repository = repository;
    this.folder = folder;
    this.index = index;
  }

  get git(): Git {
    const { gitFolder, root, config } = this.#repository;
    const env = { GIT_DIR: gitFolder, GIT_WORK_TREE: this.folder, GIT_INDEX_FILE: this.index };
    const whole = ["core.sparseCheckout=false", "index.sparse=false", "core.ignoreStat=false"];
    const flags = configFlags([...whole, ...config.filterSettings(this.folder)]);
    return new Git(this.folder, { ...env, ...pathFrom(root) }, flags);
  }

  /** Runs `use` on a copy of the index, so that a kill leaves neither a lock nor a half-changed index in the way. */
  async withCopy<T>(use: (copy: Worktree) => Promise<T>): Promise<T> {
    const copy = new Worktree(this.#repository, this.folder, `${this.index}.${randomUUID()}`);
    try {
      if (await entryAt(this.index)) await copyIndex(this.index, copy.index);
      return await use(copy);
    } finally {
      await rm(copy.index, { force: true });
    }
  }

  async differences(): Promise<Differences> {
    const [{ modified, deleted }, untracked] = await Promise.all([this.trackedChanges(), this.untracked()]);
    if (deleted.length === 0) return { modified, deleted, untracked };
    // With `core.ignoreCase`, git hides a file that was renamed by letter case, and yet may find its old name deleted.
    const gone = new Set(deleted.map((path) => path.toLowerCase()));
    const byExactName = await this.git.fields(["-c", "core.ignoreCase=false", ...listUntracked]);
    const renamed = byExactName.filter((path) => gone.has(path.toLowerCase()));
    return { modified, deleted, untracked: [...new Set([...untracked, ...renamed])] };
  }

  /** May list a file that was only touched as modified. */
  async trackedChanges(): Promise<Omit<Differences, "untracked">> {
    const changes = parseRawDiff(await this.git.text(["diff-files", "-z", "--ignore-submodules=dirty"]));
    const modified = changes.filter(({ status }) => status !== "deleted").map(({ path }) => path);
    const deleted = changes.filter(({ status }) => status === "deleted").map(({ path }) => path);
    return { modified, deleted };
  }

  untracked(): Promise<string[]> {
    return this.git.fields(listUntracked);
  }

  /** The index, by path. A file in a conflict has one of its entries. */
  async entries(pathspecs: string[] = []): Promise<Map<string, Entry>> {
    const rows = await this.git.text(["ls-files", "--stage", "-z", "--", ...pathspecs]);
    const entries = [...rows.matchAll(/(\d+) (\w+) \d\t([^\0]+)\0/g)];
    return new Map(entries.map(([, mode = "", id = "", path = ""]) => [path, { mode, id }]));
  }

  /** Puts entries into the index, whatever the files are like. The next checkout writes those files anew. */
  async setEntries(entries: Map<string, Entry>): Promise<void> {
    if (entries.size === 0) return;
    const input = joinFields([...entries].map(([path, { mode, id }]) => `${mode} ${id}\t${path}`));
    await this.git.text(["update-index", "-z", "--index-info"], { input });
  }

  tracked(): Promise<string[]> {
    return this.git.fields(["ls-files", "-z"]);
  }

  /** Which of these paths the folder's ignore rules match. They need not exist. */
  async ignored(paths: string[]): Promise<Set<string>> {
    if (paths.length === 0) return new Set();
    // Without the "./", a name that starts with a colon would be read as pathspec magic.
    const input = joinFields(paths.map((path) => `./${path}`));
    const matched = await this.git.answer(["check-ignore", "--no-index", "-z", "--stdin"], { input });
    return new Set(splitFields(matched ?? "").map((path) => path.slice(2)));
  }

  /** Brings these paths into the index. Those to be `converted` are stored anew, under the current attributes. */
  async record(written: string[], deleted: string[], converted: string[] = []): Promise<void> {
    const update = (flags: string[], paths: string[]): Promise<string> =>
      this.git.text(["update-index", ...flags, "-z", "--stdin"], { input: joinFields(paths) });
    if (deleted.length > 0) await update(["--force-remove"], deleted);
    if (written.length > 0) await update(["--add", "--remove", "--replace"], written);
    if (converted.length > 0) {
      const add = ["--literal-pathspecs", "add", "--renormalize", "--pathspec-from-file=-", "--pathspec-file-nul"];
      await this.git.text(add, { input: joinFields(converted) });
    }
  }

  writeTree(): Promise<string> {
    return this.git.line(["write-tree"]);
  }

  /** Makes the index and the files that it tracks match `tree`. */
  async checkOut(tree: string): Promise<void> {
    await this.git.text(["read-tree", "--reset", "-u", tree]);
  }
}

/** A folder with only the `.gitignore` files of a commit, to ask what that commit ignores. It is made on first use. */
export async function ignoreRulesOf(repository: Repository, commit: string, stateFolder: string): Promise<Worktree> {
  const folder = join(stateFolder, `ignore-${commit}`);
  if (!(await entryAt(folder))) {
    const name = `${folder}.${randomUUID()}`;
    const draft = new Worktree(repository, join(name, "files"), join(name, "index"));
    await mkdir(draft.folder, { recursive: true });
    await draft.git.text(["read-tree", commit]);
    const input = await draft.git.text(["ls-files", "-z", "--", ":(glob)**/.gitignore"]);
    await draft.git.text(["checkout-index", "-z", "--stdin"], { input });
    await rename(draft.folder, folder).catch(async (error: unknown) => {
      // Another workspace got there first.
      if (!(await entryAt(folder))) throw error;
    });
    await removeAll(dirname(draft.folder));
  }
  return new Worktree(repository, folder, `${folder}.index`);
}
