import { Problem } from "../../model/errors.ts";
import type { Pane } from "../../model/schemas.ts";
import { type Env, unmarked } from "../../process/marks.ts";
import { capture } from "../../process/run.ts";

/** Where a pane is. */
export type Spot = Omit<Pane, "log">;

/** A program that divides a terminal into panes. */
export interface Splitter {
  /** The command that shows the panes, or null where they open in front of the user. */
  attach: string | null;
  /** Opens a pane that runs a shell script. */
  open(title: string, script: string): Promise<Spot>;
  /** Closes those of these panes that are still there, and are this team's. */
  close(panes: readonly string[]): Promise<void>;
  /** The panes that it has opened, also one whose opening failed half-way. */
  opened(): Promise<string[]>;
}

export const PANES_IN_WINDOW = 4;

/** Runs tmux or `it2`, and gives its output. */
export async function control(argv: readonly string[], env: Env, cwd = "/"): Promise<string> {
  // This may start the user's tmux server, whose later shells must inherit nothing of this run.
  const own = Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("TEAMWRIGHT_")));
  const { code, ended, stdout, output } = await capture(argv, { cwd, env: unmarked(own), timeoutMs: 20_000 });
  if (code === 0) return stdout.trimEnd();
  const cause = ended === "timeout" ? "it gave no answer" : output.trim().replace(/\.$/, "") || "it failed";
  throw new Problem("unavailable", `${argv[0]}: ${cause}.`);
}
