import { type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { Teamwright } from "../../app.ts";
import { plain } from "../text/layout.ts";
import type { Footer } from "./footer.ts";
import type { Keys } from "./keys.ts";
import { cachedByWidth, fill, inverse, sized, wrap } from "./style.ts";

/** What a page or a key needs to act on a team, and to talk to the user. */
export interface Controls {
  app: Teamwright;
  team: string;
  footer: Footer;
}

/** One thing, opened from the overview. */
export interface Page {
  refresh?(): Promise<void>;
  draw(width: number, height: number): string[];
  keys(): Keys;
  /** Takes the keys that are none of `keys`. */
  readonly pager: Pager;
}

export const scrollHint = { key: "↑↓", hint: "scroll" };

/** How far a key moves, in a list that shows `page` lines. Undefined if it is not a key that moves. */
export function stepOf(key: string, page: number): number | undefined {
  const steps: [KeyId[], number][] = [
    [["up", "k"], -1],
    [["down", "j"], 1],
    [["pageUp"], -page],
    [["pageDown", "space"], page],
    [["home"], Number.NEGATIVE_INFINITY],
    [["end"], Number.POSITIVE_INFINITY],
  ];
  return steps.find(([names]) => names.some((name) => matchesKey(key, name)))?.[1];
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** Scrolls through more lines than fit. Once it is at their end, it follows the lines that are added. */
export class Pager {
  /** Null at the end. */
  #top: number | null;
  #height = 1;
  #lastTop = 0;

  constructor(start: "start" | "end") {
    this.#top = start === "start" ? 0 : null;
  }

  /** How many lines are out of sight below. */
  get below(): number {
    return Math.max(0, this.#lastTop - (this.#top ?? this.#lastTop));
  }

  press(key: string): void {
    const step = stepOf(key, Math.max(1, this.#height - 1));
    if (step === undefined) return;
    const top = clamp((this.#top ?? this.#lastTop) + step, 0, this.#lastTop);
    this.#top = top === this.#lastTop ? null : top;
  }

  draw(lines: readonly string[], height: number): string[] {
    this.#height = height;
    this.#lastTop = Math.max(0, lines.length - height);
    const top = Math.min(this.#top ?? this.#lastTop, this.#lastTop);
    return fill(lines.slice(top, top + height), height);
  }
}

/** A text whose first line is its title. With `read`, it is read anew at each refresh. */
export function textPage(text: string, start: "start" | "end", margin: string, read?: () => Promise<string>): Page {
  const pager = new Pager(start);
  const wrapped = (): ((width: number) => string[]) => cachedByWidth((width) => wrap(plain(text), width, margin));
  let linesFor = wrapped();
  return {
    pager,
    keys: () => [scrollHint],
    async refresh() {
      const fresh = (await read?.()) ?? text;
      if (fresh !== text) [text, linesFor] = [fresh, wrapped()];
    },
    draw(width, height) {
      const [title = "", ...rest] = linesFor(width);
      return [inverse(sized(title, width)), ...pager.draw(rest, height - 1)];
    },
  };
}
