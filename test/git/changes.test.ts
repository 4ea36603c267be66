import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileChanges } from "../../src/git/inspect/changes.ts";
import { openRepository } from "../../src/git/repository.ts";
import { limits } from "../../src/model/limits.ts";
import { git, makeRepo, write } from "../support/repo.ts";

async function changesOf(before: Record<string, string>, change: (folder: string) => void) {
  const folder = makeRepo(before);
  change(folder);
  git(folder, "add", "--all");
  git(folder, "commit", "--quiet", "--allow-empty", "--message=Change");
  const range = { from: git(folder, "rev-parse", "HEAD^"), to: git(folder, "rev-parse", "HEAD") };
  const repository = await openRepository(folder);
  return (only?: string) => fileChanges(repository, range, only);
}

test("each file gets its own patch, whatever its name and content", async () => {
  const text = "one\ntwo\nthree\nfour\n";
  const read = await changesOf({ "a-link": "plain\n", "b old": text, "e-folder": "a file\n" }, (folder) => {
    for (const file of ["a-link", "b old", "e-folder"]) rmSync(join(folder, file));
    symlinkSync("target", join(folder, "a-link"));
    write(folder, {
      'b "새"\nname': `${text}five\n`,
      "c*.bin": "a\0b",
      "d.patch": "diff --git a/x b/x\nBinary files a and b differ\n",
      "e-folder/empty": "",
      "f.txt": "last\n",
    });
  });
  expect(await read()).toMatchObject([
    { path: "a-link", mode: "120000", patch: expect.stringMatching(/-plain\n@@.*\n\+target/) },
    { path: 'b "새"\nname', oldPath: "b old", status: "renamed", patch: expect.stringMatching(/ four\n\+five\n$/) },
    { path: "c*.bin", status: "added", binary: true, bytes: 3, patch: "" },
    { path: "d.patch", binary: false, patch: expect.stringContaining("+diff --git a/x b/x\n+Binary") },
    { path: "e-folder", status: "deleted", mode: null, patch: "@@ -1 +0,0 @@\n-a file\n" },
    { path: "e-folder/empty", patch: "" },
    { path: "f.txt", patch: "@@ -0,0 +1 @@\n+last\n" },
  ]);
});

test("a large file's patch is read only on request, and no change gives no files", async () => {
  const large = `${"x".repeat(limits.foldedBytes)}\n`;
  const read = await changesOf({ a: "" }, (folder) => write(folder, { large, small: "s\n" }));
  expect((await read()).map(({ patch }) => patch)).toEqual([null, "@@ -0,0 +1 @@\n+s\n"]);
  expect((await read("large")).map(({ patch }) => patch?.endsWith(large))).toEqual([true]);
  expect(await (await changesOf({ a: "" }, () => {}))()).toEqual([]);
});

test("two versions of a binary file differ in the list, even at the same size", async () => {
  const listed = async (content: string) => (await changesOf({ a: "" }, (folder) => write(folder, { a: content })))();
  const first = await listed("\0one");
  expect(await listed("\0one")).toEqual(first);
  expect(await listed("\0two")).not.toEqual(first);
});
