import { messageOf, Problem } from "../../model/errors.ts";
import type { Work } from "../../model/task.ts";
import { refPart, updateRefs } from "../refs.ts";
import { isRemoteAway, Remote } from "../remote.ts";
import type { Repository } from "../repository.ts";
import { moveBranch } from "./branch.ts";

interface ResultOptions {
  repository: Repository;
  team: string;
  /** The public branch, without `refs/heads/`. */
  branch: string;
  remote: string | null;
  /** For what the team's workspaces share. Private to the runner. */
  stateFolder: string;
}

type Combined =
  { kind: "merged"; commit: string } | { kind: "empty" } | { kind: "conflict"; files: string[]; text: string };

function refsOf(team: string): string {
  return `refs/teamwright/${refPart(team)}/`;
}

export function tipRefOf(team: string): string {
  return `${refsOf(team)}tip`;
}

/** The ref that marks where the team last put its public branch. A branch that is elsewhere has been moved by someone else. */
export function markRefOf(team: string): string {
  return `${refsOf(team)}published`;
}

/** A team's result: its private tip, the public branch that follows it, and the refs of work that has not landed. */
export class Result {
  readonly repository: Repository;
  readonly stateFolder: string;
  readonly tipRef: string;
  readonly branch: string;
  readonly markRef: string;
  readonly #remote: Remote | null;
  readonly #namespace: string;

  constructor({ repository, team, branch, remote, stateFolder }: ResultOptions) {
    this.repository = repository;
    this.stateFolder = stateFolder;
    this.branch = branch;
    this.#remote = remote === null ? null : new Remote(repository, remote);
    this.tipRef = tipRefOf(team);
    this.markRef = markRefOf(team);
    this.#namespace = refsOf(team);
  }

  /** Starts the result at `base`. Run again, it keeps what has landed since. */
  async create(base: string): Promise<void> {
    const found = await this.tip();
    if (found && !(await this.repository.isAncestor(base, found))) {
      const way = "Choose another name for the team, or delete that ref.";
      throw new Problem("refused", `${this.tipRef} holds the result of an earlier team. ${way}`);
    }
    if (!found && !(await this.#swap(null, base))) throw this.#moved(base);
    await this.publish(found ?? base);
  }

  /** Gets these commits from the team's remote, unless they are here. A team with no remote has all its commits here. */
  async fetch(commits: string[]): Promise<void> {
    if (!this.#remote || commits.length === 0 || (await this.#hasWhole(commits))) return;
    // The remote refuses the whole request if it lacks one commit, such as a candidate that was merged on this machine.
    const missing: string[] = [];
    for (const commit of commits) if (!(await this.#hasWhole([commit]))) missing.push(commit);
    if (missing.length === 0) return;
    try {
      await this.#remote.fetch(missing.map((commit, n) => `+${commit}:${this.#namespace}fetched/${n}`));
    } catch (error) {
      // Of two fetches at once, one may fail to write these refs, and have its commits all the same.
      if (!(await this.#hasWhole(missing))) throw error;
    }
  }

  /** Whether these commits are here with all their files. A killed fetch can leave a commit without them. */
  async #hasWhole(commits: string[]): Promise<boolean> {
    const args = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin", "--not", "--all"];
    return (await this.repository.git.run(args, { input: `${commits.join("\n")}\n` })).code === 0;
  }

  /** Fetches saved work. False if git has pruned it, or if it never reached the remote from the machine that did it. */
  async fetchWork({ ref, commit }: Work): Promise<boolean> {
    if (!this.#remote) return this.#hasWhole([commit]);
    try {
      await this.fetch([commit]);
      return true;
    } catch (error) {
      if (isRemoteAway(error) || (await this.#remote.list(ref)).get(ref) === commit) throw error;
      return false;
    }
  }

  /** Makes the one commit that would put `commit`'s changes on `onto`: with `alsoParent`, a merge commit. Moves no ref. */
  async combine(work: {
    onto: string;
    commit: string;
    message: string;
    alsoParent?: string | null;
  }): Promise<Combined> {
    const { onto, commit, message, alsoParent } = work;
    const before = await this.repository.treeOf(onto);
    const merged = await (alsoParent ? this.repository.merge(onto, commit) : this.repository.apply(onto, commit));
    if (!merged.clean) return { kind: "conflict", files: merged.conflicts, text: merged.text };
    if (merged.tree === before && !alsoParent) return { kind: "empty" };
    const parents = alsoParent ? [onto, alsoParent] : [onto];
    return { kind: "merged", commit: await this.repository.commit(merged.tree, parents, message) };
  }

  /** Puts a commit on a ref from which any machine can fetch it: the next tip or, given a `workspace`, the commit checked there. */
  async offer(commit: string, workspace?: string): Promise<void> {
    const ref = `${this.#namespace}${workspace ? `checked/${refPart(workspace)}` : "offered"}`;
    // The reflog keeps earlier offers from gc.
    await updateRefs(this.repository.git, [`update ${ref} ${commit}`], ["--create-reflog"]);
    await this.#remote?.put(ref, commit);
  }

  /** Moves the tip by compare-and-swap. It may be at `to` already, or lag behind `from`. Anywhere else, this throws "stale". */
  async advance(from: string, to: string): Promise<void> {
    if (await this.#swap(from, to)) return;
    const found = await this.tip();
    const lags = found === null || (await this.repository.isAncestor(found, from));
    if (!(lags || found === to) || !(await this.#swap(found, to))) throw this.#moved(from);
  }

  /** Moves the public branch to `tip`, as `moveBranch` does. Returns the reason if it must stay where it is. */
  publish(tip: string, adopted: string[] = []): Promise<string | null> {
    // What has landed is safe on the private ref, so no trouble with the branch may stop the queue.
    return moveBranch(this, tip, adopted).catch(messageOf);
  }

  /** One of the team's private refs. */
  ref(name: string): string {
    return this.#namespace + name;
  }

  workRef(kind: "task" | "member", id: string, n: number): string {
    return `${this.#namespace}work/${kind}/${refPart(id)}/${n}`;
  }

  /** Writes a work ref, here and on the remote. */
  async keep(ref: string, commit: string): Promise<void> {
    await updateRefs(this.repository.git, [`update ${this.#own(ref)} ${commit}`]);
    await this.#remote?.put(ref, commit).catch((cause: unknown) => {
      const kept = `The work is kept locally, on ${ref} in ${this.repository.root}.`;
      throw new Problem("unavailable", `${messageOf(cause)}\n${kept}`, { cause });
    });
  }

  /** Every work ref, here or on the remote. Their commits are present. */
  async keptRefs(): Promise<Work[]> {
    const prefix = `${this.#namespace}work/`;
    const remote = (await this.#remote?.list(`${prefix}*`)) ?? [];
    const kept = new Map([...remote, ...(await this.repository.refs(prefix))]);
    await this.fetch([...kept.values()]);
    return [...kept].map(([ref, commit]) => ({ ref, commit }));
  }

  async drop(refs: string | string[]): Promise<void> {
    const own = [refs].flat().map((ref) => this.#own(ref));
    const deletions = own.map((ref) => `delete ${ref}`);
    await updateRefs(this.repository.git, deletions);
    await this.#remote?.delete(own);
  }

  /** Deletes every private ref. The public branch stays. */
  async dropAll(): Promise<void> {
    const deletions = [...(await this.repository.refs(this.#namespace)).keys()].map((ref) => `delete ${ref}`);
    await updateRefs(this.repository.git, deletions);
    await this.#remote?.delete([...(await this.#remote.list(`${this.#namespace}*`)).keys()]);
  }

  /** The tip that counts: with a remote, the one there. */
  async tip(): Promise<string | null> {
    if (!this.#remote) return this.repository.resolve(this.tipRef);
    const tip = (await this.#remote.list(this.tipRef)).get(this.tipRef) ?? null;
    if (tip) await this.fetch([tip]);
    return tip;
  }

  async #swap(from: string | null, to: string): Promise<boolean> {
    const { git } = this.repository;
    if (this.#remote) {
      await this.fetch([to]);
      if (!(await this.#remote.put(this.tipRef, to, from))) return false;
      await updateRefs(git, [`update ${this.tipRef} ${to}`]);
      return true;
    }
    try {
      await updateRefs(git, [from ? `update ${this.tipRef} ${to} ${from}` : `create ${this.tipRef} ${to}`]);
      return true;
    } catch (error) {
      if ((await this.tip()) === from) throw error;
      return false;
    }
  }

  #own(ref: string): string {
    if (ref.startsWith(this.#namespace) && !/\s/.test(ref)) return ref;
    throw new Problem("invalid", `${JSON.stringify(ref)} is not one of the team's refs, under ${this.#namespace}.`);
  }

  #moved(expected: string): Problem {
    return new Problem("stale", `${this.tipRef} is no longer at ${expected.slice(0, 12)}: someone else has moved it.`);
  }
}
