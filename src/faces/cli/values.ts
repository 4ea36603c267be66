import { Argument, InvalidArgumentError, Option } from "commander";

// Parsers for what is typed after an option.

type Parser<T> = (typed: string) => T;

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): Parser<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return (typed) => {
    const number = Number(typed);
    if (/^[+-]?\d+$/.test(typed.trim()) && number >= least && number <= most) return number;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export function amount(typed: string): number {
  const number = Number(typed);
  if (/^(\d+\.?|\d*\.\d+)$/.test(typed.trim()) && number > 0 && Number.isFinite(number)) return number;
  throw new InvalidArgumentError("Give a number above 0, such as 5 or 2.50.");
}

export function filled(typed: string): string {
  if (typed.trim() === "") throw new InvalidArgumentError("It must not be empty.");
  return typed;
}

/** For an option that is given more than once. */
export function repeated(typed: string, earlier: string[] = []): string[] {
  return [...earlier, filled(typed)];
}

/** Ids with commas between them, in one option or several. */
export function idList(typed: string, earlier: string[] = []): string[] {
  return [...earlier, ...typed.split(/[\s,]+/).filter(Boolean)];
}

export function jsonObject(typed: string): Record<string, unknown> {
  try {
    const value = JSON.parse(typed);
    if (value !== null && typeof value === "object" && !Array.isArray(value)) return value;
  } catch {
    // Refused below, in the same words as JSON of another kind.
  }
  throw new InvalidArgumentError('Give a JSON object, such as {"rows": 3}.');
}

function oneOf(words: readonly string[]): Parser<string> {
  return (typed) => {
    const word = typed.trim().toLowerCase();
    if (words.includes(word)) return word;
    throw new InvalidArgumentError(`Give one of: ${words.join(", ")}.`);
  };
}

/** An option whose value goes into a field that is not named after it. */
export function optionFor(field: string, flags: string, description: string): Option {
  return Object.assign(new Option(flags, description), { attributeName: () => field });
}

/** An option whose value is one of some keywords, in any letter case. */
export function keywordOption(flags: string, description: string, words: readonly string[]): Option {
  return new Option(flags, description).choices(words).argParser(oneOf(words));
}

export function keywordArgument(name: string, description: string, words: readonly string[]): Argument {
  return new Argument(name, description).choices(words).argParser(oneOf(words));
}
