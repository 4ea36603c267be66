import { mkdir, readdir, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, Problem } from "../../model/errors.ts";
import { entryAt, readPlain, removeAll, writeWhole } from "../files.ts";
import type { Result } from "../result/result.ts";
import { type Captured, captureFiles, captureTracked, type Omissions } from "./capture.ts";
import { restoreSettings } from "./clone.ts";
import { type IgnoredFiles, newIgnoredFiles } from "./ignored.ts";
import { aim, type Carried, makeFolder, reuseFolder } from "./reset.ts";
import { afterSetup, beforeSetup, isBuildFolder, isSetupIntact, scrubFolder, setupKey } from "./setup.ts";
import type { Place, Site } from "./site.ts";
import type { WorkspaceState } from "./state.ts";
import { ignoreRulesOf, Worktree } from "./worktree.ts";

export interface WorkspaceOptions {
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

export interface Reset {
  conflicts: string[];
  /** Where the old folder was moved to, if it held what no snapshot can capture. */
  kept?: string;
  /** The ref that got the changes which no snapshot had saved. */
  rescued?: string;
}

/** Stands in for the state while the folder is being changed: its work is saved, and its files mean nothing. */
const unsettled = "null";

/** A private clone in which one member, or the check, works. Any method may be killed and called again. */
export class Workspace {
  readonly folder: string;
  readonly result: Result;
  readonly #options: WorkspaceOptions;
  readonly #files: Worktree;
  readonly #stateFile: string;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: WorkspaceOptions) {
    this.folder = options.folder;
    this.result = options.result;
    this.#options = options;
    this.#files = new Worktree(options.result.repository, options.folder, join(options.stateFolder, "index"));
    this.#stateFile = join(options.stateFolder, "state.json");
  }

  /**
   * Puts the folder at the id `commit`, with the changes of `carry` merged into its files. Ignored files stay, but a
   * workspace that has been scrubbed for a check gets the user's version of each included file again.
   */
  reset(commit: string, { fresh = false, ...work }: Carried & { fresh?: boolean } = {}): Promise<Reset> {
    return this.#inTurn(async () => {
      const { repository } = this.result;
      const { conflicts, ...target } = await aim(repository, commit, work);
      const old = await this.#siteAsSaved();
      await mkdir(this.#options.stateFolder, { recursive: true });
      return (old?.files ?? this.#files).withCopy(async (files) => {
        const { safe, rescued } = await this.#secure(old && { ...old, files });
        const kept = safe ? undefined : await this.#moveAside();
        await writeWhole(this.#stateFile, unsettled);
        if (old) await removeAll(this.#savedFiles(old.state.saved.tree).index);
        const reused = old && safe && !fresh && (await reuseFolder({ ...old, files }, target));
        // The task that was here last goes on, so the ignored files that it wrote are still its own.
        const goesOn = reused && work.carry === old.state.saved.commit;
        const carried = goesOn ? { workBegan: old.state.workBegan, queried: old.state.queried } : {};
        await this.#save(reused ? { ...reused, ...carried } : await makeFolder(this.#place(), target));
        return { conflicts, ...(kept && { kept }), ...(rescued && { rescued }) };
      });
    });
  }

  /** The commit of the last reset. Null if there was none, or it was cut short. */
  async startedFrom(): Promise<string | null> {
    return (await this.#state())?.start.commit ?? null;
  }

  /** Saves the files as a commit on top of `startedFrom`. Touches nothing in the folder. */
  snapshot(ref: string, message: string): Promise<Snapshot> {
    return this.#inTurn(async () => {
      const site = await this.#site();
      if (!site) {
        const commit = (await this.startedFrom()) ?? this.#options.base;
        return { commit, changed: false, uncaptured: [], inSubmodules: [], nested: [], leftOut: [] };
      }
      const { start } = site.state;
      const { tree, ...rest } = await this.#captureAsSaved(site);
      const changed = tree !== start.tree;
      const commit = changed ? await this.#keep(site, tree, ref, message) : start.commit;
      await this.#save({ ...site.state, saved: { tree, commit } });
      return { commit, changed, ...rest };
    });
  }

  /**
   * A commit of the files as they are now, dated `time` so that the same files give the same commit. It records nothing,
   * so another process may call it while a runner uses the workspace. Null if nothing has changed.
   */
  peek(time: number): Promise<string | null> {
    return this.#inTurn(async () => {
      const site = await this.#site();
      const tree = site && (await this.#capture(site)).tree;
      if (!site || !tree || tree === site.state.start.tree) return null;
      const date = new Date(time).toISOString();
      const env = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
      return site.repository.commit(tree, [site.state.start.commit], "Work in progress\n", { env });
    });
  }

  /** Marks the changes since the reset as worthless, so that the next reset overwrites them and saves nothing. */
  forgetChanges(): Promise<void> {
    return this.#inTurn(async () => {
      const site = await this.#site();
      if (!site) return;
      const { tree } = await this.#captureAsSaved(site);
      await this.#save({ ...site.state, saved: { tree, commit: null } });
    });
  }

  /** The ignored files that were written since the reset, and that the latest snapshot does not hold. */
  ignoredFiles(): Promise<IgnoredFiles> {
    return this.#inTurn(async () => {
      const site = await this.#siteAsSaved();
      return site ? newIgnoredFiles(site) : { sources: [], others: [] };
    });
  }

  /** Notes that the task is asked about these ignored files. Returns those that it has not been asked about before. */
  query(paths: string[]): Promise<string[]> {
    return this.#inTurn(async () => {
      const { state } = await this.#readySite();
      const asked = new Set(state.queried);
      await this.#save({ ...state, queried: [...asked.union(new Set(paths))] });
      return paths.filter((path) => !asked.has(path));
    });
  }

  /** The tree with the changes that were made to tracked files since the reset, less setup's. Null if there are none. */
  rewrittenTree(): Promise<string | null> {
    return this.#inTurn(async () => captureTracked(await this.#readySite()));
  }

  /** Whether the files differ from the last snapshot or reset. */
  isDirty(): Promise<boolean> {
    return this.#inTurn(async () => {
      const site = await this.#site();
      return site !== null && (await this.#capture(site)).tree !== site.state.saved.tree;
    });
  }

  /** What a reset would have to move aside, in words. */
  uncaptured(): Promise<string[]> {
    return this.#inTurn(async () => {
      const site = await this.#site();
      return site ? (await this.#capture(site)).uncaptured : [];
    });
  }

  /** Calls `runSetup` unless it has succeeded here with this command and these manifests, and its files are there. */
  ensureSetup(command: string, runSetup: () => Promise<boolean>): Promise<boolean> {
    return this.#inTurn(async () => {
      const site = await this.#readySite();
      const key = await setupKey(site, command);
      if (site.state.setup.key === key && (await isSetupIntact(site))) return true;
      if (site.state.disposable) await scrubFolder(site);
      const state = { ...site.state, setup: await beforeSetup(site) };
      await this.#save(state);
      let passed = false;
      try {
        passed = await runSetup();
      } finally {
        await restoreSettings(site);
        await this.#save({ ...state, setup: await afterSetup({ ...site, state }, passed ? key : null) });
      }
      return passed;
    });
  }

  /** Where setup last ran, and whether it made what looks like a build of that commit's code. */
  async lastSetup(): Promise<{ commit: string | undefined; builds: boolean }> {
    const setup = (await this.#state())?.setup;
    return { commit: setup?.commit, builds: setup?.roots.some(isBuildFolder) ?? false };
  }

  /** For the check's workspace: removes all that is untracked, but build caches and what setup and `.worktreeinclude` brought. */
  scrub(): Promise<void> {
    return this.#inTurn(async () => {
      const site = await this.#readySite();
      if (!site.state.disposable) await this.#save({ ...site.state, disposable: true });
      await scrubFolder(site);
    });
  }

  /** Without `discard`, a folder that holds work which no snapshot has saved stays where it is. */
  remove({ discard }: { discard: boolean }): Promise<{ kept: string | null }> {
    return this.#inTurn(async () => {
      if (!discard && (await this.#holdsWork())) return { kept: this.folder };
      if (await entryAt(this.#options.stateFolder)) await writeWhole(this.#stateFile, unsettled);
      await removeAll(this.folder);
      await removeAll(this.#options.stateFolder);
      return { kept: null };
    });
  }

  /** Captures the files, and keeps the index of that capture as the one that a later reset starts from. */
  #captureAsSaved(site: Site): ReturnType<typeof captureFiles> {
    return this.#capture(site, async (files, tree) => {
      await removeAll(this.#savedFiles(site.state.saved.tree).index);
      await rename(files.index, this.#savedFiles(tree).index);
    });
  }

  /** Saves what is unsaved. The folder is `safe` to overwrite if nothing of worth is left in it alone. */
  async #secure(site: Site | null): Promise<{ safe: boolean; rescued?: string }> {
    if (!site) return { safe: !(await this.#isForeign()) };
    if (site.state.disposable) return { safe: true };
    const captured = await captureFiles(site).catch(() => null);
    if (!captured) return { safe: false };
    const safe = captured.uncaptured.length === 0;
    if (captured.tree === site.state.saved.tree || captured.tree === site.state.start.tree) return { safe };
    const name = basename(this.#options.stateFolder);
    const rescued = this.result.workRef("member", name, Date.now());
    await this.#keep(site, captured.tree, rescued, `Save what was left in ${name}\n`);
    return { safe, rescued };
  }

  async #keep({ repository, state }: Site, tree: string, ref: string, message: string): Promise<string> {
    const known = tree === state.saved.tree ? state.saved.commit : null;
    const commit = known ?? (await repository.commit(tree, [state.start.commit], message));
    await this.result.keep(ref, commit);
    return commit;
  }

  /** Always starts from the index of the reset, so a file that has since become ignored drops out again. */
  #capture(site: Site, then?: (files: Worktree, tree: string) => Promise<void>): Promise<Captured> {
    return this.#files
      .withCopy(async (files) => {
        const captured = await captureFiles({ ...site, files });
        await then?.(files, captured.tree);
        return captured;
      })
      .catch((cause: unknown) => {
        const message = `No snapshot could be made, so the work is only in ${this.folder}. ${messageOf(cause)}`;
        throw new Problem("unavailable", message, { cause });
      });
  }

  async #holdsWork(): Promise<boolean> {
    const site = await this.#site();
    if (!site) return this.#isForeign();
    if (site.state.disposable) return false;
    const captured = await this.#capture(site).catch(() => null);
    return !captured || captured.uncaptured.length > 0 || captured.tree !== site.state.saved.tree;
  }

  /** Whether something is at the path of which the runner has no record. */
  async #isForeign(): Promise<boolean> {
    const entry = await entryAt(this.folder);
    if (!entry || (await readPlain(this.#stateFile)) === unsettled) return false;
    return !entry.isDirectory() || (await readdir(this.folder)).length > 0;
  }

  async #moveAside(): Promise<string> {
    let n = 1;
    while (await entryAt(`${this.folder}.kept-${n}`)) n++;
    await rename(this.folder, `${this.folder}.kept-${n}`);
    return `${this.folder}.kept-${n}`;
  }

  /** Null unless a finished reset left a folder that is still there. */
  async #site(): Promise<Site | null> {
    const { result, base } = this.#options;
    const state = await this.#state();
    if (!state || !(await entryAt(this.folder))?.isDirectory() || !(await entryAt(this.#files.index))) return null;
    const baseRules = await ignoreRulesOf(result.repository, base, result.stateFolder);
    return { ...this.#place(), atReset: this.#files, baseRules, state };
  }

  #place(): Place {
    return { repository: this.result.repository, files: this.#files, sharedFolder: this.result.stateFolder };
  }

  /** Seen through the index of the last snapshot, if that is still there, so that no file is recorded twice. */
  async #siteAsSaved(): Promise<Site | null> {
    const site = await this.#site();
    const files = site && this.#savedFiles(site.state.saved.tree);
    if (!site || !files || !(await entryAt(files.index))) return site;
    return { ...site, files, state: { ...site.state, indexTree: site.state.saved.tree } };
  }

  #savedFiles(tree: string): Worktree {
    return new Worktree(this.result.repository, this.folder, `${this.#files.index}.of-${tree}`);
  }

  async #readySite(): Promise<Site> {
    const site = await this.#site();
    if (!site) throw new Problem("unavailable", `The workspace ${this.folder} is missing or was only half made.`);
    return site;
  }

  async #state(): Promise<WorkspaceState | null> {
    return JSON.parse((await readPlain(this.#stateFile)) ?? unsettled);
  }

  #save(state: WorkspaceState): Promise<void> {
    return writeWhole(this.#stateFile, JSON.stringify(state));
  }

  /** A periodic snapshot may come at any moment, so calls wait for one another. */
  #inTurn<T>(step: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(() => this.result.repository.refreshDrivers()).then(step);
    this.#queue = done.catch(() => {});
    return done;
  }
}
