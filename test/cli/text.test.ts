import * as fc from "fast-check";
import { expect, test } from "vitest";
import { drawAsk } from "../../src/faces/text/asks.ts";
import { dollars, literal, plain, table } from "../../src/faces/text/layout.ts";
import { priceOf } from "../../src/model/budget.ts";

test("no text can steer a terminal, and ordinary text is left alone", async () => {
  expect(plain("\x1b[1;31mred\x1b[0m\r\n\t\x1b]0;title\x07한글 🙂\x1b]8;;http://x\x1b\\\x9b2J")).toBe("red\n\t한글 🙂");
  const pieces = fc.constantFrom("\x1b", "[", "]", "\x07", "\x9b", "\\", "2J", "\r", "\u202e", "\b", "a", "\n");
  await fc.assert(
    fc.property(fc.string({ unit: pieces }), (text) => {
      expect(plain(text) + literal(text)).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
      expect(JSON.parse(literal(JSON.stringify(text)))).toBe(text);
    }),
    { seed: 7 },
  );
});

test("an ask hides no part of the command that it is about", () => {
  const text = "echo \x1b]0;; touch hidden; \x07";
  const effects = { approve: "It runs.", deny: "It does not.", answer: null };
  const ask = { id: "4", kind: "permission", from: "ada", team: "t", task: null, text, rules: [], effects };
  const drawn = drawAsk({ ...ask, kind: "permission", status: "open", createdAt: 0 });
  expect(plain(drawn)).toContain("echo \\u001b]0;; touch hidden; \\u0007");
  expect(drawn).toContain("teamwright approve 4");
});

test("a table lines up wide letters, keeps a cell on one line and leaves empty columns out", () => {
  const rows = [
    ["민수민수", null, "one\ntwo"],
    ["ada", "", 0],
  ];
  expect(table(["NAME", "HOST", "NOW"], rows)).toBe("NAME      NOW\n민수민수  one two\nada       0");
});

test("a cost that is known in part is given as a lower bound, and never as the whole", () => {
  const prices = [priceOf(1.2, true), priceOf(1.2, false), priceOf(0, false)];
  expect(prices.map(({ costUsd }) => costUsd)).toEqual([1.2, null, null]);
  expect(prices.map(dollars)).toEqual(["$1.20", "at least $1.20", "cost unknown"]);
});
