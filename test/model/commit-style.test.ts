import * as fc from "fast-check";
import { expect, test } from "vitest";
import { defaultMessage } from "../../src/model/commit-style.ts";

const conventional = ["feat(api)!: one", "fix: two", "Release 1.0"];

test.each([
  [["Add one", "fix: two"], "Add CSV export", "Add CSV export"],
  [[], "Add CSV export", "Add CSV export"],
  [conventional, "Add CSV export.", "chore: add CSV export"],
  [conventional, "Fix the parser", "fix: fix the parser"],
  [conventional, "docs: say why", "docs: say why"],
  [conventional, "Merge main at 1a2b3c4", "Merge main at 1a2b3c4"],
])("after %j, the title %j gives the subject %j", (subjects, title, subject) => {
  expect(defaultMessage(subjects, title, "Body")).toBe(`${subject}\n\nBody`);
});

test("a conventional body is wrapped, and keeps every word", async () => {
  const words = fc.array(fc.stringMatching(/^[a-z]{1,20}$/), { minLength: 1, maxLength: 80, size: "max" });
  const holds = fc.property(words, (given) => {
    const [, , ...lines] = defaultMessage(conventional, "Add", given.join(" ")).split("\n");
    expect(lines.join(" ")).toBe(given.join(" "));
    expect(lines.filter(({ length }) => length > 72)).toEqual([]);
  });
  await fc.assert(holds, { seed: 1 });
});
