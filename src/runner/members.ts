import type { Agent } from "../agents/agent.ts";
import { stopAsRequested } from "../board/members/roster.ts";
import { claimOf } from "../board/tasks/claims.ts";
import type { Overrun } from "../board/teams/spending.ts";
import { leaseMember, releaseMember } from "../board/turns/turns.ts";
import { isProblem } from "../model/errors.ts";
import type { Member } from "../model/member.ts";
import type { SessionState } from "../model/snapshot.ts";
import { type Assignment, RunningAttempt } from "./attempt/attempt.ts";
import { setUpWorkspace } from "./commands/run.ts";
import type { Runner } from "./context.ts";
import { endingOfError, settle } from "./member/ending.ts";
import { steer } from "./member/mail.ts";
import { type Peers, takeMailTurn } from "./member/mail-turn.ts";
import type { Operation } from "./member/operation.ts";
import { MemberSession } from "./member/session.ts";

type Job = (operation: Operation) => Promise<void>;

/** The members that one runner runs. The loop reads their states, and carries out the scheduler's decisions on them. */
export class Members implements Peers {
  readonly #runner: Runner;
  readonly #sessions = new Map<string, MemberSession>();

  constructor(runner: Runner) {
    this.#runner = runner;
  }

  startAttempt(assignment: Assignment): void {
    const session = this.sessionOf(assignment.member);
    const attempt = new RunningAttempt(session, assignment.claim);
    session.hold(attempt);
    this.#work(session, (operation) => attempt.run(operation, assignment));
  }

  /** Makes a new member's workspace ready at `commit`. If that fails, its first attempt tries again, and says why. */
  warmUp(member: Member, commit: string): void {
    const session = this.sessionOf(member);
    const workspace = this.#runner.workspace(member.name);
    if (!workspace) return;
    const { folder } = session;
    session.actAs("worker", member, null);
    this.#occupy(session, { works: false }, async ({ signal }) => {
      try {
        folder.use(workspace);
        await folder.reset(workspace, commit, {});
        await setUpWorkspace(this.#runner, workspace, await folder.enter(workspace.folder, null, false), signal);
      } catch {
        folder.markDamaged();
      }
      await folder.closeShell();
    });
  }

  /** Starts a turn on mail or on a reminder, as part of the member's attempt if it still holds one. */
  startTurn(known: Member, agent: Agent): void {
    const session = this.sessionOf(known);
    this.#work(session, async (operation) => {
      const member = known.runner === this.#runner.id ? known : await this.#lease(session);
      const { attempt } = session;
      const claim = attempt && (await this.#runner.read((reader) => claimOf(reader, member)));
      if (attempt && claim) return attempt.resume(operation, member, claim, agent);
      await session.closeAttempt();
      await takeMailTurn(session, operation, { member, agent, peers: this });
    });
  }

  /** Takes a member out of the team, once its work is saved. */
  stop(known: Member): void {
    const session = this.sessionOf(known);
    this.#occupy(session, { works: false }, async () => {
      await this.#lease(session);
      await this.#close(session);
      await session.write(stopAsRequested);
    });
  }

  /** Closes an idle member's agent, and gives up its lease. Any runner may wake it again. */
  rest(name: string): void {
    this.#cleanUp(name, async (session) => {
      await this.#close(session);
      await session.write(releaseMember);
    });
  }

  /** Forgets a member that has been stopped, or has gone to another runner. */
  release(name: string): void {
    this.#cleanUp(name, (session) => this.#close(session));
  }

  /** Clears up after an attempt that someone else ended between two of the member's turns. */
  withdraw(name: string): void {
    this.#cleanUp(name, (session, operation) => settle(session, operation, { stop: "withdrawn" }));
  }

  /** Cancels a member that waits between two turns. */
  cancel(name: string): void {
    this.#cleanUp(name, (session, operation) => settle(session, operation, { stop: "cancelled" }));
  }

  /** Cuts short what a busy member is doing. */
  halt(name: string, stop: "killed" | "cancelled" | "withdrawn"): void {
    this.find(name)?.operation?.halt({ stop });
  }

  steer(name: string): void {
    const session = this.find(name);
    if (session) steer(session);
  }

  /** Makes due the reminder that was held back while the member might have been waiting for a reply. */
  remind(name: string): void {
    this.find(name)?.inbox.releaseReminder();
  }

  haltAll(): void {
    for (const { operation } of this.#all) operation?.halt({ stop: "leaving" });
  }

  async releaseAll(): Promise<void> {
    await Promise.all(this.#all.map((session) => this.#close(session)));
  }

  async checkpointAll(): Promise<void> {
    for (const { attempt } of this.#all) await attempt?.checkpoint();
  }

  states(): SessionState[] {
    return this.#all.map((session) => {
      const { name, operation, attempt, inbox } = session;
      return {
        name,
        busy: operation !== null,
        token: attempt?.ticket.token ?? null,
        submitting: attempt?.handingIn ?? false,
        mailTask: session.mailbox.task,
        blockedOn: operation?.isBlocked ? { asks: [...operation.asks] } : null,
        asking: !!operation?.asks.size,
        preparing: operation !== null && session.folder.executor === null,
        lends: this.lends(session),
        reminder: inbox.dueReminder !== null ? "due" : inbox.hasHeldReminder ? "held" : null,
        idleMs: session.idleMs,
      };
    });
  }

  /** The members whose time counts towards a budget now. */
  working(): { name: string; takeTime(): number; halt(overrun: Overrun): void }[] {
    return this.#all.flatMap(({ name, operation }) => {
      if (!operation || operation.isWaiting || operation.signal.aborted) return [];
      const halt = (overrun: Overrun): void => operation.halt({ stop: "overrun", overrun });
      return { name, halt, takeTime: () => operation.takeTime() };
    });
  }

  submissionsUnderWay(): Promise<unknown>[] {
    return this.#all.flatMap(({ attempt, operation }) => (attempt?.handingIn && operation ? [...operation.calls] : []));
  }

  find(name: string): MemberSession | undefined {
    return this.#sessions.get(name);
  }

  sessionOf(member: Member): MemberSession {
    const session: MemberSession =
      this.find(member.name) ?? new MemberSession(this.#runner, member, (claim) => new RunningAttempt(session, claim));
    this.#sessions.set(member.name, session);
    return session;
  }

  lends({ folder }: MemberSession): boolean {
    return this.#all.some((other) => other.folder.sharedFrom === folder && other.operation);
  }

  get #all(): MemberSession[] {
    return [...this.#sessions.values()];
  }

  #lease({ team, name }: MemberSession): Promise<Member> {
    return this.#runner.write((tx) => leaseMember(tx, team, name, this.#runner.id));
  }

  async #close(session: MemberSession): Promise<void> {
    await session.close();
    this.#sessions.delete(session.name);
  }

  /** Work takes a slot, and each error in it has a consequence on the board. */
  #work(session: MemberSession, job: Job): void {
    this.#occupy(session, { works: true }, (operation) =>
      job(operation).catch(async (error) => settle(session, operation, await endingOfError(session, operation, error))),
    );
  }

  #cleanUp(name: string, job: (session: MemberSession, operation: Operation) => Promise<void>): void {
    const session = this.find(name);
    if (session) this.#occupy(session, { works: false }, (operation) => job(session, operation));
  }

  #occupy(session: MemberSession, options: { works: boolean }, job: Job): void {
    session.start(options, (operation) =>
      job(operation).catch((error) => {
        // A member that has gone to another runner, or been stopped, is no longer this runner's concern.
        if (isProblem(error, "stale")) return this.#close(session);
        throw error;
      }),
    );
  }
}
