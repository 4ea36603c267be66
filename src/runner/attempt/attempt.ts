import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { plainFolderOf } from "../../actions/places.ts";
import { omittedOf, saveWork } from "../../actions/work.ts";
import type { Agent } from "../../agents/agent.ts";
import { recordCommands } from "../../board/acceptance/verdicts.ts";
import { attemptsOf } from "../../board/records.ts";
import { type Claim, type Ticket, ticketOf } from "../../board/tasks/claims.ts";
import { lastAttemptIn, recordFolder, recordUnpushed } from "../../board/tasks/kept-work.ts";
import type { Begun } from "../../board/tasks/starts.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import { type Attempt, isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { isBranchWork, type Task, type Work } from "../../model/task.ts";
import type { Executor } from "../commands/executor.ts";
import { setUpWorkspace } from "../commands/run.ts";
import { assertDiskSpace } from "../faults.ts";
import { guessedBase } from "../landing/candidates.ts";
import { type Ending, handleEnding } from "../member/ending.ts";
import { recordKeptWork, retryOnce, workAfterFailedSave } from "../member/folder.ts";
import type { Operation } from "../member/operation.ts";
import type { HeldAttempt, MemberSession } from "../member/session.ts";
import type { AttemptTurn } from "./agent.ts";
import type { Preparation } from "./brief.ts";
import { refuseForbiddenCommands, runCommand } from "./command.ts";
import type { Verification } from "./verification.ts";

/** For each job: the role that gives the member its instructions and tools, and the tool that hands the attempt in. */
const jobs = {
  work: { role: null, submitTool: "task_submit" },
  plan: { role: "planner", submitTool: "plan_submit" },
  review: { role: "reviewer", submitTool: "task_review" },
  verify: { role: "verifier", submitTool: "verdict_submit" },
} as const;

/**
 * One attempt at a task, from its claim until it is handed in or given back. Its agent or its command hands it in by
 * calling an action: for work, that is `task.submit` in `actions/tasks/submit.ts`.
 */
export class RunningAttempt implements HeldAttempt {
  readonly ticket: Ticket;
  readonly submitTool: string;
  verification: Verification | null = null;
  handingIn = false;
  readonly #session: MemberSession;
  readonly #attempt: Attempt;
  /** Set once the workspace holds this attempt's files, and not those of the attempt before. */
  #workspace: Workspace | null = null;
  /** Kept for an agent that takes over in the middle of the attempt, and has to be briefed again. */
  #preparation: Preparation = {};
  #toolCallsAfterSubmit = 0;

  constructor(session: MemberSession, attempt: Attempt) {
    this.#session = session;
    this.#attempt = attempt;
    this.ticket = ticketOf(attempt);
    this.submitTool = jobs[attempt.job].submitTool;
  }

  /** Prepares a folder, has the agent or the command work in it, and then saves the work and tells the board. */
  async run(operation: Operation, { member, claim, choice, base: tip, guesses }: Begun): Promise<void> {
    const session = this.#session;
    const { runner } = session;
    const { task, attempt } = claim;
    const agent = choice && runner.agents.agentOf(choice);
    session.actAs(jobs[attempt.job].role ?? (task.run ? "command" : member.role), member, task);
    // The attempt starts from the tip, merged with those of its prerequisites that are still in the landing queue.
    const base = tip && (await guessedBase(runner, tip, guesses));
    const executor = await this.#prepare(task, base, operation.signal);

    let ending: Ending | null = null;
    if (attempt.job === "work") ending = await refuseForbiddenCommands(session, executor, task, operation.signal);
    if (attempt.job === "verify") ending = await this.#runCriteria(operation.signal);
    ending ??= agent
      ? await this.#takeTurn(operation, { member, claim, agent, executor, isFirst: true })
      : await runCommand(session, operation, executor, task, this.#preparation);
    // If the attempt is over, this calls `close`. If it is not, the scheduler calls `resume` when there is a reason to.
    await handleEnding(session, operation, ending);
  }

  /** A later turn of the same attempt: after mail, a reminder, or a provider's outage. */
  async resume(operation: Operation, member: Member, claim: Claim, agent: Agent): Promise<void> {
    const session = this.#session;
    session.actAs(jobs[claim.attempt.job].role ?? member.role, member, claim.task);
    const executor = await session.folder.enter(claim.attempt.folder ?? session.folder.path, claim.task);
    const ending = await this.#takeTurn(operation, { member, claim, agent, executor, isFirst: false });
    await handleEnding(session, operation, ending);
  }

  // Prepare

  /** Makes the attempt's folder ready: the base commit, the task's earlier work on top of it, then `setup`. */
  async #prepare(task: Task, base: string | null, signal: AbortSignal): Promise<Executor> {
    const { runner, folder, name, pooled } = this.#session;
    // A planner only looks at the team's code, wherever the task is to be done, and needs no `setup` for that.
    const plans = this.#attempt.job === "plan";
    const plainFolder = plans ? null : plainFolderOf(runner.installation, runner.team, task);
    const workspace = plainFolder ? null : runner.workspace(name);
    const path = workspace?.folder ?? plainFolder ?? runner.team.folder;
    await assertDiskSpace(runner);
    await folder.abandonEdits();
    if (!pooled) this.#preparation.setAside = (await folder.recordedEdits())?.commit;
    folder.workspace = workspace;
    folder.leaveTip();
    this.#session.hops = 0;

    if (workspace && base) await this.#checkOut(workspace, task, base);
    else if (plainFolder && task.workspace === "scratch") await mkdir(path, { recursive: true });
    else if (!existsSync(path)) throw new Problem("invalid", `its folder ${path} does not exist.`);
    await runner.write((tx) => recordFolder(tx, this.ticket, { folder: path, base: workspace && base }));
    this.#workspace = workspace;

    const executor = await folder.enter(path, task);
    if (!plans) this.#preparation.setupFailure = (await setUpWorkspace(runner, workspace, executor, signal))?.output;
    return executor;
  }

  async #checkOut(workspace: Workspace, task: Task, base: string): Promise<void> {
    const { folder } = this.#session;
    const carry = await this.#workToCarry(workspace, task);
    // What `setup` made may be a build of other code than that which the verifier is to judge.
    if (this.#attempt.job === "verify" && ((await workspace.lastSetup()).commit ?? base) !== base) folder.markDamaged();
    await workspace.result.fetch([base]);
    const { conflicts } = await folder.reset(workspace, base, { carry, isBranch: isBranchWork(task, carry) });
    Object.assign(this.#preparation, { base, carried: carry, conflicts });
  }

  /** The commit whose changes go on top of the base: the task's work so far, which is also what a reviewer judges. */
  async #workToCarry(workspace: Workspace, task: Task): Promise<string | undefined> {
    const { runner, name } = this.#session;
    const { job } = this.#attempt;
    if (job === "plan" || job === "verify") return undefined;
    if (job === "work" && task.run) {
      // A command starts afresh each time, unless a person has taken its task over and left work.
      const work = task.work && (await runner.read((reader) => attemptsOf(reader, task))).findLast(isByHand)?.work;
      if (work) await workspace.result.fetch([work.commit]);
      return work?.commit;
    }
    const work = (job === "work" && (await this.#saveLeftovers(workspace, task))) || task.work;
    if (!work || !runner.team.remote || (await workspace.result.fetchWork(work))) return work?.commit;
    // Another machine made this work, and could not push it. It stays there, and is done again.
    if (job === "review") throw new Problem("invalid", `the work to be reviewed is no longer on ${work.ref}.`);
    await runner.write((tx) => recordUnpushed(tx, task, name, work));
    return undefined;
  }

  /** Saves what the member's last attempt at this same task could not save, because a disk was full. */
  async #saveLeftovers(workspace: Workspace, task: Task): Promise<Work | null> {
    const { runner, name: member } = this.#session;
    if (task.conversation?.member !== member) return null;
    const last = await runner.read((reader) => lastAttemptIn(reader, task.team, workspace.folder));
    if (last?.task !== task.id || last.job !== "work" || last.submittedAt !== null) return null;
    // If the files cannot be saved now either, the reset moves them aside.
    if (!(await workspace.isDirty().catch(() => false))) return null;
    const { work } = await saveWork(workspace, this.#attempt);
    if (work) await recordKeptWork(runner, { work, member, attempt: this.#attempt.id });
    return work;
  }

  // Work. The code for verifiers and agents is loaded on first use, since a batch of commands needs none of it.

  /** A verification begins with the criteria that have commands. If those leave nothing to a verifier, it ends there. */
  async #runCriteria(signal: AbortSignal): Promise<Ending | null> {
    this.verification = new (await import("./verification.ts")).Verification(this.#session, this.ticket);
    const judgements = await this.verification.runCriteria(signal);
    // The write may end the attempt, and the scheduler must not take that for someone else's doing.
    this.handingIn = true;
    this.handingIn = await this.#session.write((tx, team) => recordCommands(tx, team, this.ticket, judgements));
    if (this.handingIn) return { stop: "handed-in" };
    this.#preparation.diff = await this.verification.diff();
    return null;
  }

  async #takeTurn(operation: Operation, turn: AttemptTurn): Promise<Ending> {
    const { takeAttemptTurn } = await import("./agent.ts");
    return takeAttemptTurn(this.#session, operation, turn, this.#preparation);
  }

  /** Mail to a task reaches whoever works on it or plans it, and never its judges. */
  get mailTask(): string | null {
    const { job, task } = this.#attempt;
    return (job === "work" || job === "plan") && !this.handingIn ? task : null;
  }

  /** A pool worker that has handed in its task can do nothing more that would land, so it gets only a few more calls. */
  allowsToolCall(): boolean {
    const { pooled, operation } = this.#session;
    const handedIn = pooled && this.handingIn && operation?.calls.size === 0;
    return !handedIn || ++this.#toolCallsAfterSubmit <= limits.lateCalls;
  }

  // Save

  /** Saves the work so far if there is any, so that a machine that is lost for good takes little with it. */
  async checkpoint(): Promise<void> {
    if (this.#attempt.job === "work" && (await this.#workspace?.isDirty().catch(() => false))) await this.#save();
  }

  /** Ends what the attempt has left running, and saves the work that it has not handed in. */
  async close(): Promise<void> {
    const session = this.#session;
    const { folder } = session;
    if (session.pooled) await session.closeConversation();
    await folder.closeShell();
    // If the member submitted its own edits as this task, the task's ref has them now.
    if (this.handingIn) await folder.releaseEdits();
    if (this.#attempt.job !== "work") {
      // A planner's or a judge's changes are experiments. If this fails, the next reset saves them, which does no harm.
      await this.#workspace?.forgetChanges().catch(() => {});
    } else if (!this.handingIn) {
      await this.#save();
    } else if (this.#workspace && this.#toolCallsAfterSubmit > 0) {
      // What the agent changed after its submission will not land, but is kept.
      await folder.snapshotEdits();
      await folder.abandonEdits();
    }
    this.#workspace = null;
  }

  /** Gives the files to the task, for its next attempt to go on from. */
  async #save(): Promise<void> {
    const { runner, name: member } = this.#session;
    const { id, task } = this.#attempt;
    const workspace = this.#workspace;
    if (!workspace || this.handingIn) return;
    const work = await retryOnce(() => saveWork(workspace, this.#attempt)).then(
      (saved) => {
        const omitted = omittedOf(task, saved);
        if (omitted) runner.warn(`In ${workspace.folder}, ${omitted}`);
        return saved.work;
      },
      (error) => workAfterFailedSave(runner, workspace.result.workRef("task", task, id), error),
    );
    if (work) await recordKeptWork(runner, { work, member, attempt: id });
  }
}
