import type { Installation } from "../../actions/context.ts";
import type { Teamwright } from "../../app.ts";
import {
  changedMail,
  isDue,
  type Outgoing,
  outgoingAmong,
  postponeOutgoing,
  recordDelivery,
  relayableMail,
} from "../../board/mail/bridge.ts";
import { parseAddress } from "../../board/mail/bridge-address.ts";
import { isProblem } from "../../model/errors.ts";
import type { Store } from "../../store/store.ts";
import { Follower } from "../follower.ts";

/** How long the last mail of a process that is leaving may take. What is left stays queued. */
const LAST_MAIL_MS = 2_000;

/** Tries once to send what is queued for other installations. `null` means every team's. */
export async function flushMail({ installation }: Teamwright, team: string | null): Promise<void> {
  const queues = await new Outbox(installation.store, team).queues();
  await Promise.all(queues.map((queue) => send(installation, queue, new AbortController().signal)));
}

/** Sends mail and receipts to other installations as they arise, until `signal`. Any number of processes may do so. */
export async function relayMail({ installation }: Teamwright, team: string | null, signal: AbortSignal): Promise<void> {
  const outbox = new Outbox(installation.store, team);
  const follower = new Follower();
  /** The queues that are being sent, by name. A slow installation holds up no other. */
  const sending = new Map<string, Promise<void>>();
  const [leaving, failed] = [new AbortController(), new AbortController()];

  function noteFault(error: unknown): null {
    // A board that is away comes back, and its poll then wakes the follower.
    if (!isProblem(error, "unavailable")) failed.abort(error);
    return null;
  }

  /** Starts on the queues that are due. Returns the milliseconds until the next one is. */
  async function dispatch(): Promise<number | null> {
    const busy = new Set(sending.keys());
    const waits: number[] = [];
    for (const queue of await outbox.queues()) {
      if (busy.has(queue.name)) continue;
      if (isDue(queue.due, Date.now())) sending.set(queue.name, start(queue));
      else waits.push(queue.due - Date.now() + 1);
    }
    return waits.length > 0 ? Math.min(...waits) : null;
  }

  async function start(queue: Queue): Promise<void> {
    await send(installation, queue, leaving.signal).catch(noteFault);
    sending.delete(queue.name);
    outbox.outdate();
    follower.wake();
  }

  const until = AbortSignal.any([signal, failed.signal]);
  await follower.follow(installation.store, team, until, () => dispatch().catch(noteFault));

  // A team often ends in the same moment as its last message is written, so there is one more round.
  const deadline = setTimeout(() => leaving.abort(), LAST_MAIL_MS);
  await Promise.all(sending.values());
  await dispatch().catch(noteFault);
  await Promise.all(sending.values());
  clearTimeout(deadline);
  failed.signal.throwIfAborted();
}

async function send(installation: Installation, { team, items }: Queue, signal: AbortSignal): Promise<void> {
  const { store } = installation;
  const { post } = await import("./post.ts");
  for (const [index, item] of items.entries()) {
    const result = await post(installation, item, signal);
    if ("retry" in result) {
      const held = items.slice(index).map(({ message }) => message.id);
      if (!signal.aborted) await store.write(team, (tx) => postponeOutgoing(tx, held, result.retry));
      return;
    }
    await store.write(team, (tx) => recordDelivery(tx, item, result));
  }
}

/** One team's mail and receipts for one installation. They go in order, so one that is held up holds up the rest. */
interface Queue {
  name: string;
  team: string;
  items: Outgoing[];
  /** When to try next, by this process's clock. */
  due: number;
}

/** What waits to be sent to other installations. All mail is searched once, and later only what new events name. */
class Outbox {
  readonly #store: Store;
  readonly #team: string | null;
  #cursor: number | undefined;
  #queues: Queue[] = [];
  #outdated = false;

  constructor(store: Store, team: string | null) {
    this.#store = store;
    this.#team = team;
  }

  /** Has the queues read again. A failed try changes when they are due, and may write no event. */
  outdate(): void {
    this.#outdated = true;
  }

  async queues(): Promise<Queue[]> {
    const horizon = await this.#store.horizon();
    await this.#store.read(async (reader) => {
      const changed = await (this.#cursor === undefined
        ? relayableMail(reader, this.#team)
        : changedMail(reader, this.#team, this.#cursor, horizon));
      if (changed.length === 0 && !this.#outdated) return;
      const known = this.#queues.flatMap(({ items }) => items.map(({ message }) => message.id));
      this.#outdated = false;
      this.#queues = queuesOf(await outgoingAmong(reader, [...new Set([...known, ...changed])]), reader.now);
    });
    this.#cursor = horizon;
    return this.#queues;
  }
}

function queuesOf(all: Outgoing[], boardNow: number): Queue[] {
  const groups = Map.groupBy(all, ({ address, message }) => {
    const { scheme, place } = parseAddress(address);
    return `${message.team} ${scheme}:${place}`;
  });
  return [...groups].map(([name, items]) => ({
    name,
    team: items[0]?.message.team ?? "",
    items,
    due: items.reduce((first, { due }) => Math.min(first, due), Number.POSITIVE_INFINITY) - boardNow + Date.now(),
  }));
}
