// `npm run generate` writes the files that are made from the declarations of the commands and the configuration.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { configSchema, planSchema } from "../src/config/schema.ts";
import { packageFile } from "../src/prompts/prompt.ts";
import { commandsPage } from "./reference/commands.ts";
import { configurationPage } from "./reference/configuration.ts";

/** For each file, what it should hold, given what it holds now. */
export const generated: Record<string, (current: string) => string> = {
  "schemas/teamwright.schema.json": () => jsonSchema("Teamwright configuration", configSchema),
  "schemas/plan.schema.json": () => jsonSchema("Teamwright plan", planSchema),
  "docs/commands.md": commandsPage,
  "docs/configuration.md": configurationPage,
};

/** Draft 7 is the one that every editor's YAML support reads. */
function jsonSchema(title: string, schema: z.ZodType): string {
  return `${JSON.stringify({ title, ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }) }, null, 2)}\n`;
}

if (import.meta.main) {
  for (const [name, make] of Object.entries(generated))
    writeFileSync(packageFile(name), make(readFileSync(packageFile(name), "utf8")));
  execFileSync(packageFile("node_modules", ".bin", "biome"), ["format", "--write", packageFile("schemas")]);
}
