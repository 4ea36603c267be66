import { perform } from "../../actions/action.ts";
import type { Context, Role, Session, SubmittedJudgement, Substantiated } from "../../actions/context.ts";
import { type ActionName, loadAction } from "../../actions/index.ts";
import type { Sent } from "../../actions/mail/mail.ts";
import { isWithheld } from "../../actions/tools.ts";
import type { Agent } from "../../agents/agent.ts";
import type { Mailbox } from "../../board/mail/delivery.ts";
import { heldMember } from "../../board/members/members.ts";
import type { Claim, Ticket } from "../../board/tasks/claims.ts";
import { showWaiting } from "../../board/turns/turns.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import { memberProfile, modeOf } from "../../model/rights.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { awakeNow } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import type { Runner } from "../context.ts";
import { MemberConversation } from "./conversation.ts";
import { MemberFolder } from "./folder.ts";
import { Inbox } from "./inbox.ts";
import { Operation } from "./operation.ts";
import { type Rights, rightsOf } from "./rights.ts";
import { Watchdog } from "./watchdog.ts";

/** Who a member is for the length of one turn. */
export interface Identity {
  readonly role: Role;
  /** The mode in which the turn began. */
  readonly mode: PermissionMode;
  readonly profile: Profile | null;
  readonly proposing: boolean;
}

/** All that a member's turns know of the attempt that it holds. `attempt/attempt.ts` implements it. */
export interface HeldAttempt {
  readonly ticket: Ticket;
  /** The task whose mail the member reads, if any. */
  readonly mailTask: string | null;
  /** The tool that hands the attempt in. */
  readonly submitTool: string;
  /** Set if the attempt judges criteria. */
  readonly verification: {
    substantiate(submitted: SubmittedJudgement[], signal: AbortSignal): Promise<Substantiated>;
  } | null;
  /** The member is ending the attempt itself, or has done so. */
  handingIn: boolean;
  /** Takes a later turn of the attempt. */
  resume(operation: Operation, member: Member, claim: Claim, agent: Agent): Promise<void>;
  checkpoint(): Promise<void>;
  /** Told of each tool call. False ends the turn. */
  allowsToolCall(): boolean;
  /** What to tell an agent whose turn has ended with the attempt still open. */
  reminder(claim: Claim): Promise<string>;
  /** Ends what the attempt left running, and saves the work that it has not handed in. */
  close(): Promise<void>;
}

/** A member, as the runner that holds its lease knows it. Each of its parts owns its own state. */
export class MemberSession {
  readonly runner: Runner;
  readonly name: string;
  readonly team: string;
  /** A pool worker has a fresh conversation for each task. */
  readonly pooled: boolean;
  /** Lets the `teamwright` on the member's PATH through the runner's gateway. */
  readonly token: string;
  readonly folder = new MemberFolder(this);
  readonly conversation = new MemberConversation(this);
  readonly inbox = new Inbox();
  readonly watchdog = new Watchdog();
  readonly #isLead: boolean;
  readonly #onClaim: (claim: Claim) => HeldAttempt;
  #identity: Identity;
  #attempt: HeldAttempt | null = null;
  #operation: Operation | null = null;
  #idleSince = awakeNow();

  /** `onClaim` makes the attempt for a task that the member claims in the middle of a turn, by submitting its edits. */
  constructor(runner: Runner, member: Member, onClaim: (claim: Claim) => HeldAttempt) {
    this.runner = runner;
    this.name = member.name;
    this.team = member.team;
    this.pooled = member.role === "worker";
    this.#isLead = member.role === "lead";
    this.#onClaim = onClaim;
    this.#identity = { role: member.role, mode: "read-only", profile: null, proposing: false };
    this.token = runner.gateway.admit((name, input, signal) => this.call(name, input, signal));
  }

  get identity(): Identity {
    return this.#identity;
  }

  get attempt(): HeldAttempt | null {
    return this.#attempt;
  }

  get operation(): Operation | null {
    return this.#operation;
  }

  get idleMs(): number {
    return awakeNow() - this.#idleSince;
  }

  get mailbox(): Mailbox {
    return { team: this.team, name: this.name, task: this.#attempt?.mailTask ?? null };
  }

  /** Gives the member the role, and the rights, that go with what it is about to do. */
  actAs(role: Role, member: Member, task: Task | null): void {
    const { settings } = this.runner;
    const profile = role === "command" && member.profile === null ? null : memberProfile(settings, member);
    this.#identity = { role, profile, mode: modeOf(settings, member, task), proposing: member.proposing };
  }

  hold(attempt: HeldAttempt): void {
    this.#attempt = attempt;
  }

  /** Runs `job` beside the loop. The member is busy until it ends, and has a worker slot if it `works` and is no lead. */
  start({ works }: { works: boolean }, job: (operation: Operation) => Promise<void>): void {
    const operation = new Operation(works && !this.#isLead ? this.runner.slots : null);
    this.#operation = operation;
    this.runner.background(async () => {
      try {
        await job(operation);
      } finally {
        operation.end();
        this.#operation = null;
        this.#idleSince = awakeNow();
        this.runner.wake();
      }
    });
  }

  /** Saves and forgets the member's attempt, if it has one. */
  async closeAttempt(): Promise<void> {
    if (!this.#attempt) return;
    await this.#attempt.close();
    this.#attempt = null;
    this.folder.leaveTip();
    this.inbox.remind(null);
    this.watchdog.reset();
  }

  /** Saves what the member has done: its attempt, which is then over, or else the edits that it made without one. */
  saveWork(): Promise<void> {
    return this.#attempt ? this.closeAttempt() : this.folder.saveEdits();
  }

  /** Ends all that runs for the member, and saves its work. */
  async close(): Promise<void> {
    await this.conversation.close();
    await this.folder.closeShell();
    await this.closeAttempt();
    await this.folder.close();
    this.runner.gateway.revoke(this.token);
  }

  /** One transaction, with the member as it is inside it. Refused if the member is no longer this runner's. */
  write<T>(work: (tx: Tx, team: Team, member: Member) => Promise<T>): Promise<T> {
    return this.runner.write(async (tx, team) =>
      work(tx, team, await heldMember(tx, team.name, this.name, this.runner.id)),
    );
  }

  /** What the member may do at this moment. A person may add a rule or change a mode in the middle of a turn. */
  rights(): Promise<Rights> {
    const attemptMode = this.#attempt && this.#identity.mode;
    return this.runner.read((reader) => rightsOf(reader, this.team, this.name, attemptMode));
  }

  /** Gives up the member's slot while `work` runs, and shows on the board what it waits for. */
  wait<T>(reason: string, work: () => Promise<T>): Promise<T> {
    const operation = this.#operation;
    if (!operation) return work();
    return operation.wait(work, (waiting) =>
      this.write(async (tx, _, member) => {
        if (!operation.signal.aborted) await showWaiting(tx, member, waiting ? reason : null);
      }),
    );
  }

  /** Does an action as this member, for its agent or for the `teamwright` on its PATH. */
  async call(name: ActionName, input: unknown, signal: AbortSignal): Promise<unknown> {
    const operation = this.#operation;
    const declared = await loadAction(name);
    if (!operation || operation.signal.aborted) throw new Problem("stale", `the turn of ${this.name} is over.`);
    const whole = declared.partOf ?? declared;
    if (isWithheld(whole, this.#identity))
      throw new Problem("refused", prompt("replies#withheld", { tool: whole.tool?.name }));
    // What an agent writes goes to the board, and on into reports and commits. A command's output may hold NUL.
    const safe = JSON.parse(JSON.stringify(input ?? {}), (_, value) =>
      typeof value === "string" ? this.runner.redact(value).replaceAll("\0", "\uFFFD") : value,
    );
    // A lead keeps its task while it asks the user, and a planner does not.
    const handsIn =
      !!whole.tool?.last && (name.startsWith("task.") || ["planner", "verifier"].includes(this.#identity.role));
    const wasHandingIn = this.#attempt?.handingIn ?? false;
    if (handsIn && this.#attempt) this.#attempt.handingIn = true;
    try {
      const either = AbortSignal.any([signal, operation.signal]);
      const performed = this.rights().then(({ mode }) => perform(declared, this.context(either, mode), safe));
      const output = await operation.track(performed);
      if (name === "mail.send") for (const to of (output as Sent).recipients) operation.recipients.add(to);
      return output;
    } catch (error) {
      if (handsIn && this.#attempt) this.#attempt.handingIn = wasHandingIn;
      // No model can mend a full disk or a rejected push, and its task must not lose attempts to one.
      const troubled = !signal.aborted && (!isProblem(error) || error.code === "unavailable");
      if (handsIn && troubled) operation.halt({ stop: "trouble", error });
      throw error;
    } finally {
      this.runner.wake();
    }
  }

  /** The member as an action or a hook sees it. */
  context(signal: AbortSignal, rights = this.#identity.mode): Context {
    const { folder, inbox } = this;
    const { role, profile, proposing } = this.#identity;
    const session: Session = {
      team: this.team,
      rights,
      profile,
      proposing,
      ticket: this.#attempt?.ticket ?? null,
      folder: folder.path,
      workspace: folder.workspace,
      env: folder.executor?.env ?? {},
      hops: inbox.hops,
      // The model reads mail that is on its way into the turn only when the tool returns, so then no tool may wait.
      waitMs: this.#operation?.turn?.steering ? 0 : (this.conversation.current?.agent.toolWaitMs ?? 60_000),
      readMail: (mail) => inbox.read(mail),
      wait: (reason, work) => this.wait(reason, work),
      // An agent may stop waiting for its tool before slow commands have ended. The verdict must still count then.
      substantiate: async (submitted) =>
        this.#attempt?.verification?.substantiate(submitted, this.#operation?.signal ?? signal),
      submitsAs: (claim) => {
        this.#attempt = this.#onClaim(claim);
        this.#attempt.handingIn = true;
      },
      hasEdits: async () => {
        if (this.#attempt) return false;
        await folder.saveEdits();
        return folder.edits !== null;
      },
    };
    return { ...this.runner.installation, signal, actor: { role, name: this.name, session } };
  }
}
