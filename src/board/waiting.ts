import type { Store } from "../store/store.ts";

/**
 * Calls `look` now and after each change to the board, until it finds something. Returns undefined if `signal` aborts
 * first.
 */
export async function waitFor<T>(
  store: Store,
  team: string | null,
  signal: AbortSignal,
  look: () => Promise<T | undefined | false>,
): Promise<T | undefined> {
  let changed = Promise.withResolvers<void>();
  const wake = (): void => changed.resolve();
  const unwatch = store.watch(team, wake);
  signal.addEventListener("abort", wake);
  try {
    while (!signal.aborted) {
      const found = await look();
      if (found !== undefined && found !== false) return found;
      await changed.promise;
      changed = Promise.withResolvers<void>();
    }
    return undefined;
  } finally {
    signal.removeEventListener("abort", wake);
    unwatch();
  }
}
