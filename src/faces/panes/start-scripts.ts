import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { teamPath } from "../../actions/places.ts";
import { quoted } from "../../model/text.ts";
import { markOf } from "../../process/marks.ts";
import { selfCommand } from "../../process/self.ts";

/** The variables that a pane needs from this process. The terminal starts a pane with the terminal's environment. */
const shared = ["TEAMWRIGHT_DB", "TEAMWRIGHT_RUNNER", "TEAMWRIGHT_TOKEN", "NO_COLOR", "NODE_EXTRA_CA_CERTS"];

/**
 * The scripts with which panes start. The board's address may hold a password, and anyone can read a command line, so
 * it travels in a private file that removes itself.
 */
export class StartScripts {
  /** A part of the file name of all this team's scripts, by which their panes are recognised. */
  readonly teamMark: string;
  /** The same, for the scripts of this run alone. */
  readonly runMark: string;
  readonly #installation: Installation;
  readonly #team: string;
  readonly #written: string[] = [];

  constructor(installation: Installation, team: string) {
    this.#installation = installation;
    this.#team = team;
    this.teamMark = markOf(teamPath(installation, { name: team }));
    this.runMark = `${this.teamMark}-${randomUUID().slice(0, 8)}`;
  }

  /** Writes the script for a member's pane, and returns its path. */
  async write(member: string): Promise<string> {
    const { env, home, cwd } = this.#installation;
    const names = [...shared, ...Object.keys(env).filter((name) => /^PG[A-Z_]+$/.test(name))];
    const command = [...selfCommand(), "pane", member, "--team", this.#team];
    const lines = [
      'rm -f -- "$0"',
      `cd ${quoted(cwd)}`,
      `export TEAMWRIGHT_HOME=${quoted(home)}`,
      ...names.map((name) => (env[name] === undefined ? `unset ${name}` : `export ${name}=${quoted(env[name])}`)),
      `exec ${command.map(quoted).join(" ")}`,
    ];
    const folder = teamPath(this.#installation, { name: this.#team }, "panes");
    const path = join(folder, `${this.runMark}-${this.#written.length}.sh`);
    this.#written.push(path);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(path, `${lines.join("\n")}\n`, { mode: 0o600 });
    return path;
  }

  /** Removes the scripts that no pane has run. */
  async remove(): Promise<void> {
    await Promise.all(this.#written.map((path) => rm(path, { force: true })));
  }
}
