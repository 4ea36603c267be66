import { findTask } from "../../board/records.ts";
import {
  type KeptWork,
  recordRescue,
  recordWork,
  releaseEdits,
  unsubmittedEdits,
} from "../../board/tasks/kept-work.ts";
import { isRemoteAway } from "../../git/remote.ts";
import type { Carried, Reset, Workspace } from "../../git/workspace/workspace.ts";
import { messageOf } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Task, Work } from "../../model/task.ts";
import { prompt } from "../../prompts/prompt.ts";
import { type Executor, openExecutor } from "../commands/executor.ts";
import type { Runner } from "../context.ts";

/** What a folder needs to know of its member. */
interface Owner {
  readonly runner: Runner;
  readonly name: string;
  readonly token: string;
  readonly pooled: boolean;
  readonly identity: { mode: PermissionMode; profile: Profile | null };
}

/**
 * Where a member works: its workspace, the shell that is open there, and the edits that it has made outside any task.
 * No work is destroyed: whatever the workspace holds goes to a ref before a reset, and the board is told which.
 */
export class MemberFolder {
  /** Null unless the member works in a workspace of its own. */
  workspace: Workspace | null = null;
  executor: Executor | null = null;
  /** For a subordinate, the folder of the caller in whose workspace it works. */
  sharedFrom: MemberFolder | null = null;
  /** Saved edits that belong to no task, and that the workspace still holds. */
  edits: Work | null = null;
  readonly #owner: Owner;
  /** The tip at which the workspace stands. Null if it may hold an attempt's work. */
  #atTip: string | null = null;
  #damaged = false;
  /** The commit of the edits that an isolated subordinate last gave its caller. */
  #handedUp: string | null = null;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  get path(): string {
    return this.executor?.folder ?? this.#owner.runner.team.folder;
  }

  get isSandboxed(): boolean {
    return this.#owner.runner.settings.sandboxed && !!this.executor?.shell.confinement;
  }

  /** Opens a shell in `folder`, to work on `task` or on none. */
  enter(folder: string, task: Task | null): Promise<Executor> {
    return this.#open({ folder, task: task?.id ?? null, borrowed: !this.workspace && task?.workspace !== "scratch" });
  }

  /** Opens a shell where `caller` works, and on its task. */
  share(caller: MemberFolder): Promise<Executor> {
    const { executor, workspace, path } = caller;
    this.sharedFrom = caller.sharedFrom ?? caller;
    return this.#open(executor ?? { folder: workspace?.folder ?? path, task: null, borrowed: !workspace });
  }

  /** Keeps the shell that is open, if that will do. */
  async #open({ folder, task, borrowed }: Pick<Executor, "folder" | "task" | "borrowed">): Promise<Executor> {
    const { runner, name, token, identity } = this.#owner;
    const { mode, profile } = identity;
    const open = this.executor;
    if (open?.folder === folder && open.task === task && open.mode === mode) return open;
    await this.closeShell();
    this.executor = await openExecutor(runner, { name, task, folder, borrowed, mode, profile, token });
    return this.executor;
  }

  async closeShell(): Promise<void> {
    const open = this.executor;
    this.executor = null;
    await open?.shell.close();
  }

  /** Has the workspace made anew before its next use, since a process that died or hung may have left it half done. */
  markDamaged(): void {
    this.#damaged = true;
  }

  /** The workspace's files are an attempt's, and no longer the tip with the member's own edits. */
  leaveTip(): void {
    this.#atTip = null;
  }

  /** Makes the workspace hold `base`, with the carried changes on top. */
  async reset(workspace: Workspace, base: string, carried: Carried): Promise<Reset> {
    const { runner, name: member } = this.#owner;
    const reset = await workspace.reset(base, { ...carried, fresh: this.#damaged });
    this.#damaged = false;
    const rescue = { member, folder: workspace.folder, ref: reset.rescued, movedTo: reset.kept };
    if (reset.rescued || reset.kept) await runner.write((tx, team) => recordRescue(tx, team.name, rescue));
    return reset;
  }

  /** Brings the workspace to the tip, with the member's edits. `obstacles` says in words what kept it from moving. */
  async followTip(member: Member): Promise<{ moved: boolean; obstacles: string[] }> {
    const { team, result } = this.#owner.runner;
    const { tip } = team;
    const { workspace } = this;
    const stays = { moved: false, obstacles: [] };
    if (!workspace || tip === null || (this.#atTip === tip && !this.#damaged)) return stays;
    if (this.#atTip === null) {
      // The workspace was last used for an attempt, or by another runner.
      const start = !this.#damaged && (await workspace.startedFrom());
      if (start && (await this.#isLanding(member))) {
        // The member goes on seeing what it submitted until that has landed.
        this.#atTip = start;
        return stays;
      }
      this.edits ??= await this.recordedEdits();
    } else {
      await this.saveEdits();
      // What an isolated subordinate hands up must hold nothing but its own changes.
      if (!this.#damaged && this.edits && member.isolated) return stays;
      const obstacles = this.#damaged ? [] : await this.#obstacles(workspace, tip);
      if (obstacles.length > 0) return { moved: false, obstacles };
    }
    const carry = this.edits?.commit;
    await result?.fetch(carry ? [tip, carry] : [tip]);
    await this.reset(workspace, tip, { carry });
    this.#atTip = tip;
    return { moved: true, obstacles: [] };
  }

  async #isLanding({ team, task, name }: Member): Promise<boolean> {
    const last = task === null ? undefined : await this.#owner.runner.read((reader) => findTask(reader, team, task));
    return last?.status === "landing" && last.owner === name;
  }

  /** What a move to `tip` would lose: files that no snapshot can take, and edits that conflict with it. */
  async #obstacles(workspace: Workspace, tip: string): Promise<string[]> {
    const { result } = workspace;
    const uncaptured = await workspace.uncaptured();
    if (!this.edits || uncaptured.length > 0) return uncaptured;
    await result.fetch([tip]);
    const { tree, conflicts } = await result.repository.apply(tip, this.edits.commit);
    if (tree === (await result.repository.treeOf(tip))) await this.releaseEdits();
    return conflicts.map((path) => `a conflicting edit in ${path}`);
  }

  /** The edits that the board has on record for the member since its last task. */
  async recordedEdits(): Promise<Work | null> {
    const { runner, name } = this.#owner;
    const ref = await runner.read((reader) => unsubmittedEdits(reader, runner.team.name, name));
    const commit = ref && (await runner.result?.repository.resolve(ref));
    return commit ? { commit, ref } : null;
  }

  /** Saves what a named member has changed while it held no task. The edits stay in its workspace. */
  async saveEdits(): Promise<void> {
    const { pooled, identity } = this.#owner;
    if (!pooled && identity.mode !== "read-only") await this.snapshotEdits();
  }

  async snapshotEdits(): Promise<void> {
    const { runner, name } = this.#owner;
    const workspace = this.workspace;
    if (!workspace) return;
    const ref = this.edits?.ref ?? workspace.result.workRef("member", name, Date.now());
    try {
      if (!(await workspace.isDirty())) return;
      const { commit, changed } = await workspace.snapshot(ref, `Edits by ${name}\n`);
      if (changed) this.edits = { commit, ref };
      else await this.releaseEdits();
    } catch (error) {
      this.edits = (await workAfterFailedSave(runner, ref, error)) ?? this.edits;
    }
  }

  /** The member moves on from edits that it never submitted, and the board is told where they are. */
  async abandonEdits(): Promise<void> {
    const work = this.edits;
    this.edits = null;
    if (work) await recordKeptWork(this.#owner.runner, { work, member: this.#owner.name, attempt: null });
  }

  /** The edits have been submitted or undone, so their ref can go. */
  async releaseEdits(): Promise<void> {
    const { runner, name } = this.#owner;
    const ref = this.edits?.ref;
    if (!ref) return;
    this.edits = null;
    // A ref that stays behind does no harm.
    await runner
      .write((tx, team) => releaseEdits(tx, team.name, name, ref))
      .then(() => runner.result?.drop(ref))
      .catch(() => {});
  }

  /** Records an isolated subordinate's edits for its caller. Returns the words that tell the caller how to take them. */
  async handUp(work: Work): Promise<string> {
    await recordKeptWork(this.#owner.runner, { work, member: this.#owner.name, attempt: null });
    const earlier = this.#handedUp;
    this.#handedUp = work.commit;
    return prompt("briefs#isolated", { commit: work.commit, earlier });
  }

  async remove(): Promise<void> {
    await this.closeShell();
    await this.workspace?.remove({ discard: false });
    this.#atTip = null;
  }

  /** Saves what the member leaves behind when this runner stops running it. */
  async close(): Promise<void> {
    if (this.#atTip !== null) await this.saveEdits();
    await this.abandonEdits();
  }
}

/** Tells the board of saved work. If that fails, the runner tries again when it has joined anew. */
export async function recordKeptWork(runner: Runner, kept: KeptWork): Promise<void> {
  const later = (): void => void runner.run.unrecorded.set(kept.work.ref, kept);
  // The work may not have reached the remote either.
  if (runner.departure?.why === "lost") return later();
  await runner.write((tx, team) => recordWork(tx, team.name, kept)).catch(later);
}

/** Tries once more if `save` fails. Work that is not saved is paid for again, so one killed git must not decide that. */
export function retryOnce<T>(save: () => Promise<T>): Promise<T> {
  return save().catch((error) => (isRemoteAway(error) ? Promise.reject(error) : save()));
}

/** Warns of a failed save. If only the push failed, the work is on its ref in this clone, and is returned. */
export async function workAfterFailedSave(runner: Runner, ref: string, error: unknown): Promise<Work | null> {
  runner.warn(messageOf(error));
  const commit = await runner.result?.repository.resolve(ref).catch(() => null);
  return commit ? { commit, ref } : null;
}
