import type { Ask } from "./ask.ts";
import type { Attempt } from "./attempt.ts";
import type { Member } from "./member.ts";
import type { Message } from "./message.ts";
import { taskProfile } from "./rights.ts";
import type { AgentOverride } from "./schemas.ts";
import type { Settings } from "./settings.ts";
import type { Outage } from "./status-schemas.ts";
import type { Task } from "./task.ts";
import type { RunnerLease, Team } from "./team.ts";
import type { TaskStatus } from "./transitions.ts";

/** All that the scheduler knows: one team's board, and the runner that it decides for. */
export interface Snapshot extends BoardSnapshot {
  runner: RunnerState;
}

/** One consistent reading of a team's board. Its size follows the work under way, not the number of tasks. */
export interface BoardSnapshot {
  /** By the database's clock. */
  readAt: number;
  /** The id of the team's latest event. */
  lastEvent: number | null;
  team: Team;
  settings: Settings;
  members: Member[];
  runners: RunnerLease[];
  /** The open asks, oldest first. */
  asks: Ask[];
  /** The running attempts. */
  attempts: Attempt[];
  /** Unread mail that is worth a turn now or once the team is idle, once for each recipient and kind. */
  mail: Pick<Message, "to" | "task" | "kind" | "wakes" | "reader">[];
  /** The providers that are paused. */
  outages: Outage[];
  /** The tasks to decide on, in the order in which they should start. */
  tasks: Task[];
  /** More tasks are waiting to start than `tasks` holds. */
  truncated: boolean;
  /** The tasks that are being worked on or are landing. */
  active: Pick<Task, "id" | "status" | "assignee" | "touches" | "setbacks" | "override" | "upkeep" | "entrants">[];
  /** The races in which a submission has passed its checks, and waits for the other profiles before its review. */
  waitingRaces: Pick<Task, "id" | "entrants">[];
  /** The submissions in the landing queue, oldest first, each with those of its prerequisites that are there too. */
  submissions: (Pick<Attempt, "task" | "startedAt" | "submittedAt"> & { after: string[] })[];
  /** The tasks that wait for nothing but the submissions of the tasks in `after`. One that `guesses` may start now. */
  upcoming: (Pick<Task, "id" | "priority" | "rank"> & { after: string[]; guesses: boolean })[];
  /** Any one task that has not ended and does not merely wait for a prerequisite or a time. */
  openTask: Pick<Task, "id" | "status" | "assignee"> | null;
  /** The status of the card that stands for the goal. Null if the team began with a plan. */
  goal: TaskStatus | null;
  /** The hidden cards that planners have yet to finish. One that has a `plan` revises it. */
  revisions: Pick<Task, "id" | "plan">[];
  /** When the next scheduled task comes due. */
  due: number | null;
}

/** What a runner knows and the board does not. */
export interface RunnerState {
  /** Null stands for all the team's runners together, which is how `why` sees them. */
  id: string | null;
  machine: string;
  host: string;
  /** `RunOptions` explains these. */
  options: { [K in "up" | "joins" | "stay" | "toEnd"]?: boolean | undefined } & {
    only?: ((task: Task) => boolean) | undefined;
  };
  workers: number;
  freeWorkers: number;
  /** By the member's name. */
  sessions: ReadonlyMap<string, SessionState>;
  /** By `keyOf` the choice. A choice is absent until the runner has been told to find its agent. */
  agents: ReadonlyMap<string, AgentSearch>;
  /** It takes no new work, and leaves when what it holds is finished. */
  draining: boolean;
  /** It must show the plan to the user before it works on it. */
  mustConfirm: boolean;
  /** It is serving the landing queue. */
  landing: boolean;
  /** It is making the last check and the report. */
  finishing: boolean;
  /** How long its last landing took, with the checks. */
  landingMs: number;
  /** Other runners that have died, and whose work is to be recovered. */
  deadRunners: RunnerLease[];
  /** The team that made this one has stopped. */
  creatorStopped: boolean;
  /** The running teams that this team's members have made, each with its oldest open ask. */
  childTeams: { team: string; ask: number | null }[];
  /** Folders that tasks name as their workspace, and that this machine lacks. */
  missingFolders: string[];
}

/** Says which agent takes a turn: that of a profile, with whatever a person has put in its place. */
export interface AgentChoice extends AgentOverride {
  profile: string;
  /** The profile is one of the team's `fallback`, and stands in for the member's own. */
  isFallback?: boolean;
}

export function keyOf({ profile, agent, model }: AgentChoice): string {
  return (agent ?? model) ? JSON.stringify([profile, agent, model]) : profile;
}

export type AgentSearch =
  | { state: "looking" }
  | { state: "found"; agent: { name: string; provider: string; model?: string | null } }
  | { state: "missing"; reason: string };

/** What a runner is doing for one member. */
export interface SessionState {
  name: string;
  /** It is in a turn or a command, or preparing or concluding one. */
  busy: boolean;
  /** The token of the attempt that it holds. */
  token: string | null;
  /** It is ending that attempt itself. */
  submitting: boolean;
  /** The task whose mail it reads. */
  mailTask: string | null;
  /** Its turn waits for these permission asks or, if there are none, for mail. */
  blockedOn: { asks: number[] } | null;
  /** Its turn has a permission ask open. */
  asking: boolean;
  /** Its folder is being made ready. */
  preparing: boolean;
  /** A busy subordinate works in its folder. */
  lends: boolean;
  /** A reminder of its task is `held` while the member may be waiting for a reply, and then becomes `due`. */
  reminder: "due" | "held" | null;
  idleMs: number;
}

/** Every choice of an agent that a team with these tasks may make. */
export function choicesOf(settings: Settings, tasks: readonly Task[]): AgentChoice[] {
  return [
    ...Object.values(settings.profiles).map(({ name }) => ({ profile: name })),
    ...tasks.flatMap((task) => (task.override ? { profile: taskProfile(settings, task).name, ...task.override } : [])),
  ];
}

/**
 * A team's runners taken together, as far as the board shows them. Every profile is taken to have its agent, whose
 * provider is in `providers`, by `keyOf` the choice, if it is known.
 */
export function allRunners(
  { settings, members, runners, tasks }: BoardSnapshot,
  providers: ReadonlyMap<string, string>,
): RunnerState {
  const workers = runners.reduce((sum, runner) => sum + (runner.workers ?? settings.workers), 0);
  const busy = members.filter(({ status, outside }) => !outside && (status === "working" || status === "waiting"));
  const found = (name: string): AgentSearch => ({
    state: "found",
    agent: { name, provider: providers.get(name) ?? "" },
  });
  const session = {
    busy: true,
    token: null,
    submitting: false,
    mailTask: null,
    blockedOn: null,
    asking: false,
    preparing: false,
    lends: false,
    reminder: null,
    idleMs: 0,
  };
  return {
    id: null,
    machine: "",
    host: "",
    options: {},
    workers,
    freeWorkers: workers - busy.filter(({ status, role }) => status === "working" && role !== "lead").length,
    sessions: new Map(busy.map(({ name }) => [name, { name, ...session }])),
    agents: new Map(choicesOf(settings, tasks).map((choice) => [keyOf(choice), found(keyOf(choice))])),
    draining: false,
    mustConfirm: false,
    landing: false,
    finishing: false,
    landingMs: 0,
    deadRunners: [],
    creatorStopped: false,
    childTeams: [],
    missingFolders: [],
  };
}
