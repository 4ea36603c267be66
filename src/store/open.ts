import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Problem } from "../model/errors.ts";
import { openSqlite } from "./sqlite/store.ts";
import type { Store, StoreOptions } from "./store.ts";

/** Opens the board, and makes or migrates it as needed: SQLite in `home`, or PostgreSQL at `url`. */
export async function openStore({
  home,
  url,
  ...options
}: StoreOptions & { home: string; url?: string }): Promise<Store> {
  try {
    // The home may be a folder that others can read, and its mode is the user's business.
    for (const name of ["teams", "profiles"]) mkdirSync(join(home, name), { recursive: true, mode: 0o700 });
  } catch (error) {
    const message = `Cannot make the folder ${home}: ${messageOf(error)}. Set TEAMWRIGHT_HOME to a folder that you can write.`;
    throw new Problem("unavailable", message, { cause: error });
  }
  if (!url) return openSqlite(home, options);
  const { openPostgres } = await import("./postgres/store.ts");
  return openPostgres(url, options);
}
