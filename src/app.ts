import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { perform } from "./actions/action.ts";
import { type Actor, type Installation, person } from "./actions/context.ts";
import { type ActionName, type Call, loadAction } from "./actions/index.ts";
import type { Agent } from "./agents/agent.ts";
import type { Event } from "./model/events.ts";
import { machineId } from "./process/identity.ts";
import type { Env } from "./process/marks.ts";
import type { RunOptions } from "./runner/options.ts";
import { openStore } from "./store/open.ts";
import { type EventQuery, followEvents } from "./views/events.ts";
import { isAlive } from "./views/liveness.ts";
import type { Status } from "./views/status.ts";

export interface OpenOptions {
  /** The folder whose repository and teams are meant. Default: the current one. */
  cwd?: string;
  /** Names the board, through `TEAMWRIGHT_HOME` and `TEAMWRIGHT_DB`, and holds the keys. Default: this process's. */
  env?: Env;
  /** Agents of your own, which settings and profiles may then name. The first is the default. */
  agents?: readonly Agent[];
  /** Told when a change has to wait long for a process that has locked the board. */
  say?(text: string): void;
}

/** An open board. */
export interface Teamwright {
  readonly installation: Installation;
  /** Calls an action as the user. */
  readonly call: Call;
  /** Calls actions as someone else, or with a way to give up on those that wait. */
  as(actor: Actor, signal?: AbortSignal): Call;
  /** Runs a team in this process until it ends, pauses or is interrupted. */
  run(team: string, options?: RunOptions): Promise<Status>;
  /** Every event after a cursor, as it happens, until `signal` is aborted. */
  events(query: EventQuery, signal: AbortSignal): AsyncGenerator<Event>;
  close(): Promise<void>;
}

/** The folder that holds the board, the workspaces and the user's own profiles. */
export function homeOf(cwd: string, env: Env): string {
  return resolve(cwd, env.TEAMWRIGHT_HOME || join(env.HOME ?? homedir(), ".teamwright"));
}

export async function open({ cwd = ".", env = process.env, agents = [], say }: OpenOptions = {}): Promise<Teamwright> {
  const home = homeOf(cwd, env);
  const store = await openStore({
    home,
    url: env.TEAMWRIGHT_DB,
    say,
    isAlive: (lease) => isAlive(lease, machineId(home), Date.now()),
  });
  const installation: Installation = {
    store,
    home,
    cwd: resolve(cwd),
    env,
    agents,
    // Actions may not import the runner, so they are handed these two. Few commands need them, or load them.
    async consult(consultation) {
      return (await import("./runner/member/consult.ts")).consult(this, consultation);
    },
    async runAsMember(command) {
      return (await import("./runner/commands/as-member.ts")).runAsMember(this, command);
    },
  };
  function as(actor: Actor, signal = new AbortController().signal): Call {
    const context = { ...installation, actor, signal };
    return (async (name: ActionName, input: unknown) => perform(await loadAction(name), context, input)) as Call;
  }
  const call = as(person);
  return {
    installation,
    call,
    as,
    async run(team, options = {}) {
      const { runTeam } = await import("./runner/runner.ts");
      await runTeam({ ...installation, prefers: options.prefers }, team, options);
      return call("team.status", { team });
    },
    events: (query, signal) => followEvents(store, query, signal),
    close: () => store.close(),
  };
}
