import { setTimeout } from "node:timers/promises";
import type { Teamwright } from "../../app.ts";
import { getTeam, membersOf } from "../../board/records.ts";
import { warn } from "../../board/teams/teams.ts";
import { messageOf } from "../../model/errors.ts";
import { isBoardAway } from "../../store/disconnected.ts";
import { isServed } from "../../views/liveness.ts";
import { Follower } from "../follower.ts";
import { Iterm } from "./iterm.ts";
import { MemberPanes } from "./member-panes.ts";
import { StartScripts } from "./start-scripts.ts";
import { Tmux } from "./tmux.ts";

export interface Panes {
  /** The command that shows them, or null if they open in front of the user or not at all. */
  readonly attach: string | null;
  /** May be called more than once. */
  close(how: "remove" | "keep"): Promise<void>;
}

/** How often log files are brought up to date while a member works. */
const LOG_POLL_MS = 1_000;
/** How long `close` waits for the last update. Someone who has pressed Ctrl+C twice must not wait for a database. */
const LAST_UPDATE_MS = 5_000;

/** Gives each member a pane, now and as they join. If that fails, it closes them, warns, and lets the team go on. */
export async function openPanes(app: Teamwright, name: string, backend: "tmux" | "iterm2"): Promise<Panes> {
  const { installation } = app;
  const { store, home, env } = installation;
  const team = (await store.read((reader) => getTeam(reader, name))).name;
  const scripts = new StartScripts(installation, team);
  const multiplexer = backend === "tmux" ? new Tmux(installation, team, scripts) : new Iterm(env);
  const memberPanes = new MemberPanes(installation, team, multiplexer, scripts);
  const closing = new AbortController();
  let failed = false;

  async function giveUp(error: unknown): Promise<void> {
    failed = true;
    const text = `the team goes on without panes. ${messageOf(error)}`;
    const warned = store.write(team, async (tx) => warn(tx, team, text));
    await Promise.allSettled([memberPanes.remove(), warned]);
  }

  async function start(): Promise<void> {
    // Close the panes that a failed or killed run has left. Those of a run that is alive stay.
    const left = await store.read(async (reader) =>
      (await isServed(reader, team, home)) ? [] : membersOf(reader, team),
    );
    await multiplexer.close(left.flatMap(({ pane }) => (pane?.backend === backend ? [pane.pane] : [])));
    if (multiplexer instanceof Tmux) await multiplexer.prepare();
    await memberPanes.catchUp();
  }

  async function follow(): Promise<void> {
    if (failed) return;
    await new Follower().follow(store, team, closing.signal, look);
    await look();
  }

  async function look(): Promise<number | null> {
    try {
      return (await memberPanes.catchUp()) ? LOG_POLL_MS : null;
    } catch (error) {
      if (isBoardAway(error)) return LOG_POLL_MS;
      throw error;
    }
  }

  await start().catch(giveUp);
  const following = follow().catch(giveUp);
  return {
    get attach() {
      return failed ? null : multiplexer.attach;
    },
    async close(how) {
      closing.abort();
      await Promise.race([following, setTimeout(LAST_UPDATE_MS, undefined, { ref: false })]);
      if (how === "remove" && !failed) await memberPanes.remove();
    },
  };
}
