import * as fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { touchesOverlap } from "../../src/model/touches.ts";

test("two globs that name one file always overlap", async () => {
  const folders = fc.array(fc.constantFrom("src", "lib", ".github", "v1.2"), { maxLength: 3 });
  const file = fc
    .tuple(folders, fc.constantFrom("a.ts", "b.test.ts", "Makefile"))
    .map(([above, name]) => [...above, name]);
  const disguises = [
    (step) => step,
    () => "*",
    () => "**",
    (step) => `*${step.slice(1)}`,
    (step) => `${step.slice(0, -1)}?`,
    (step) => `{${step},other}`,
    (step) => `${step.slice(0, -1)}[${step.at(-1)}z]`,
    (step) => `**/${step}`,
  ];
  const way = fc.record({
    steps: fc.array(fc.constantFrom(...disguises), { minLength: 4, maxLength: 4 }),
    folder: fc.option(fc.nat(2)),
    start: fc.constantFrom("", "./", "/"),
  });
  const property = fc.property(file, way, way, (steps, ...ways) => {
    const globs = ways.map((how) => {
      if (how.folder !== null) return how.start + steps.slice(0, how.folder + 1).join("/");
      const glob = steps.map((step, n) => how.steps[n](step)).join("/");
      fc.pre(picomatch.isMatch(steps.join("/"), glob, { dot: true }));
      return how.start + glob;
    });
    expect(touchesOverlap([globs[0]], [globs[1]]), globs.join(" and ")).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 3_000 });
});

test.each([
  ["src/**", "docs/**"],
  ["src", "src2/a.ts"],
  ["src/a.ts", "src/b.ts"],
  ["**/*.ts", "**/*.md"],
  ["src/*.ts", "src/deep/a.ts"],
  ["**/*.test.ts", "README.md"],
])("%s and %s may run at once", (one, other) => {
  expect([touchesOverlap([one], [other]), touchesOverlap([other], [one])]).toEqual([false, false]);
});
