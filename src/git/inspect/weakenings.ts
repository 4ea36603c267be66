import type { Weakening } from "../../model/status-schemas.ts";
import { isTestFile } from "./tests.ts";

// Finds, in a diff, what lets a suite pass with less: it reads lines, and parses no language.

/** Longer lines are generated code or data. */
const LONGEST_LINE = 1_000;

/** The first pattern that an added line matches names it. Those of test runners count only in test code. */
const marks: [Weakening["kind"], RegExp][] = [
  ["focused", /\b(it|test|describe|suite|context)(\.\w+)?\.only\b|^\s*f(it|describe|context)[( ]|\bonly: true/],
  [
    "expected to fail",
    /\b(it|test)(\.\w+)?\.(failing|fails|fail|todo)\b|\bxfail\b|\bexpectedFailure\b|\btodo: (true|["'`])|\bt\.todo\(/,
  ],
  [
    "skipped",
    /\b(it|test|describe|suite|context|this|t|ctx)(\.\w+)?\.(skip|skipIf|fixme)\b|^\s*x(it|test|describe|context)[( ]|\bskip: (true|["'`])/,
  ],
  ["skipped", /\b(pytest|mark|unittest)\.skip|\bskipTest\(|\b[tb]\.Skip(f|Now)?\(|#\[ignore\b|@(Disabled|Ignore)\b/],
  ["skipped", /^\s*(skip|pending)\b( ["']|$)|\bmarkTestSkipped\(|\bGTEST_SKIP\(|\bSkip ?= ?"|\[Ignore\b/],
];
const stub =
  /\b(TODO|FIXME|XXX)\b|\b(todo|unimplemented)!\(|\bNotImplemented(Error|Exception)\b|["'`][Nn]ot (yet )?implemented/;
const testName = /\b(?:x?it|x?test)(?:\.\w+)*[( ]\s*(["'`])(.+?)\1|\b(?:def|func|fn|void|function) ((?:test|Test)\w+)/;
const isProse = /\.(md|mdx|txt|rst|adoc|lock|snap)$|(^|\/)[\w.-]*lock\.(json|yaml)$/i;

interface Line {
  path: string;
  /** Its number in the new file, or in the old one if it was removed. */
  line: number;
  text: string;
}

/** The tests that a diff newly skips, focuses, expects to fail or deletes, and the stubs that it adds. */
export function weakeningsIn(diff: string): Weakening[] {
  const { added, removed } = changedLines(diff);
  const moved = new Set(removed.map(({ text }) => text));
  const nameOf = ({ text }: Line): string | undefined => testName.exec(text)?.slice(2).find(Boolean);
  const live = added.filter(({ text }) => !/^(\/\/|#|\/?\*)/.test(text));
  const keptNames = new Set(live.map(nameOf));
  // Rust keeps its tests beside the code.
  const inTests = ({ path }: Line): boolean => isTestFile(path) || path.endsWith(".rs");
  const newlyMarked = added.flatMap((line): Weakening[] => {
    if (moved.has(line.text)) return [];
    const mark = inTests(line) ? marks.find(([, pattern]) => pattern.test(line.text))?.[0] : undefined;
    const kind = mark ?? (stub.test(line.text) ? "stub" : null);
    return kind ? [{ kind, ...line }] : [];
  });
  const deleted = removed.filter((line) => inTests(line) && nameOf(line) && !keptNames.has(nameOf(line)));
  return [...newlyMarked, ...deleted.map((line): Weakening => ({ kind: "deleted", ...line }))];
}

function changedLines(diff: string): { added: Line[]; removed: Line[] } {
  const added: Line[] = [];
  const removed: Line[] = [];
  for (const file of diff.split(/^diff --git /m)) {
    const [head = "", ...hunks] = file.split(/^@@ /m);
    const path = [...head.matchAll(/^(?:---|\+\+\+) "?[ab]\/(.*?)"?\t?$/gm)].at(-1)?.[1];
    if (path === undefined || isProse.test(path)) continue;
    for (const hunk of hunks) {
      const [range = "", ...lines] = hunk.split("\n");
      let [before = 0, after = 0] = /^-(\d+)\S* \+(\d+)/.exec(range)?.slice(1).map(Number) ?? [];
      for (const line of lines) {
        const text = line.length > LONGEST_LINE ? "" : line.slice(1).trim();
        if (line.startsWith("+")) added.push({ path, line: after++, text });
        else if (line.startsWith("-")) removed.push({ path, line: before++, text });
        else if (line.startsWith(" ")) [before, after] = [before + 1, after + 1];
      }
    }
  }
  return { added, removed };
}
