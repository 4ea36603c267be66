import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packageFile } from "../../src/prompts/prompt.ts";

const holdsZod = (files: string) =>
  globSync(packageFile("dist", files)).map((file) => readFileSync(file, "utf8").includes("ZodObject"));

test("the help and the web page load no zod, although the types that they use come from its schemas", () => {
  expect(holdsZod("chunks/board-*.js")).toEqual([true]);
  expect(holdsZod("chunks/commands-*.js")).toEqual([false]);
  expect(holdsZod("web/assets/*.js")).toEqual([false]);
});
