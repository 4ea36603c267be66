import type { Outage } from "../../model/status-schemas.ts";
import type { Reader, Tx } from "../../store/store.ts";

const DAY_MS = 86_400_000;
const FIRST_WAIT_MS = 1_000;
/** The longest wait between two tries, and the length beyond which an outage is `lasting`. */
export const LONGEST_WAIT_MS = 5 * 60_000;

type StoredOutage = Outage & { totalMs: number };

/** Every stored pause. If the clock has been set back since a runner last saw one, its end moves back as far. */
async function outagesOf({ db, now }: Reader): Promise<StoredOutage[]> {
  const rows = await db.selectFrom("outages").selectAll().execute();
  return rows.map(({ seenAt, until, ...outage }) => ({ ...outage, until: until - Math.max(0, seenAt - now) }));
}

/** Stamps each current pause with the time, so that setting the clock back does not make the pause longer. */
export async function stampOutages(tx: Tx): Promise<void> {
  if (!(await tx.db.selectFrom("outages").select("provider").where("until", ">", tx.now).executeTakeFirst())) return;
  await tx.lock("(outages)");
  for (const { provider, until } of await outagesOf(tx))
    await tx.db.updateTable("outages").set({ until, seenAt: tx.now }).where("provider", "=", provider).execute();
}

/** Whether a new failure belongs to this outage. The provider has not answered since, or the row would be gone. */
function goesOn({ until }: Outage, now: number): boolean {
  return now - until < 2 * LONGEST_WAIT_MS;
}

/**
 * Pauses a provider for every team, twice as long as the last time, or as long as it asked for. `needsPerson` says that
 * waiting will not help, as when the login is refused.
 */
export async function pauseProvider(
  tx: Tx,
  team: string,
  provider: string,
  reason: string,
  retryAfterMs = 0,
  needsPerson = false,
): Promise<Outage> {
  await tx.lock("(outages)");
  const last = (await outagesOf(tx)).find((outage) => outage.provider === provider);
  // Members that were in a request when the pause began report the same outage.
  if (last && last.until > tx.now) return last;
  const earlier = last && goesOn(last, tx.now) ? last : { tries: 0, totalMs: 0 };
  const tries = earlier.tries + 1;
  const backoff = Math.min(FIRST_WAIT_MS * 2 ** (tries - 1), LONGEST_WAIT_MS);
  const wait = Math.max(backoff, Math.min(retryAfterMs, DAY_MS));
  const totalMs = earlier.totalMs + wait;
  const lasting = needsPerson || totalMs > LONGEST_WAIT_MS;
  const outage = { provider, reason, tries, until: tx.now + Math.round(wait), lasting };
  const stored = { ...outage, seenAt: tx.now, totalMs };
  await tx.db
    .insertInto("outages")
    .values(stored)
    .onConflict((row) => row.column("provider").doUpdateSet(stored))
    .execute();
  tx.emit({ team }, { type: "provider.paused", provider, until: outage.until, reason });
  return outage;
}

/** Whether any of these providers may be expected to answer, now or after a short pause. */
export async function isAnyUsable(reader: Reader, providers: readonly string[]): Promise<boolean> {
  const out = (await outagesOf(reader)).filter((outage) => outage.lasting && goesOn(outage, reader.now));
  return providers.some((name) => !out.some(({ provider }) => provider === name));
}

/** Forgets the outage of a provider that has answered. */
export async function resumeProvider(tx: Tx, team: string, provider: string): Promise<void> {
  const over = tx.db.deleteFrom("outages").where("provider", "=", provider).where("until", "<=", tx.now);
  if (await over.returning("provider").executeTakeFirst()) tx.emit({ team }, { type: "provider.resumed", provider });
}

/** Ends every long pause, so that its provider is tried again: the user may have another key or plan by now. */
export async function cutLongPauses({ db, now }: Tx): Promise<void> {
  await db
    .updateTable("outages")
    .set({ until: now, seenAt: now })
    .where("until", ">", now + LONGEST_WAIT_MS)
    .execute();
}

/** The providers that are paused now. */
export async function currentOutages(reader: Reader): Promise<Outage[]> {
  return (await outagesOf(reader))
    .filter(({ until }) => until > reader.now)
    .map(({ totalMs: _total, ...outage }) => outage);
}
