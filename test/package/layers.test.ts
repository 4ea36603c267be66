import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/prompts/prompt.ts";
import { scratch, write } from "../support/repo.ts";

/** What the project's linter settings find in these files, as "FILE RULE". */
function lint(files: Record<string, string>) {
  const cwd = scratch();
  write(cwd, files);
  for (const file of ["biome.json", "scripts/board-writes.grit"]) cpSync(packageFile(file), join(cwd, file));
  const biome = packageFile("node_modules", ".bin", "biome");
  const { stdout } = spawnSync(biome, ["lint", "--reporter=github", "--vcs-enabled=false"], { cwd, encoding: "utf8" });
  const faults = stdout.matchAll(/^::error title=(?:lint\/\w+\/)?(\w+),file=[^,]*?(src\/[^,]+)/gm);
  return [...faults].map(([, rule, file]) => `${file} ${rule}`).sort();
}

test("imports may point down or sideways, and the linter names any that points up", () => {
  const faults = lint({
    "src/faces/cli/main.ts": 'export { open } from "../../app.ts";',
    "src/git/run.ts": 'import "../process/run.ts";\nexport type { Task } from "../model/task.ts";',
    "src/board/late.ts": 'await import("../runner/runner.ts");',
    "src/git/types.ts": 'export type { Tx } from "../board/records.ts";',
    "src/model/out.ts": 'export * from "../../test/support/repo.ts";',
  });
  expect(faults).toEqual([
    "src/board/late.ts noRestrictedImports",
    "src/git/types.ts noRestrictedImports",
    "src/model/out.ts noRestrictedImports",
  ]);
});

test("the linter names files that import each other, if only for types", () => {
  const faults = lint({
    "src/git/a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];',
    "src/git/b.ts": 'import type { A } from "./a.ts";\nexport type B = { next: A };',
  });
  expect(faults).toEqual(["src/git/a.ts noImportCycles", "src/git/b.ts noImportCycles"]);
});

test("the linter names each write to the board that goes past its named transactions", () => {
  const faults = lint({
    "src/actions/patch.ts": 'export { updateTask } from "../board/records.ts";',
    "src/runner/event.ts": "export const note = (tx) => tx.emit({}, {});",
    "src/views/row.ts": 'export const wipe = ({ db }) => db.deleteFrom("tasks").execute();',
    "src/actions/fine.ts": 'export { getTask } from "../board/records.ts";',
    "src/board/own.ts": 'export const wipe = ({ db }) => db.deleteFrom("tasks").execute();',
  });
  expect(faults).toEqual([
    "src/actions/patch.ts noRestrictedImports",
    "src/runner/event.ts plugin",
    "src/views/row.ts plugin",
  ]);
});
