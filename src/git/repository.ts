import { mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { configFlags, Git, splitFields } from "./command.ts";
import { UserConfig } from "./config.ts";
import { entryAt, removeAll } from "./files.ts";

/** A path that differs between two trees. On the side that lacks it, its mode and its blob's id are all zeros. */
export interface ChangedFile {
  path: string;
  /** Differs from `path` only if git was asked to find renames. */
  oldPath: string;
  status: "added" | "deleted" | "renamed" | "modified";
  mode: string;
  oldMode: string;
  blob: string;
  oldBlob: string;
}

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  /** The variables that give a copy the same author. Dates are in git's raw form: seconds, and a time zone. */
  author: { GIT_AUTHOR_NAME: string; GIT_AUTHOR_EMAIL: string; GIT_AUTHOR_DATE: string };
  committedAt: string;
  message: string;
}

export interface Merged {
  /** Holds conflict markers unless the merge is clean. */
  tree: string;
  clean: boolean;
  conflicts: string[];
  /** Git's account of the conflicts. */
  text: string;
}

/** How many commits a repository remembers the tree and the parents of. */
const REMEMBERED_COMMITS = 1_000;

/** `version` is what `git version` printed. */
export function refuseOldGit(version: string): void {
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major < 2 || (major === 2 && minor < 38)) {
    throw new Problem("unavailable", `This is ${version}, and Teamwright needs 2.38 or later. Install a newer git.`);
  }
}

/** Remembered only if it is new enough, so that a running server notices when the user has upgraded git. */
let gitVersion: string | undefined;

/** The repository that holds `folder`, or null if there is none. */
export async function openRepository(folder: string): Promise<Repository | null> {
  if (!(await entryAt(folder))) return null;
  const git = new Git(folder);
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
  const [found, version] = await Promise.all([git.run(args), gitVersion ?? git.line(["version"])]);
  if (/not a git repository|must be run in a work tree/.test(found.stderr)) return null;
  refuseOldGit(version);
  gitVersion = version;
  if (found.code !== 0) throw git.failure(args, found);
  const [root = "", gitFolder = "", commonFolder = ""] = found.stdout.split("\n");
  const own = await realpath(join(commonFolder, "objects"));
  const borrows = await entryAt(join(own, "info", "alternates"));
  const counts = borrows ? await git.text(["-c", "core.quotePath=false", "count-objects", "--verbose"]) : "";
  const borrowed = [...counts.matchAll(/^alternate: (.+)$/gm)].map(([, path = ""]) => resolve(root, path));
  return new Repository(root, gitFolder, commonFolder, [own, ...borrowed, join(commonFolder, "lfs", "objects")]);
}

/** The user's repository. Nothing here changes their files, index, configuration or branches. */
export class Repository {
  readonly root: string;
  /** Holds this checkout's HEAD and index. */
  readonly gitFolder: string;
  /** Holds what all checkouts share. */
  readonly commonFolder: string;
  /** The folders that a workspace's clone reads from, git's own objects first. That of LFS may not exist. */
  readonly objects: string[];
  readonly git: Git;
  readonly config: UserConfig;
  /** By id. The queue, the check and every member ask about the same few commits, most of which were made here. */
  readonly #known = new Map<string, Pick<Commit, "tree" | "parents">>();
  #identity: Record<string, string> | undefined;

  constructor(root: string, gitFolder: string, commonFolder: string, objects: string[]) {
    this.root = root;
    this.gitFolder = gitFolder;
    this.commonFolder = commonFolder;
    this.objects = objects;
    this.git = new Git(root);
    this.config = new UserConfig(this.git, gitFolder, commonFolder);
  }

  /** The id of the commit that a revision names, or null if it names none. */
  resolve(revision: string): Promise<string | null> {
    return this.git.answer(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
  }

  async treeOf(commit: string): Promise<string> {
    return (await this.#lookUp(commit)).tree;
  }

  /** The commits that `git log` lists for these arguments. */
  async log(args: string[]): Promise<Commit[]> {
    const format = ["--format=%H%n%T%n%P%n%an%n%ae%n%ad%n%cd%n%B", "--date=raw", "--encoding=UTF-8"];
    return (await this.git.fields(["log", "-z", "--no-show-signature", ...format, ...args, "--"])).map((entry) => {
      const [id = "", tree = "", parents = "", name = "", email = "", date = "", committedAt = "", ...lines] =
        entry.split("\n");
      const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date };
      return { id, tree, parents: parents.split(" ").filter(Boolean), author, committedAt, message: lines.join("\n") };
    });
  }

  /** The id that each matching ref holds, by the ref's full name. */
  async refs(...patterns: string[]): Promise<Map<string, string>> {
    const rows = await this.git.lines(["for-each-ref", "--format=%(refname) %(objectname)", ...patterns]);
    return new Map(rows.map((row) => row.split(" ") as [string, string]));
  }

  /** Null on a detached head. */
  async currentBranch(): Promise<string | null> {
    return (await this.git.line(["branch", "--show-current"])) || null;
  }

  async uncommitted(): Promise<string[]> {
    const status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
    return [...new Set((await this.git.fields(status)).map((entry) => entry.slice(3)))];
  }

  /** Why no branch of this name can be made, or null if one can. */
  async branchFault(name: string): Promise<string | null> {
    const quoted = JSON.stringify(name);
    const odd = /^(-|HEAD$|@$)|\0/.test(name) || name.split("/").some((part) => Buffer.byteLength(part) > 250);
    if (odd || (await this.git.answer(["check-ref-format", `refs/heads/${name}`])) === null) {
      return `${quoted} is not a valid name for a branch`;
    }
    const branches = await this.git.lines(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
    if (branches.includes(name)) return `the branch ${quoted} already exists`;
    const clash = branches.find((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
    return clash ? `a branch ${quoted} cannot stand beside the branch ${JSON.stringify(clash)}` : null;
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.git.answer(["merge-base", "--is-ancestor", "--end-of-options", ancestor, commit])) !== null;
  }

  /** The commits at which the history of HEAD begins. All full clones of one project share them. */
  async firstCommits(): Promise<string[]> {
    return (await this.git.run(["rev-list", "--max-parents=0", "HEAD"])).stdout.split("\n").filter(Boolean);
  }

  async hasRemote(name: string): Promise<boolean> {
    return (await this.git.lines(["remote"])).includes(name);
  }

  /** A renamed file is listed as one deleted and one added. */
  async changedFiles(from: string, to: string): Promise<ChangedFile[]> {
    const args = ["diff-tree", "-r", "-z", "--ignore-submodules=none", "--end-of-options", from, to];
    return parseRawDiff(await this.git.text(args));
  }

  /** With `folded`, a file that is too large to be source code counts as binary, so that its lines are not read. */
  diff(from: string, to: string, options?: { stat?: boolean; folded?: boolean }): Promise<string> {
    return this.#diff([from, to], options);
  }

  /** What the one commit `work` changed or, given `since`, all that has changed on the way to it since they parted. */
  diffOfWork(work: string, { since, ...options }: { since?: string; stat?: boolean } = {}): Promise<string> {
    return this.#diff([`${since ?? `${work}^`}...${work}`], options);
  }

  /** A file's text in a commit, or null if it has no such file. */
  async read(commit: string, path: string): Promise<string | null> {
    const answer = await this.git.text(["cat-file", "--batch", "-z"], { input: `${commit}:${path}\0` });
    const header = /^[0-9a-f]+ blob \d+\n/.exec(answer)?.[0];
    return header ? answer.slice(header.length, -1) : null;
  }

  /** Merges two commits without any working files. A merge driver that drops an edit gives a conflict. */
  async merge(ours: string, theirs: string): Promise<Merged> {
    await this.config.refresh();
    const flags = configFlags(this.config.mergeSettings());
    const args = [...flags, "merge-tree", "--write-tree", "--name-only", "-z", "--end-of-options", ours, theirs];
    const outcome = await this.git.run(args);
    const [tree, ...rest] = splitFields(outcome.stdout);
    // Status 1 stands for a conflict, and also for a commit that does not exist.
    if (!tree || (outcome.code !== 0 && outcome.code !== 1)) throw this.git.failure(args, outcome);
    const end = rest.indexOf("");
    const text = rest.slice(end + 1).filter((field) => field.startsWith("CONFLICT") && field.endsWith("\n"));
    return { tree, clean: outcome.code === 0, conflicts: rest.slice(0, end), text: text.join("").trim() };
  }

  /**
   * Merges into `onto` only what the one commit `work` changed, as a cherry-pick does. A plain merge could bring more:
   * the work may have been begun on a commit that never lands as such.
   */
  async apply(onto: string, work: string): Promise<Merged> {
    const { tree, parents } = await this.#lookUp(work);
    const start = parents.length === 1 ? parents[0] : undefined;
    if (start === onto) return { tree, clean: true, conflicts: [], text: "" };
    // If `onto` is known to follow the work's start in a straight line, git finds that merge base by itself.
    let at = this.#known.get(onto)?.parents;
    while (at?.length === 1 && at[0] !== start && at[0] !== work) at = this.#known.get(at[0] ?? "")?.parents;
    const isStraight = at?.length === 1 && at[0] === start && onto !== work;
    return this.merge(isStraight ? onto : await this.standIn(onto, [`${work}^`]), work);
  }

  /** A commit with the files of `commit` and these parents. It chooses a merge's base, which git before 2.40 cannot be told. */
  async standIn(commit: string, parents: string[]): Promise<string> {
    return this.commit(await this.treeOf(commit), parents, "Stand-in\n");
  }

  /** The tree of a temporary index, which `fill` writes through the `git` that it is given. */
  async buildTree(fill: (git: Git, index: string) => Promise<unknown>): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), "teamwright-index-"));
    try {
      const index = join(folder, "index");
      const git = new Git(this.root, { GIT_INDEX_FILE: index });
      await fill(git, index);
      return await git.line(["write-tree"]);
    } finally {
      await removeAll(folder);
    }
  }

  /** Writes a commit in the user's name, or in Teamwright's where git knows no user. */
  async commit(
    tree: string,
    parents: string[],
    message: string,
    { sign = false, env = {} }: { sign?: boolean; env?: Record<string, string> } = {},
  ): Promise<string> {
    this.#identity ??= Object.assign({}, ...(await Promise.all(ROLES.map((role) => this.#identityIfMissing(role)))));
    const links = parents.flatMap((parent) => ["-p", parent]);
    const commit = await this.git.line(["commit-tree", sign ? "--gpg-sign" : "--no-gpg-sign", ...links, tree], {
      input: message.replaceAll("\0", ""),
      env: { ...this.#identity, ...env },
    });
    if ([tree, ...parents].every((name) => /^[0-9a-f]{40,}$/.test(name))) this.#remember(commit, { tree, parents });
    return commit;
  }

  async #lookUp(revision: string): Promise<Pick<Commit, "tree" | "parents">> {
    const known = this.#known.get(revision);
    if (known) return known;
    const [{ id, tree, parents }] = (await this.log(["--max-count=1", "--end-of-options", revision])) as [Commit];
    this.#remember(id, { tree, parents });
    return { tree, parents };
  }

  #remember(id: string, commit: Pick<Commit, "tree" | "parents">): void {
    if (this.#known.size >= REMEMBERED_COMMITS) this.#known.clear();
    this.#known.set(id, commit);
  }

  async #identityIfMissing(role: string): Promise<Record<string, string>> {
    const known = await this.git.run(["var", `${role}_IDENT`]);
    if (known.code === null) throw this.git.failure(["var"], known);
    return known.code === 0 ? {} : { [`${role}_NAME`]: "Teamwright", [`${role}_EMAIL`]: "teamwright@localhost" };
  }

  #diff(range: string[], { stat = false, folded = false } = {}): Promise<string> {
    const flags = configFlags([
      "core.quotePath=false",
      ...(folded ? [`core.bigFileThreshold=${limits.foldedBytes}`] : []),
    ]);
    const plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
    const form = stat ? "--stat=120" : "--patch";
    return this.git.text([...flags, "diff", ...plain, form, "--end-of-options", ...range, "--"]);
  }
}

const ROLES = ["GIT_AUTHOR", "GIT_COMMITTER"];

/** The variables that give a commit this date. With it, the same files, parents and message always give the same id. */
export function dated(date: string): Record<string, string> {
  return { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
}

/** Reads the output of a diff command with `--raw -z`, which is the default form of `diff-tree -z` and `diff-files -z`. */
export function parseRawDiff(output: string): ChangedFile[] {
  const entries = output.matchAll(/:(\d{6}) (\d{6}) (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0/g);
  return [...entries].map(([, oldMode = "", mode = "", oldBlob = "", blob = "", oldPath, letter, path = ""]) => {
    const status = oldPath ? "renamed" : letter === "A" ? "added" : letter === "D" ? "deleted" : "modified";
    return { path, oldPath: oldPath ?? path, status, mode, oldMode, blob, oldBlob };
  });
}
