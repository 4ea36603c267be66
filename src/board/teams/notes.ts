import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { nameKey } from "../../model/names.ts";
import type { Note } from "../../model/team.ts";
import type { Reader, Tx } from "../../store/store.ts";

export function teamMemory(team: string): string {
  return `team:${team}`;
}

/** A profile's memory lasts from team to team. */
export function profileMemory(profile: string): string {
  return `profile:${nameKey(profile)}`;
}

export function notesIn({ db }: Reader, scope: string): Promise<Note[]> {
  return db.selectFrom("notes").selectAll().where("scope", "=", scope).orderBy("path").execute();
}

/** Replaces a note or adds to its end. An empty note is removed. */
export async function writeNote(tx: Tx, note: Omit<Note, "updatedAt">, append: boolean): Promise<void> {
  await tx.lock(`(memory) ${note.scope}`);
  const memory = tx.db.selectFrom("notes").where("scope", "=", note.scope);
  const notes = await memory.select("path").execute();
  const old = notes.find(({ path }) => nameKey(path) === nameKey(note.path));
  const start = append && old && (await memory.select("text").where("path", "=", old.path).executeTakeFirst());
  const text = start ? `${start.text.trimEnd()}\n${note.text}` : note.text;
  if (text.length > limits.textLength) {
    throw new Problem("refused", `a note holds at most ${limits.textLength} characters. Shorten it, or start another.`);
  }
  if (!old && notes.length >= limits.notes) {
    throw new Problem("refused", `a memory holds at most ${limits.notes} notes. Write an empty text to remove one.`);
  }
  const path = old?.path ?? note.path;
  await tx.db.deleteFrom("notes").where("scope", "=", note.scope).where("path", "=", path).execute();
  if (text.trim())
    await tx.db
      .insertInto("notes")
      .values({ ...note, path, text, updatedAt: tx.now })
      .execute();
}
