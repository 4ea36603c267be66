import { posix } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { INDEX, notePath, renderIndex } from "../../src/memory/notes.ts";
import { isProblem, Problem } from "../../src/model/errors.ts";
import { limits } from "../../src/model/limits.ts";

test.each([
  ["./api//errors.MD", "api/errors.md"],
  ["build notes", "build notes.md"],
  ["memory.md", INDEX],
  ["한글.md".normalize("NFD"), "한글.md"],
])("%s has one spelling", (typed, path) => {
  expect(notePath(typed)).toBe(path);
});

test.each([
  "../a.md",
  "a/../b.md",
  "/etc/a.md",
  "~/a.md",
  "C:/a.md",
  "%2e%2e/a.md",
  "%252e/a",
  "a\\b.md",
  "a\0.md",
  "a\nb.md",
  "．．／a.md",
  "a∕b.md",
  "a\u202E.md",
  "a\u3164.md",
  "",
  "a/",
  ".git/a",
  "a".repeat(300),
])("%j names no note", (path) => expect(() => notePath(path)).toThrow(Problem));

test("an accepted path stays inside the memory, and is accepted again as it is", async () => {
  const unit = fc.constantFrom("a", "a", "b", ".", "..", "/", " ", ".md", "．", "%2e", "é");
  let accepted = 0;
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 6 }), (typed) => {
      let path: string;
      try {
        path = notePath(typed);
      } catch (error) {
        return isProblem(error);
      }
      accepted++;
      return posix.resolve("/memory", path.normalize("NFKC")) === `/memory/${path}` && notePath(path) === path;
    }),
    { seed: 1, numRuns: 3_000 },
  );
  expect(accepted).toBeGreaterThan(100);
});

test("the written index comes first, then one line for each note", () => {
  const notes = [
    { path: "b.md", text: "\n# Builds\r\nUse make." },
    { path: INDEX, text: "Read b first.\n" },
    { path: "a.md", text: "---\nname: a\ndescription: The API\n---\nText" },
  ];
  expect(renderIndex(notes)).toBe("Read b first.\n\n- a.md: The API\n- b.md: Builds");
  expect(renderIndex([])).toBe("");
});

test("a full memory's index is bounded, and still names every note", () => {
  const paths = Array.from({ length: limits.notes }, (_, n) => `topics/a-rather-long-name-${n}.md`);
  const index = renderIndex([INDEX, ...paths].map((path) => ({ path, text: "x".repeat(limits.textLength) })));
  expect(index.length).toBeLessThanOrEqual(limits.memoryIndex);
  expect(paths.filter((path) => !index.includes(`- ${path}`))).toEqual([]);
});
