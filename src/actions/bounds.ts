import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";

type Path = (string | number)[];

/**
 * Refuses input that is larger or deeper than a file may be, before a schema or `JSON.stringify` spends time on it. NUL
 * is refused too, since no command, path or database can hold it.
 */
export function requireBounded(value: unknown, path: Path = []): void {
  if (typeof value === "string") {
    if (value.length > limits.textLength)
      refuse(path, `is longer than any text may be, which is ${limits.textLength} characters. Shorten it.`);
    if (value.includes("\0")) refuse(path, "holds a NUL character. Remove it.");
  }
  if (typeof value !== "object" || value === null) return;
  if (path.length >= limits.fileDepth) refuse(path, `is nested more than ${limits.fileDepth} levels deep. Flatten it.`);
  const keys = Array.isArray(value) ? null : Object.keys(value);
  if (keys && keys.length > limits.fileKeys) refuse(path, `has more than ${limits.fileKeys} keys. Use fewer.`);
  if (Array.isArray(value) && value.length > limits.fileEntries)
    refuse(path, `has more than ${limits.fileEntries} entries. Use fewer.`);
  for (const step of keys ?? (value as unknown[]).keys()) {
    path.push(step);
    requireBounded((value as Record<string, unknown>)[step], path);
    path.pop();
  }
}

function refuse(path: Path, fault: string): never {
  throw new Problem("invalid", `${path.slice(0, 4).join(".").slice(0, 100) || "the input"}: ${fault}`);
}
