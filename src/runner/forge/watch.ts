import type { TeamContext } from "../../actions/action.ts";
import type { Connection } from "../../actions/forge/site.ts";
import { openAsks } from "../../board/asks/asks.ts";
import { getTeam, hasTaskIn } from "../../board/records.ts";
import { liftBudgetPause } from "../../board/teams/spending.ts";
import { warn } from "../../board/teams/teams.ts";
import { messageOf, orProblem } from "../../model/errors.ts";
import { forgeOf } from "../../model/forge.ts";
import type { Team } from "../../model/team.ts";
import { hasEnded } from "../../model/transitions.ts";
import type { Reader } from "../../store/store.ts";
import { isServed } from "../../views/liveness.ts";
import { pollForge } from "./poll.ts";
import { Watcher } from "./watcher.ts";

export interface WatchOptions {
  /** Runs the team in this process until it ends or pauses. Null if there is no room for it now. */
  run(signal: AbortSignal): Promise<unknown> | null;
  /** A login that several teams share, with what it knows of the forge's rate limit. */
  connection?: Connection;
}

/**
 * Watches a team's pull request, and its issue if `up --issues` has made it, until the forge ends it or the
 * context's signal aborts. The team has a runner only while it has work, and the watching itself calls no model.
 */
export function watchTeam(context: TeamContext, options: WatchOptions): Promise<void> {
  return Watcher.of(context, async (watcher) => {
    const connection = await watcher.connect(options.connection);
    if (!connection) return;
    const work = new Work(context, options, watcher.settings.pollMs);
    try {
      while (await watcher.goesOn()) {
        const runEnded = work.nextEnd;
        const before = await orProblem(newsOf(context));
        const outcome = await watcher.tryPoll(() => pollForge(watcher, connection, () => work.stop()));
        if (outcome === "over") return;
        if (outcome === "acted") continue;
        // The work goes on while the forge is away.
        await orProblem(work.startIfNeeded());
        await watcher.pause(runEnded, async () => (await newsOf(context)) !== before);
      }
    } finally {
      await work.stop();
    }
  });
}

/** A key that changes whenever the board has something that should not wait for the next poll. */
function newsOf({ store, team: { name }, home }: TeamContext): Promise<string> {
  return store.read(async (reader) => {
    const team = await getTeam(reader, name);
    const asks = (await openAsks(reader, name)).map(({ id }) => id);
    return JSON.stringify([team.status, asks, await isServed(reader, name, home), forgeOf(team).watcher?.id]);
  });
}

/** The runs of a watched team in this process, one at a time. */
class Work {
  readonly #context: TeamContext;
  readonly #options: WatchOptions;
  readonly #retryMs: number;
  #running: { stop: AbortController; ended: Promise<void> } | null = null;
  #notBefore = 0;
  #end = new AbortController();

  constructor(context: TeamContext, options: WatchOptions, retryMs: number) {
    this.#context = context;
    this.#options = options;
    this.#retryMs = retryMs;
  }

  /** Aborts when a run next ends. */
  get nextEnd(): AbortSignal {
    return this.#end.signal;
  }

  async startIfNeeded(): Promise<void> {
    const { write, home, signal } = this.#context;
    const isNeeded = (): Promise<boolean> =>
      write(async (tx, team) => {
        if (await isServed(tx, team.name, home)) return false;
        // Another team may have been granted more of the budget that they share, or a new day may have begun.
        await liftBudgetPause(tx, team);
        return canGoOn(tx, await getTeam(tx, team.name));
      });
    if (this.#running || Date.now() < this.#notBefore || signal.aborted || !(await isNeeded())) return;
    const stop = new AbortController();
    const run = this.#options.run(AbortSignal.any([signal, stop.signal]));
    if (!run) return;
    const ended = run
      .catch((error: unknown) => write(async (tx, team) => warn(tx, team.name, messageOf(error))))
      .then(async () => {
        // A run that has left work undone, as when its agent is missing, would do the same if it were started at once.
        if (await isNeeded()) this.#notBefore = Date.now() + this.#retryMs;
      })
      .catch(() => {})
      .finally(() => {
        this.#running = null;
        this.#end.abort();
        this.#end = new AbortController();
      });
    this.#running = { stop, ended };
  }

  async stop(): Promise<void> {
    this.#running?.stop.abort();
    await this.#running?.ended;
  }
}

async function canGoOn(reader: Reader, team: Team): Promise<boolean> {
  if (hasEnded(team.status)) return false;
  const asks = await openAsks(reader, team.name);
  if (asks.some(({ pauses }) => pauses)) return false;
  if (await hasTaskIn(reader, team.name, ["ready", "running", "landing", "interrupted"])) return true;
  return team.status !== "paused" || (asks.length === 0 && team.mode !== "standing");
}
