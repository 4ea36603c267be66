import { exit } from "./output.ts";

/** Under a launcher such as npm, one Ctrl+C arrives twice: from the terminal, and passed on. They come this close. */
const SAME_PRESS_MS = 100;

interface Signals {
  interrupted: AbortSignal;
  drained: AbortSignal;
  /** The same as Ctrl+C, for a view that reads the keys itself. */
  interrupt(): void;
  release(): void;
}

interface Reactions {
  /** SIGTERM asks to finish what is under way. */
  drains?: boolean | undefined;
  /** Called on a second Ctrl+C. */
  insist(): void;
}

/** Turns SIGINT, SIGTERM and SIGHUP into a request to stop. */
export function catchSignals({ drains, insist }: Reactions): Signals {
  const [interrupted, drained] = [new AbortController(), new AbortController()];
  let lastCaught = Number.NEGATIVE_INFINITY;
  const stop = (): void => interrupted.abort();
  const interrupt = (): void => (interrupted.signal.aborted ? insist() : stop());
  const listeners = Object.entries({
    SIGINT(): void {
      if (performance.now() - lastCaught > SAME_PRESS_MS) interrupt();
      lastCaught = performance.now();
    },
    SIGTERM: drains ? (): void => drained.abort() : stop,
    SIGHUP: stop,
  });
  for (const [name, listener] of listeners) process.on(name, listener);
  return {
    interrupted: interrupted.signal,
    drained: drained.signal,
    interrupt,
    release() {
      for (const [name, listener] of listeners) process.off(name, listener);
    },
  };
}

/** A signal that aborts at the first Ctrl+C, SIGTERM or SIGHUP. A second Ctrl+C exits. */
export function untilStopped(): AbortSignal {
  return catchSignals({ insist: () => process.exit(exit.interrupted) }).interrupted;
}
