import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isScratchTest } from "../../src/git/inspect/tests.ts";
import { weakeningsIn } from "../../src/git/inspect/weakenings.ts";
import { criteriaFrom, nextAcceptanceStep } from "../../src/model/acceptance.ts";
import { acceptanceView } from "../../src/views/criteria.ts";

test("criteria keep the ids that they were given, and no two get the same", async () => {
  const ids = (specs) => criteriaFrom(specs, "user").map(({ id }) => id);
  expect(ids(["A", { id: "cli", text: "B" }, "C"])).toEqual(["1", "cli", "3"]);
  expect(() =>
    ids([
      { id: "a", text: "A" },
      { id: "a", text: "B" },
    ]),
  ).toThrow('two criteria have the id "a"');
  const given = fc.uniqueArray(fc.integer({ min: -8, max: 8 }));
  const property = fc.property(given, (numbers) => {
    const made = ids(numbers.map((number) => (number > 0 ? { id: String(number), text: "A" } : "A")));
    expect(new Set(made).size).toBe(numbers.length);
    for (const [index, number] of numbers.entries()) if (number > 0) expect(made[index]).toBe(String(number));
  });
  await fc.assert(property, { seed: 1 });
});

const acceptance = (met: Record<string, boolean>, more = {}) => ({
  criteria: criteriaFrom(["A", "B"], "user"),
  fixRounds: 0,
  verdict: { commit: "c1", outdated: false, judgements: Object.entries(met).map(([id, met]) => ({ id, met })) },
  ...more,
});

test.for([
  ["all are met", acceptance({ 1: true, 2: true }), "c1", true, "finish"],
  ["one is unmet", acceptance({ 1: true, 2: false }), "c1", false, "fix"],
  ["one is unmet and the other has no verdict", acceptance({ 2: false }), "c1", false, "fix"],
  ["the rounds are used up", acceptance({ 1: false }, { fixRounds: 2 }), "c1", false, "reject"],
  ["one has no verdict", acceptance({ 1: true }), "c1", null, "finish"],
  ["the verdict is on another commit", acceptance({ 1: true, 2: true }), "c2", null, "judge"],
  ["the goal alone is unmet", acceptance({ goal: false }, { criteria: [] }), "c1", false, "fix"],
])("when %s", ([, state, commit, accepted, step]) => {
  expect(acceptanceView(state, "The goal", commit).accepted).toBe(accepted);
  expect(nextAcceptanceStep(state, { commit, maxFixRounds: 2 })).toBe(step);
});

const diffOf = (path, ...lines) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -10,3 +20,3 @@ around\n unchanged\n${lines.join("\n")}\n`;

test.for([
  ["a.test.js", "it.skip('hard', () => {", "skipped"],
  ["a.test.js", "test('hard', { skip: true }, () => {", "skipped"],
  ["spec/a.js", "  xdescribe('hard', () => {\r", "skipped"],
  ["a.test.ts", "describe.only('easy', () => {", "focused"],
  ["a.test.ts", "test.fails('hard', () => {", "expected to fail"],
  ["test_a.py", "@pytest.mark.xfail", "expected to fail"],
  ["tests/a.py", "@unittest.skipIf(True, 'hard')", "skipped"],
  ["a_test.go", '\tt.Skip("hard")', "skipped"],
  ["src/lib.rs", "    #[ignore]", "skipped"],
  ["ATest.java", "  @Disabled", "skipped"],
  ["src/a b.js", "// TODO: quotes", "stub"],
  ["src/a.py", "    raise NotImplementedError", "stub"],
  ["src/a.js", "const rest = context.skip(2);", undefined],
  ["README.md", "TODO", undefined],
])("in %s, adding `%s` counts as %s", ([path, line, kind]) => {
  expect(weakeningsIn(diffOf(path, `+${line}`))).toEqual(kind ? [{ kind, path, line: 21, text: line.trim() }] : []);
});

test("a test that is removed or commented out counts as deleted, and nothing counts that has only moved", () => {
  const removed = diffOf("a.test.js", "-it('hard', () => {", "-  it.skip('old', () => {");
  const moved = diffOf("b.test.js", "+it.skip('old', () => {");
  expect(weakeningsIn(removed + moved)).toMatchObject([{ kind: "deleted", path: "a.test.js", line: 11 }]);
  expect(weakeningsIn(`${removed + moved}+// it('hard', () => {\n`)).toMatchObject([{ kind: "deleted" }]);
  expect(weakeningsIn(`${removed + moved}+test("hard", async () => {\n`)).toEqual([]);
});

test.for([
  ["scratch/cli.js", "sh all.sh", true],
  ["test/more.js", "npm test", true],
  ["try.js", "node ./try.js", true],
  ["format.js", "node try.js", false],
  ["t.js", "node format.js", false],
  ["cli.js", "node cli.js", false],
  ["test/csv.js", "npm test", false],
])("whether the verifier's %s is a scratch test of `%s`", ([path, command, expected]) => {
  expect(isScratchTest(path, [command], "Add `cli.js`, with tests in test/csv.js.")).toBe(expected);
});
