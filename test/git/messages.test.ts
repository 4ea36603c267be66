import { expect, test } from "vitest";
import { withoutOrders } from "../../src/git/result/messages.ts";

test.each([
  ["Closes #1, #2", "Closes (#1), #2"],
  ["RESOLVED: other/project#3", "RESOLVED: (other/project#3)"],
  ["implements issue GH-4", "implements issue (GH-4)"],
  ["fix https://git.invalid/a/b/-/issues/5.", "fix (https://git.invalid/a/b/-/issues/5)."],
  ["[CI skip] [no ci] [skip actions]", "(CI skip) (no ci) (skip actions)"],
  ["Fixes #12", "Fixes #12"],
  ["Prefixes #6 are fixed, see #6 and [1]", "Prefixes #6 are fixed, see #6 and [1]"],
])("an agent's words order no host to do what the user did not ask for: %s", (said, shown) => {
  expect(withoutOrders(said, "Look into #12")).toBe(shown);
});
