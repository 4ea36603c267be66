import { type FSWatcher, watch } from "node:fs";
import type { ChangeSource } from "../listeners.ts";
import type { Hints } from "./hints.ts";

/** Tells every process on the board of a commit, by writing a file that they watch. */
export class Signal implements ChangeSource {
  readonly #hints: Hints;
  readonly #wake: () => void;
  readonly #self = Math.random();
  #watcher: FSWatcher | undefined;

  constructor(hints: Hints, wake: () => void) {
    this.#hints = hints;
    this.#wake = wake;
  }

  send(): void {
    this.#hints.write(0, this.#self);
    this.#wake();
  }

  start(): void {
    try {
      this.#watcher = watch(this.#hints.path, () => {
        // If the last word is ours, `send` woke the listeners after it, and so after any word that it replaced.
        if (this.#hints.read(0) !== this.#self) this.#wake();
      }).on("error", () => this.stop());
    } catch {
      // The system has no watches left. The poll still wakes the listeners.
    }
  }

  stop(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
  }
}
