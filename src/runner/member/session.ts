import { type Action, perform } from "../../actions/action.ts";
import type { Context, Role, Session } from "../../actions/context.ts";
import { type ActionName, actions } from "../../actions/index.ts";
import type { Sent } from "../../actions/mail/mail.ts";
import { isWithheld } from "../../actions/tools.ts";
import type { Agent, Conversation } from "../../agents/agent.ts";
import type { Mailbox } from "../../board/mail/delivery.ts";
import { heldMember, moveMember } from "../../board/members/members.ts";
import { type Claim, type Ticket, ticketOf } from "../../board/tasks/claims.ts";
import type { Workspace } from "../../git/workspace.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import type { PermissionMode, Profile } from "../../model/settings.ts";
import type { Attempt, Member, Message, Team, Work } from "../../model/state.ts";
import { awakeNow } from "../../process/clock.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Tx } from "../../store/store.ts";
import { mailForModel } from "../../views/mail.ts";
import { saveEdits } from "../attempt/save.ts";
import type { Executor } from "../commands/executor.ts";
import type { Runner } from "../context.ts";
import type { Activity } from "./activity.ts";
import { rightsOf } from "./rights.ts";

/** A conversation that is open. */
export interface Talk {
  conversation: Conversation;
  /** All that it was opened with, and cannot change. */
  shape: string;
  /** Whether its model was last told that it can only read. */
  readOnly?: boolean;
}

/** A member, as the runner that holds its lease knows it. */
export class MemberSession implements Session {
  readonly runner: Runner;
  readonly name: string;
  readonly team: string;
  readonly gateway: { token: string; revoke(): void };
  /** The lead is not one of the workers. */
  readonly needsSlot: boolean;
  /** It forgets each task when the task is over. */
  readonly pooled: boolean;

  // Who it is in this turn.
  role: Role;
  /** The mode in which its turn began. */
  mode: PermissionMode = "read-only";
  rights: PermissionMode = "read-only";
  profile: Profile | null = null;
  proposing = false;
  hops = 0;

  // The task that it holds.
  ticket: Ticket | null = null;
  /** It is ending its attempt itself, or has. */
  handingIn = false;
  /** The tools that it has called since, as a pool worker. */
  lateCalls = 0;
  /** The attempt whose work its workspace holds. */
  attempt: Pick<Attempt, "id" | "task"> | null = null;

  // Its folder.
  workspace: Workspace | null = null;
  /** The tip at which its workspace stands, if no task's work is in it. */
  clearAt: string | null = null;
  /** Its agent died or hung, so its workspace is made anew before the next use. */
  unclean = false;
  /** The caller whose folder it shares. */
  lender: MemberSession | null = null;
  /** Saved edits that belong to no task, and that its workspace still holds. */
  edits: Work | null = null;
  /** What keeps its workspace from following the tip, in words. */
  behindFor: string[] = [];
  /** The commit of the edits that it last gave its caller. */
  handedUp: string | null = null;
  executor: Executor | null = null;

  // Its agent, and what that is doing or is to be told.
  agent: Agent | null = null;
  talk: Talk | null = null;
  activity: Activity | null = null;
  /** What the runtime has to say to it, which is worth a turn. */
  reminder: string | null = null;
  /** A reminder that is held back, since it has written to someone and may be waiting for the reply. */
  laterReminder: string | null = null;
  /** Turns in a row that ended in silence. */
  silences = 0;
  idleSince = awakeNow();

  constructor(runner: Runner, member: Member) {
    this.runner = runner;
    this.name = member.name;
    this.team = member.team;
    this.role = member.role;
    this.needsSlot = member.role !== "lead";
    this.pooled = member.role === "worker";
    this.gateway = runner.gateway.admit((name, input, signal) => this.call(name, input, signal));
  }

  get folder(): string {
    return this.executor?.folder ?? this.runner.team.folder;
  }

  get env(): Record<string, string> {
    return this.executor?.env ?? {};
  }

  /** Mail that is on its way into the turn is read only when the tool returns, so then no tool may wait. */
  get waitMs(): number {
    return this.activity?.steering ? 0 : (this.agent?.toolWaitMs ?? 60_000);
  }

  /** Mail to a task is for whoever works on it, and waits while another member reviews it. */
  get mailbox(): Mailbox {
    const reads = !this.handingIn && this.role !== "reviewer";
    return { team: this.team, name: this.name, task: reads ? (this.ticket?.task ?? null) : null };
  }

  takeUp({ attempt }: Claim, agent: Agent | null): void {
    this.ticket = ticketOf(attempt);
    this.handingIn = false;
    this.agent = agent;
  }

  /** Forgets its task, once the work on that is saved. */
  letGo(): void {
    this.ticket = this.attempt = this.clearAt = null;
    this.handingIn = false;
    this.lateCalls = 0;
    this.clearReminders();
  }

  clearReminders(): void {
    this.reminder = this.laterReminder = null;
  }

  async hasEdits(): Promise<boolean> {
    if (this.ticket) return false;
    await saveEdits(this);
    return this.edits !== null;
  }

  readOut(mail: readonly Message[]): string {
    const replies = mail.filter(({ kind }) => kind === "text" || kind === "idle");
    if (replies.length > 0) this.hops = Math.max(...replies.map(({ hops }) => hops)) + 1;
    return mailForModel(mail);
  }

  context(signal: AbortSignal): Context {
    return { ...this.runner.installation, signal, actor: { role: this.role, name: this.name, session: this } };
  }

  /** One transaction, with the member as it is inside it. Refused if the member is no longer this runner's. */
  write<T>(work: (tx: Tx, team: Team, member: Member) => Promise<T>): Promise<T> {
    return this.runner.write(async (tx, team) =>
      work(tx, team, await heldMember(tx, team.name, this.name, this.runner.id)),
    );
  }

  /** Does an action as this member, for its agent or for the `teamwright` on its PATH. */
  async call(name: ActionName, input: unknown, signal: AbortSignal): Promise<unknown> {
    const { activity, handingIn } = this;
    if (!activity || activity.signal.aborted) throw new Problem("stale", `the turn of ${this.name} is over.`);
    const declared = actions[name] as Action;
    const whole = declared.partOf ?? declared;
    if (isWithheld(whole, this)) throw new Problem("refused", prompt("replies#withheld", { tool: whole.tool?.name }));
    const endsAttempt = name.startsWith("task.") || name === "plan.submit" ? !!declared.tool?.last : false;
    // What an agent writes goes to the board, and on into reports and commits. A command's output may hold NUL.
    const safe = JSON.parse(JSON.stringify(input ?? {}), (_, value) =>
      typeof value === "string" ? this.runner.redact(value).replaceAll("\0", "\uFFFD") : value,
    );
    if (endsAttempt) this.handingIn = true;
    try {
      const output = await activity.track(this.#perform(declared, safe, AbortSignal.any([signal, activity.signal])));
      if (name === "mail.send") for (const to of (output as Sent).recipients) activity.recipients.add(to);
      return output;
    } catch (error) {
      if (endsAttempt) this.handingIn = handingIn;
      // No model can mend a full disk or a rejected push, and it must not lose attempts to one.
      const troubled = !signal.aborted && (!isProblem(error) || error.code === "unavailable");
      if (endsAttempt && troubled) activity.halt({ why: "trouble", error });
      throw error;
    } finally {
      this.runner.wake();
    }
  }

  async #perform(declared: Action, input: unknown, signal: AbortSignal): Promise<unknown> {
    this.rights = (await this.runner.read((reader) => rightsOf(reader, this))).mode;
    return perform(declared, this.context(signal), input);
  }

  async wait<T>(reason: string, work: () => Promise<T>): Promise<T> {
    const { activity, runner } = this;
    if (!activity) return work();
    const show = (status: "waiting" | "working", why: string | null): Promise<unknown> =>
      this.write(async (tx, _, member) => activity.signal.aborted || moveMember(tx, member, status, why));
    try {
      if (activity.waits++ === 0) {
        runner.slots.release(activity);
        await show("waiting", reason);
      }
      return await work();
    } finally {
      const last = activity.waits === 1 && !activity.signal.aborted;
      if (last) activity.returning = true;
      if (last && this.needsSlot) await runner.slots.regain(activity);
      activity.takeTime();
      activity.returning = false;
      if (--activity.waits === 0) await show("working", null);
    }
  }
}
