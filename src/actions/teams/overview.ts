import { existsSync } from "node:fs";
import * as z from "zod";
import { allTeams } from "../../board/records.ts";
import { openRepository } from "../../git/repository.ts";
import { Attention, attentionOf } from "../../views/attention.ts";
import { action } from "../action.ts";

// Looks at the whole board.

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
