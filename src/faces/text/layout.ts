import type { Price } from "../../model/budget.ts";
import { plain } from "../../model/controls.ts";
import { clip } from "../../model/text.ts";

export { literal, plain } from "../../model/controls.ts";

/** Plain text on one line, cut to `length` characters. */
export function oneLine(text: string, length = 200): string {
  return clip(plain(text).replace(/\s+/g, " ").trim(), length);
}

type Cell = string | number | null | undefined | false;

/** The characters that take two columns of a terminal. */
const wide =
  /[\p{Script=Hangul}\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Emoji_Presentation}\uff01-\uff60]/gu;

function width(text: string): number {
  return [...text.replace(/\p{M}/gu, "").replace(wide, "  ")].length;
}

/** Columns under a heading. A column whose cells are all empty is left out. */
export function table(heading: string[], rows: Cell[][]): string {
  const cells = rows.map((row) => row.map((cell) => (cell || cell === 0 ? oneLine(String(cell)) : "")));
  const columns = heading.flatMap((name, index) => {
    const widest = cells.reduce((most, row) => Math.max(most, width(row[index] ?? "")), 0);
    return widest === 0 ? [] : [{ index, width: Math.max(widest, name.length) }];
  });
  const draw = (row: string[]): string =>
    columns
      .map((column) => (row[column.index] ?? "") + " ".repeat(column.width - width(row[column.index] ?? "")))
      .join("  ")
      .trimEnd();
  return [heading, ...cells].map(draw).join("\n");
}

/** Labels with their values side by side. A label with no value is left out. */
export function fields(values: Record<string, Cell>): string {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  const margin = Math.max(0, ...given.map(([label]) => label.length)) + 2;
  return given.map(([label, value]) => label.padEnd(margin) + indent(String(value), margin).trimStart()).join("\n");
}

export function indent(text: string, spaces = 2): string {
  return plain(text)
    .trimEnd()
    .replace(/^(?=.)/gm, " ".repeat(spaces));
}

/** Blocks with a blank line between them. Empty ones are left out. */
export function paragraphs(...blocks: Cell[]): string {
  return blocks.filter(Boolean).join("\n\n");
}

export function dollars({ costUsd, atLeastUsd }: Price): string {
  if (costUsd !== null) return `$${costUsd.toFixed(2)}`;
  return atLeastUsd ? `at least $${atLeastUsd.toFixed(2)}` : "cost unknown";
}

/** The local time, in the form `2027-01-31 09:00:00`. */
export function dateAndTime(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function timeOfDay(time: number): string {
  return dateAndTime(time).slice(11);
}
