import { mkdir, readdir, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, Problem } from "../../model/errors.ts";
import { entryAt, readPlain, removeAll, writeWhole } from "../files.ts";
import { dated } from "../repository.ts";
import type { Result } from "../result/result.ts";
import { type Captured, captureFiles, captureTracked, type Omissions } from "./capture.ts";
import { restoreSettings } from "./clone.ts";
import { type IgnoredFiles, newIgnoredFiles } from "./ignored.ts";
import { makeFolder, reuseFolder } from "./reset.ts";
import { afterSetup, beforeSetup, isSetupIntact, scrubFolder, setupKey } from "./setup.ts";
import type { ReadyWorkspace, WorkspaceParts, WorkspaceState } from "./state.ts";
import { Worktree } from "./worktree.ts";

interface WorkspaceOptions {
  result: Result;
  folder: string;
  /** Private to the runner, and for this workspace alone. */
  stateFolder: string;
  /** The team's base commit. What setup brings and this commit ignores is never a task's work. */
  base: string;
}

export interface Snapshot extends Omissions {
  /** The commit of the last reset if nothing has changed. */
  commit: string;
  changed: boolean;
}

export interface Carried {
  /** A commit whose changes are merged into the files. */
  carry?: string | undefined;
  /** `carry` is the head of a branch, and brings along all that the branch has gained. */
  isBranch?: boolean;
}

export interface Reset {
  conflicts: string[];
  /** Where the old folder was moved to, if it held what no snapshot can capture. */
  kept?: string;
  /** The ref that got the changes which no snapshot had saved. */
  rescued?: string;
}

/** What the state file holds during a reset or a removal: the folder's work is saved, and its files mean nothing. */
const BEING_REWRITTEN = "null";

/** A private clone in which one member, or the check, works. Any method may be killed and called again. */
export class Workspace {
  readonly folder: string;
  readonly result: Result;
  readonly #stateFolder: string;
  readonly #stateFile: string;
  readonly #parts: WorkspaceParts;
  #lastCall: Promise<unknown> = Promise.resolve();

  constructor({ result, folder, stateFolder, base }: WorkspaceOptions) {
    const { repository } = result;
    this.folder = folder;
    this.result = result;
    this.#stateFolder = stateFolder;
    this.#stateFile = join(stateFolder, "state.json");
    const files = new Worktree(repository, folder, join(stateFolder, "index"));
    this.#parts = { repository, files, sharedFolder: result.stateFolder, base };
  }

  /**
   * Puts the folder at the id `commit`, with the changes of `carry` merged into its files. Ignored files stay unless it
   * is made `fresh`, but a workspace that has been scrubbed for a check gets the user's version of each included file again.
   */
  reset(commit: string, { fresh, carry, isBranch }: Carried & { fresh?: boolean } = {}): Promise<Reset> {
    return this.#exclusively(async (ready) => {
      const { repository } = this.result;
      const tree = await repository.treeOf(commit);
      const merged = carry
        ? await (isBranch ? repository.merge(commit, carry) : repository.apply(commit, carry))
        : null;
      const target = { start: { commit, tree }, indexTree: merged?.tree ?? tree };
      const old = ready && (await this.#asLastSaved(ready));
      await mkdir(this.#stateFolder, { recursive: true });
      return (old ?? this.#parts).files.withCopy(async (files) => {
        const { safe, rescued, filesTree } = await this.#rescue(old && { ...old, files });
        const kept = safe ? undefined : await this.#moveAside();
        await writeWhole(this.#stateFile, BEING_REWRITTEN);
        if (old) await removeAll(this.#savedIndex(old.state.saved.tree));
        const reused = old && filesTree && safe && !fresh && (await reuseFolder({ ...old, files, filesTree }, target));
        // If the task that was here last goes on, the ignored files that it wrote are still its own.
        if (reused && carry === old.state.saved.commit)
          await this.#save({ ...reused, workBegan: old.state.workBegan, queried: old.state.queried });
        else await this.#save(reused || (await makeFolder(this.#parts, target)));
        return { conflicts: merged?.conflicts ?? [], ...(kept && { kept }), ...(rescued && { rescued }) };
      });
    });
  }

  /** The commit of the last reset. Null if there was none, or it was cut short. */
  async startedFrom(): Promise<string | null> {
    return (await this.#state())?.start.commit ?? null;
  }

  /** Saves the files as a commit on top of `startedFrom`, on `ref`. Touches nothing in the folder. */
  snapshot(ref: string, message: string): Promise<Snapshot> {
    return this.#exclusively(async (ready) => {
      if (!ready) {
        const commit = (await this.startedFrom()) ?? this.#parts.base;
        return { commit, changed: false, uncaptured: [], inSubmodules: [], nested: [], leftOut: [] };
      }
      const { start } = ready.state;
      const { tree, ...omissions } = await this.#capture(ready, { keepIndex: true });
      const changed = tree !== start.tree;
      const commit = changed ? await this.#commit(ready, tree, ref, message) : start.commit;
      await this.#save({ ...ready.state, saved: { tree, commit } });
      return { commit, changed, ...omissions };
    });
  }

  /**
   * A commit of the files as they are now, dated `time` so that the same files give the same commit. It records nothing,
   * so another process may call it while a runner uses the workspace. Null if nothing has changed.
   */
  peek(time: number): Promise<string | null> {
    return this.#exclusively(async (ready) => {
      if (!ready) return null;
      const { start } = ready.state;
      const { tree } = await this.#capture(ready);
      const env = dated(new Date(time).toISOString());
      return tree === start.tree ? null : ready.repository.commit(tree, [start.commit], "Work in progress\n", { env });
    });
  }

  /** Marks the changes since the reset as worthless, so that the next reset overwrites them and saves nothing. */
  forgetChanges(): Promise<void> {
    return this.#exclusively(async (ready) => {
      if (!ready) return;
      const { tree } = await this.#capture(ready, { keepIndex: true });
      await this.#save({ ...ready.state, saved: { tree, commit: null } });
    });
  }

  /** The ignored files that were written since the reset, and that the latest snapshot does not hold. */
  ignoredFiles(): Promise<IgnoredFiles> {
    return this.#exclusively(async (ready) =>
      ready ? newIgnoredFiles(await this.#asLastSaved(ready)) : { sources: [], others: [] },
    );
  }

  /** Notes that the task is being asked about these ignored files. Returns those that it has not been asked about before. */
  noteAskedAbout(paths: string[]): Promise<string[]> {
    return this.#whenReady(async ({ state }) => {
      const asked = new Set(state.queried);
      await this.#save({ ...state, queried: [...asked.union(new Set(paths))] });
      return paths.filter((path) => !asked.has(path));
    });
  }

  /** The tree with the changes that were made to tracked files since the reset, less setup's. Null if there are none. */
  rewrittenTree(): Promise<string | null> {
    return this.#whenReady(captureTracked);
  }

  /** Whether the files differ from the last snapshot or reset. */
  isDirty(): Promise<boolean> {
    return this.#exclusively(async (ready) => !!ready && (await this.#capture(ready)).tree !== ready.state.saved.tree);
  }

  /** What a reset would have to move the folder aside for, in words. */
  uncaptured(): Promise<string[]> {
    return this.#exclusively(async (ready) => (ready ? (await this.#capture(ready)).uncaptured : []));
  }

  /** Calls `runSetup` unless it has succeeded here with this command and these manifests, and its files are there. */
  ensureSetup(command: string, runSetup: () => Promise<boolean>): Promise<boolean> {
    return this.#whenReady(async (ready) => {
      const key = await setupKey(ready, command);
      if (ready.state.setup.key === key && (await isSetupIntact(ready))) return true;
      if (ready.state.disposable) await scrubFolder(ready);
      const state = { ...ready.state, setup: await beforeSetup(ready) };
      await this.#save(state);
      let passed = false;
      try {
        passed = await runSetup();
      } finally {
        await restoreSettings(ready);
        await this.#save({ ...state, setup: await afterSetup({ ...ready, state }, passed ? key : null) });
      }
      return passed;
    });
  }

  /** The commit at which setup last succeeded, and whether it made what looks like a build of that commit's code. */
  async lastSetup(): Promise<{ commit: string | undefined; builds: boolean }> {
    const { commit, roots = [] } = (await this.#state())?.setup ?? {};
    return { commit, builds: roots.some((path) => /(^|\/)(dist|build|lib|out|gen|generated)$/.test(path)) };
  }

  /** For the check's workspace: removes all that is untracked, except build caches and what setup or `.worktreeinclude` brought. */
  scrub(): Promise<void> {
    return this.#whenReady(async (ready) => {
      if (!ready.state.disposable) await this.#save({ ...ready.state, disposable: true });
      await scrubFolder(ready);
    });
  }

  /** Without `discard`, a folder that holds work which no snapshot has saved stays where it is. */
  remove({ discard }: { discard: boolean }): Promise<{ kept: string | null }> {
    return this.#exclusively(async (ready) => {
      if (!discard && (await this.#holdsUnsavedWork(ready))) return { kept: this.folder };
      if (await entryAt(this.#stateFolder)) await writeWhole(this.#stateFile, BEING_REWRITTEN);
      await removeAll(this.folder);
      await removeAll(this.#stateFolder);
      return { kept: null };
    });
  }

  /** Before a reset, saves what no snapshot has. The folder is `safe` to overwrite if nothing of worth is left only there. */
  async #rescue(ready: ReadyWorkspace | null): Promise<{ safe: boolean; rescued?: string; filesTree?: string }> {
    if (!ready) return { safe: !(await this.#holdsUnknownFiles()) };
    const { state } = ready;
    if (state.disposable) return { safe: true, filesTree: ready.filesTree };
    const captured = await captureFiles(ready).catch(() => null);
    if (!captured) return { safe: false };
    const found = { safe: captured.uncaptured.length === 0, filesTree: captured.tree };
    if (captured.tree === state.saved.tree || captured.tree === state.start.tree) return found;
    const name = basename(this.#stateFolder);
    const rescued = this.result.workRef("member", name, Date.now());
    await this.#commit(ready, captured.tree, rescued, `Save what was left in ${name}\n`);
    return { ...found, rescued };
  }

  async #commit({ repository, state }: ReadyWorkspace, tree: string, ref: string, message: string): Promise<string> {
    const known = tree === state.saved.tree ? state.saved.commit : null;
    const commit = known ?? (await repository.commit(tree, [state.start.commit], message));
    await this.result.keep(ref, commit);
    return commit;
  }

  /**
   * Always starts from the index of the reset, so that a file which has become ignored since the last snapshot drops out
   * again. With `keepIndex`, the index of this capture is kept for `#asLastSaved`.
   */
  async #capture(ready: ReadyWorkspace, { keepIndex = false } = {}): Promise<Captured> {
    try {
      return await ready.atReset.withCopy(async (files) => {
        const captured = await captureFiles({ ...ready, files });
        if (keepIndex) {
          await removeAll(this.#savedIndex(ready.state.saved.tree));
          await rename(files.index, this.#savedIndex(captured.tree));
        }
        return captured;
      });
    } catch (cause) {
      const message = `No snapshot could be made, so the work is only in ${this.folder}. ${messageOf(cause)}`;
      throw new Problem("unavailable", message, { cause });
    }
  }

  /** The workspace with the index of the last snapshot, if that is still there, so that no file is read twice. */
  async #asLastSaved(ready: ReadyWorkspace): Promise<ReadyWorkspace> {
    const filesTree = ready.state.saved.tree;
    const files = new Worktree(ready.repository, this.folder, this.#savedIndex(filesTree));
    return (await entryAt(files.index)) ? { ...ready, files, filesTree } : ready;
  }

  #savedIndex(tree: string): string {
    return `${this.#parts.files.index}.of-${tree}`;
  }

  async #holdsUnsavedWork(ready: ReadyWorkspace | null): Promise<boolean> {
    if (!ready) return this.#holdsUnknownFiles();
    if (ready.state.disposable) return false;
    const captured = await this.#capture(ready).catch(() => null);
    return !captured || captured.uncaptured.length > 0 || captured.tree !== ready.state.saved.tree;
  }

  /** Whether something is at the workspace's path of which the runner has no record. */
  async #holdsUnknownFiles(): Promise<boolean> {
    const entry = await entryAt(this.folder);
    if (!entry || (await readPlain(this.#stateFile)) === BEING_REWRITTEN) return false;
    return !entry.isDirectory() || (await readdir(this.folder)).length > 0;
  }

  async #moveAside(): Promise<string> {
    let n = 1;
    while (await entryAt(`${this.folder}.kept-${n}`)) n++;
    await rename(this.folder, `${this.folder}.kept-${n}`);
    return `${this.folder}.kept-${n}`;
  }

  async #state(): Promise<WorkspaceState | null> {
    return JSON.parse((await readPlain(this.#stateFile)) ?? "null");
  }

  #save(state: WorkspaceState): Promise<void> {
    return writeWhole(this.#stateFile, JSON.stringify(state));
  }

  /**
   * Runs `step` once all earlier calls have ended, since a periodic snapshot may come at any moment. It gets null unless
   * a finished reset left a folder that is still there.
   */
  #exclusively<T>(step: (ready: ReadyWorkspace | null) => Promise<T>): Promise<T> {
    const { repository, files } = this.#parts;
    const call = this.#lastCall.then(async () => {
      const [state, folder, index] = await Promise.all([
        this.#state(),
        entryAt(this.folder),
        entryAt(files.index),
        repository.config.refresh(),
      ]);
      if (!state || !folder?.isDirectory() || !index) return step(null);
      return step({ ...this.#parts, filesTree: state.indexTree, atReset: files, state });
    });
    this.#lastCall = call.catch(() => {});
    return call;
  }

  #whenReady<T>(step: (ready: ReadyWorkspace) => Promise<T>): Promise<T> {
    return this.#exclusively((ready) => {
      if (!ready) throw new Problem("unavailable", `The workspace ${this.folder} is missing or was only half made.`);
      return step(ready);
    });
  }
}
