import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, stat, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { messageOf, Problem } from "../../model/errors.ts";
import { action } from "../action.ts";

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
