import { Input, matchesKey } from "@earendil-works/pi-tui";
import { messageOf } from "../../model/errors.ts";
import { oneLine, plain } from "../text/layout.ts";
import { bold, dim, drawHints, type Hints, paint, wrap } from "./style.ts";

/** Does something to the board, and says what came of it. */
type Deed = () => Promise<string>;

export interface Prompt {
  label: string;
  placeholder?: string;
  /** An empty line is an answer too. */
  optional?: boolean;
  /** It is emptied, where another would close. */
  stays?: boolean;
  submit(text: string): Promise<string> | undefined;
}

/** These reach the view even while a line is being typed. */
const viewKeys = ["pageUp", "pageDown", "ctrl+o"] as const;

/** The last lines of a view: what has just happened, and below it the keys, a line to type or a question. */
export class Footer {
  /** Why the board cannot be read now. */
  trouble: string | null = null;
  onChange = (): void => {};
  #said: { text: string; color: string } | null = null;
  #typing: { prompt: Prompt; input: Input } | null = null;
  #confirming: { question: string; deed: Deed } | null = null;
  #busy = false;

  say(text: string, color = "yellow"): void {
    this.#said = { text, color };
    this.onChange();
  }

  do(deed: Deed): void {
    void this.#report(deed());
  }

  prompt(prompt: Prompt): void {
    const input = new Input({ prompt: ` ${prompt.label} `, placeholder: prompt.placeholder, placeholderStyle: dim });
    input.focused = true;
    this.#typing = { prompt, input };
  }

  confirm(question: string, deed: Deed): void {
    this.#confirming = { question, deed };
  }

  /** False if the key is for the view. */
  press(key: string): boolean {
    // A second Enter must not send the same thing again.
    if (this.#busy && matchesKey(key, "enter")) return true;
    this.#said = null;
    if (this.#confirming) {
      const { deed } = this.#confirming;
      this.#confirming = null;
      if (matchesKey(key, "y")) this.do(deed);
      return true;
    }
    if (!this.#typing || viewKeys.some((name) => matchesKey(key, name))) return false;
    const { prompt, input } = this.#typing;
    if (matchesKey(key, "escape")) this.#leave(prompt);
    else if (matchesKey(key, "enter")) void this.#submit(prompt, input.getValue().trim());
    else input.handleInput(pasted(key));
    return true;
  }

  draw(width: number, hints: Hints): string[] {
    const said = this.#said ?? (this.trouble && { text: this.trouble, color: "red" });
    const lines = said ? wrap(paint(said.color, oneLine(said.text, 400)), width, " ").slice(0, 3) : [];
    if (this.#confirming) {
      const question = wrap(bold(paint("yellow", this.#confirming.question)), width, " ");
      return [
        ...question,
        drawHints([
          ["y", "yes"],
          ["any other key", "no"],
        ]),
      ];
    }
    if (!this.#typing) return [...lines, drawHints(hints)];
    const { prompt, input } = this.#typing;
    const keys: Hints = [
      ["enter", "go on"],
      ["esc", "back"],
    ];
    return [...lines, ...input.render(width), ...(prompt.stays ? [] : [drawHints(keys)])];
  }

  /** What was typed stays if it is refused. */
  async #submit(prompt: Prompt, text: string): Promise<void> {
    if (text === "" && !prompt.optional) return;
    const outcome = prompt.submit(text);
    if (outcome && (await this.#report(outcome)) && this.#typing?.prompt === prompt) this.#leave(prompt);
  }

  #leave(prompt: Prompt): void {
    if (prompt.stays) this.prompt(prompt);
    else this.#typing = null;
  }

  async #report(outcome: Promise<string>): Promise<boolean> {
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
}

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];

/** `Input` would run pasted lines together, and draw their control codes. */
function pasted(key: string): string {
  return key.startsWith(PASTE_START) ? PASTE_START + plain(key.replace(/[\r\n]+/g, " ")) + PASTE_END : key;
}
