import type { Installation } from "../../actions/context.ts";
import { isProblem } from "../../model/errors.ts";
import { freeName } from "../../model/names.ts";
import { shellWord } from "../../model/text.ts";
import { control, type Multiplexer, PANES_IN_WINDOW, type PaneAddress } from "./backend.ts";
import type { StartScripts } from "./start-scripts.ts";

interface Listed {
  id: string;
  window: string;
  session: string;
  sessionId: string;
  width: number;
  height: number;
  /** What it was started with. A new server reuses the ids, so only this tells the team's panes from the user's. */
  command: string;
}

type Marks = Pick<StartScripts, "teamMark" | "runMark">;

/** The columns that the live view keeps when its pane is split. */
const VIEW_WIDTH = 80;
const LEAST = { width: 39, height: 9 };
const PRINT_ID = ["-d", "-P", "-F", "#{pane_id}"];

/** tmux reads names and titles as formats, and a final `;` as the end of a command. */
function verbatim(text: string): string {
  return text.replaceAll("#", "##").replace(/;$/, "\\;");
}

/** Panes on the user's tmux server: beside this process if it runs there, and else in a session of their own. */
export class Tmux implements Multiplexer {
  attach: string | null = null;
  readonly #installation: Installation;
  readonly #team: string;
  readonly #marks: Marks;
  #session = "";

  constructor(installation: Installation, team: string, marks: Marks) {
    this.#installation = installation;
    // tmux 3.7 refuses a dot in the name of a window or a session, and other versions cannot attach to such a session.
    this.#team = team.replaceAll(".", "_");
    this.#marks = marks;
  }

  /** Names the session, which is made with its first pane. */
  async prepare(): Promise<void> {
    const panes = await this.#list();
    const taken = new Set(panes.map(({ session }) => session));
    this.#session = await freeName(`teamwright-${this.#team}`, (name) => taken.has(name));
    if (!this.#home(panes)) this.attach = this.#attachTo(this.#session);
  }

  async open(title: string, script: string): Promise<PaneAddress> {
    // With more than one word, tmux runs the command with no shell.
    const pane = await this.#split(await this.#list(), ["/bin/sh", script]);
    const format = "#{window_id} #{session_name}";
    const setTitle = ["select-pane", "-t", pane, "-T", verbatim(title)];
    const where = await this.#tmux(...setTitle, ";", "display", "-p", "-t", pane, format);
    const [window = "", session = ""] = where.split(/ (.*)/s);
    // After tmux 3.7, the user's own session may have a name that does not work as a target.
    return { backend: "tmux", session, window, pane, attach: this.#attachTo(/[.:]/.test(session) ? pane : session) };
  }

  async opened(): Promise<string[]> {
    return (await this.#list()).filter((pane) => this.#isOurs(pane)).map(({ id }) => id);
  }

  async close(panes: readonly string[]): Promise<void> {
    for (const { id, command } of await this.#list()) {
      if (panes.includes(id) && command.includes(this.#marks.teamMark)) await this.#unlessGone("kill-pane", "-t", id);
    }
  }

  async #split(panes: Listed[], command: string[]): Promise<string> {
    const home = this.#home(panes);
    const beside = home && (await this.#splitBeside(home, panes, command));
    if (beside) return beside;
    for (const group of Map.groupBy(panes, ({ window }) => window).values()) {
      if (group.length >= PANES_IN_WINDOW || !group.every((pane) => this.#isOurs(pane))) continue;
      const roomy = group.find(({ width }) => width > 2 * LEAST.width);
      const target = roomy ?? group.find(({ height }) => height > 2 * LEAST.height);
      if (!target) continue;
      const split = ["split-window", ...PRINT_ID, roomy ? "-h" : "-v", "-t", target.id, ...command];
      return this.#tmux(...split, ";", "select-layout", "-t", target.window, "tiled");
    }
    const named = [...PRINT_ID, "-n", verbatim(this.#team)];
    const session = (home ?? panes.find((pane) => this.#isOurs(pane)))?.sessionId;
    if (session) return this.#tmux("new-window", ...named, "-t", `${session}:`, ...command);
    return this.#tmux("new-session", ...named, "-s", verbatim(this.#session), "-x", "160", "-y", "48", ...command);
  }

  /** Adds to a column that is cut from this process's own pane, so that the user's other panes stay as they are. */
  async #splitBeside(home: Listed, panes: Listed[], command: string[]): Promise<string | undefined> {
    const column = panes.filter((pane) => pane.window === home.window && this.#isOurs(pane));
    if (column.length === 0) {
      const width = Math.min(home.width - VIEW_WIDTH - 1, Math.floor(home.width / 2));
      if (width < LEAST.width) return undefined;
      return this.#tmux("split-window", ...PRINT_ID, "-h", "-l", String(width), "-t", home.id, ...command);
    }
    const height = Math.floor(column.reduce((sum, pane) => sum + pane.height, -1) / (column.length + 1));
    if (column.length >= PANES_IN_WINDOW || height < LEAST.height) return undefined;
    const evenOut = column.flatMap(({ id }) => [";", "resize-pane", "-t", id, "-y", String(height)]);
    return this.#tmux("split-window", ...PRINT_ID, "-v", "-t", column.at(-1)?.id ?? "", ...command, ...evenOut);
  }

  /** The pane in which this process runs. */
  #home(panes: Listed[]): Listed | undefined {
    const { TMUX, TMUX_PANE } = this.#installation.env;
    return TMUX ? panes.find(({ id }) => id === TMUX_PANE) : undefined;
  }

  #isOurs({ command }: Listed): boolean {
    return command.includes(this.#marks.runMark);
  }

  #attachTo(session: string): string {
    return `tmux attach -t ${shellWord(session)}`;
  }

  /** Every pane of the server. A colon in a session's name moves its rest into `command`, which is harmless. */
  async #list(): Promise<Listed[]> {
    const format =
      "#{pane_id}:#{window_id}:#{session_id}:#{pane_width}:#{pane_height}:#{session_name}:#{pane_start_command}";
    const lines = (await this.#unlessGone("list-panes", "-a", "-F", format)).split("\n").filter(Boolean);
    return lines.map((line): Listed => {
      const [id = "", window = "", sessionId = "", width, height, session = "", ...command] = line.split(":");
      return {
        id,
        window,
        sessionId,
        session,
        width: Number(width),
        height: Number(height),
        command: command.join(":"),
      };
    });
  }

  /** Runs tmux, and takes it as no error if the user has closed the pane or the whole server. */
  #unlessGone(...args: string[]): Promise<string> {
    return this.#tmux(...args).catch((error) => {
      const gone = /no server running|error connecting|server exited|lost server|can't find|no current/;
      if (isProblem(error) && gone.test(error.message)) return "";
      throw error;
    });
  }

  #tmux(...args: string[]): Promise<string> {
    const { env, cwd } = this.#installation;
    // Without -u, a locale that is not UTF-8 turns names into underscores.
    return control(["tmux", "-u", ...args], env, cwd);
  }
}
