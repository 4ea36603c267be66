import { Problem } from "./errors.ts";
import { limits } from "./limits.ts";
import { clip } from "./text.ts";

/** The address of the person who runs the team. */
export const USER = "user";

/** The sender of what the runtime itself has to say. */
export const RUNTIME = "teamwright";

/**
 * The name of the workspace in which checks run, and of their transcript. No member can have it, and no Makefile or
 * glob trips over a path with it.
 */
export const CHECK = "_check";

/** Names that differ only in letter case or Unicode form are the same name. */
export function nameKey(name: string): string {
  return name.normalize("NFKC").toLowerCase();
}

/** Checks the name of a team, member or profile. Any script will do; `@`, `:` and `*` belong to addresses. */
export function validName(kind: string, name: string): string {
  const normal = name.normalize("NFC");
  if (!isName(normal)) {
    throw new Problem(
      "invalid",
      `${JSON.stringify(name.slice(0, limits.nameLength))} cannot name a ${kind}. Use up to ${limits.nameLength} ` +
        'letters, digits, ".", "_" and "-", starting with a letter or digit.',
    );
  }
  return normal;
}

/** A name from another program: itself if it is valid here, and else its words. */
export function nearestName(name: string, fallback: string): string {
  const normal = name.normalize("NFC");
  return isName(normal) ? normal : slug(name, fallback);
}

function isName(normal: string): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]*$/u.test(normal) && normal.length <= limits.nameLength;
}

/** A short name made from free text, such as a goal or a title. */
export function slug(text: string, fallback: string): string {
  const words = nameKey(text.slice(0, 200)).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? [];
  const start = words.slice(0, 4).join("-");
  const phrase = words.length > 4 ? start.replace(trailingFillers, "") : start;
  return [...phrase].slice(0, 40).join("").replace(/-$/, "") || fallback;
}

/** Small words on which a shortened name should not end. */
const trailingFillers = /(-(an?|and|as|at|by|for|from|in|into|of|on|or|that|the|to|with))+$/;

/** `name`, or the first of `name-2`, `name-3`… that is free. */
export async function freeName(name: string, taken: (name: string) => boolean | Promise<boolean>): Promise<string> {
  let candidate = name;
  for (let n = 2; await taken(candidate); n++) candidate = `${name}-${n}`;
  return candidate;
}

/** A name that was not found, quoted and shortened for the error. */
export function asked(name: string): string {
  return `"${clip(name, limits.idLength)}"`;
}

/** A sentence to follow "there is no such thing": the nearest name, else the names that there are, else nothing. */
export function suggest(wanted: string, names: Iterable<string>): string {
  const all = [...names];
  const best = nearest(wanted, all);
  if (best !== undefined) return ` Did you mean "${best}"?`;
  return all.length > 0 && all.length <= 12 ? ` Known: ${all.join(", ")}.` : "";
}

/** The name of which `wanted` is most likely a misspelling, if any. */
export function nearest(wanted: string, names: readonly string[]): string | undefined {
  const key = nameKey(wanted.slice(0, limits.idLength));
  let best: string | undefined;
  let least = Math.min(Math.max(2, Math.floor(key.length / 3)) + 1, Math.max(key.length, 1));
  for (const name of names) {
    if (Math.abs(name.length - key.length) >= least) continue;
    const distance = editDistance(key, nameKey(name));
    if (distance < least) [best, least] = [name, distance];
  }
  return best;
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}
