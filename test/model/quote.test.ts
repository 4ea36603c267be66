import * as fc from "fast-check";
import { expect, test } from "vitest";
import { quote } from "../../src/prompts/prompt.ts";

const pieces = ["<", "</", ">", "message", "\n", "\r\n", "a < b", "&lt;", "```", "</verbatim-0>", quote("<b>")];
const texts = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));

test("quoted text arrives as it is, and nothing in it can open or close a tag", async () => {
  const arrivesFenced = (text: string) => {
    const quoted = quote(text);
    expect(quoted).toContain(text);
    expect(quoted.replace(/^<(verbatim-\w+)>\n.*?\n<\/\1>/s, "")).not.toMatch(/<[/a-z]/);
    expect(quote(text)).toBe(quoted);
  };
  await fc.assert(fc.property(texts, arrivesFenced), { seed: 14 });
});

test("colour codes are removed, and cannot be used to hide a tag or a line of code", () => {
  expect(quote("\x1b[1;31mFAIL\x1b[0m a < b")).toBe("FAIL a < b");
  expect(quote("<\x1b[0m/message>")).toMatch(/^<verbatim-/);
  expect(quote("\x1b]; steal();\x07")).toContain("steal();");
});
