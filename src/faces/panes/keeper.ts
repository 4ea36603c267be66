import type { Installation } from "../../actions/context.ts";
import { recordPane } from "../../board/members/logs.ts";
import { attemptsIn, membersOf } from "../../board/records.ts";
import type { Member } from "../../model/member.ts";
import type { Pane } from "../../model/schemas.ts";
import { readEvents } from "../../views/events.ts";
import type { Launchers } from "./launch.ts";
import { LogFiles } from "./log-files.ts";
import type { Splitter } from "./splitter.ts";

/** Each pane is a process. */
const MOST_PANES = 32;

/** Keeps one pane for each member of a team, and the board's record of them. */
export class Keeper {
  readonly #installation: Installation;
  readonly #team: string;
  readonly #splitter: Splitter;
  readonly #launchers: Launchers;
  readonly #logs: LogFiles;
  /** By member. One that the user has closed stays here, and so stays closed. */
  readonly #panes = new Map<string, Pane>();
  /** The member that took each task, until that is recorded. */
  readonly #taken = new Map<string, string>();
  #after: number | undefined;
  #opening: Promise<unknown> | undefined;
  #removed = false;

  constructor(installation: Installation, team: string, splitter: Splitter, launchers: Launchers) {
    this.#installation = installation;
    this.#team = team;
    this.#splitter = splitter;
    this.#launchers = launchers;
    this.#logs = new LogFiles(installation, team);
  }

  /** Brings panes, records and log files up to date. True while a member is at work. */
  async catchUp(): Promise<boolean> {
    const { store } = this.#installation;
    await this.#readClaims();
    await this.#logs.catchUp();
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
      await this.#logs.catchUp();
    }
    this.#taken.clear();
    return members.some(({ status }) => status === "working");
  }

  /** Closes every pane of this run, and opens no more. */
  async remove(): Promise<void> {
    this.#removed = true;
    await Promise.allSettled([this.#opening]);
    await this.#launchers.remove();
    await this.#splitter.close(await this.#splitter.opened());
  }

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
      await this.#splitter.close([this.#panes.get(spare)?.pane ?? ""]);
      this.#panes.delete(spare);
      this.#logs.end(spare);
    }
    const log = await this.#logs.begin(member);
    const spot = await this.#splitter.open(`${member}@${this.#team}`, await this.#launchers.write(member));
    this.#panes.set(member, { ...spot, log });
  }
}
