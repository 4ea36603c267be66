import { plain } from "../text/layout.ts";
import { drawTask } from "../text/tasks.ts";
import type { Desk, Page } from "./page.ts";
import { Pager } from "./pager.ts";
import { type Hints, inverse, sized, wrap } from "./style.ts";

/** A task's card: its body, its comments and its attempts. */
export class TaskPage implements Page {
  readonly #desk: Desk;
  readonly #id: string;
  readonly #pager = new Pager("start");
  #text = "";
  #wrapped: { width: number; lines: string[] } | undefined;

  constructor(desk: Desk, id: string) {
    this.#desk = desk;
    this.#id = id;
  }

  async refresh(): Promise<void> {
    const { app, team } = this.#desk;
    const text = plain(drawTask(await app.call("task.show", { team, id: this.#id })));
    if (text !== this.#text) [this.#text, this.#wrapped] = [text, undefined];
  }

  draw(width: number, height: number): string[] {
    if (this.#wrapped?.width !== width) this.#wrapped = { width, lines: wrap(this.#text, width, " ") };
    const [title = "", ...card] = this.#wrapped.lines;
    return [inverse(sized(title, width)), ...this.#pager.draw(card, height - 1)];
  }

  press(key: string): void {
    this.#pager.press(key);
  }

  hints(): Hints {
    return [["↑↓", "scroll"]];
  }
}

/** A text that does not change, such as where a folder has been made. Its first line is its title. */
export class TextPage implements Page {
  readonly #text: string;
  readonly #pager = new Pager("end");

  constructor(text: string) {
    this.#text = plain(text);
  }

  draw(width: number, height: number): string[] {
    // With no margin, a path that is wrapped can still be copied whole.
    const [title = "", ...rest] = wrap(this.#text, width);
    return [inverse(sized(title, width)), ...this.#pager.draw(rest, height - 1)];
  }

  press(key: string): void {
    this.#pager.press(key);
  }

  hints(): Hints {
    return [["↑↓", "scroll"]];
  }
}
