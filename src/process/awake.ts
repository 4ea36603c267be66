import { type Child, startChild } from "./child.ts";
import type { Env } from "./marks.ts";

/** Keeps a laptop from falling asleep by itself. Closing its lid still puts it to sleep. */
export class WakeLock {
  readonly #env: Env;
  #holder: Child | undefined;

  constructor(env: Env) {
    this.#env = env;
  }

  /** Takes or gives up the lock. If the system lacks the program or refuses, work goes on without it. */
  hold(wanted: boolean): void {
    const command = wanted ? lockCommand(this.#env) : undefined;
    if (command) {
      // The lock lasts as long as `cat`, which ends when its input closes. So it cannot outlive this process.
      this.#holder ??= startChild([...command, "cat"], { cwd: "/", env: this.#env });
    } else {
      this.#holder?.stdin.end();
      this.#holder = undefined;
    }
  }
}

function lockCommand(env: Env): string[] | undefined {
  if (process.platform === "darwin") return ["caffeinate", "-i"];
  // On Linux it is the desktop that suspends an idle machine.
  if (!env.XDG_CURRENT_DESKTOP) return undefined;
  return ["systemd-inhibit", "--what=idle:sleep", "--who=Teamwright", "--why=A team is working"];
}
