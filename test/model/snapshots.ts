import { schedule } from "../../src/model/scheduler/schedule.ts";
import { allRunners } from "../../src/model/snapshot.ts";

// Records with only the fields that the scheduler reads, and snapshots made of them.

export const NOW = 1_000_000;
const STARTABLE = ["review", "triage", "ready"];
const OPEN = [...STARTABLE, "running", "landing", "blocked", "interrupted"];

export const profiles = Object.fromEntries(
  [
    { name: "implementer" },
    { name: "planner" },
    { name: "reviewer" },
    { name: "verifier" },
    { name: "solo", maxMembers: 1 },
  ].map((one) => [one.name, one]),
);

export const task = (id, more = {}) => ({
  id,
  kind: "task",
  status: "ready",
  reason: null,
  profile: null,
  race: null,
  entrants: null,
  run: null,
  check: null,
  expects: "change",
  touches: [],
  workspace: "repository",
  reviewer: null,
  rough: false,
  priority: 0,
  rank: 0,
  unmet: 0,
  split: false,
  guessFailed: false,
  upkeep: null,
  notBefore: null,
  assignee: null,
  attempts: 0,
  setbacks: 0,
  plan: null,
  conversation: null,
  ...more,
});

export const member = (name, more = {}) => ({
  name,
  key: name,
  role: "worker",
  outside: false,
  profile: null,
  status: "idle",
  stopCause: null,
  permissions: null,
  ceiling: null,
  proposing: false,
  caller: null,
  isolated: false,
  wish: null,
  conversation: null,
  runner: "r1",
  host: "here",
  ...more,
});

export const attempt = (task, member, more = {}) => ({
  task,
  member,
  job: "work",
  token: `${task}/${member}`,
  runner: "r1",
  ...more,
});

export const ask = (id, more = {}) => ({
  id,
  kind: "question",
  task: null,
  subject: null,
  topic: null,
  pauses: false,
  notified: true,
  ...more,
});

export const session = (name, more = {}) => ({
  name,
  busy: false,
  token: null,
  submitting: false,
  mailTask: null,
  blockedOn: null,
  asking: false,
  preparing: false,
  lends: false,
  reminder: null,
  idleMs: 0,
  ...more,
});

/** A running batch with one runner, which holds the landing queue. What follows from the tasks is worked out. */
export function snapshotOf({ team = {}, settings = {}, runner = {}, tasks = [], depth = Infinity, ...rest } = {}) {
  const guesses = (id) => rest.upcoming?.some((one) => one.id === id && one.guesses);
  const stage = ({ id, status }) => STARTABLE.indexOf(guesses(id) ? "ready" : status);
  const line = tasks
    .filter((one) => stage(one) >= 0)
    .sort((a, b) => stage(a) - stage(b) || b.priority - a.priority || b.rank - a.rank);
  const others = tasks.filter((one) => stage(one) < 0 && one.status !== "done");
  const times = tasks.flatMap(({ notBefore }) => notBefore ?? []);
  const board = {
    readAt: NOW,
    team: {
      name: "t",
      mode: "batch",
      status: "running",
      reason: null,
      lead: null,
      remote: null,
      prepared: true,
      tip: "tip",
      checks: [],
      lander: "r1",
      intent: null,
      wish: null,
      ...team,
    },
    settings: {
      workers: 2,
      speculate: true,
      permissions: "ask",
      ceiling: "bypass",
      notify: null,
      fallback: [],
      quickCheck: null,
      timeouts: { idle: 10 },
      profiles,
      ...settings,
    },
    runners: [{ id: "r1", machine: "m1", workers: null }],
    ...{ members: [], asks: [], attempts: [], mail: [], outages: [], submissions: [], upcoming: [], goal: null },
    revisions: tasks.filter(({ kind, plan, status }) => kind === "goal" && plan && OPEN.includes(status)),
    tasks:
      depth === Infinity
        ? [...line, ...others]
        : [...others.filter(({ status, entrants }) => status === "running" && entrants), ...line.slice(0, depth)],
    truncated: line.length >= depth,
    active: tasks.filter(({ status }) => status === "running" || status === "landing"),
    waitingRaces: [],
    openTask: tasks.find(({ status }) => OPEN.includes(status)) ?? null,
    due: times.length > 0 ? Math.min(...times) : null,
    ...rest,
  };
  const providers = new Map(Object.keys(profiles).map((name) => [name, name === "reviewer" ? "other" : "main"]));
  const here = { id: "r1", machine: "m1", host: "here" };
  return { ...board, runner: { ...allRunners(board, providers), ...here, ...runner } };
}

export const sessions = (...states) => new Map(states.map((state) => [state.name, state]));

/** The schedule of a snapshot, in a form that is short to compare. */
export function decide(input) {
  const result = schedule(snapshotOf(input), NOW);
  return {
    ...result,
    started: result.starts.map(({ task, member }) => `${task.id}:${member}`),
    decided: result.decisions.map(({ kind, member }) => (member ? `${kind} ${member.name}` : kind)),
    why: Object.fromEntries([...result.waits].map(([id, { kind }]) => [id, kind])),
  };
}
