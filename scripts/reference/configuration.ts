import * as z from "zod";
import { configSchema } from "../../src/config/schema.ts";
import { fillRegions, prose, table } from "./markdown.ts";

type Schema = z.core.JSONSchema.JSONSchema;

function takes({ enum: words, type, maximum = Number.MAX_SAFE_INTEGER }: Schema): string {
  if (words) return `\`${words.join("`, `")}\``;
  const kind = { string: "text", integer: "whole number", array: "list", object: "map" }[String(type)] ?? String(type);
  return maximum < Number.MAX_SAFE_INTEGER ? `${kind}, up to ${maximum}` : kind;
}

/** A row for each key of an object, and for the keys inside those. `NAME` stands for a name that the user chooses. */
function rowsOf({ properties = {}, required = [] }: Schema, prefix = ""): string[][] {
  return Object.entries(properties as Record<string, Schema>).flatMap(([name, schema]) => {
    if (name === "$schema") return [];
    const key = `${prefix}${name}`;
    const { default: usual, description, additionalProperties: named } = schema;
    if (!description) throw new Error(`the configuration key "${key}" needs a .describe() in src/config/schema.ts.`);
    const fallback = usual === undefined || typeof usual === "object" ? "" : ` Default: ${usual}.`;
    const meaning = `${prose(description)}.${required.includes(name) ? " Required." : fallback}`;
    const inner =
      typeof named === "object" ? rowsOf(named, `${key}.NAME.`) : rowsOf(isListed(key) ? schema : {}, `${key}.`);
    return [[`\`${key}\``, takes(schema), meaning], ...inner];
  });
}

/** Hooks have a page of their own, and the other budgets have the same keys as the team's. */
function isListed(key: string): boolean {
  return !["hooks", "taskBudget", "memberBudget"].includes(key);
}

/** docs/configuration.md, with its table of keys made from the schema. */
export function configurationPage(page: string): string {
  const rows = rowsOf(z.toJSONSchema(configSchema, { io: "input" }));
  return fillRegions(page, () => table(["Key", "Takes", "Meaning"], rows));
}
