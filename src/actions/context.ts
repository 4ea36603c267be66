import type * as z from "zod";
import type { Agent } from "../agents/agent.ts";
import type { Claim, Ticket } from "../board/tasks/claims.ts";
import type { Result } from "../git/result/result.ts";
import type { Workspace } from "../git/workspace/workspace.ts";
import type { Judgement, Verdict } from "../model/acceptance.ts";
import type { Message } from "../model/message.ts";
import { USER } from "../model/names.ts";
import type { PermissionMode, Profile, Settings } from "../model/settings.ts";
import type { Team } from "../model/team.ts";
import type { Env } from "../process/marks.ts";
import type { Store } from "../store/store.ts";

/** An open board, with the home, folder and environment of the process that uses it. */
export interface Installation {
  store: Store;
  /** Teamwright's home. */
  home: string;
  cwd: string;
  /** The user's whole environment, keys included. It is filtered before any child process gets it. */
  env: Env;
  /** Agents that a program has plugged in, which settings and profiles may name. */
  agents: readonly Agent[];
  /** The agent or model that this machine uses in place of the team's. One that a profile names still wins. */
  prefers?: Preference | undefined;
  /** Puts one question to a model, outside any task. */
  consult<T>(consultation: Consultation<T>): Promise<T>;
  /** Runs a command in a workspace, with the sandbox and the environment that the team's members have. */
  runAsMember(place: MemberCommand): Promise<CommandOutcome>;
}

export interface MemberCommand {
  team: Team;
  settings: Settings;
  result: Result;
  /** A workspace. Without one, the command runs in the user's checkout, and may only read that. */
  folder?: string | undefined;
  /** With null nothing runs, but the folder gets its caches and its virtualenv. */
  command: string | null;
  /** The command is `setup`, which gets the logins to package registries, and more time. */
  isSetup?: boolean;
  signal?: AbortSignal | undefined;
}

export interface CommandOutcome {
  /** Null if it was killed, or ran out of time. */
  code: number | null;
  /** The end of what it printed, without secrets. */
  output: string;
  /** The variables that differ for commands in this folder. */
  variables: Record<string, string>;
}

export interface Preference {
  agent?: string | undefined;
  model?: string | undefined;
}

/** One turn outside any task, which the model answers through a tool. */
export interface Consultation<T> {
  settings: Settings;
  /** The team that pays for it. */
  team: string | null;
  /** The name under which its transcript is logged. */
  name: string;
  /** A folder that the model may read. */
  folder: string | null;
  model?: string | undefined;
  text: string;
  tool: string;
  answer: z.ZodType<T>;
  signal: AbortSignal;
}

/**
 * Who calls an action. `assistant` is the user's own agent, which leads from outside; `command` is a task's `run`
 * line; `check` is the check or `setup`.
 */
export type Role =
  | "person"
  | "assistant"
  | "lead"
  | "teammate"
  | "worker"
  | "subordinate"
  | "planner"
  | "reviewer"
  | "verifier"
  | "command"
  | "check";

export interface Actor {
  role: Role;
  name: string;
  /** Set for a member, a command or a check that a runner has started. */
  session?: Session;
}

/** What an action needs to know of a member that a runner runs, and can ask of that runner. */
export interface Session {
  team: string;
  /** The member's permission mode at this call. No task or member that it creates gets more. */
  rights: PermissionMode;
  profile: Profile | null;
  /** The member may only read until its proposal is approved. */
  proposing: boolean;
  /** The task that it holds. */
  ticket: Ticket | null;
  folder: string;
  /** Null unless its folder is a workspace of its own. */
  workspace: Workspace | null;
  /** The environment of its commands. */
  env: Record<string, string>;
  /** How many replies in a row lead up to the member's next mail. A limit on this stops endless exchanges. */
  hops: number;
  /** How long its agent waits for a tool. */
  waitMs: number;
  /** Whether its workspace holds changes that belong to no task. */
  hasEdits(): Promise<boolean>;
  /** Words mail for the member's model, and counts what the member sends next as a reply to it. */
  readMail(mail: readonly Message[]): string;
  /** The member has claimed a new task in order to submit its edits as that task. */
  submitsAs(claim: Claim): void;
  /** Runs the commands that a verifier gives as evidence. Returns nothing unless the member is a verifier at work. */
  rerunEvidence?(submitted: SubmittedJudgement[]): Promise<CheckedEvidence | undefined>;
  /** Gives up its worker slot for as long as `work` takes. */
  wait<T>(reason: string, work: () => Promise<T>): Promise<T>;
}

export type SubmittedJudgement = Pick<Judgement, "id" | "met" | "evidence"> & { command?: string | undefined };
export type CheckedEvidence = Pick<Verdict, "judgements" | "scratchTests">;

export interface Context extends Installation {
  actor: Actor;
  signal: AbortSignal;
}

/** A team with its result open. A runner can make one too, since it needs no actor. */
export interface ResultContext extends Installation {
  team: Team;
  result: Result;
  signal?: AbortSignal;
}

export const person: Actor = { role: "person", name: USER };
export const assistant: Actor = { role: "assistant", name: "lead" };
