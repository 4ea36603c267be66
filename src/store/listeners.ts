import { limits } from "../model/limits.ts";

/** Calls `wake` whenever another process commits, until the function that it returns is called. */
type Subscribe = (wake: (team?: string) => void) => () => void;

/** The callers of `Store.watch`, and the slow poll that makes up for a lost signal. Both cost nothing while unused. */
export class Listeners {
  readonly #subscribe: Subscribe;
  readonly #all = new Set<{ team: string | null; listener: () => void }>();
  #unsubscribe: (() => void) | undefined;
  #poll: NodeJS.Timeout | undefined;

  constructor(subscribe: Subscribe) {
    this.#subscribe = subscribe;
  }

  add(team: string | null, listener: () => void): () => void {
    const entry = { team, listener };
    this.#all.add(entry);
    this.#poll ??= setInterval(() => this.wake(), limits.storePollMs);
    this.#unsubscribe ??= this.#subscribe((changed) => this.wake(changed));
    return () => {
      if (this.#all.delete(entry) && this.#all.size === 0) this.clear();
    };
  }

  /** Calls the listeners of `team`, or all. Each runs in a microtask, so its error cannot fail a committed write. */
  wake(team?: string): void {
    for (const entry of this.#all) {
      if (team !== undefined && entry.team !== null && entry.team !== team) continue;
      queueMicrotask(() => {
        if (this.#all.has(entry)) entry.listener();
      });
    }
  }

  clear(): void {
    this.#all.clear();
    clearInterval(this.#poll);
    this.#unsubscribe?.();
    this.#poll = this.#unsubscribe = undefined;
  }
}
