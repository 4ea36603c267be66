// Actions on the whole board, and not on one team.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, stat, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { allTeams } from "../../board/records.ts";
import { openRepository } from "../../git/repository.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import { parseDuration, parseTime } from "../../model/time.ts";
import { Attention, attentionOf } from "../../views/attention.ts";
import { readStats, Stats } from "../../views/stats.ts";
import { action } from "../action.ts";

export const boardAttention = action({
  summary: "List each team's failed tasks, unread mail and warnings",
  route: "GET /attention",
  who: ["person"],
  input: z.strictObject({}),
  output: z.array(Attention),
  handle: ({ store, home }) =>
    store.read(async (reader) => {
      const found: Attention[] = [];
      for (const team of await allTeams(reader)) found.push(await attentionOf(reader, team, home));
      return found;
    }),
});

export const boardFolders = action({
  summary: "List the current repository, and the folders of the board's teams",
  route: "GET /folders",
  who: ["person"],
  input: z.strictObject({}),
  output: z.array(z.string()),
  async handle({ store, cwd }) {
    const here = (await openRepository(cwd))?.root;
    const known = (await store.read(allTeams)).map(({ folder }) => folder).filter((folder) => existsSync(folder));
    return [...new Set([...(here ? [here] : []), ...known])];
  },
});

export const boardStats = action({
  summary: "Sum up cost and outcomes by day, team, profile and model",
  route: "GET /stats",
  who: ["person", "assistant"],
  input: z.strictObject({
    since: z.string().optional().describe("A length of time such as 7d, or an ISO time. Default: from the beginning"),
    team: z.string().optional().describe("Only this team, which may have been deleted. Default: all"),
  }),
  output: Stats,
  handle: ({ store }, { since, team }): Promise<Stats> =>
    store.read((reader) => readStats(reader, since === undefined ? null : startOf(since, reader.now), team)),
});

function startOf(since: string, now: number): number {
  const age = parseDuration(since);
  return age === null ? parseTime(since, now) : Math.max(0, now - age);
}

export const boardBackup = action({
  summary: "Copy the whole board to a new file, also while teams run",
  route: "POST /backup",
  who: ["person"],
  input: z.strictObject({ file: z.string().min(1).describe("A file that does not exist yet") }),
  output: z.object({ file: z.string(), bytes: z.number() }),
  async handle({ store, cwd }, input) {
    const file = resolve(cwd, input.file);
    if (existsSync(file)) throw new Problem("refused", `${file} exists already. Name a new file, or remove that one.`);
    // The copy gets its name once it is whole, so that one which was cut short cannot pass for a backup.
    const partial = `${file}.${randomUUID().slice(0, 8)}.partial`;
    await writeFile(partial, "", { flag: "wx", mode: 0o600 }).catch((error) => {
      const cause = error.code === "ENOENT" ? "its folder does not exist" : messageOf(error);
      throw new Problem("invalid", `cannot write ${file}: ${cause}.`);
    });
    try {
      await store.copyTo(partial);
      await rename(partial, file);
    } finally {
      await rm(partial, { force: true });
    }
    return { file, bytes: (await stat(file)).size };
  },
});
