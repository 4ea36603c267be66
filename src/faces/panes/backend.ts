import { isProblem, Problem } from "../../model/errors.ts";
import type { Pane } from "../../model/schemas.ts";
import { type Env, unmarked } from "../../process/marks.ts";
import { capture } from "../../process/run.ts";

export type Backend = "native" | "tmux" | "iterm2";

interface Choice {
  backend: Backend;
  /** What the user could do to get better panes. */
  note?: string;
}

/** The back end to use. Throws if the user has named one that cannot work here. */
export async function chooseBackend(
  wanted: "auto" | Backend,
  { env, terminal }: { env: Env; terminal: boolean },
): Promise<Choice> {
  if (wanted === "native") return { backend: wanted };
  if (wanted !== "auto") {
    const fault = await (wanted === "tmux" ? tmuxFault(env) : itermFault(env));
    if (fault) throw new Problem("invalid", `--backend ${wanted} cannot work here. ${fault} Or use --backend native.`);
    return { backend: wanted };
  }
  // With no one to look at them, panes would only leave a tmux server behind.
  if (!terminal || env.CI) return { backend: "native" };
  const hasTmux = !(await tmuxFault(env));
  const otherwise = hasTmux ? "tmux" : "native";
  if ((env.TMUX && hasTmux) || !env.ITERM_SESSION_ID) return { backend: otherwise };
  const fault = await itermFault(env);
  return fault ? { backend: otherwise, note: `iTerm2 can give each member a pane. ${fault}` } : { backend: "iterm2" };
}

async function tmuxFault(env: Env): Promise<string | null> {
  const fault = await faultOf(["tmux", "-V"], env);
  return fault && (fault.missing ? "tmux is not installed, or not on PATH. Install it." : fault.message);
}

async function itermFault(env: Env): Promise<string | null> {
  if (!env.ITERM_SESSION_ID) return "This terminal is not iTerm2. Run it from there.";
  const fault = await faultOf(["it2", "session", "list", "--json"], env);
  const enable = "turn on the Python API in iTerm2's settings, under General > Magic.";
  if (!fault) return null;
  return fault.missing
    ? `That takes it2: run \`pip install it2\`, and ${enable}`
    : `${fault.message} For it2, ${enable}`;
}

async function faultOf(argv: string[], env: Env): Promise<{ missing: boolean; message: string } | null> {
  try {
    await control(argv, env);
    return null;
  } catch (error) {
    if (!isProblem(error)) throw error;
    return { missing: (error.cause as NodeJS.ErrnoException | undefined)?.code === "ENOENT", message: error.message };
  }
}

/** Where a pane is. */
export type PaneAddress = Omit<Pane, "log">;

/** A program that divides a terminal into panes. */
export interface Multiplexer {
  /** The command that shows the panes, or null where they open in front of the user. */
  attach: string | null;
  /** Opens a pane that runs a shell script. */
  open(title: string, script: string): Promise<PaneAddress>;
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
