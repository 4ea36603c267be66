import { perform } from "../../actions/action.ts";
import type { CheckedEvidence, Context, Role, Session, SubmittedJudgement } from "../../actions/context.ts";
import { type ActionName, loadAction } from "../../actions/index.ts";
import type { Sent } from "../../actions/mail/mail.ts";
import { isWithheld } from "../../actions/tools.ts";
import type { Agent, Conversation } from "../../agents/agent.ts";
import type { Mailbox } from "../../board/mail/delivery.ts";
import { heldMember } from "../../board/members/members.ts";
import { getMember, getTeam, settingsOf } from "../../board/records.ts";
import { type Claim, claimOf, type Ticket } from "../../board/tasks/claims.ts";
import { showWaiting } from "../../board/turns/turns.ts";
import type { Attempt } from "../../model/attempt.ts";
import { isProblem, messageOf, Problem } from "../../model/errors.ts";
import type { Member } from "../../model/member.ts";
import type { Message } from "../../model/message.ts";
import { memberProfile, modeOf, strictest } from "../../model/rights.ts";
import type { PermissionMode, Profile, Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { awakeNow } from "../../process/clock.ts";
import { sweep } from "../../process/sweep.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Reader, Tx } from "../../store/store.ts";
import { mailForModel } from "../../views/mail.ts";
import type { Runner } from "../context.ts";
import { MemberFolder } from "./folder.ts";
import type { Operation } from "./operation.ts";
import { Watchdog } from "./watchdog.ts";

/** Who a member is for the length of one turn. */
interface Identity {
  readonly role: Role;
  /** The mode in which the turn began. */
  readonly mode: PermissionMode;
  readonly profile: Profile | null;
  readonly proposing: boolean;
}

/** What a member's turns need of the attempt that it holds. `attempt/attempt.ts` implements and explains it. */
export interface HeldAttempt {
  readonly ticket: Ticket;
  readonly mailTask: string | null;
  readonly submitTool: string;
  readonly verification: {
    rerunEvidence(submitted: SubmittedJudgement[], signal: AbortSignal): Promise<CheckedEvidence>;
  } | null;
  /** The member is ending the attempt itself, or has done so. */
  handingIn: boolean;
  resume(operation: Operation, member: Member, claim: Claim, agent: Agent): Promise<void>;
  allowsToolCall(): boolean;
  checkpoint(): Promise<void>;
  close(): Promise<void>;
}

export interface OpenConversation {
  readonly agent: Agent;
  readonly conversation: Conversation;
  /** All that it was opened with. A turn that needs anything else needs the conversation opened anew. */
  readonly setup: string;
  /** Whether the model was last told that it can only read. Not known until the first turn. */
  toldReadOnly?: boolean;
}

export interface Rights {
  mode: PermissionMode;
  settings: Settings;
  member: Member;
  /** The task that the member holds. */
  task: Task | null;
}

/** A member, as the runner that holds its lease knows it. */
export class MemberSession {
  readonly runner: Runner;
  readonly name: string;
  readonly team: string;
  /** A pool worker has a fresh conversation for each task. */
  readonly pooled: boolean;
  /** Lets the `teamwright` on the member's PATH act for it, through the runner's gateway. */
  readonly token: string;
  readonly folder = new MemberFolder(this);
  readonly watchdog = new Watchdog();
  identity: Identity;
  attempt: HeldAttempt | null = null;
  open: OpenConversation | null = null;
  /** What the member is busy with. */
  operation: Operation | null = null;
  idleSince = awakeNow();
  /** What its next turn is to remind it of. A reminder that is only `held` causes no turn until it becomes `due`. */
  reminder: { text: string; state: "due" | "held" } | null = null;
  /** The place that its next message has in a chain of messages that only answer one another. Real work resets it. */
  hops = 0;
  readonly #attemptFor: (attempt: Attempt) => HeldAttempt;

  /** `attemptFor` is for a task that the member claims in the middle of a turn, by submitting its edits. */
  constructor(runner: Runner, member: Member, attemptFor: (attempt: Attempt) => HeldAttempt) {
    this.runner = runner;
    this.name = member.name;
    this.team = member.team;
    this.pooled = member.role === "worker";
    this.token = runner.gateway.admit((name, input, signal) => this.call(name, input, signal));
    this.identity = { role: member.role, mode: "read-only", profile: null, proposing: false };
    this.#attemptFor = attemptFor;
  }

  /** Gives the member the role, and the rights, that go with what it is about to do. */
  actAs(role: Role, member: Member, task: Task | null): void {
    const { settings } = this.runner;
    const profile = role === "command" && member.profile === null ? null : memberProfile(settings, member);
    this.identity = { role, profile, mode: modeOf(settings, member, task), proposing: member.proposing };
  }

  /** What the member may do at this moment. A person may add a rule or change a mode in the middle of a turn. */
  async rights(): Promise<Rights> {
    const modeOfAttempt = this.attempt && this.identity.mode;
    const rights = await this.runner.read(async (reader) =>
      rightsOf(reader, await settingsOf(reader, await getTeam(reader, this.team)), this.team, this.name),
    );
    // A task that has been handed in no longer caps the member, and the rest of the turn must not gain rights by that.
    return rights.task ? rights : { ...rights, mode: strictest(rights.mode, modeOfAttempt) };
  }

  /** One transaction, with the member as it is inside it. Refused if the member is no longer this runner's. */
  write<T>(work: (tx: Tx, team: Team, member: Member) => Promise<T>): Promise<T> {
    return this.runner.write(async (tx, team) =>
      work(tx, team, await heldMember(tx, team.name, this.name, this.runner.id)),
    );
  }

  // Mail

  get mailbox(): Mailbox {
    return { team: this.team, name: this.name, task: this.attempt?.mailTask ?? null };
  }

  /** Mail as the model is to read it. What the member writes next counts as a reply to it. */
  readMail(mail: readonly Message[]): string {
    const replies = mail.filter(({ kind }) => kind === "text" || kind === "idle");
    if (replies.length > 0) this.hops = Math.max(...replies.map(({ hops }) => hops)) + 1;
    return mailForModel(mail);
  }

  /** Has the scheduler give the member another turn, which begins with `text`. */
  remind(text: string): void {
    this.reminder = { text, state: "due" };
  }

  // Actions

  /** Does an action as this member, for its agent or for the `teamwright` on its PATH. */
  async call(name: ActionName, input: unknown, signal: AbortSignal): Promise<unknown> {
    const operation = this.operation;
    const declared = await loadAction(name);
    if (!operation || operation.signal.aborted) throw new Problem("stale", `the turn of ${this.name} is over.`);
    const whole = declared.partOf ?? declared;
    if (isWithheld(whole, this.identity))
      throw new Problem("refused", prompt("replies#withheld", { tool: whole.tool?.name }));
    // What an agent writes goes to the board, and on into reports and commits. A command's output may hold NUL.
    const safe = JSON.parse(JSON.stringify(input ?? {}), (_, value) =>
      typeof value === "string" ? this.runner.redact(value).replaceAll("\0", "\uFFFD") : value,
    );
    // A lead keeps its task while it asks the user, and a planner does not.
    const handsIn =
      !!whole.tool?.last && (name.startsWith("task.") || ["planner", "verifier"].includes(this.identity.role));
    const wasHandingIn = this.attempt?.handingIn ?? false;
    if (handsIn && this.attempt) this.attempt.handingIn = true;
    try {
      const either = AbortSignal.any([signal, operation.signal]);
      const performed = this.rights().then(({ mode }) => perform(declared, this.context(either, mode), safe));
      const output = await operation.track(performed);
      if (name === "mail.send") for (const to of (output as Sent).recipients) operation.recipients.add(to);
      return output;
    } catch (error) {
      if (handsIn && this.attempt) this.attempt.handingIn = wasHandingIn;
      // No model can mend a full disk or a rejected push, and its task must not lose attempts to one.
      const troubled = !signal.aborted && (!isProblem(error) || error.code === "unavailable");
      if (handsIn && troubled) operation.halt({ stop: "trouble", error });
      throw error;
    } finally {
      this.runner.wake();
    }
  }

  /** The member as an action or a hook sees it. */
  context(signal: AbortSignal, rights = this.identity.mode): Context {
    const { folder } = this;
    const { role, profile, proposing } = this.identity;
    const session: Session = {
      team: this.team,
      rights,
      profile,
      proposing,
      ticket: this.attempt?.ticket ?? null,
      folder: folder.path,
      workspace: folder.workspace,
      env: folder.executor?.env ?? {},
      hops: this.hops,
      // The model reads mail that is on its way into the turn only when the tool returns, so then no tool may wait.
      waitMs: this.operation?.steering?.underWay ? 0 : (this.open?.agent.toolWaitMs ?? 60_000),
      readMail: (mail) => this.readMail(mail),
      wait: (reason, work) => this.wait(reason, work),
      // An agent may stop waiting for its tool before slow commands have ended. The verdict must still count then.
      rerunEvidence: async (submitted) =>
        this.attempt?.verification?.rerunEvidence(submitted, this.operation?.signal ?? signal),
      submitsAs: (claim) => {
        this.attempt = this.#attemptFor(claim.attempt);
        this.attempt.handingIn = true;
      },
      hasEdits: async () => {
        if (this.attempt) return false;
        await folder.saveEdits();
        return folder.edits !== null;
      },
    };
    return { ...this.runner.installation, signal, actor: { role, name: this.name, session } };
  }

  /** Gives up the member's worker slot while `work` runs, and shows on the board what it waits for. */
  wait<T>(reason: string, work: () => Promise<T>): Promise<T> {
    const { operation } = this;
    if (!operation) return work();
    const began = awakeNow();
    const show = (waiting: boolean): Promise<void> =>
      this.write(async (tx, _, member) => {
        if (!operation.signal.aborted) await showWaiting(tx, member, waiting ? reason : null);
      });
    return operation.wait(work, show).finally(() => this.watchdog.sawWait(awakeNow() - began));
  }

  // Closing

  /** Ends the agent with all that it has started, which could otherwise write into the next attempt's folder. */
  async closeConversation(): Promise<void> {
    const conversation = this.open?.conversation;
    if (!conversation) return;
    this.open = null;
    await conversation
      .close()
      .catch((error) => this.runner.warn(`The agent of ${this.name} did not close: ${messageOf(error)}`));
    await sweep("TEAMWRIGHT_TOKEN", this.token, []);
  }

  /** Saves and forgets the member's attempt, if it has one. */
  async closeAttempt(): Promise<void> {
    if (!this.attempt) return;
    await this.attempt.close();
    this.attempt = null;
    this.folder.leaveTip();
    this.reminder = null;
    this.watchdog.reset();
  }

  /** Saves what the member has done: its attempt, which is then over, or else the edits that it made without one. */
  saveWork(): Promise<void> {
    return this.attempt ? this.closeAttempt() : this.folder.saveEdits();
  }

  /** Ends all that runs for the member, and saves its work. */
  async close(): Promise<void> {
    await this.closeConversation();
    await this.folder.closeShell();
    await this.closeAttempt();
    await this.folder.close();
    this.runner.gateway.revoke(this.token);
  }
}

/** A subordinate has no more rights than its caller has now, unless a person has given it a mode of its own. */
async function rightsOf(reader: Reader, settings: Settings, team: string, name: string): Promise<Rights> {
  const member = await getMember(reader, team, name);
  const task = (await claimOf(reader, member))?.task ?? null;
  const cap =
    member.caller && !member.permissions ? (await rightsOf(reader, settings, team, member.caller)).mode : null;
  return { mode: strictest(modeOf(settings, member, task), cap), settings, member, task };
}
