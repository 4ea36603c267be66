import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { fireHooks, taskInput } from "../../actions/hooks.ts";
import { plainFolderOf } from "../../actions/places.ts";
import { diffBetweenRounds } from "../../actions/tasks/reviewing.ts";
import { omittedOf, saveWork } from "../../actions/work.ts";
import type { Agent } from "../../agents/agent.ts";
import { recordCommands } from "../../board/acceptance/verdicts.ts";
import { attemptsOf } from "../../board/records.ts";
import { lastRejected } from "../../board/tasks/advance.ts";
import { choicesOf } from "../../board/tasks/choices.ts";
import { type Claim, type Ticket, ticketOf } from "../../board/tasks/claims.ts";
import { lastAttemptIn, recordFolder, recordUnpushed } from "../../board/tasks/kept-work.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import { isByHand } from "../../model/attempt.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import type { Member } from "../../model/member.ts";
import { isRacer } from "../../model/races.ts";
import { isBranchWork, type Work } from "../../model/task.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Executor } from "../commands/executor.ts";
import { setUpWorkspace } from "../commands/run.ts";
import { assertDiskSpace } from "../faults.ts";
import { guessedBase } from "../landing/candidates.ts";
import { type Ending, settle } from "../member/ending.ts";
import { keptLocally, record, twice } from "../member/folder.ts";
import type { Operation } from "../member/operation.ts";
import type { HeldAttempt, MemberSession } from "../member/session.ts";
import { takeTurn } from "../member/turn.ts";
import type { Preparation } from "./brief.ts";
import { runCommand, vetCommands } from "./command.ts";
import { type Kind, kindOf } from "./kinds.ts";
import { planContext } from "./plan-context.ts";
import { Verification } from "./verification.ts";

/** A task that the scheduler has just given to a member. */
export interface Assignment {
  member: Member;
  claim: Claim;
  /** Null if the task is a command. */
  agent: Agent | null;
  /** The commit to start from. Null in a team that has no repository. */
  base: string | null;
  /** The prerequisites' submissions that have not landed, and that the attempt starts from too. */
  guesses: Claim[];
}

/**
 * One attempt at a task, from its claim until it is handed in or given back. Its agent or its command hands it in by
 * calling an action: for work, that is `task.submit` in `actions/tasks/submit.ts`.
 */
export class RunningAttempt implements HeldAttempt {
  readonly ticket: Ticket;
  readonly verification: Verification | null;
  handingIn = false;
  readonly #session: MemberSession;
  readonly #id: number;
  readonly #kind: Kind;
  /** Set once the workspace holds this attempt's work, and not that of the one before. */
  #workspace: Workspace | null = null;
  /** The same for an attempt that only plans or judges, and whose changes are experiments. */
  #lookedAt: Workspace | null = null;
  /** Kept for an agent that takes over in the middle of the attempt, and has to be briefed again. */
  #preparation: Preparation = {};
  #toolCallsAfterSubmit = 0;

  constructor(session: MemberSession, claim: Claim) {
    this.#session = session;
    this.#id = claim.attempt.id;
    this.#kind = kindOf(claim);
    this.ticket = ticketOf(claim.attempt);
    this.verification = claim.attempt.job === "verify" ? new Verification(session, this.ticket) : null;
  }

  /** Prepares a folder, has the agent or the command work in it, and then saves the work and tells the board. */
  async run(operation: Operation, { member, claim, agent, base: tip, guesses }: Assignment): Promise<void> {
    const session = this.#session;
    const { task } = claim;
    session.actAs(this.#kind.role ?? member.role, member, task);
    const base = tip && (await guessedBase(session.runner, tip, guesses));
    const { executor, preparation } = await this.#prepare(claim, base, operation.signal);
    if (isRacer(task, claim.attempt)) preparation.racer = claim.attempt.profile;
    if (claim.attempt.job === "review") preparation.choices = await this.#choices(claim, base);
    this.#preparation = preparation;
    const refusal = this.#kind.doesTask ? await vetCommands(session, executor, task, operation.signal) : null;
    const ending =
      refusal ??
      (await this.#runCriteria(preparation, operation.signal)) ??
      (agent
        ? await this.#takeTurn(operation, { member, claim, agent, executor }, preparation)
        : await runCommand(session, operation, executor, task, preparation));
    // If the attempt is over, this calls `close`. If it is not, the scheduler calls `resume` when there is a reason to.
    await settle(session, operation, ending);
  }

  /** A later turn of the same attempt: after mail, a reminder, or a provider's outage. */
  async resume(operation: Operation, member: Member, claim: Claim, agent: Agent): Promise<void> {
    const session = this.#session;
    const { folder } = session;
    const { task, attempt } = claim;
    session.actAs(this.#kind.role ?? member.role, member, task);
    const borrowed = !folder.workspace && task.workspace !== "scratch";
    const executor = await folder.enter(attempt.folder ?? folder.path, task.id, borrowed);
    await settle(session, operation, await this.#takeTurn(operation, { member, claim, agent, executor }, null));
  }

  // Prepare

  /** Makes the attempt's folder ready: the base commit, the task's earlier work on top of it, then `setup`. */
  async #prepare(
    claim: Claim,
    base: string | null,
    signal: AbortSignal,
  ): Promise<{ executor: Executor; preparation: Preparation }> {
    const { runner, folder, name, pooled, inbox } = this.#session;
    const { task } = claim;
    const { inTaskFolder, doesTask } = this.#kind;
    const plainFolder = inTaskFolder ? plainFolderOf(runner.installation, runner.team, task) : null;
    const workspace = plainFolder ? null : runner.workspace(name);
    const path = workspace?.folder ?? plainFolder ?? runner.team.folder;
    const isScratch = task.workspace === "scratch";
    await assertDiskSpace(runner);
    await folder.abandonEdits();
    const preparation: Preparation = { setAside: pooled ? undefined : (await folder.keptEdits())?.commit };
    folder.use(workspace);
    folder.leaveTip();
    inbox.endChain();

    if (workspace && base) Object.assign(preparation, await this.#checkOut(workspace, claim, base));
    else if (plainFolder && isScratch) await mkdir(path, { recursive: true });
    else if (!existsSync(path)) throw new Problem("invalid", `its folder ${path} does not exist.`);
    await runner.write((tx) => recordFolder(tx, this.ticket, { folder: path, base: workspace && base }));
    this.#workspace = doesTask ? workspace : null;
    this.#lookedAt = doesTask ? null : workspace;

    const executor = await folder.enter(path, task.id, !workspace && !isScratch);
    if (inTaskFolder) preparation.setupFailure = (await setUpWorkspace(runner, workspace, executor, signal))?.output;
    return { executor, preparation };
  }

  async #checkOut(workspace: Workspace, claim: Claim, base: string): Promise<Preparation> {
    const { runner, folder } = this.#session;
    const { startsWith } = this.#kind;
    const carried =
      startsWith === "base" ? await this.#workByHand(workspace, claim) : await this.#earlierWork(workspace, claim);
    // What `setup` made may be a build of other code than that which the verifier is to judge.
    const setUpAt = claim.attempt.job === "verify" ? (await workspace.lastSetup()).commit : undefined;
    if (setUpAt && setUpAt !== base) folder.markDamaged();
    const isBranch = isBranchWork(claim.task, carried);
    if (runner.team.remote) await workspace.result.fetch([base]);
    const { conflicts } = await folder.reset(workspace, base, { carry: carried, isBranch });
    if (!carried || startsWith !== "submission") return { carried, conflicts };
    const earlier = isBranch ? undefined : (await runner.read((reader) => lastRejected(reader, claim.task)))?.commit;
    return {
      diff: await workspace.result.repository.diffOfWork(carried, { since: isBranch ? base : undefined }),
      sinceReview: earlier ? await diffBetweenRounds(workspace.result, earlier, carried) : undefined,
    };
  }

  /** The submissions that the reviewer of a race chooses among. */
  async #choices({ task }: Claim, tip: string | null): Promise<Preparation["choices"]> {
    const { runner } = this.#session;
    const { result } = runner;
    const choices: Preparation["choices"] = [];
    for (const choice of await runner.read((reader) => choicesOf(reader, task))) {
      const { work } = choice;
      const isThere = result && tip && work && (await result.fetchWork(work));
      choices.push({ ...choice, diff: isThere ? await result.repository.diffOfWork(work.commit) : "" });
    }
    return choices;
  }

  /** A command starts afresh each time, but from what a person left who had taken its task over. */
  async #workByHand({ result }: Workspace, { task }: Claim): Promise<string | undefined> {
    if (!this.#kind.doesTask || task.work === null) return undefined;
    const work = (await this.#session.runner.read((reader) => attemptsOf(reader, task))).findLast(isByHand)?.work;
    if (work) await result.fetch([work.commit]);
    return work?.commit;
  }

  /** The commit that holds the task's work so far. Work that another machine could not push stays there, and is redone. */
  async #earlierWork(workspace: Workspace, claim: Claim): Promise<string | undefined> {
    const { runner, name } = this.#session;
    const work = (await this.#saveLeftovers(workspace, claim)) ?? claim.task.work;
    if (!work || !runner.team.remote || (await workspace.result.fetchWork(work))) return work?.commit;
    if (this.#kind.startsWith === "submission")
      throw new Problem("invalid", `the work to be reviewed is no longer on ${work.ref}.`);
    await runner.write((tx) => recordUnpushed(tx, claim.task, name, work));
    return undefined;
  }

  /** Saves what the member's last attempt at this same task could not save, because a disk was full. */
  async #saveLeftovers(workspace: Workspace, { task, attempt }: Claim): Promise<Work | null> {
    const { runner, name: member } = this.#session;
    if (!this.#kind.doesTask || task.conversation?.member !== member) return null;
    const last = await runner.read((reader) => lastAttemptIn(reader, task.team, workspace.folder));
    if (last?.task !== task.id || last.job !== "work" || last.submittedAt !== null) return null;
    // What no snapshot can take is moved aside by the reset.
    if (!(await workspace.isDirty().catch(() => false))) return null;
    const { work } = await saveWork(workspace.result, workspace, attempt);
    if (work) await record(runner, { work, member, attempt: attempt.id });
    return work;
  }

  // Brief and work

  /** A verification begins with the criteria that have commands. If those leave nothing to a verifier, it ends there. */
  async #runCriteria(preparation: Preparation, signal: AbortSignal): Promise<Ending | null> {
    if (!this.verification) return null;
    const judgements = await this.verification.runCriteria(signal);
    preparation.diff = await this.verification.diff();
    this.handingIn = true;
    this.handingIn = await this.#session.write((tx, team) => recordCommands(tx, team, this.ticket, judgements));
    return this.handingIn ? { stop: "handed-in" } : null;
  }

  /** The agent is briefed in the first turn, which is the one with a `preparation`, and again if it has lost its memory. */
  async #takeTurn(
    operation: Operation,
    { member, claim, agent, executor }: { member: Member; claim: Claim; agent: Agent; executor: Executor },
    preparation: Preparation | null,
  ): Promise<Ending> {
    const { runner, pooled } = this.#session;
    const { task, attempt } = claim;
    const { brief, doesTask, inTaskFolder } = this.#kind;
    // A judge must not share the author's conversation, and neither must a rival.
    const goesOn = (doesTask || attempt.job === "plan") && task.attempt === attempt.id;
    const ofTask = goesOn ? task.conversation : null;
    const plan = inTaskFolder ? await runner.read((reader) => planContext(reader, task)) : "";
    return takeTurn(this.#session, operation, {
      agent,
      executor,
      earlier: pooled && preparation ? ofTask : member.conversation,
      // A named member's instructions outlast its tasks, so it reads the plan with each brief.
      shared: pooled ? plan : "",
      brief: async (reader, fresh) => {
        if (!preparation && !fresh) return null;
        const text = await brief(reader, runner.settings, task, this.#preparation);
        return pooled || !plan ? text : `${plan}\n\n${text}`;
      },
    });
  }

  get mailTask(): string | null {
    return this.#kind.readsMail && !this.handingIn ? this.ticket.task : null;
  }

  get submitTool(): string {
    return this.#kind.submitTool;
  }

  async reminder({ task }: Claim): Promise<string> {
    const { team, settings, signal } = this.#session.runner;
    const hook = { team, settings, input: taskInput("TaskCompleted", task) };
    const refusal = this.#kind.doesTask ? await fireHooks(this.#session.context(signal), hook) : null;
    const values = { id: quote(task.id), tool: this.submitTool, refusal: quote(refusal?.message ?? "") };
    return prompt("notices#unsubmitted", values);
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
    if (await this.#workspace?.isDirty().catch(() => false)) await this.#save();
  }

  async close(): Promise<void> {
    const { folder, conversation, pooled } = this.#session;
    if (pooled) await conversation.close();
    await folder.closeShell();
    // If this fails, the next reset saves the experiments as if they were work, which does no harm.
    await this.#lookedAt?.forgetChanges().catch(() => {});
    // If the member submitted its own edits as this task, the task's ref has them now.
    if (this.handingIn) await folder.releaseEdits();
    await this.#save();
    if (this.#workspace && this.#toolCallsAfterSubmit > 0) {
      await folder.snapshotEdits();
      await folder.abandonEdits();
    }
    this.#workspace = null;
  }

  /** Gives what the attempt has not handed in to its task, for the next attempt to go on from. */
  async #save(): Promise<void> {
    const { runner, name: member } = this.#session;
    const [workspace, id, { task }] = [this.#workspace, this.#id, this.ticket];
    if (!workspace || this.handingIn) return;
    const work = await twice(() => saveWork(workspace.result, workspace, { id, task })).then(
      (saved) => {
        const omitted = omittedOf(task, saved);
        if (omitted) runner.warn(`In ${workspace.folder}, ${omitted}`);
        return saved.work;
      },
      (error) => keptLocally(runner, workspace.result.workRef("task", task, id), error),
    );
    if (work) await record(runner, { work, member, attempt: id });
  }
}
