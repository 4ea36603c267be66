/**
 * The limit on how many members work at once. One that comes back from a wait goes before any new work. The runners of
 * several teams in one process may share it.
 */
export class Slots {
  capacity = 0;
  readonly #held = new Set<object>();
  readonly #returning = new Map<object, () => void>();
  readonly #listeners = new Set<() => void>();
  #offered = 0;
  #lastOffer: Promise<unknown> = Promise.resolve();

  /** How many of the slots on offer are left. */
  get free(): number {
    return this.#offered;
  }

  /** Sets aside the slots that are free now, for as long as it takes to hand them out. Offers take turns. */
  offer<T>(handOut: () => Promise<T>): Promise<T> {
    const made = this.#lastOffer.then(() => this.#offerNow(handOut));
    this.#lastOffer = made.catch(() => {});
    return made;
  }

  /** Calls `listener` whenever a slot is given back, until the function that this returns is called. */
  onRelease(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async #offerNow<T>(handOut: () => Promise<T>): Promise<T> {
    this.#offered = Math.max(0, this.capacity - this.#held.size - this.#returning.size);
    try {
      return await handOut();
    } finally {
      this.#offered = 0;
      this.#admit();
    }
  }

  take(holder: object): void {
    this.#offered--;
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
      if (this.#held.size + this.#offered >= this.capacity) return;
      this.#returning.delete(holder);
      this.#held.add(holder);
      resolve();
    }
  }
}
