import { matchesKey } from "@earendil-works/pi-tui";
import type { Dashboard } from "../../views/dashboard.ts";
import { describeEvent } from "../text/events.ts";
import { timeOfDay } from "../text/layout.ts";
import { drawHeader } from "./header.ts";
import { clamp, stepOf } from "./page.ts";
import { type Row, type Section, type Subject, sectionsOf } from "./sections.ts";
import { bold, dim, fill, spread } from "./style.ts";

/** How many tasks are read beyond the cursor. */
export const TASKS_AHEAD = 200;
/** The latest events get this many lines before the other sections are filled. */
const RECENT_LINES = 2;

/** The whole team on one screen, with a cursor on one of its rows. */
export class Overview {
  #dashboard: Dashboard;
  #sections: Section[] = [];
  #latest: string[] = [];
  /** The cursor follows its subject and not a line, so a key never acts on a row that has moved under the cursor. */
  #chosen: Subject | undefined;
  #page = 10;
  readonly #tops = new Map<Section["kind"], number>();

  constructor(dashboard: Dashboard) {
    this.#dashboard = dashboard;
    this.update(dashboard);
  }

  update(dashboard: Dashboard): void {
    this.#dashboard = dashboard;
    this.#sections = sectionsOf(dashboard);
    this.#latest = latestOf(dashboard);
  }

  get selected(): Row | undefined {
    const rows = this.#sections.flatMap((section) => section.rows);
    const row = rows.find(({ kind, id }) => kind === this.#chosen?.kind && id === this.#chosen.id) ?? rows[0];
    // Until the user moves the cursor it follows no task, since a task that ends would take it to the end of the list.
    if (this.#chosen || row?.kind === "member") this.#chosen = row;
    return row;
  }

  /** How many tasks the next dashboard should hold. */
  get tasksWanted(): number {
    const row = this.selected;
    return TASKS_AHEAD + (row?.kind === "task" ? this.#dashboard.tasks.findIndex(({ id }) => id === row.id) : 0);
  }

  press(key: string): void {
    const { selected } = this;
    if (!selected) return;
    const turn = matchesKey(key, "tab") ? 1 : matchesKey(key, "shift+tab") ? -1 : 0;
    if (turn !== 0) {
      const index = this.#sections.findIndex(({ kind }) => kind === selected.kind);
      this.#chosen = this.#sections.at((index + turn) % this.#sections.length)?.rows[0];
    } else {
      const rows = this.#sections.flatMap((section) => section.rows);
      this.#chosen = rows[clamp(rows.indexOf(selected) + (stepOf(key, this.#page) ?? 0), 0, rows.length - 1)];
    }
  }

  draw(width: number, height: number): string[] {
    const latest = this.#latest;
    const lines = drawHeader(this.#dashboard, width);
    const needs = [...this.#sections.map(({ rows }) => rows.length), Math.min(latest.length, RECENT_LINES)];
    const count = needs.filter((need) => need > 0).length;
    const wanted = needs.reduce((sum, need) => sum + need, 0);
    // Blank lines between the sections are the first thing to go.
    const gap = height - lines.length - 2 * count >= Math.min(wanted, 16) ? [""] : [];
    const room = height - lines.length - count * (1 + gap.length);
    const shares = share(needs, room);
    this.#sections.forEach((section, index) => {
      lines.push(...gap, ...this.#drawSection(section, width, shares[index] ?? 0));
    });
    const left = height - lines.length - gap.length - 1;
    if (left > 0 && latest.length > 0) {
      lines.push(...gap, ` ${bold("Latest")}`, ...latest.slice(-left).map((line) => `   ${dim(line)}`));
    }
    return fill(lines, height);
  }

  #drawSection({ kind, heading, rows, total }: Section, width: number, height: number): string[] {
    const { selected } = this;
    const cursor = selected ? rows.indexOf(selected) : -1;
    const top = cursor < 0 ? 0 : clamp(this.#tops.get(kind) ?? 0, cursor - height + 1, cursor);
    const first = clamp(top, 0, rows.length - height);
    this.#tops.set(kind, first);
    if (cursor >= 0) this.#page = Math.max(1, height);
    const shown = rows.slice(first, first + height);
    const range = dim(`${first + 1}–${first + shown.length} of ${total} `);
    return [
      shown.length < total && shown.length > 0 ? spread(` ${heading}`, range, width) : ` ${heading}`,
      ...shown.map((row) => (row === selected ? ` ${bold("›")} ` : "   ") + row.draw()),
    ];
  }
}

function latestOf({ recent }: Dashboard): string[] {
  return recent.flatMap((event) => {
    // Open asks have their own section.
    const text = event.type === "ask.opened" ? null : describeEvent(event);
    return text ? [`${timeOfDay(event.at)} ${text}`] : [];
  });
}

/** Shares lines out among the sections, one at a time to each that still needs one. */
function share(needs: readonly number[], lines: number): number[] {
  const shares = needs.map(() => 0);
  for (let round = 0, left = lines; left > 0 && round < lines; round++) {
    needs.forEach((need, index) => {
      if (need > round && left-- > 0) shares[index] = round + 1;
    });
  }
  return shares;
}
