import * as z from "zod";
import { suggest } from "../model/names.ts";
import type { Warn } from "./source.ts";
import { didYouMean, fault, isMapping, type Path, type Source, sameWord, type Value } from "./source.ts";

/** Lists in which one string is a command line, split at spaces. In any other list it is split at commas. */
export const commandLines = z.registry();

interface Reading {
  /** What the whole value is called in a message. */
  name: string;
  /** For files that belong to another program: an unknown key is then a warning, and no error. */
  warn?: Warn | undefined;
}

/**
 * Turns the texts of a file into what `schema` describes. Keys and keywords may have any letter case, and one text may
 * stand for a list. Throws at the first fault, with its line.
 */
export function conform<T>(source: Source, schema: z.ZodType<T>, { name, warn }: Reading): T {
  const refuse = (path: Path, message: string): never => {
    const key = path.findLast((step) => typeof step === "string");
    const subject = key === undefined ? name : `"${key}"`;
    throw fault(source, path, `${typeof path.at(-1) === "number" ? "an entry of " : ""}${subject} ${message}`);
  };

  function read(type: z.core.$ZodType, value: Value, path: Path): unknown {
    if (type instanceof z.ZodOptional || type instanceof z.ZodDefault || type instanceof z.ZodPrefault)
      return read(type.unwrap(), value, path);
    if (type instanceof z.ZodUnknown) return value;
    if (value === null) return refuse(path, "is empty. Give it a value, or remove it.");
    if (type instanceof z.ZodArray) {
      const items = typeof value === "string" ? split(type, value, path) : Array.isArray(value) ? value : [value];
      return items.map((item, index) => read(type.element, item, [...path, index]));
    }
    if (type instanceof z.ZodObject) return fields(type.shape, entries(value, path), path);
    if (type instanceof z.ZodRecord) {
      const pairs = entries(value, path).map(([key, inner]) => [key, read(type.valueType, inner, [...path, key])]);
      return Object.fromEntries(pairs);
    }
    if (type instanceof z.ZodDiscriminatedUnion) return read(variant(type, value, path), value, path);
    // Any other union has a short form, which is text, and then a long one with keys.
    if (type instanceof z.ZodUnion) return read(type.options[Number(isMapping(value))] as z.core.$ZodType, value, path);
    if (typeof value === "string") return scalar(type, value, path);
    return refuse(path, 'must be a single value. Put quotes round text that holds ": " or starts with "[" or "{".');
  }

  function entries(value: Value, path: Path): [string, Value][] {
    if (isMapping(value)) return Object.entries(value);
    const actual = Array.isArray(value) ? "a list" : "text";
    return refuse(path, `must hold keys and values, and is ${actual}. Write "key: value".`);
  }

  function fields(shape: z.core.$ZodShape, given: [string, Value][], path: Path): unknown {
    const result: Record<string, unknown> = {};
    const keys = Object.keys(shape);
    for (const [typed, value] of given) {
      const key = Object.hasOwn(shape, typed) ? typed : keys.find((known) => sameWord(known, typed));
      const type = shape[key ?? ""];
      if (key !== undefined && type !== undefined) {
        if (key in result) refuse([...path, typed], "is given twice. Keep one.");
        if (value !== null) result[key] = read(type, value, [...path, key]);
        continue;
      }
      const shown = JSON.stringify(typed.slice(0, 100));
      const hint = suggest(typed, keys) || ` Known: ${keys.join(", ")}.`;
      if (!warn) throw fault(source, [...path, typed], `unknown key ${shown}.${hint}`);
      warn(`${source.at([...path, typed])}: ${shown} is ignored.${didYouMean(typed, keys)}`);
    }
    return result;
  }

  function variant(union: z.ZodDiscriminatedUnion, value: Value, path: Path): z.core.$ZodType {
    const key = union.def.discriminator;
    const given = entries(value, path).find(([typed]) => sameWord(typed, key))?.[1];
    const tags = union.options.map((option) => ((option as z.ZodObject).shape[key] as z.ZodEnum).options.map(String));
    const tag = keyword(tags.flat(), typeof given === "string" ? given : "", [...path, key]);
    return union.options[tags.findIndex((own) => own.includes(tag))] as z.core.$ZodType;
  }

  function split(type: z.ZodArray, text: string, path: Path): string[] {
    // Such an entry is a criterion, which is a sentence and may hold commas.
    if (type.element instanceof z.ZodUnion) return [text];
    if (!commandLines.has(type)) return splitList(text);
    if (/["'\\]/.test(text)) refuse(path, 'has quotes in it. Write it as a list: [program, "an argument"].');
    return text.match(/\S+/g) ?? [];
  }

  function keyword(options: string[], text: string, path: Path): string {
    const found = options.find((option) => sameWord(option, text.trim()));
    return found ?? refuse(path, `${given(text)}Use one of: ${options.join(", ")}.`);
  }

  function scalar(type: z.core.$ZodType, text: string, path: Path): unknown {
    if (type instanceof z.ZodEnum) return keyword(type.options.map(String), text, path);
    if (type instanceof z.ZodBoolean) return keyword(["true", "false"], text, path) === "true";
    if (!(type instanceof z.ZodNumber)) return text;
    if (/^[+-]?(\d[\d_]*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text.trim())) return Number(text.replaceAll("_", ""));
    return refuse(path, `${given(text)}Write a plain number, such as 5 or 2.5.`);
  }

  const result = schema.safeParse(read(schema, source.value ?? {}, []), { error: describe });
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const message = issue?.message ?? "";
  return refuse((issue?.path ?? []) as Path, /[.?]$/.test(message) ? message : `${message}. Change it.`);
}

function given(text: string): string {
  return text === "" ? "is missing. " : `cannot be ${JSON.stringify(text.slice(0, 40))}. `;
}

/** Splits at the commas that are outside brackets, so that `src/{a,b}` and `Bash(a, b)` stay whole. */
function splitList(text: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of text.matchAll(/[,\n()[\]{}]/g)) {
    if ("([{".includes(mark)) depth++;
    else if (")]}".includes(mark)) depth--;
    else if (depth === 0) {
      items.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...items, text.slice(start)].map((item) => item.trim()).filter(Boolean);
}

/** Words zod's findings for a person who edits a file. */
function describe(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing. Add it.";
  if (issue.code === "invalid_type")
    return `must be ${issue.expected === "int" ? "a whole number" : `a ${issue.expected}`}`;
  if (issue.code === "invalid_key") return issue.issues[0]?.message;
  if (issue.code === "too_small") {
    if (issue.origin !== "number") return "is empty. Give it a value.";
    return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}. Raise it.`;
  }
  if (issue.code !== "too_big") return undefined;
  if (issue.origin === "string") return `is longer than ${issue.maximum} characters. Shorten it.`;
  if (issue.origin === "array") return `has more than ${issue.maximum} entries. Use fewer.`;
  return `must be at most ${issue.maximum}. Lower it.`;
}
