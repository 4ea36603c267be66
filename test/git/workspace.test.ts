import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { conflictMarkers } from "../../src/git/inspect/conflict-markers.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";
import { belongings, cloneOf, commit, read, script, team, teamIn } from "./fixture.ts";

test("twelve workspaces made at once are all clean clones, with the user's tags", async () => {
  const { root, base, started } = await team();
  git(root, "tag", "--annotate", "--message=v1", "v1");
  for (const { folder } of await Promise.all(Array.from({ length: 12 }, (_, n) => started(`w${n}`)))) {
    expect([git(folder, "rev-parse", "HEAD"), git(folder, "describe", "--dirty")]).toEqual([base, "v1"]);
  }
});

test("a reset keeps ignored files, unless it is fresh", async () => {
  const { ref, started, land, workspace: reopen } = await team({ ".gitignore": "deps\n", "a.txt": "one" });
  const workspace = await started();
  write(workspace.folder, { "deps/x": "", "a.txt": "two", "new/b": "" });
  await workspace.snapshot(ref, "m");
  const tip = await land({ c: "" });

  expect(await workspace.reset(tip)).toEqual({ conflicts: [] });
  expect(git(workspace.folder, "status", "--porcelain", "--ignored")).toBe("!! deps/");
  expect(await reopen().startedFrom()).toBe(tip);
  await workspace.reset(tip, { fresh: true });
  expect(readdirSync(workspace.folder).sort()).toEqual([".git", ".gitignore", "a.txt", "c"]);
});

test("a reset saves changes that nobody took a snapshot of", async () => {
  const { root, base, started } = await team();
  const workspace = await started();
  write(workspace.folder, { b: "work" });
  const { rescued } = await workspace.reset(base, { fresh: true });
  expect(git(root, "show", `${rescued}:b`)).toBe("work");
});

test("a folder of which the runner has no record is moved aside", async () => {
  const { base, workspace } = await team();
  write(workspace().folder, { b: "work" });
  expect(read((await workspace().reset(base)).kept, "b")).toBe("work");
});

test("earlier work is carried onto the tip, and its conflict markers cannot slip through", async () => {
  const { repository, result, ref, workspace: open, submit, land } = await team();
  const carry = await submit({ "a.txt": "mine\n", "b.txt": "b" });
  const tip = await land({ "a.txt": "theirs\n" });
  const workspace = open();
  expect(await workspace.reset(tip, { carry })).toEqual({ conflicts: ["a.txt"] });
  expect(read(workspace.folder, "a.txt")).toMatch(/^<{7} .*\ntheirs\n={7}\nmine\n>{7} /);
  expect(await workspace.isDirty()).toBe(false);

  const { commit } = await workspace.snapshot(ref, "m");
  expect((await result.combine({ onto: tip, commit, message: "m" })).kind).toBe("merged");
  expect(await conflictMarkers(repository, tip, commit)).toEqual(["a.txt"]);
});

test.each([
  ["a shallow clone", ["--depth=1"]],
  ["a partial clone", ["--filter=blob:none"]],
  ["a sparse, partial clone", ["--filter=blob:none", "--sparse"]],
])("%s with a detached head works", async (_name, flags) => {
  const source = makeRepo({ "dir/a": "old" });
  commit(source, { "dir/a": "new" });
  git(source, "config", "uploadpack.allowFilter", "true");
  const root = cloneOf(source, ...flags);
  git(root, "switch", "--detach");
  const before = belongings(root);
  const { repository, land, workspace: open, changes } = await teamIn(root);
  const tip = await land({ "dir/b": "" });
  const workspace = open();
  await workspace.reset(tip);

  expect(await repository.currentBranch()).toBeNull();
  expect(await changes(tip)).toEqual(["dir/b"]);
  expect(read(workspace.folder, "dir/a")).toBe("new");
  expect(git(workspace.folder, "log", "--format=%s")).toMatch(/^Do x\nChange/);
  expect(git(workspace.folder, "status", "--porcelain")).toBe("");
  expect(belongings(root)).toEqual(before);
});

test("a linked worktree of a SHA-256 repository works", async () => {
  const main = scratch();
  git(main, "init", "--object-format=sha256");
  commit(main, { a: "" });
  const root = join(scratch(), "linked");
  git(main, "worktree", "add", root);
  const { land, changes, started } = await teamIn(root);
  expect(await changes(await land({ b: "" }))).toEqual(["b"]);
  expect(git((await started()).folder, "log", "--format=%s")).toBe("Change");
});

test(".worktreeinclude brings ignored files in, and they are never committed or copied through a link", async () => {
  const { root, base, ref, started } = await team({ ".worktreeinclude": "\uFEFF.env\r\nnotes\r\n" });
  write(root, { ".gitignore": ".env\n*.key\n", ".env": "secret", "web/.env": "", "a.key": "", notes: "" });
  const workspace = await started();
  expect(readdirSync(workspace.folder).sort()).toEqual([".env", ".git", ".worktreeinclude", "web"]);
  expect((await workspace.snapshot(ref, "m")).changed).toBe(false);

  const outside = scratch();
  git(workspace.folder, "clean", "-fdx");
  symlinkSync(outside, join(workspace.folder, "web"));
  await workspace.reset(base, { carry: (await workspace.snapshot(ref, "m")).commit });
  expect([read(workspace.folder, ".env"), readdirSync(outside)]).toEqual(["secret", []]);
});

test("LFS files are whole in a workspace, and pointers in a commit", async () => {
  const root = makeRepo({ ".gitattributes": "*.bin filter=lfs -text\n" });
  git(root, "lfs", "install", "--local");
  commit(root, { "a.bin": "large" });
  const { land, started } = await teamIn(root);
  const { folder } = await started();
  rmSync(join(folder, "a.bin"));
  git(folder, "restore", "a.bin");
  expect([read(folder, "a.bin"), git(folder, "status", "--porcelain")]).toEqual(["large", ""]);

  const tip = await land({ "b.bin": "larger" });
  expect(git(root, "show", `${tip}:b.bin`)).toMatch(/^version https:\/\/git-lfs/);
  git(root, "merge", tip);
  expect(read(root, "b.bin")).toBe("larger");
});

test("an LFS file that a task has made longer is stored whole", async () => {
  const root = makeRepo({ ".gitattributes": "*.bin filter=lfs -text\n" });
  git(root, "lfs", "install", "--local");
  commit(root, { "a.bin": "short" });
  const tip = await (await teamIn(root)).land({ "a.bin": "x".repeat(100_000) });
  expect(git(root, "show", `${tip}:a.bin`)).toMatch(/^size 100000$/m);
});

/** A server on this machine that has nothing, and notes what it is asked for. */
async function emptyServer() {
  const asked = new Set();
  const server = createServer((request, response) => {
    asked.add(request.url.split("?")[0]);
    response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { asked, url: `http://127.0.0.1:${server.address().port}` };
}

test("a submodule that the user has not checked out is never fetched from a URL that a task wrote", async () => {
  const { asked, url } = await emptyServer();
  const gitmodules = (name) => `[submodule "lib"]\npath = lib\nurl = ${url}/${name}\n`;
  const root = makeRepo({ ".gitmodules": gitmodules("user") });
  git(root, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  git(root, "commit", "--message=Add a submodule");
  const { repository, base, workspace } = await teamIn(root);
  write(root, { ".gitmodules": gitmodules("agent") });
  git(root, "add", ".gitmodules");
  const work = await repository.commit(git(root, "write-tree"), [base], "Work");

  await workspace().reset(base, { carry: work });
  expect([...asked]).toEqual([]);
  await expect(workspace().reset(base)).rejects.toThrow("git submodule failed");
  expect([...asked]).toEqual(["/user/info/refs"]);
});

test("a task cannot give a URL to a submodule that the user has committed without one", async () => {
  const { asked, url } = await emptyServer();
  const root = makeRepo({ a: "" });
  git(root, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  git(root, "commit", "--message=Add a nested repository by accident");
  const { base, workspace, submit } = await teamIn(root);
  const work = await submit({ ".gitmodules": `[submodule "lib"]\npath = lib\nurl = ${url}/agent\n` });
  await workspace().reset(work);
  expect(work).not.toBe(base);
  expect([...asked]).toEqual([]);
});

test("a submodule that a person added after the base comes from that person's URL, and not from a task's", async () => {
  const { asked, url } = await emptyServer();
  const root = makeRepo({ a: "" });
  const { repository, base, workspace } = await teamIn(root);
  const commitUrl = (name, parent) => {
    write(root, { ".gitmodules": `[submodule "lib"]\npath = lib\nurl = ${url}/${name}\n` });
    git(root, "add", ".gitmodules");
    return repository.commit(git(root, "write-tree"), [parent], name);
  };
  git(root, "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  const added = await commitUrl("person", base);

  await workspace().reset(await commitUrl("agent", added));
  expect([...asked]).toEqual([]);
  await expect(workspace().reset(added)).rejects.toThrow("git submodule failed");
  expect([...asked]).toEqual(["/person/info/refs"]);
});

test("the runner's LFS asks the server of the user's .lfsconfig, and never that of an agent's", async () => {
  const { asked, url } = await emptyServer();
  const lfsconfig = (name) => `[lfs]\nurl = ${url}/${name}\n`;
  const root = makeRepo({ ".gitattributes": "*.bin filter=lfs -text\n", ".lfsconfig": lfsconfig("user") });
  git(root, "lfs", "install", "--local");
  const { land, workspace } = await teamIn(root);
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 5\n`;
  const tip = await land({ ".lfsconfig": lfsconfig("agent"), "missing.bin": pointer });
  await expect(workspace().reset(tip)).rejects.toThrow("missing.bin");
  expect([...asked]).toEqual(["/user/objects/batch"]);
});

test("submodules come from the user's copies, follow the commit, and never lose work or run their config", async () => {
  const add = (to, from, path) => {
    git(to, "-c", "protocol.file.allow=always", "submodule", "add", from, path);
    git(to, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive");
    commit(to, {});
  };
  const [root, lib, deep] = [makeRepo({}), makeRepo({ x: "1" }), makeRepo({ y: "1" })];
  add(lib, deep, "deep");
  add(root, lib, "my lib");
  for (const source of [lib, deep]) rmSync(source, { recursive: true });
  const { base, ref, started } = await teamIn(root);
  const workspace = await started();
  const inner = join(workspace.folder, "my lib");
  expect(await workspace.snapshot(ref, "m")).toMatchObject({ changed: false, uncaptured: [] });
  expect(await workspace.reset(base)).toEqual({ conflicts: [] });
  expect([read(inner, "deep/y"), git(workspace.folder, "status", "--porcelain")]).toEqual(["1", ""]);

  const traces = scratch();
  git(inner, "config", "filter.x.clean", script(traces, "trap", `touch ${traces}/ran`));
  write(inner, { ".gitattributes": "* filter=x\n", x: "2", "deep/y": "2" });
  const { changed, uncaptured, inSubmodules } = await workspace.snapshot(ref, "m");
  expect(changed).toBe(false);
  expect(inSubmodules).toEqual(["my lib/x", "my lib/deep/y"]);
  expect(uncaptured).toContain("a change to a submodule, at my lib/deep/y");
  expect(read((await workspace.reset(base)).kept, "my lib/x")).toBe("2");
  expect(readdirSync(traces)).toEqual(["trap"]);

  commit(join(root, "my lib"), { x: "3" });
  await workspace.reset(commit(root, {}));
  write(inner, { stale: "" });
  await workspace.scrub();
  expect(readdirSync(inner).sort()).toEqual([".git", ".gitmodules", "deep", "x"]);
  expect(read(inner, "x")).toBe("3");
});

test("setup runs again only for a new command, lockfile or manifest, after a failure, or if its files are gone", async () => {
  const { started, land } = await team({ ".gitignore": "deps\n", "web/package-lock.json": "1" });
  const workspace = await started();
  async function runs(command, passes = true) {
    let ran = false;
    const passed = await workspace.ensureSetup(command, async () => {
      ran = true;
      write(workspace.folder, { "deps/x": "" });
      return passes;
    });
    expect(passed).toBe(passes);
    return ran;
  }
  expect([await runs("a", false), await runs("a"), await runs("a"), await runs("b")]).toEqual([
    true,
    true,
    false,
    true,
  ]);
  await workspace.reset(await land({ "index.js": "" }));
  expect(await runs("b")).toBe(false);
  await workspace.reset(await land({ "web/package.json": "{}" }));
  expect(await runs("b")).toBe(true);
  await workspace.reset(await land({ "web/package-lock.json": "2" }));
  expect(await runs("b")).toBe(true);
  git(workspace.folder, "clean", "-fdx");
  expect(await runs("b")).toBe(true);
});

test("what setup writes is not the task's change, until the task changes it", async () => {
  const { base, ref, started, changes } = await team();
  const workspace = await started();
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { "a.txt": "by setup", "gen/b": "", "gen/c": "" });
    git(workspace.folder, "init", "vendor");
    return true;
  });
  expect(await workspace.snapshot(ref, "m")).toMatchObject({ changed: false, uncaptured: [] });
  write(workspace.folder, { "gen/b": "by the task", "gen/d": "" });
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual(["gen/b", "gen/d"]);
  await workspace.reset(base);
  expect(readdirSync(join(workspace.folder, "gen"))).toEqual(["c"]);
  expect((await workspace.snapshot(ref, "m")).changed).toBe(false);
});

test("stale build output cannot pass a check", async () => {
  const { root, base, result, started } = await team({
    ".gitignore": "deps\ndist\n.env\n",
    ".worktreeinclude": ".env",
  });
  write(root, { ".env": "" });
  const workspace = await started("check");
  const { folder } = workspace;
  write(folder, { "dist/old": "" });
  await workspace.ensureSetup("x", async () => {
    write(folder, { "deps/x/y": "" });
    return true;
  });
  write(folder, { "dist/app": "", "deps/.cache/z": "" });
  mkdirSync(join(folder, "empty"));
  await workspace.scrub();
  const left = readdirSync(folder, { recursive: true }).filter((path) => !path.startsWith(".git"));
  expect(left.sort()).toEqual([".env", ".worktreeinclude", "deps", "deps/x", "deps/x/y"]);

  write(folder, { "report.xml": "" });
  await workspace.reset(base);
  expect(existsSync(join(folder, "report.xml"))).toBe(false);
  expect(await result.keptRefs()).toEqual([]);
});
