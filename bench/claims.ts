import { open, type Teamwright } from "../src/app.ts";
import { batches } from "../src/board/records.ts";
import { addTasks } from "../src/board/tasks/new-tasks.ts";
import { limits } from "../src/model/limits.ts";
import { USER } from "../src/model/names.ts";
import { Crew, isCrew, obey } from "./crew.ts";
import { clock, times } from "./figures.ts";
import { layeredTasks } from "./graphs.ts";
import { scratch } from "./project.ts";

// Claim and finish, through the library: `task.claim` and then `task.submit`, from processes of their own.

export interface ClaimsOptions {
  /** Tasks on the board. */
  tasks: number;
  /** How many of them to finish. Default: all. */
  finish?: number;
  processes?: number;
  /** Claimants in each process. */
  concurrency?: number;
  /** Tasks that each claimant finishes on another team first, so that the figure is that of compiled code. */
  warmUp?: number;
  /** An empty PostgreSQL database. Default: SQLite, in a scratch folder. */
  url?: string | undefined;
}

export interface ClaimsFigures {
  perSecond: number;
  /** The slowest single call. */
  longestWaitMs: number;
  /** The id of each task that was claimed, as often as it was. */
  claimed: string[];
}

interface Order {
  team: string;
  claimants: string[];
  /** Tasks for each claimant to finish, if there are that many. */
  quota: number;
}

interface Tally {
  claimed: string[];
  longestWaitMs: number;
}

export async function measureClaims(options: ClaimsOptions): Promise<ClaimsFigures> {
  const { tasks, finish, processes = 1, concurrency = 1, warmUp = 0, url } = options;
  using folder = scratch();
  const place = { cwd: folder.path, env: { ...folder.env, ...(url && { TEAMWRIGHT_DB: url }) } };
  const app = await open(place);
  await seed(app, "warm-up", warmUp * processes * concurrency);
  await seed(app, "measured", tasks);
  await app.close();
  await using crew = await Crew.of<Order, Tally>(processes, import.meta.filename, place);
  const run = (team: string, quota: number): Promise<Tally[]> =>
    crew.ask((n) => ({ team, quota, claimants: times(concurrency, (lane) => `claimant-${n}-${lane}`) }));
  await run("warm-up", warmUp);
  const start = clock();
  const tallies = await run("measured", finish ? Math.ceil(finish / processes / concurrency) : tasks);
  const claimed = tallies.flatMap((tally) => tally.claimed);
  return {
    perSecond: (1_000 * claimed.length) / (clock() - start),
    longestWaitMs: Math.max(...tallies.map((tally) => tally.longestWaitMs)),
    claimed,
  };
}

async function seed(app: Teamwright, team: string, count: number): Promise<void> {
  await app.call("team.create", { name: team, worktree: "off", options: { permissions: "ask" } });
  for (const specs of batches(layeredTasks(count), limits.planTasks)) {
    await app.installation.store.write(team, (tx) => addTasks(tx, team, specs, { createdBy: USER }));
  }
}

async function claimAll({ call }: Teamwright, { team, claimants, quota }: Order): Promise<Tally> {
  const claimed: string[] = [];
  let longestWaitMs = 0;
  async function timed<T>(work: () => Promise<T>): Promise<T> {
    const start = performance.now();
    const result = await work();
    longestWaitMs = Math.max(longestWaitMs, performance.now() - start);
    return result;
  }
  await Promise.all(
    claimants.map(async (as) => {
      for (let left = quota; left > 0; left--) {
        const claim = await timed(() => call("task.claim", { team, as }));
        if (!claim.task) return;
        const { id } = claim.task;
        claimed.push(id);
        await timed(() => call("task.submit", { team, id, token: claim.token, summary: "Done." }));
      }
    }),
  );
  return { claimed, longestWaitMs };
}

if (isCrew(import.meta)) {
  const app = await open();
  obey((order: Order) => claimAll(app, order));
}
