import { Problem } from "../../model/errors.ts";
import { quoted } from "../../model/text.ts";
import type { Env } from "../../process/marks.ts";
import { control, type Multiplexer, PANES_IN_WINDOW, type PaneAddress } from "./backend.ts";

/** iTerm2 calls a pane a session. */
interface Session {
  id: string;
  window_id: string;
  tab_id: string;
  rows: number;
}

/** Panes in iTerm2: a column beside this process, and then further tabs. */
export class Iterm implements Multiplexer {
  readonly attach = null;
  readonly #env: Env;
  readonly #opened: string[] = [];

  constructor(env: Env) {
    this.#env = env;
  }

  async open(title: string, script: string): Promise<PaneAddress> {
    const pane = await this.#split(await this.#list());
    this.#opened.push(pane);
    // it2 can only type a command into the pane's shell. The leading space keeps it out of most shells' history.
    await this.#it2("session", "run", ` exec /bin/sh ${quoted(script)}`, "--session", pane);
    await this.#it2("session", "set-name", title, "--session", pane);
    const { window_id = "", tab_id = "" } = (await this.#list()).find(({ id }) => id === pane) ?? {};
    return { backend: "iterm2", session: window_id, window: tab_id, pane, attach: `it2 session focus ${pane}` };
  }

  async opened(): Promise<string[]> {
    return this.#opened;
  }

  /** iTerm2 never reuses an id, so a pane that an earlier run opened cannot have become the user's. */
  async close(panes: readonly string[]): Promise<void> {
    for (const { id } of await this.#list()) {
      if (panes.includes(id)) await this.#it2("session", "close", "--force", "--session", id);
    }
  }

  async #split(sessions: Session[]): Promise<string> {
    // The variable has the form `w0t0p0:ID`.
    const homeId = this.#env.ITERM_SESSION_ID?.split(":").at(-1);
    const home = sessions.find(({ id }) => id === homeId);
    if (!home) throw new Problem("unavailable", "it2 does not list the iTerm2 pane in which Teamwright was started.");
    const ours = sessions.filter(({ id }) => this.#opened.includes(id));
    const tabs = Map.groupBy(ours, (session) => session.tab_id);
    if (!tabs.has(home.tab_id)) return this.#create("session", "split", "--vertical", "--session", home.id);
    const [tallest] =
      [...tabs.values()].find(({ length }) => length < PANES_IN_WINDOW)?.sort((a, b) => b.rows - a.rows) ?? [];
    if (tallest) return this.#create("session", "split", "--session", tallest.id);
    const tab = await this.#create("tab", "new", "--window", home.window_id);
    const pane = (await this.#list()).find((session) => session.tab_id === tab);
    if (pane) return pane.id;
    throw new Problem("unavailable", `it2 does not list the tab ${tab} that it has made.`);
  }

  /** With no id, it2 acts on the pane that has the focus, so an answer that has no id is an error. */
  async #create(...args: string[]): Promise<string> {
    const answer = await this.#it2(...args);
    const id = /^Created new \w+: (\S+)$/m.exec(answer)?.[1];
    if (id) return id;
    throw new Problem("unavailable", `it2 named no new pane. It said: ${answer}`);
  }

  async #list(): Promise<Session[]> {
    return JSON.parse(await this.#it2("session", "list", "--json"));
  }

  #it2(...args: string[]): Promise<string> {
    return control(["it2", ...args], this.#env);
  }
}
