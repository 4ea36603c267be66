import { cell, useCell } from "./cell.ts";

// What has been typed and not sent. It is kept for the tab's life, so it outlasts a change of view and a reload.

const edits = cell(0);

export function readDraft<T>(key: string): T | undefined {
  return JSON.parse(sessionStorage.getItem(`draft ${key}`) ?? "null") ?? undefined;
}

/** Without a value, forgets the draft. */
export function writeDraft(key: string, value?: unknown): void {
  if (value === undefined) sessionStorage.removeItem(`draft ${key}`);
  else sessionStorage.setItem(`draft ${key}`, JSON.stringify(value));
}

/** A draft that several components show at once. */
export function useDraft<T>(key: string): [T | undefined, (value?: T) => void] {
  useCell(edits);
  function write(value?: T): void {
    writeDraft(key, value);
    edits.set(edits.get() + 1);
  }
  return [readDraft<T>(key), write];
}
