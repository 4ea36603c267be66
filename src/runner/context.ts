import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { Installation } from "../actions/context.ts";
import { teamSecrets } from "../actions/secrets.ts";
import { workspaceOf } from "../actions/work.ts";
import type { KeptWork } from "../board/tasks/kept-work.ts";
import type { Departure } from "../board/teams/leases.ts";
import { leasedTeam } from "../board/teams/runners.ts";
import { warn } from "../board/teams/teams.ts";
import type { Result } from "../git/result/result.ts";
import type { Workspace } from "../git/workspace/workspace.ts";
import type { KnownSecrets } from "../guard/secrets/known.ts";
import { isProblem } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import type { BoardSnapshot } from "../model/snapshot.ts";
import type { RunnerLease, Team } from "../model/team.ts";
import { awakeNow } from "../process/clock.ts";
import { hostName, machineId } from "../process/identity.ts";
import type { Reader, Tx } from "../store/store.ts";
import { isAlive } from "../views/liveness.ts";
import { AgentFinder } from "./agent-finder.ts";
import type { Gateway } from "./commands/gateway.ts";
import { Transcript } from "./member/transcript.ts";
import type { RunOptions } from "./options.ts";
import { Slots } from "./slots.ts";

/** The longest that a timer can be set for. */
const LONGEST_MS = 2 ** 31 - 1;

/** One call of `runTeam`. If its `Runner` loses the lease, a new one joins in its place and shares this. */
export interface Run {
  installation: Installation;
  options: RunOptions;
  result: Result | null;
  gateway: Gateway;
  /** Work that is saved in the repository, and that the board has not heard of, by its ref. */
  unrecorded: Map<string, KeptWork>;
  /** The plan has been confirmed, or needs no confirming. */
  confirmed: boolean;
  /** The team that made this one was running when this run began, so the run stops when that team does. */
  stopsWithCreator: boolean;
}

/** One lease of one process on one team: what all parts of the runner share. */
export class Runner {
  readonly id = randomUUID();
  readonly host: string;
  readonly machine: string;
  readonly run: Run;
  readonly installation: Installation;
  readonly options: RunOptions;
  readonly result: Result | null;
  readonly gateway: Gateway;
  readonly slots: Slots;
  readonly agents = new AgentFinder();
  readonly secrets: KnownSecrets;
  /** Masks the known secrets. All text that goes to the board passes through it. */
  readonly redact: (text: string) => string;
  /** As of the last snapshot. */
  team: Team;
  settings: Settings;
  /** Why the runner is leaving, once it is. */
  departure: Departure | null = null;
  /** Failures of git or the machine since the last thing that went well. */
  faultsInRow = 0;
  /** How long the last landing took, with its checks. */
  landingMs = 0;
  /** How long the slowest check took that has passed. */
  longestPassMs = 0;
  /** Members on other runners are at work. */
  othersAreWorking = false;
  /** A runner that has joined again takes no other machine for dead until this time: all may have been cut off. */
  patientUntil = 0;
  readonly #leaving = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #jobNames = new Set<string>();
  readonly #workspaces = new Map<string, Workspace>();
  readonly #lastWarnings = new Map<string, string | null>();
  #woken = Promise.withResolvers<void>();

  constructor(run: Run, team: Team, settings: Settings) {
    this.run = run;
    this.installation = run.installation;
    this.options = run.options;
    this.result = run.result;
    this.gateway = run.gateway;
    this.team = team;
    this.settings = settings;
    this.host = hostName(this.installation.home);
    this.machine = machineId(this.installation.home);
    this.secrets = teamSecrets(this.installation, team, settings);
    this.redact = this.secrets.mask;
    this.slots = this.options.slots ?? new Slots();
    this.slots.capacity = this.options.workers ?? settings.workers;
  }

  /** Aborted once the runner is leaving. */
  get signal(): AbortSignal {
    return this.#leaving.signal;
  }

  /** Keeps what the rest of the runner needs of a snapshot. */
  follow({ team, settings, members }: BoardSnapshot): void {
    this.team = team;
    this.settings = settings;
    this.othersAreWorking = members.some(({ status, runner }) => status === "working" && runner && runner !== this.id);
    this.slots.capacity = this.options.workers ?? settings.workers;
  }

  /** Ends the loop, and aborts `signal`. The first reason stands. */
  depart(departure: Departure): void {
    if (!this.departure && departure.why === "lost")
      this.options.say?.(`This runner stops its work until it can join again: ${this.redact(departure.reason)}`);
    this.departure ??= departure;
    this.#leaving.abort();
    this.wake();
  }

  /** Whether another runner is dead, so that its work is to be recovered. */
  isLost(other: RunnerLease, now: number): boolean {
    return !isAlive(other, this.machine, now) && (other.machine === this.machine || awakeNow() >= this.patientUntil);
  }

  /** Makes the loop schedule again. */
  wake(): void {
    this.#woken.resolve();
  }

  /** Waits for `ms`, or until `wake` has been called since the last sleep. */
  async sleep(ms: number): Promise<void> {
    const timer = setTimeout(() => this.wake(), Math.min(Math.max(ms, 1), LONGEST_MS));
    await this.#woken.promise;
    clearTimeout(timer);
    // One change often wakes the loop several times in a row: its commit, then the end of the job that made it.
    await setImmediate();
    this.#woken = Promise.withResolvers();
  }

  /** One transaction under this runner's lease. Without the lease it writes nothing, and the runner leaves. */
  write<T>(work: (tx: Tx, team: Team) => Promise<T>): Promise<T> {
    const written = this.installation.store.write(this.team.name, async (tx) => {
      const team = await leasedTeam(tx, this.id).catch((error) => {
        if (isProblem(error, "stale")) this.depart({ why: "lost", reason: error.message });
        throw error;
      });
      return work(tx, team);
    });
    return written.catch((error) => this.#boardFailed(error));
  }

  read<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
    return this.installation.store.read(work).catch((error) => this.#boardFailed(error));
  }

  /** A PostgreSQL server may come back, so the runner joins again. An SQLite file that fails needs a person. */
  #boardFailed(error: unknown): never {
    if (isProblem(error, "unavailable")) {
      const remote = this.installation.store.kind === "postgres";
      this.depart(remote ? { why: "lost", reason: error.message } : { why: "crashed", error });
    }
    throw error;
  }

  /** Starts `work` beside the loop, unless a job of that name is under way. Its end wakes the loop. */
  job(name: string, work: () => Promise<unknown>): void {
    if (this.#jobNames.has(name)) return;
    this.#jobNames.add(name);
    const end = (): void => {
      this.#jobNames.delete(name);
      this.wake();
    };
    this.background(work().finally(end));
  }

  /** Lets `work` go on beside the loop. The runner does not leave before it has ended, and its error stops the runner. */
  background(work: Promise<unknown>): void {
    const done: Promise<unknown> = work
      .catch((error) => this.depart({ why: "crashed", error }))
      .then(() => this.#underWay.delete(done));
    this.#underWay.add(done);
  }

  isDoing(name: string): boolean {
    return this.#jobNames.has(name);
  }

  async finishJobs(): Promise<void> {
    while (this.#underWay.size > 0) await Promise.all(this.#underWay);
  }

  warn(text: string): void {
    this.background(this.write(async (tx, team) => warn(tx, team.name, this.redact(text))));
  }

  /** For a fault that is met again and again: warns unless `text` was the last on `topic`. Null says that it has gone. */
  warnOnce(topic: string, text: string | null): void {
    if (text !== null && text !== this.#lastWarnings.get(topic)) this.warn(text);
    this.#lastWarnings.set(topic, text);
  }

  /** Null in a team that works in its folder as it is. */
  workspace(name: string): Workspace | null {
    if (!this.result) return null;
    const workspace = this.#workspaces.get(name) ?? workspaceOf(this.installation, this.team, this.result, name);
    this.#workspaces.set(name, workspace);
    return workspace;
  }

  transcript(member: string, task: string | null): Transcript {
    return new Transcript(this.installation.store, { team: this.team.name, member, task }, this.redact);
  }
}
