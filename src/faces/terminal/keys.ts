import { type KeyId, matchesKey, visibleWidth } from "@earendil-works/pi-tui";
import { bold, dim } from "./style.ts";

interface Key {
  /** As the hints show it, such as `q`, `T` or `esc`. */
  key: string;
  /** What the hints say that it does. A key without one works, and is not listed. */
  hint?: string | false | undefined;
  /** Absent if the entry is only a hint, for keys that are handled elsewhere. */
  run?(): void;
}

/** The keys that work at the moment. Those that do not are left as `false` or `undefined`. */
export type Keys = (Key | false | undefined)[];

/** Runs the key that the terminal's input stands for. Returns false if there is none. */
export function runKey(keys: Keys, input: string): boolean {
  const idOf = (key: string): KeyId => (/^[A-Z]$/.test(key) ? `shift+${key.toLowerCase()}` : key) as KeyId;
  const found = keys.filter((one) => !!one).find(({ key, run }) => run && matchesKey(input, idOf(key)));
  found?.run?.();
  return found !== undefined;
}

/** Two lines hold every list of hints at 80 columns. In a narrower terminal the second one is cut. */
export function drawHints(keys: Keys, width: number): string[] {
  const hints = keys.filter((one) => !!one).flatMap(({ key, hint }) => (hint ? `${bold(key)} ${dim(hint)}` : []));
  const line = (part: string[]): string => ` ${part.join("  ")}`;
  const cut = hints.findIndex((_, index) => index > 0 && visibleWidth(line(hints.slice(0, index + 1))) > width);
  return cut < 0 ? [line(hints)] : [line(hints.slice(0, cut)), line(hints.slice(cut))];
}
