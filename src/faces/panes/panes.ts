import { setTimeout } from "node:timers/promises";
import type { Teamwright } from "../../app.ts";
import { getTeam, membersOf } from "../../board/records.ts";
import { warn } from "../../board/teams/teams.ts";
import { messageOf } from "../../model/errors.ts";
import { isBoardAway } from "../../store/disconnected.ts";
import { isServed } from "../../views/liveness.ts";
import { Follower } from "../follower.ts";
import { Iterm } from "./iterm.ts";
import { Keeper } from "./keeper.ts";
import { Launchers } from "./launch.ts";
import { Tmux } from "./tmux.ts";

export interface Panes {
  /** The command that shows them, or null if they open in front of the user or not at all. */
  readonly attach: string | null;
  /** May be called more than once. */
  close(how: "remove" | "keep"): Promise<void>;
}

/** How often log files are brought up to date while a member works. */
const LOG_POLL_MS = 1_000;
/** How long the last records may take. Someone who has pressed Ctrl+C twice must not wait for a database. */
const LAST_LOOK_MS = 5_000;

/** Gives each member a pane, now and as they join. If that fails the panes go, with a warning, and the team goes on. */
export async function openPanes(app: Teamwright, name: string, backend: "tmux" | "iterm2"): Promise<Panes> {
  const { installation } = app;
  const { store, home, env } = installation;
  const team = (await store.read((reader) => getTeam(reader, name))).name;
  const launchers = new Launchers(installation, team);
  const splitter = backend === "tmux" ? new Tmux(installation, team, launchers) : new Iterm(env);
  const keeper = new Keeper(installation, team, splitter, launchers);
  const closing = new AbortController();
  let failed = false;

  async function giveUp(error: unknown): Promise<void> {
    failed = true;
    const text = `the team goes on without panes. ${messageOf(error)}`;
    const warned = store.write(team, async (tx) => warn(tx, team, text));
    await Promise.allSettled([keeper.remove(), warned]);
  }

  async function start(): Promise<void> {
    // What a failed or killed run left, unless that run is still there.
    const left = await store.read(async (reader) =>
      (await isServed(reader, team, home)) ? [] : membersOf(reader, team),
    );
    await splitter.close(left.flatMap(({ pane }) => (pane?.backend === backend ? [pane.pane] : [])));
    if (splitter instanceof Tmux) await splitter.prepare();
    await keeper.catchUp();
  }

  async function follow(): Promise<void> {
    if (failed) return;
    await new Follower().follow(store, team, closing.signal, look);
    await look();
  }

  async function look(): Promise<number | null> {
    try {
      return (await keeper.catchUp()) ? LOG_POLL_MS : null;
    } catch (error) {
      if (isBoardAway(error)) return LOG_POLL_MS;
      throw error;
    }
  }

  await start().catch(giveUp);
  const following = follow().catch(giveUp);
  return {
    get attach() {
      return failed ? null : splitter.attach;
    },
    async close(how) {
      closing.abort();
      await Promise.race([following, setTimeout(LAST_LOOK_MS, undefined, { ref: false })]);
      if (how === "remove" && !failed) await keeper.remove();
    },
  };
}
