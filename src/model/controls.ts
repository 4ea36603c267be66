// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are this file's subject

/** ECMA-48: a control string up to its terminator, a control sequence, or any other escape. */
const sequences =
  /\x1b[\]PX^_][^\x07\x1b\x9c\n]*(?:[\x07\x9c]|\x1b\\)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g;

/** With the marks that reorder a line, and so could make it read as another. */
const controls = /[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Bidi_Control}]/gu;

/** Text that cannot steer a terminal. Newlines and tabs stay. */
export function plain(text: string): string {
  return text.replace(sequences, "").replace(controls, "");
}

/** Spells control codes out. For what a person approves, where nothing may go unseen. */
export function literal(text: string): string {
  return text.replace(controls, (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Removes the codes that colour text or erase a line, and nothing else, so that no code in a diff can hide in one. */
export function withoutColours(text: string): string {
  return text.replace(/\x1b\[[\d;:]*[mK]|\x1b\(B/g, "");
}
