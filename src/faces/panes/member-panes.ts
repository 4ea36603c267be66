import { appendFile, writeFile } from "node:fs/promises";
import type { Installation } from "../../actions/context.ts";
import { teamPath } from "../../actions/places.ts";
import { recordPane } from "../../board/members/logs.ts";
import { attemptsIn, membersOf } from "../../board/records.ts";
import type { Member } from "../../model/member.ts";
import type { Pane } from "../../model/schemas.ts";
import { readEvents, readLogs } from "../../views/events.ts";
import { drawLogEntry } from "../text/events.ts";
import type { Multiplexer } from "./backend.ts";
import type { StartScripts } from "./start-scripts.ts";

/** Each pane is a process, so their number is limited. */
const MOST_PANES = 32;
const LOG_PAGE = 500;

/** Keeps a pane and a transcript file for each member of a team, and notes on the board where they are. */
export class MemberPanes {
  readonly #installation: Installation;
  readonly #team: string;
  readonly #multiplexer: Multiplexer;
  readonly #scripts: StartScripts;
  /** By member. A pane that the user has closed stays in this map, so it is not opened again. */
  readonly #panes = new Map<string, Pane>();
  /** For each pane, the id of the last transcript entry that its file has. */
  readonly #logged = new Map<Pane, number>();
  /** The member that took each task, until that is recorded. */
  readonly #taken = new Map<string, string>();
  #after: number | undefined;
  #opening: Promise<unknown> | undefined;
  #removed = false;

  constructor(installation: Installation, team: string, multiplexer: Multiplexer, scripts: StartScripts) {
    this.#installation = installation;
    this.#team = team;
    this.#multiplexer = multiplexer;
    this.#scripts = scripts;
  }

  /** Brings panes, records and log files up to date. True while a member is at work. */
  async catchUp(): Promise<boolean> {
    const { store } = this.#installation;
    await this.#readClaims();
    const members = await store.read((reader) => membersOf(reader, this.#team));
    const changed: [member: string, tasks: string[], pane: Pane][] = [];
    for (const { name, status, outside } of members) {
      const tasks = [...this.#taken].flatMap(([task, member]) => (member === name ? [task] : []));
      const isNew = !this.#panes.has(name) && !outside && (status !== "stopped" || tasks.length > 0);
      if (isNew && !this.#removed) {
        this.#opening = this.#open(name, members);
        await this.#opening;
      }
      const pane = this.#panes.get(name);
      if (pane && (isNew || tasks.length > 0)) changed.push([name, tasks, pane]);
    }
    if (changed.length > 0) {
      await store.write(this.#team, async (tx) => {
        for (const change of changed) await recordPane(tx, this.#team, ...change);
      });
    }
    for (const [member, pane] of this.#panes) await this.#writeLog(member, pane);
    this.#taken.clear();
    return members.some(({ status }) => status === "working");
  }

  /** Closes every pane of this run, and opens no more. */
  async remove(): Promise<void> {
    this.#removed = true;
    await Promise.allSettled([this.#opening]);
    await this.#scripts.remove();
    await this.#multiplexer.close(await this.#multiplexer.opened());
  }

  /** Finds the tasks that members have taken since the last call: from events, since some may have ended already. */
  async #readClaims(): Promise<void> {
    const { store } = this.#installation;
    if (this.#after === undefined) {
      const horizon = await store.horizon();
      const running = await store.read((reader) => attemptsIn(reader, this.#team, "running"));
      for (const { task, member } of running) this.#taken.set(task, member);
      this.#after = horizon;
    }
    for (;;) {
      const events = await readEvents(store, { team: this.#team, after: this.#after });
      if (events.length === 0) return;
      for (const event of events) {
        const { task, member } = event;
        if (event.type === "attempt.started" && event.job !== "review" && task && member) this.#taken.set(task, member);
        this.#after = event.id;
      }
    }
  }

  async #open(member: string, members: Member[]): Promise<void> {
    if (this.#panes.size >= MOST_PANES) {
      const spare = members.find(({ name, status }) => status === "stopped" && this.#panes.has(name))?.name;
      if (spare === undefined) return;
      await this.#multiplexer.close([this.#panes.get(spare)?.pane ?? ""]);
      this.#panes.delete(spare);
    }
    // Writing the script makes the folder that the log is in.
    const script = await this.#scripts.write(member);
    const log = teamPath(this.#installation, { name: this.#team }, "panes", `${member}.log`);
    await writeFile(log, "", { mode: 0o600 });
    this.#panes.set(member, { ...(await this.#multiplexer.open(`${member}@${this.#team}`, script)), log });
  }

  async #writeLog(member: string, pane: Pane): Promise<void> {
    const query = { team: this.#team, member, after: this.#logged.get(pane) ?? 0, limit: LOG_PAGE };
    const entries = await readLogs(this.#installation.store, query);
    if (entries.length === 0) return;
    await appendFile(pane.log, entries.map((entry) => `${drawLogEntry(entry)}\n`).join(""));
    this.#logged.set(pane, entries.at(-1)?.id ?? 0);
    if (entries.length === LOG_PAGE) await this.#writeLog(member, pane);
  }
}
