import { realpath } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { Git, splitFields } from "./command.ts";
import { type Drivers, mergeSettings, readDrivers } from "./drivers.ts";
import { entryAt } from "./files.ts";

export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted";
}

export interface Merged {
  /** Holds conflict markers unless the merge is clean. */
  tree: string;
  clean: boolean;
  conflicts: string[];
  /** Git's account of the conflicts. */
  text: string;
}

interface Layout {
  root: string;
  gitFolder: string;
  commonFolder: string;
  objects: string[];
}

/** `version` is what `git version` printed. */
export function refuseOldGit(version: string): void {
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if (major < 2 || (major === 2 && minor < 38)) {
    throw new Problem("unavailable", `This is ${version}, and Teamwright needs 2.38 or later. Install a newer git.`);
  }
}

/** The repository that holds `folder`, or null if there is none. */
export async function openRepository(folder: string): Promise<Repository | null> {
  if (!(await entryAt(folder))) return null;
  const git = new Git(folder);
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
  const [found, version, counts] = await Promise.all([
    git.attempt(args),
    git.line(["version"]),
    git.attempt(["-c", "core.quotePath=false", "count-objects", "--verbose"]),
  ]);
  if (/not a git repository|must be run in a work tree/.test(found.stderr)) return null;
  refuseOldGit(version);
  if (found.code !== 0) throw git.failure(args, found);
  if (counts.code === null) throw git.failure(["count-objects"], counts);
  const [root = "", gitFolder = "", commonFolder = ""] = found.stdout.split("\n");
  const borrowed = [...counts.stdout.matchAll(/^alternate: (.+)$/gm)].map(([, path = ""]) => resolve(root, path));
  const own = await realpath(join(commonFolder, "objects"));
  const objects = [own, ...borrowed, join(commonFolder, "lfs", "objects")];
  return new Repository({ root, gitFolder, commonFolder, objects });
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
  /** The user's filters and merge drivers, as of the last `refreshDrivers`. */
  drivers: Drivers = { filters: [], merges: [] };
  readonly #answers = new Map<string, string>();
  #identity: Record<string, string> | undefined;

  constructor(layout: Layout) {
    this.root = layout.root;
    this.gitFolder = layout.gitFolder;
    this.commonFolder = layout.commonFolder;
    this.objects = layout.objects;
    this.git = new Git(layout.root);
  }

  async refreshDrivers(): Promise<void> {
    this.drivers = await readDrivers(this.git);
  }

  resolve(rev: string): Promise<string | null> {
    return this.git.answer(["rev-parse", "--quiet", "--verify", "--end-of-options", `${rev}^{commit}`]);
  }

  treeOf(commit: string): Promise<string> {
    return this.#about(commit, treeQuestion(commit));
  }

  /** The id of one of the files at a tree's root that decide how it is checked out. Empty if it has none. */
  async checkoutFile(tree: string, name: ".gitmodules" | ".gitattributes"): Promise<string> {
    const entries = await this.#about(tree, ["ls-tree", tree, ".gitmodules", ".gitattributes"]);
    return new RegExp(`(\\w+)\t\\${name}$`, "m").exec(entries)?.[1] ?? "";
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
    const ref = `refs/heads/${name}`;
    const odd = /^(-|HEAD$|@$)|\0/.test(name) || name.split("/").some((part) => Buffer.byteLength(part) > 250);
    if (odd || (await this.git.answer(["check-ref-format", ref])) === null) {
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

  /** Where the history of HEAD begins, which all full clones of one project share. */
  async firstCommits(): Promise<string[]> {
    return (await this.git.attempt(["rev-list", "--max-parents=0", "HEAD"])).stdout.split("\n").filter(Boolean);
  }

  async hasRemote(name: string): Promise<boolean> {
    return (await this.git.lines(["remote"])).includes(name);
  }

  /** A renamed file is one deleted and one added. */
  async changedFiles(from: string, to: string): Promise<ChangedFile[]> {
    const args = ["diff-tree", "-r", "-z", "--name-status", "--ignore-submodules=none", "--end-of-options", from, to];
    return parseChanges(await this.git.text(args));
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
    await this.refreshDrivers();
    const flags = mergeSettings(this.drivers).flatMap((setting) => ["-c", setting]);
    const args = [...flags, "merge-tree", "--write-tree", "--name-only", "-z", "--end-of-options", ours, theirs];
    const outcome = await this.git.attempt(args);
    const [tree, ...rest] = splitFields(outcome.stdout);
    // Status 1 stands for a conflict, and also for a commit that does not exist.
    if (!tree || (outcome.code !== 0 && outcome.code !== 1)) throw this.git.failure(args, outcome);
    const end = rest.indexOf("");
    const text = rest.slice(end + 1).filter((field) => field.startsWith("CONFLICT") && field.endsWith("\n"));
    return { tree, clean: outcome.code === 0, conflicts: rest.slice(0, end), text: text.join("").trim() };
  }

  /**
   * Merges into `onto` only what the one commit `work` changed, as a cherry-pick does. Work may have been begun on a
   * commit that never lands as such, and whose changes must not come along.
   */
  async apply(onto: string, work: string): Promise<Merged> {
    // `merge-tree` takes a merge base only from git 2.40 on, so a stand-in for `onto` is given the work's own parent.
    return this.merge(await this.commit(await this.treeOf(onto), [`${work}^`], "Stand-in\n"), work);
  }

  /** Writes a commit in the user's name, or in Teamwright's where git knows no user. */
  async commit(
    tree: string,
    parents: string[],
    message: string,
    { sign = false, env = {} }: { sign?: boolean; env?: Record<string, string> } = {},
  ): Promise<string> {
    this.#identity ??= await this.#missingIdentity();
    const links = parents.flatMap((parent) => ["-p", parent]);
    const commit = await this.git.line(["commit-tree", sign ? "--gpg-sign" : "--no-gpg-sign", ...links, tree], {
      input: message.replaceAll("\0", ""),
      env: { ...this.#identity, ...env },
    });
    this.#answers.set(treeQuestion(commit).join(), tree);
    return commit;
  }

  /** The check and every member ask the same of each new tip, and what an id stands for never changes. */
  async #about(object: string, args: string[]): Promise<string> {
    if (!isObjectId(object)) return this.git.line(args);
    if (this.#answers.size > 100) this.#answers.clear();
    const answer = this.#answers.get(args.join()) ?? (await this.git.line(args));
    this.#answers.set(args.join(), answer);
    return answer;
  }

  async #missingIdentity(): Promise<Record<string, string>> {
    const fallback: Record<string, string> = {};
    for (const role of ["GIT_AUTHOR", "GIT_COMMITTER"]) {
      const known = await this.git.attempt(["var", `${role}_IDENT`]);
      if (known.code === null) throw this.git.failure(["var"], known);
      if (known.code === 0) continue;
      fallback[`${role}_NAME`] = "Teamwright";
      fallback[`${role}_EMAIL`] = "teamwright@localhost";
    }
    return fallback;
  }

  #diff(range: string[], { stat = false, folded = false } = {}): Promise<string> {
    const settings = ["core.quotePath=false", ...(folded ? [`core.bigFileThreshold=${limits.foldedBytes}`] : [])];
    const flags = settings.flatMap((setting) => ["-c", setting]);
    const plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
    const form = stat ? "--stat=120" : "--patch";
    return this.git.text([...flags, "diff", ...plain, form, "--end-of-options", ...range, "--"]);
  }
}

function treeQuestion(commit: string): string[] {
  return ["rev-parse", "--verify", "--end-of-options", `${commit}^{tree}`];
}

function isObjectId(revision: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(revision);
}

/** Reads the output of `--name-status -z`. */
export function parseChanges(output: string): ChangedFile[] {
  return [...output.matchAll(/(.)\0([^\0]+)\0/g)].map(([, letter, path = ""]) => ({
    path,
    status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified",
  }));
}
