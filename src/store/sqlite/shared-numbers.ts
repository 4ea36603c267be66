import { closeSync, constants, openSync, readSync, watch, writeSync } from "node:fs";

/** Numbers in a small file that every process on the board shares. They are hints, and may be lost. */
export class SharedNumbers {
  readonly #path: string;
  readonly #fd: number;

  constructor(path: string) {
    this.#path = path;
    this.#fd = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
  }

  /** A number that was never written is 0. */
  read(index: number): number {
    const numbers = new Float64Array(1);
    readSync(this.#fd, numbers, 0, numbers.byteLength, index * numbers.BYTES_PER_ELEMENT);
    return numbers[0] ?? 0;
  }

  write(index: number, value: number): void {
    const numbers = Float64Array.of(value);
    try {
      writeSync(this.#fd, numbers, 0, numbers.byteLength, index * numbers.BYTES_PER_ELEMENT);
    } catch {
      // A full disk must not make a write that has committed look as if it failed.
    }
  }

  /** Calls `listener` after any process has written a number, until the function that this returns is called. */
  watch(listener: () => void): () => void {
    try {
      const watcher = watch(this.#path, listener).on("error", () => watcher.close());
      return () => watcher.close();
    } catch {
      // The system has no file watches left. The store's poll still wakes its listeners.
      return () => {};
    }
  }

  close(): void {
    closeSync(this.#fd);
  }
}
