import type { Installation } from "../../actions/context.ts";
import type { Teamwright } from "../../app.ts";
import { isDue, postponeParcels, recordDelivery } from "../../board/mail/bridge.ts";
import { isProblem } from "../../model/errors.ts";
import { Outbox, type Queue } from "./outbox.ts";

/** How long the last mail of a process that is leaving may take. What is left stays queued. */
const PARTING_MS = 2_000;

/** Tries once to send what is queued for other installations. `null` means every team's. */
export async function flushMail({ installation }: Teamwright, team: string | null): Promise<void> {
  const queues = await new Outbox(installation.store, team).queues();
  await Promise.all(queues.map((queue) => carry(installation, queue, new AbortController().signal)));
}

/** Sends mail and receipts to other installations as they arise, until `signal`. Any number of processes may do so. */
export async function relayMail({ installation }: Teamwright, team: string | null, signal: AbortSignal): Promise<void> {
  const outbox = new Outbox(installation.store, team);
  const carrying = new Map<string, Promise<void>>();
  const leaving = new AbortController();
  const faults: unknown[] = [];
  let changed = Promise.withResolvers<void>();
  let timer: NodeJS.Timeout | undefined;
  const wake = (): void => changed.resolve();
  // A board that is away comes back, and its poll then wakes the loop.
  const keep = (error: unknown): void => void (isProblem(error, "unavailable") || faults.push(error));

  async function dispatch(): Promise<void> {
    const busy = new Set(carrying.keys());
    let next = Number.POSITIVE_INFINITY;
    for (const queue of await outbox.queues()) {
      if (busy.has(queue.name)) continue;
      if (!isDue(queue.due, Date.now())) next = Math.min(next, queue.due);
      else carrying.set(queue.name, start(queue));
    }
    clearTimeout(timer);
    if (Number.isFinite(next)) timer = setTimeout(wake, next - Date.now() + 1);
  }

  async function start(queue: Queue): Promise<void> {
    await carry(installation, queue, leaving.signal).catch(keep);
    carrying.delete(queue.name);
    outbox.outdate();
    wake();
  }

  const unwatch = installation.store.watch(team, wake);
  signal.addEventListener("abort", wake);
  while (!signal.aborted && faults.length === 0) {
    await dispatch().catch(keep);
    await changed.promise;
    changed = Promise.withResolvers<void>();
  }
  signal.removeEventListener("abort", wake);
  unwatch();

  // A team often ends in the same moment as its last message is written.
  const parting = setTimeout(() => leaving.abort(), PARTING_MS);
  await Promise.all(carrying.values());
  await dispatch().catch(keep);
  await Promise.all(carrying.values());
  clearTimeout(parting);
  clearTimeout(timer);
  if (faults.length > 0) throw faults[0];
}

async function carry(installation: Installation, { team, parcels }: Queue, signal: AbortSignal): Promise<void> {
  const { store } = installation;
  const { postParcel } = await import("./post.ts");
  for (const [index, parcel] of parcels.entries()) {
    const result = await postParcel(installation, parcel, signal);
    if ("retry" in result) {
      const held = parcels.slice(index).map(({ message }) => message.id);
      if (!signal.aborted) await store.write(team, (tx) => postponeParcels(tx, held, result.retry));
      return;
    }
    await store.write(team, (tx) => recordDelivery(tx, parcel, result));
  }
}
