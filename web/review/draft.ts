import type { LineComment } from "../../src/actions/tasks/reviewing.ts";
import { useDraft } from "../data/drafts.ts";

/** What is reviewed: a task's work, or without a task the whole result. */
export interface Subject {
  team: string;
  task?: string | undefined;
}

/** A comment on a line, with the commit on which it was made. */
export type Note = Required<LineComment> & { commit: string };

interface Review {
  notes: Note[];
  /** The commit whose changes were shown last. */
  seen: string | undefined;
  setNotes(notes: Note[]): void;
  markSeen(commit: string | undefined): void;
  /** The comments as the actions take them. */
  toSend(text: string | undefined): { text: string | undefined; lines: LineComment[] };
  clear(): void;
}

export function reviewKey({ team, task }: Subject): string {
  return `review ${team} ${task ?? ""}`;
}

/** A review that has not been sent. The diff writes it, and the form that decides on the work sends it. */
export function useReview(subject: Subject): Review {
  const [notes = [], setNotes] = useDraft<Note[]>(`${reviewKey(subject)} notes`);
  const [seen, markSeen] = useDraft<string>(`${reviewKey(subject)} seen`);
  return {
    notes,
    seen,
    setNotes,
    markSeen,
    toSend(text) {
      // The lines of an earlier version have moved, so comments on them go as plain text.
      const written = notes.filter((note) => note.text.trim() !== "");
      const { current = [], earlier = [] } = Object.groupBy(written, (note) =>
        note.commit === seen ? "current" : "earlier",
      );
      const moved = earlier.map(({ commit, file, line, text }) => `${commit.slice(0, 7)}:${file}:${line}: ${text}`);
      return {
        text: [text, ...moved].filter(Boolean).join("\n\n") || undefined,
        lines: current.map(({ commit: _, ...comment }) => comment),
      };
    },
    clear() {
      setNotes();
      markSeen();
    },
  };
}
