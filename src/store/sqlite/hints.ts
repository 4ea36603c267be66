import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";

/** Numbers in a small file that every process on the board shares. No data is lost with them. */
export class Hints {
  readonly path: string;
  readonly #fd: number;

  constructor(path: string) {
    this.path = path;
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

  close(): void {
    closeSync(this.#fd);
  }
}
