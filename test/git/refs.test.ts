import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Git } from "../../src/git/command.ts";
import { despiteLocks } from "../../src/git/refs.ts";
import { makeRepo, write } from "../support/repo.ts";

// Reftables came with git 2.45, and the suite also runs on older ones. These are the messages of git 2.56.
test.each([
  ["fatal: commit: cannot lock references", 0],
  ["error: cannot lock references", 0],
  ["remote: error: cannot lock references", 128],
])("a stale reftable lock is cleared only if it is ours: %s", async (stderr, code) => {
  const root = makeRepo({});
  const lock = join(root, ".git/reftable/tables.list.lock");
  write(root, { ".git/reftable/tables.list.lock": "" });
  utimesSync(lock, 0, 0);
  const outcome = await despiteLocks(new Git(root), async () => ({ code: existsSync(lock) ? 128 : 0, stderr }));
  expect(outcome.code).toBe(code);
});
