import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generated } from "../../scripts/generate.ts";
import { packageFile } from "../../src/prompts/prompt.ts";

const read = (name: string) => readFileSync(packageFile(name), "utf8").replaceAll("\r", "");

test.each(Object.entries(generated))("%s is current (`npm run generate` writes it)", (name, make) => {
  const parse = name.endsWith(".json") ? JSON.parse : String;
  expect(parse(read(name))).toEqual(parse(make(read(name))));
});

test("a row that was edited by hand is put back, and a command with no place on the page is an error", () => {
  const [make, page] = [generated["docs/commands.md"], read("docs/commands.md")];
  const edited = page.replace("| `task retry ID` |", "| `task again ID` |");
  expect([edited === page, make(edited)]).toEqual([false, page]);
  expect(() => make(page.replace("generated: memory", "by hand"))).toThrow("teamwright memory index");
});
