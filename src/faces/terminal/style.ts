import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

/** The terminal's own palette where it has the colour, so that light and dark themes both stay readable. */
const colorCodes = new Map([
  ["red", "31"],
  ["green", "32"],
  ["yellow", "33"],
  ["blue", "94"],
  ["purple", "35"],
  ["cyan", "36"],
  ["orange", "38;5;208"],
  ["pink", "38;5;211"],
]);

/** A colour that is not known leaves the text as it is. No meaning may rest on colour alone. */
export function paint(color: string | undefined, text: string): string {
  const code = process.env.NO_COLOR ? undefined : colorCodes.get(color ?? "");
  return code ? `\x1b[${code}m${text}\x1b[39m` : text;
}

export function bold(text: string): string {
  return `\x1b[1m${text}\x1b[22m`;
}

export function dim(text: string): string {
  return `\x1b[2m${text}\x1b[22m`;
}

export function inverse(text: string): string {
  return `\x1b[7m${text}\x1b[27m`;
}

/** Pads or cuts a text to exactly `width` columns. */
export function sized(text: string, width: number): string {
  return truncateToWidth(text, Math.max(0, width), "…", true);
}

/** Two texts at the two ends of a line. If they do not fit, the left one is cut. */
export function spread(left: string, right: string, width: number): string {
  return `${sized(left, width - visibleWidth(right) - 2)}  ${right}`;
}

/** The width of a column that holds `cells`. */
export function widest(cells: readonly string[], most: number): number {
  return Math.min(most, Math.max(0, ...cells.map(visibleWidth)));
}

/** Every line of a text, wrapped behind a margin. */
export function wrap(text: string, width: number, margin = ""): string[] {
  const room = Math.max(2, width - visibleWidth(margin));
  return wrapTextWithAnsi(text.replaceAll("\t", "  "), room).map((line) => margin + line);
}

/** Pads or cuts a list to exactly `height` lines. */
export function fill(lines: readonly string[], height: number): string[] {
  return Array.from({ length: Math.max(0, height) }, (_, row) => lines[row] ?? "");
}

/** Remembers what `draw` returned for the last width, since wrapping a long text at every frame would be slow. */
export function cachedByWidth(draw: (width: number) => string[]): (width: number) => string[] {
  let last: { width: number; lines: string[] } | undefined;
  return (width) => {
    if (last?.width !== width) last = { width, lines: draw(width) };
    return last.lines;
  };
}
