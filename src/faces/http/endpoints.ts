import { isDeepStrictEqual } from "node:util";
import type { HonoRequest } from "hono";
import * as z from "zod";
import { type ActionName, loadAllActions } from "../../actions/index.ts";
import { messageOf, Problem } from "../../model/errors.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

/** An action as HTTP sees it. */
export interface Endpoint {
  name: ActionName;
  summary: string;
  method: string;
  path: string;
  /** The JSON Schema of each field of the input. */
  fields: Record<string, Schema>;
  required: string[];
  output: z.ZodType;
}

/** The actions that a person may call. */
export async function endpoints(): Promise<Endpoint[]> {
  return (await loadAllActions())
    .filter(([, { who }]) => who.includes("person"))
    .map(([name, { summary, route, input, output }]) => {
      const [method = "", path = ""] = route.split(" ");
      const { properties = {}, required = [] } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
      return { name, summary, method, path, fields: properties as Record<string, Schema>, required, output };
    });
}

type Input = Record<string, unknown>;

/** An action's input, put together from the path, the query string and the body. */
export async function inputOf(request: HonoRequest, { fields }: Endpoint): Promise<Input> {
  const query = Object.entries(request.queries()).map(
    ([key, texts = []]) => [key, convert(texts, fields[key])] as const,
  );
  const input = new Map(Object.entries(await bodyOf(request)));
  for (const [key, value] of [...query, ...Object.entries(request.param())]) {
    if (input.has(key) && !agree(input.get(key), value))
      throw new Problem("invalid", `${key}: the request gives two different values. Give it once.`);
    input.set(key, value);
  }
  return Object.fromEntries(input);
}

/** Whether two values for one field are the same. A number in the body equals its digits in the path. */
function agree(first: unknown, second: unknown): boolean {
  return typeof first === "object" ? isDeepStrictEqual(first, second) : String(first) === String(second);
}

const flags = new Map([
  ["", true],
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

/**
 * Converts query values to the field's type. A value that does not fit is left as text, for the action's schema to
 * refuse.
 */
function convert(texts: string[], { type, items }: Schema = {}): unknown {
  if (type === "array") return texts.map((text) => convert([text], items as Schema));
  const [text = ""] = texts;
  if (texts.length > 1) return texts;
  if (type === "boolean") return flags.get(text.toLowerCase()) ?? text;
  return (type === "number" || type === "integer") && /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

async function bodyOf(request: HonoRequest): Promise<Input> {
  const text = (await request.text()).trim();
  let body: unknown;
  try {
    body = text === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new Problem("invalid", `the body is not JSON: ${messageOf(error)}`);
  }
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body as Input;
  throw new Problem("invalid", "the body must be a JSON object.");
}
