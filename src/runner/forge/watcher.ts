import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { inTeam, type TeamContext } from "../../actions/action.ts";
import {
  type Connection,
  choicesOf,
  connect,
  forgeSettingsOf,
  teamSite,
  withholdToken,
} from "../../actions/forge/site.ts";
import { getTeam } from "../../board/records.ts";
import { beginWatching, endWatching, recordTrouble, renewWatch } from "../../board/teams/forge.ts";
import { waitFor } from "../../board/waiting.ts";
import { ForgeError } from "../../forge/http.ts";
import { isProblem, orProblem } from "../../model/errors.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import { machineId, thisProcess } from "../../process/identity.ts";
import { isAlive } from "../../views/liveness.ts";

/** How long, beyond the pause between two polls, other machines take a watcher for alive. */
const LEASE_MS = 10 * 60_000;

/** The one process that deals with the forge for a team. */
export class Watcher {
  readonly id = randomUUID();
  readonly settings: ForgeSettings;
  readonly #context: TeamContext;

  private constructor(context: TeamContext, settings: ForgeSettings) {
    this.#context = context;
    this.settings = settings;
  }

  /** Runs `work` as the team's watcher. It is refused if another process watches the team already. */
  static async of(context: TeamContext, work: (watcher: Watcher) => Promise<void>): Promise<void> {
    const watcher = new Watcher(context, await forgeSettingsOf(context));
    const machine = machineId(context.home);
    const self = { id: watcher.id, machine, host: hostname(), ...thisProcess() };
    await context.write((tx, team) =>
      beginWatching(tx, team, { ...self, expiresAt: watcher.#expiry(tx.now) }, (other) =>
        isAlive(other, machine, tx.now),
      ),
    );
    try {
      await work(watcher);
    } finally {
      // The team may have been deleted.
      await orProblem(context.write((tx, team) => endWatching(tx, team, watcher.id)));
    }
  }

  #expiry(now: number): number {
    return now + this.settings.pollMs + LEASE_MS;
  }

  /** The team as it is now, for an action on it. */
  async current(): Promise<TeamContext> {
    const { store, team } = this.#context;
    return inTeam(this.#context, await store.read((reader) => getTeam(reader, team.name)));
  }

  /** False once the watcher has to leave: it was interrupted, or the team was stopped or deleted. */
  async goesOn(): Promise<boolean> {
    const { signal, write } = this.#context;
    if (signal.aborted) return false;
    const renewed = await orProblem(write((tx, team) => renewWatch(tx, team, this.id, this.#expiry(tx.now))));
    // A database that is away may come back.
    return isProblem(renewed) ? renewed.code === "unavailable" : renewed;
  }

  /** Logs in to the team's forge, and waits for it if it is away. Null if the watcher has to leave meanwhile. */
  async connect(shared?: Connection): Promise<Connection | null> {
    const context = this.#context;
    const site = shared ?? (await teamSite(context, choicesOf(context)));
    while (await this.goesOn()) {
      const connection = shared ?? (await orProblem(connect(context, site, this.settings)));
      if (!isProblem(connection)) {
        await withholdToken(context, connection.login);
        return connection;
      }
      const isTemporary =
        connection instanceof ForgeError && (connection.retryAt !== null || (connection.status ?? 500) >= 500);
      if (!isTemporary) throw connection;
      await this.#record(connection.message);
      await this.pause();
    }
    return null;
  }

  /** Runs one poll. A failure is put on the board and gives null, so that the next poll tries again. */
  async tryPoll<T>(poll: () => Promise<T>): Promise<T | null> {
    const outcome = await orProblem(poll());
    await this.#record(isProblem(outcome) ? outcome.message : null);
    return isProblem(outcome) ? null : outcome;
  }

  async #record(trouble: string | null): Promise<void> {
    const { signal, write } = this.#context;
    if (!signal.aborted) await orProblem(write((tx, team) => recordTrouble(tx, team, trouble)));
  }

  /** Waits until the next poll is due, `cutShort` aborts, or `hasNews` says yes after a change to the board. */
  async pause(cutShort?: AbortSignal, hasNews = async (): Promise<boolean> => false): Promise<void> {
    const { store, team, signal } = this.#context;
    const due = new AbortController();
    const timer = setTimeout(() => due.abort(), this.settings.pollMs);
    const end = AbortSignal.any([signal, due.signal, ...(cutShort ? [cutShort] : [])]);
    await waitFor(store, team.name, end, async () => (await orProblem(hasNews())) === true);
    clearTimeout(timer);
  }
}
