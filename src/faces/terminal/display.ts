import { once } from "node:events";
import { matchesKey, ProcessTerminal, TuiAltScreen, truncateToWidth } from "@earendil-works/pi-tui";
import { isProblem, Problem } from "../../model/errors.ts";
import type { Store } from "../../store/store.ts";
import { Follower } from "../follower.ts";
import type { Footer } from "./footer.ts";

/** What fills the terminal. */
export interface View {
  footer: Footer;
  /** Reads the board. Gives the milliseconds after which to do so again, or null to wait for a change. */
  refresh(): Promise<number | null>;
  draw(width: number, height: number): string[];
  press(key: string): void;
  /** Called for Ctrl+C, which a terminal in raw mode does not turn into a signal. */
  interrupt(): void;
}

const endingSignals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Shows a view on the alternate screen until `until`, and gives the terminal back however it ends. */
export async function display(store: Store, team: string, view: View, until: AbortSignal): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new Problem("invalid", "the live view needs a terminal. Use `teamwright status` or `teamwright logs`.");
  }
  await view.refresh();
  const [follower, ended, terminal] = [new Follower(), new AbortController(), new ProcessTerminal()];
  const signal = AbortSignal.any([until, ended.signal]);
  const end = (): void => ended.abort();
  // A fault in drawing must end the view, and not the runner that may share this process.
  const faults: unknown[] = [];
  function guarded<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      faults.push(error);
      ended.abort();
      return undefined;
    }
  }
  // The mouse stays with the terminal, so that text is selected and copied as usual.
  const tui = new TuiAltScreen(terminal, true, undefined, { mouse: false });
  const root = {
    capturesViewportInput: true,
    render: (width: number) =>
      guarded(() => view.draw(width, terminal.rows).map((line) => truncateToWidth(line, width, "…"))) ?? [],
    handleInput(key: string): void {
      guarded(() => (matchesKey(key, "ctrl+c") ? view.interrupt() : view.press(key)));
      follower.wake();
    },
    invalidate(): void {},
  };
  view.footer.onChange = () => tui.requestRender();
  tui.addChild(root);
  tui.setFocus(root);
  // A signal that nothing catches would end the process before the terminal is restored.
  const uncaught = endingSignals.filter((name) => process.listenerCount(name) === 0);
  for (const name of uncaught) process.on(name, end);
  tui.start();
  const following = follower.follow(store, team, signal, async () => {
    const again = await refresh(view);
    if (!signal.aborted) tui.requestRender();
    return again;
  });
  try {
    // Do not wait for a read from a database that is away: the terminal must be given back at once.
    await Promise.race([following, signal.aborted || once(signal, "abort")]);
    // Replies and key releases that are still on their way would otherwise reach the shell.
    await terminal.drainInput(200, 20);
  } finally {
    // After a resize, tmux would wrap what is left here into the main screen.
    terminal.clearScreen();
    tui.stop({ preserveScreen: true });
    for (const name of uncaught) process.off(name, end);
  }
  if (faults.length > 0) throw faults[0];
}

async function refresh(view: View): Promise<number | null> {
  try {
    const again = await view.refresh();
    view.footer.trouble = null;
    return again;
  } catch (error) {
    if (!isProblem(error, "unavailable")) throw error;
    view.footer.trouble = error.message;
    return 1_000;
  }
}
