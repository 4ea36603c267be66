import type { Agent } from "../agents/agent.ts";
import { remindLead, stopAsRequested } from "../board/members/roster.ts";
import { getMember } from "../board/records.ts";
import { claimOf } from "../board/tasks/claims.ts";
import type { Begun } from "../board/tasks/starts.ts";
import { leaseMember, releaseMember } from "../board/turns/turns.ts";
import { isProblem } from "../model/errors.ts";
import type { Member } from "../model/member.ts";
import type { Decision } from "../model/scheduler/decisions.ts";
import type { SessionState } from "../model/snapshot.ts";
import { awakeNow } from "../process/clock.ts";
import { prompt, quote } from "../prompts/prompt.ts";
import { RunningAttempt } from "./attempt/attempt.ts";
import type { Executor } from "./commands/executor.ts";
import { setUpWorkspace } from "./commands/run.ts";
import type { Runner } from "./context.ts";
import { endingOfError, handleEnding } from "./member/ending.ts";
import type { MemberFolder } from "./member/folder.ts";
import { Operation } from "./member/operation.ts";
import { MemberSession } from "./member/session.ts";
import type { Slots } from "./slots.ts";

type Job = (operation: Operation) => Promise<unknown>;

/** The members that one runner runs. The loop reads their states, and carries out the scheduler's decisions on them. */
export class Members {
  readonly #runner: Runner;
  readonly #sessions = new Map<string, MemberSession>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  get all(): MemberSession[] {
    return [...this.#sessions.values()];
  }

  startAttempt(begun: Begun): void {
    const session = this.#sessionOf(begun.member);
    const attempt = new RunningAttempt(session, begun.claim.attempt);
    session.attempt = attempt;
    this.#work(session, begun.member, (operation) => attempt.run(operation, begun));
  }

  /** Makes a new member's workspace ready at `commit`. If that fails, its first attempt tries again, and says why. */
  warmUp(member: Member, commit: string): void {
    const session = this.#sessionOf(member);
    const workspace = this.#runner.workspace(member.name);
    if (!workspace) return;
    const { folder } = session;
    session.actAs("worker", member, null);
    this.#occupy(session, async ({ signal }) => {
      try {
        folder.workspace = workspace;
        await folder.reset(workspace, commit, {});
        await setUpWorkspace(this.#runner, workspace, await folder.enter(workspace.folder, null), signal);
      } catch {
        folder.markDamaged();
      }
      await folder.closeShell();
    });
  }

  /** Starts what the scheduler has decided for one member. */
  carryOut(decision: Extract<Decision, { member: Member }>): unknown {
    const runner = this.#runner;
    const { member } = decision;
    if (decision.kind === "remind-lead") return runner.write((tx, team) => remindLead(tx, team, member.name));
    // Only these two can be for a member that this runner does not run yet.
    const isNew = decision.kind === "turn" || decision.kind === "stop";
    const session = isNew ? this.#sessionOf(member) : this.#sessions.get(member.name);
    if (!session) return;
    switch (decision.kind) {
      case "turn": {
        const agent = runner.agents.agentOf(decision.choice);
        return this.#work(session, member, (operation) => this.#takeTurn(session, operation, member, agent));
      }
      case "steer":
        return session.operation?.steering?.start();
      case "remind":
        if (session.reminder) session.remind(session.reminder.text);
        return runner.wake();
      case "halt":
        return session.operation?.halt({ stop: decision.why });
      // These two end what a member holds between two turns. "halt" does the same to a busy member.
      case "withdraw":
        return this.#occupy(session, (operation) => handleEnding(session, operation, { stop: "withdrawn" }));
      case "cancel":
        return this.#occupy(session, (operation) => handleEnding(session, operation, { stop: "cancelled" }));
      case "stop":
        return this.#occupy(session, async () => {
          await this.#lease(session);
          await this.#close(session);
          await session.write(stopAsRequested);
        });
      case "rest":
        return this.#occupy(session, () => this.#close(session).then(() => session.write(releaseMember)));
      case "release":
        return this.#occupy(session, () => this.#close(session));
    }
  }

  haltAll(): void {
    for (const { operation } of this.all) operation?.halt({ stop: "leaving" });
  }

  async closeAll(): Promise<void> {
    await Promise.all(this.all.map((session) => this.#close(session)));
  }

  states(): SessionState[] {
    return this.all.map((session) => {
      const { name, operation, attempt } = session;
      return {
        name,
        busy: operation !== null,
        token: attempt?.ticket.token ?? null,
        submitting: attempt?.handingIn ?? false,
        mailTask: session.mailbox.task,
        blockedOn: operation?.isBlocked ? { asks: [...operation.asks] } : null,
        asking: !!operation?.asks.size,
        preparing: operation !== null && session.folder.executor === null,
        lends: this.#lendsFolder(session),
        reminder: session.reminder?.state ?? null,
        idleMs: awakeNow() - session.idleSince,
      };
    });
  }

  submissionsUnderWay(): Promise<unknown>[] {
    return this.all.flatMap(({ attempt, operation }) => (attempt?.handingIn && operation ? [...operation.calls] : []));
  }

  // Turns on mail

  /** A turn on mail or on a reminder. It is part of the member's attempt, if the member still holds one. */
  async #takeTurn(session: MemberSession, operation: Operation, known: Member, agent: Agent): Promise<void> {
    const { runner, folder } = session;
    const member = known.runner === runner.id ? known : await this.#lease(session);
    const { attempt } = session;
    const claim = attempt && (await runner.read((reader) => claimOf(reader, member)));
    if (attempt && claim) return attempt.resume(operation, member, claim, agent);

    await session.closeAttempt();
    session.actAs(member.role, member, null);
    let executor: Executor;
    let notice: string | null = null;
    if (member.role === "subordinate" && !member.isolated) {
      executor = await folder.share((await this.#lenderFor(member)).folder);
    } else {
      const { moved, obstacles } = await this.#followTip(session, member);
      if (obstacles.length > 0) notice = prompt("notices#behind", { work: quote(obstacles.slice(0, 20).join("; ")) });
      const couldOnlyRead = folder.executor?.mode === "read-only";
      executor = await folder.enter(folder.workspace?.folder ?? runner.team.folder, null);
      if ((moved || couldOnlyRead) && executor.mode !== "read-only")
        await setUpWorkspace(runner, folder.workspace, executor, operation.signal);
    }
    const { takeTurn } = await import("./member/turn.ts");
    const request = { agent, executor, earlier: member.conversation, brief: async () => notice };
    await handleEnding(session, operation, await takeTurn(session, operation, request));
  }

  /** Brings a member's workspace to the tip, unless that would reset it under a subordinate. */
  async #followTip(session: MemberSession, member: Member): ReturnType<MemberFolder["followTip"]> {
    session.folder.workspace = this.#runner.workspace(session.name);
    return this.#lendsFolder(session) ? { moved: false, obstacles: [] } : session.folder.followTip(member);
  }

  /** Whether a subordinate is at work in this member's folder. */
  #lendsFolder({ folder }: MemberSession): boolean {
    return this.all.some((other) => other.folder.sharedFrom === folder && other.operation);
  }

  /** The member in whose folder a subordinate works. */
  async #lenderFor(subordinate: Member): Promise<MemberSession> {
    const caller = this.#sessions.get(subordinate.caller ?? "");
    if (caller?.folder.executor) return caller;
    // The caller has not had a turn since this runner began, so its folder is made ready here.
    let owner = subordinate;
    while (owner.caller !== null && !owner.isolated) {
      const { team, caller: name } = owner;
      owner = await this.#runner.read((reader) => getMember(reader, team, name));
    }
    const lender = this.#sessionOf(owner);
    if (!lender.operation && !lender.attempt) {
      lender.actAs(owner.role, owner, null);
      await this.#followTip(lender, owner);
    } else if (!lender.folder.executor) {
      lender.folder.workspace = this.#runner.workspace(owner.name);
    }
    return lender;
  }

  // Sessions

  #sessionOf(member: Member): MemberSession {
    const session: MemberSession =
      this.#sessions.get(member.name) ??
      new MemberSession(this.#runner, member, (attempt) => new RunningAttempt(session, attempt));
    this.#sessions.set(member.name, session);
    return session;
  }

  #lease({ team, name }: MemberSession): Promise<Member> {
    return this.#runner.write((tx) => leaseMember(tx, team, name, this.#runner.id));
  }

  async #close(session: MemberSession): Promise<void> {
    await session.close();
    this.#sessions.delete(session.name);
  }

  /** Runs a turn or a command. It takes a worker slot unless it is the lead's, and an error in it ends it like a failure. */
  #work(session: MemberSession, { role }: Member, job: Job): void {
    const guarded: Job = (operation) =>
      job(operation).catch(async (error) =>
        handleEnding(session, operation, await endingOfError(session, operation, error)),
      );
    this.#occupy(session, guarded, role === "lead" ? null : this.#runner.slots);
  }

  /** Runs `job` beside the loop. The member is busy until it ends. */
  #occupy(session: MemberSession, job: Job, slots: Slots | null = null): void {
    const operation = new Operation(slots);
    session.operation = operation;
    const run = async (): Promise<void> => {
      try {
        await job(operation);
      } catch (error) {
        if (!isProblem(error, "stale")) throw error;
        // A member that has gone to another runner, or been stopped, is no longer this runner's concern.
        await this.#close(session);
      } finally {
        operation.end();
        session.operation = null;
        session.idleSince = awakeNow();
        this.#runner.wake();
      }
    };
    this.#runner.background(run());
  }
}
