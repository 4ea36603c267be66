import { appendFile, mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Installation } from "../../actions/context.ts";
import { teamPath } from "../../actions/places.ts";
import { readLogs } from "../../views/events.ts";
import { drawLogEntry } from "../text/events.ts";

const PAGE = 500;

/** Keeps a file with the transcript of each member that has a pane. The board's copy is the one that counts. */
export class LogFiles {
  readonly #installation: Installation;
  readonly #team: string;
  readonly #files = new Map<string, { path: string; after: number }>();

  constructor(installation: Installation, team: string) {
    this.#installation = installation;
    this.#team = team;
  }

  /** Starts a member's file again from its first line, and gives its path. */
  async begin(member: string): Promise<string> {
    const path = teamPath(this.#installation, { name: this.#team }, "panes", `${member}.log`);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(path, "", { mode: 0o600 });
    this.#files.set(member, { path, after: 0 });
    return path;
  }

  end(member: string): void {
    this.#files.delete(member);
  }

  async catchUp(): Promise<void> {
    for (const [member, file] of this.#files) {
      for (let full = true; full; ) {
        const query = { team: this.#team, member, after: file.after, limit: PAGE };
        const entries = await readLogs(this.#installation.store, query);
        if (entries.length > 0)
          await appendFile(file.path, entries.map((entry) => `${drawLogEntry(entry)}\n`).join(""));
        file.after = entries.at(-1)?.id ?? file.after;
        full = entries.length === PAGE;
      }
    }
  }
}
