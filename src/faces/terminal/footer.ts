import { Input, matchesKey } from "@earendil-works/pi-tui";
import { messageOf } from "../../model/errors.ts";
import { oneLine, plain } from "../text/layout.ts";
import { drawHints, type Keys } from "./keys.ts";
import { bold, dim, paint, wrap } from "./style.ts";

export interface Prompt {
  label: string;
  placeholder?: string;
  /** An empty line is an answer too. */
  optional?: boolean;
  /** After Enter or Esc, the line is emptied and stays open. */
  stays?: boolean;
  /** Returns what to tell the user, or nothing if it has opened another prompt. */
  submit(text: string): Promise<string> | undefined;
}

/** These reach the view even while a line is being typed. */
const viewKeys = ["pageUp", "pageDown", "ctrl+o"] as const;

const confirmingKeys = [
  { key: "y", hint: "yes" },
  { key: "any other key", hint: "no" },
];
const typingKeys = [
  { key: "enter", hint: "go on" },
  { key: "esc", hint: "back" },
];

/** The last lines of a view: what has just happened, and below it the keys, a line to type or a question. */
export class Footer {
  /** Why the board cannot be read now. */
  trouble: string | null = null;
  onChange = (): void => {};
  #said: { text: string; color: string } | null = null;
  #typing: { prompt: Prompt; input: Input } | null = null;
  #confirming: { question: string; work(): Promise<string> } | null = null;
  #busy = false;

  say(text: string, color = "yellow"): void {
    this.#said = { text, color };
    this.onChange();
  }

  /** Shows the outcome of some work, or its error. Resolves to whether it succeeded. */
  async report(outcome: Promise<string>): Promise<boolean> {
    this.#busy = true;
    try {
      this.say(await outcome, "green");
      return true;
    } catch (error) {
      this.say(`error: ${messageOf(error)}`, "red");
      return false;
    } finally {
      this.#busy = false;
    }
  }

  prompt(prompt: Prompt): void {
    const input = new Input({ prompt: ` ${prompt.label} `, placeholder: prompt.placeholder, placeholderStyle: dim });
    input.focused = true;
    this.#typing = { prompt, input };
  }

  confirm(question: string, work: () => Promise<string>): void {
    this.#confirming = { question, work };
  }

  /** Returns false if the key is for the view. */
  press(key: string): boolean {
    // A second Enter must not send the same thing again.
    if (this.#busy && matchesKey(key, "enter")) return true;
    this.#said = null;
    if (this.#confirming) {
      const { work } = this.#confirming;
      this.#confirming = null;
      if (matchesKey(key, "y")) void this.report(work());
      return true;
    }
    if (!this.#typing || viewKeys.some((name) => matchesKey(key, name))) return false;
    const { prompt, input } = this.#typing;
    if (matchesKey(key, "escape")) this.#leave(prompt);
    else if (matchesKey(key, "enter")) void this.#submit(prompt, input.getValue().trim());
    else input.handleInput(pasted(key));
    return true;
  }

  draw(width: number, keys: Keys): string[] {
    const said = this.#said ?? (this.trouble && { text: this.trouble, color: "red" });
    const lines = said ? wrap(paint(said.color, oneLine(said.text, 400)), width, " ").slice(0, 3) : [];
    if (this.#confirming) {
      const question = wrap(bold(paint("yellow", this.#confirming.question)), width, " ");
      return [...question, ...drawHints(confirmingKeys, width)];
    }
    if (!this.#typing) return [...lines, ...drawHints(keys, width)];
    const { prompt, input } = this.#typing;
    return [...lines, ...input.render(width), ...(prompt.stays ? [] : drawHints(typingKeys, width))];
  }

  /** If the text is refused, it stays in the prompt to be corrected. */
  async #submit(prompt: Prompt, text: string): Promise<void> {
    if (text === "" && !prompt.optional) return;
    const outcome = prompt.submit(text);
    if (outcome && (await this.report(outcome)) && this.#typing?.prompt === prompt) this.#leave(prompt);
  }

  #leave(prompt: Prompt): void {
    if (prompt.stays) this.prompt(prompt);
    else this.#typing = null;
  }
}

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];

/** Makes pasted text one plain line. `Input` would join its lines with no space, and draw its control codes. */
function pasted(key: string): string {
  return key.startsWith(PASTE_START) ? PASTE_START + plain(key.replace(/[\r\n]+/g, " ")) + PASTE_END : key;
}
