/**
 * The limit on how many members work at once. A member that comes back from a wait goes before new work. The runners of
 * several teams in one process may share it.
 */
export class Slots {
  capacity = 0;
  readonly #held = new Set<object>();
  readonly #returning = new Map<object, () => void>();
  readonly #listeners = new Set<() => void>();
  #reserved = 0;
  #lastReservation: Promise<unknown> = Promise.resolve();

  /** How many of the reserved slots are left. */
  get free(): number {
    return this.#reserved;
  }

  /** Reserves the slots that are free now, until `handOut` ends. Runners that share the slots do this one at a time. */
  reserveFree<T>(handOut: () => Promise<T>): Promise<T> {
    const done = this.#lastReservation.then(async () => {
      this.#reserved = Math.max(0, this.capacity - this.#held.size - this.#returning.size);
      try {
        return await handOut();
      } finally {
        this.#reserved = 0;
        this.#admit();
      }
    });
    this.#lastReservation = done.catch(() => {});
    return done;
  }

  /** Calls `listener` whenever a slot is given back, until the function that this returns is called. */
  onRelease(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Takes one of the reserved slots. */
  take(holder: object): void {
    this.#reserved--;
    this.#held.add(holder);
  }

  release(holder: object): void {
    this.#held.delete(holder);
    this.#returning.get(holder)?.();
    this.#returning.delete(holder);
    this.#admit();
    for (const listener of this.#listeners) listener();
  }

  /** Waits for a slot. Releasing the holder ends the wait without one. */
  regain(holder: object): Promise<void> {
    return new Promise((resolve) => {
      this.#returning.set(holder, resolve);
      this.#admit();
    });
  }

  #admit(): void {
    for (const [holder, resolve] of this.#returning) {
      if (this.#held.size + this.#reserved >= this.capacity) return;
      this.#returning.delete(holder);
      this.#held.add(holder);
      resolve();
    }
  }
}
