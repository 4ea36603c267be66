import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { git, makeRepo, scratch, write } from "../support/repo.ts";
import { belongings, commit, read, script, team, teamIn } from "./fixture.ts";

test("a snapshot holds every kind of change, and writes its ref only if there is one", async () => {
  const { root, base, ref, started, result } = await team({ "dir/a": "", file: "", gone: "", run: "", "sub/b": "" });
  const workspace = await started();
  const { folder } = workspace;
  expect(await workspace.snapshot(ref, "m")).toMatchObject({ commit: base, changed: false });
  expect(await result.keptRefs()).toEqual([]);

  for (const path of ["dir", "file", "gone"]) rmSync(join(folder, path), { recursive: true });
  symlinkSync("sub", join(folder, "dir"));
  chmodSync(join(folder, "run"), 0o755);
  write(folder, { "file/now": "", ":(x)*\n한": "" });
  expect(await workspace.isDirty()).toBe(true);
  const { commit } = await workspace.snapshot(ref, "m");

  expect(git(root, "ls-tree", "-rz", "--format=%(objectmode)", ref).split("\0").join(" ").trim()).toBe(
    "100644 120000 100644 100755 100644",
  );
  expect(git(root, "ls-tree", "-rz", "--name-only", ref)).toBe(":(x)*\n한\0dir\0file/now\0run\0sub/b\0");
  expect(git(root, "rev-parse", `${ref}^`)).toBe(base);
  expect(await workspace.isDirty()).toBe(false);
  expect((await workspace.snapshot(ref, "again")).commit).toBe(commit);
});

test("a snapshot needs no identity, and no hook, signer, lock, detached head or half-done rebase stops it", async () => {
  const { root, ref, started } = await team();
  for (const hook of ["pre-commit", "reference-transaction", "post-index-change"]) {
    script(root, `.git/hooks/${hook}`, "exit 1");
  }
  git(root, "config", "commit.gpgSign", "true");
  git(root, "config", "gpg.program", "false");
  write(root, { ".git/index.lock": "" });
  vi.stubEnv("GIT_INDEX_FILE", join(root, ".git/index"));

  const workspace = await started();
  commit(workspace.folder, { "b.txt": "committed" });
  expect(() => git(workspace.folder, "rebase", "--exec=false", "HEAD^")).toThrow();
  write(workspace.folder, { "a.txt": "edited", ".git/index.lock": "" });

  expect(await workspace.snapshot(ref, "m")).toMatchObject({ changed: true, uncaptured: [] });
  expect([git(root, "show", `${ref}:a.txt`), git(root, "show", `${ref}:b.txt`)]).toEqual(["edited", "committed"]);
  expect(git(root, "log", "-1", "--format=%an", ref)).toBe("Teamwright");
});

test("an agent cannot reach the user's stash, branches or configuration", async () => {
  const { root, base, started } = await team();
  write(root, { "a.txt": "the user's" });
  git(root, "stash");
  const before = belongings(root);
  const { folder } = await started();

  expect(() => git(folder, "stash", "pop")).toThrow();
  git(folder, "switch", "--force-create", "teamwright/t");
  commit(folder, { b: "" });
  git(folder, "config", "user.name", "Agent");
  expect(() => git(folder, "push")).toThrow();
  expect(belongings(root)).toEqual(before);
  expect(git(root, "rev-parse", "teamwright/t")).toBe(base);
});

test("nothing in a workspace's own .git is ever run", async () => {
  const { base, ref, started } = await team();
  const workspace = await started();
  const { folder } = workspace;
  const traces = scratch();
  const trap = `touch ${traces}/ran`;
  for (const hook of ["post-checkout", "post-index-change", "reference-transaction"]) {
    script(folder, `.git/hooks/${hook}`, trap);
  }
  for (const key of ["core.fsmonitor", "filter.x.clean", "filter.x.smudge"]) git(folder, "config", key, trap);
  write(folder, { ".gitattributes": "* filter=x\n", "a.txt": "two\n" });

  const { commit } = await workspace.snapshot(ref, "m");
  await workspace.ensureSetup("x", async () => true);
  await workspace.reset(base, { carry: commit });
  git(folder, "status");
  expect(readdirSync(traces)).toEqual([]);
});

test("an edited .gitignore does not get .env committed, and decides which of the task's files land", async () => {
  const files = { ".gitignore": ".env\n", "web/.gitignore": "/out/\n", ".worktreeinclude": ".env" };
  const { root, ref, started, changes } = await team(files);
  write(root, { ".env": "secret" });
  const workspace = await started();
  write(workspace.folder, { ".gitignore": "*.log\n", "web/.gitignore": "", "web/out/x": "", "a.log": "" });
  const { commit, leftOut } = await workspace.snapshot(ref, "m");
  expect(await changes(commit)).toEqual([".gitignore", "web/.gitignore", "web/out/x"]);
  expect(leftOut).toEqual([".env"]);
});

test("a file in an earlier snapshot drops out once it is ignored, and is not the next task's work", async () => {
  const { base, ref, started, changes } = await team();
  const workspace = await started();
  write(workspace.folder, { "deps/x": "" });
  await workspace.snapshot(ref, "checkpoint");
  write(workspace.folder, { ".gitignore": "deps\n" });
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual([".gitignore"]);
  await workspace.reset(base);
  expect((await workspace.snapshot(ref, "m")).changed).toBe(false);
});

test.each([
  [
    "the nested repository lib/",
    (folder) => {
      git(folder, "init", "lib");
      commit(join(folder, "lib"), { x: "work" });
    },
    (kept) => read(kept, "lib/x"),
  ],
  [
    "a stash",
    (folder) => {
      write(folder, { "a.txt": "work" });
      git(folder, "stash");
    },
    (kept) => git(kept, "show", "stash:a.txt"),
  ],
  [
    "commits on the branch side",
    (folder) => {
      git(folder, "switch", "--create", "side");
      commit(folder, { x: "work" });
      git(folder, "switch", "work");
      git(folder, "pack-refs", "--all");
    },
    (kept) => git(kept, "show", "side:x"),
  ],
])("a folder that holds %s is kept", async (what, make, recover) => {
  const { base, ref, started } = await team();
  const workspace = await started();
  make(workspace.folder);
  expect((await workspace.snapshot(ref, "m")).uncaptured).toEqual([what]);
  expect(await workspace.remove({ discard: false })).toEqual({ kept: workspace.folder });
  const { kept } = await workspace.reset(base);
  expect(recover(kept)).toBe("work");
  expect(await workspace.snapshot(ref, "m")).toMatchObject({ changed: false, uncaptured: [] });
});

test("branches that lead up to the files are no reason to keep a folder", async () => {
  const { ref, started } = await team();
  const workspace = await started();
  commit(workspace.folder, { b: "" });
  git(workspace.folder, "switch", "--create", "feature");
  commit(workspace.folder, { c: "" });
  expect(await workspace.remove({ discard: false })).toEqual({ kept: workspace.folder });
  await workspace.snapshot(ref, "m");
  expect(await workspace.remove({ discard: false })).toEqual({ kept: null });
  expect(existsSync(workspace.folder)).toBe(false);
});

test("if a snapshot fails, the folder is kept and named", async () => {
  const { root, base, ref, started } = await team({ ".gitattributes": "*.x filter=broken\n" });
  git(root, "config", "filter.broken.clean", "false");
  git(root, "config", "filter.broken.required", "true");
  const workspace = await started();
  write(workspace.folder, { "a.x": "work" });
  await expect(workspace.snapshot(ref, "m")).rejects.toThrow(`the work is only in ${workspace.folder}`);
  expect(read((await workspace.reset(base)).kept, "a.x")).toBe("work");
});

test.skipIf(process.platform === "darwin")("a file whose name is not UTF-8 is not lost in silence", async () => {
  const { ref, started } = await team();
  const workspace = await started();
  writeFileSync(Buffer.concat([Buffer.from(`${workspace.folder}/caf`), Buffer.of(0xe9)]), "");
  expect((await workspace.snapshot(ref, "m")).uncaptured).toEqual(["caf\uFFFD, whose name is not UTF-8"]);
});

test("whatever is written, a snapshot carried into another workspace gives the same files", async () => {
  const { base, ref, started } = await team({ a: "0", "b/a": "0" });
  const [here, there] = [await started("here"), await started("there")];
  const listing = (folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.parentPath.includes("/.git"))
      .map((entry) => `${entry.parentPath.slice(folder.length)}/${entry.name}=${read(entry.parentPath, entry.name)}`)
      .sort();
  const edit = fc.tuple(fc.constantFrom("a", "b", "c d"), fc.constantFrom("", "/a", "/b"), fc.option(fc.nat(9)));
  const property = fc.asyncProperty(fc.array(edit, { maxLength: 4 }), async (edits) => {
    await here.reset(base);
    for (const [top, below, text] of edits) {
      rmSync(join(here.folder, top), { recursive: true, force: true });
      if (text !== null) write(here.folder, { [top + below]: String(text) });
    }
    const expected = listing(here.folder);
    const { commit, changed } = await here.snapshot(ref, "m");
    await there.reset(base, { carry: changed ? commit : undefined });
    expect(listing(there.folder)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

test("what was done through the index lands too, and new attributes reach a workspace that is used again", async () => {
  const { root, ref, started } = await team({ ".gitignore": "dist\n", ".env": "x", "dos.txt": "a\r\n" });
  const [workspace, other] = [await started(), await started("other")];
  const { folder } = workspace;
  write(folder, { ".gitignore": "dist\n.env\n", ".gitattributes": "* text=auto\n.gitignore eol=crlf\n", "dist/x": "" });
  git(folder, "rm", "--quiet", "--cached", ".env");
  git(folder, "add", "--renormalize", ".");
  git(folder, "add", "--force", "dist/x");
  const { commit, leftOut } = await workspace.snapshot(ref, "m");
  expect(git(root, "ls-tree", "-r", "--format=%(path) %(objectsize)", commit)).toMatch(
    /ignore 10\ndist\/x 0\ndos.txt 2$/,
  );
  expect([git(root, "ls-tree", commit, ".env"), leftOut]).toEqual(["", []]);
  expect(await workspace.reset(commit)).toEqual({ conflicts: [] });
  write(folder, { ".gitattributes": "*.txt eol=crlf\n" });
  await other.reset(commit);
  await other.reset((await workspace.snapshot(ref, "m")).commit);
  expect(read(other.folder, "dos.txt")).toBe("a\r\n");
});

test.each([
  ["is taken out of the index", (folder) => git(folder, "rm", "--quiet", "--cached", "dist/keep.js"), ["dist/keep.js"]],
  [
    "is in a conflict",
    (folder) => {
      const blob = git(folder, "rev-parse", "HEAD:dist/keep.js");
      const input = `0 ${"0".repeat(40)}\tdist/keep.js\n100644 ${blob} 2\tdist/keep.js\n`;
      execFileSync("git", ["update-index", "--index-info"], { cwd: folder, input });
    },
    [],
  ],
  [
    "is unknown to a repository made anew",
    (folder) => {
      rmSync(join(folder, ".git"), { recursive: true });
      git(folder, "init", "--quiet");
      git(folder, "add", "--all");
    },
    [],
  ],
])("a tracked file that is ignored goes only if the task meant that: it %s", async (_name, act, gone) => {
  const root = makeRepo({ "dist/keep.js": "1", "gen.txt": "" });
  commit(root, { ".gitignore": "dist\n" });
  const { ref, started, changes } = await teamIn(root);
  const workspace = await started();
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { "gen.txt": "by setup" });
    return true;
  });
  write(workspace.folder, { ".gitattributes": "*.png binary\n" });
  git(workspace.folder, "add", "--all");
  act(workspace.folder);
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual([".gitattributes", ...gone]);
});
