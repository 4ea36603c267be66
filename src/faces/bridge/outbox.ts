import { changedMail, crossingMail, type Parcel, parcelsAmong } from "../../board/mail/bridge.ts";
import { parseAddress } from "../../board/mail/bridge-address.ts";
import type { Store } from "../../store/store.ts";

/** One team's parcels for one installation. They go in order, so that one that is held up holds the rest. */
export interface Queue {
  name: string;
  team: string;
  parcels: Parcel[];
  /** By this process's clock. */
  due: number;
}

/** What a board owes to other installations. It is searched once, and then kept up from the log. */
export class Outbox {
  readonly #store: Store;
  readonly #team: string | null;
  #cursor: number | undefined;
  #queues: Queue[] = [];
  #outdated = false;

  constructor(store: Store, team: string | null) {
    this.#store = store;
    this.#team = team;
  }

  /** Says that a try has been made, which may leave no line in the log. */
  outdate(): void {
    this.#outdated = true;
  }

  async queues(): Promise<Queue[]> {
    const horizon = await this.#store.horizon();
    await this.#store.read(async (reader) => {
      const changed = await (this.#cursor === undefined
        ? crossingMail(reader, this.#team)
        : changedMail(reader, this.#team, this.#cursor, horizon));
      if (changed.length === 0 && !this.#outdated) return;
      const known = this.#queues.flatMap(({ parcels }) => parcels.map(({ message }) => message.id));
      this.#outdated = false;
      this.#queues = queuesOf(await parcelsAmong(reader, [...new Set([...known, ...changed])]), reader.now);
    });
    this.#cursor = horizon;
    return this.#queues;
  }
}

function queuesOf(all: Parcel[], boardNow: number): Queue[] {
  const groups = Map.groupBy(all, ({ address, message }) => {
    const { scheme, place } = parseAddress(address);
    return `${message.team} ${scheme}:${place}`;
  });
  return [...groups].map(([name, parcels]) => ({
    name,
    team: parcels[0]?.message.team ?? "",
    parcels,
    due: parcels.reduce((first, { due }) => Math.min(first, due), Number.POSITIVE_INFINITY) - boardNow + Date.now(),
  }));
}
