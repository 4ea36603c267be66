import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { sourceTest } from "../../src/git/workspace/ignored.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";
import { commit, read, script, team, teamIn } from "./fixture.ts";

const listing = (root, commit) => git(root, "ls-tree", "-r", "--format=%(objectmode) %(path)", commit).split("\n");

test("files that were added by force, moved into an ignored folder or un-ignored land, and survive rework", async () => {
  const { base, ref, started, changes } = await team({ ".gitignore": "build/\n.env*\n", "plan.ts": "plan" });
  const [workspace, other] = [await started(), await started("other")];
  const { folder } = workspace;
  write(folder, { "build/forced": "", "build/litter": "", ".env.example": "" });
  write(folder, { ".gitignore": "build/\n.env*\n!.env.example\n" });
  symlinkSync("forced", join(folder, "build/link"));
  git(folder, "add", "--force", "build/forced", "build/link");
  git(folder, "mv", "plan.ts", "build/plan.ts");
  const { commit, leftOut } = await workspace.snapshot(ref, "m");
  const all = [".env.example", ".gitignore", "build/forced", "build/link", "build/plan.ts", "plan.ts"];
  expect([await changes(commit), leftOut]).toEqual([all, []]);

  await other.reset(base, { carry: commit });
  git(other.folder, "add", "--all");
  expect(await changes((await other.snapshot(ref, "m")).commit)).toEqual(all);
  expect(await workspace.reset(base)).toEqual({ conflicts: [] });
  expect(readdirSync(join(folder, "build"))).toEqual(["litter"]);
});

test.each([
  ["un-ignored", (folder) => write(folder, { ".gitignore": "" }), [".gitignore"]],
  ["added by force", (folder) => git(folder, "add", "--force", "."), []],
])("what .worktreeinclude and setup brought never lands, though it is edited and %s", async (_how, act, landed) => {
  const { root, ref, started, repository, base } = await team({
    ".gitignore": ".env\ndeps\n",
    ".worktreeinclude": ".env",
  });
  write(root, { ".env": "secret" });
  const workspace = await started();
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { "deps/x": "" });
    return true;
  });
  write(workspace.folder, { ".env": "secret, edited", "deps/x": "edited" });
  act(workspace.folder);
  const { commit, leftOut } = await workspace.snapshot(ref, "m");
  expect((await repository.changedFiles(base, commit)).map(({ path }) => path)).toEqual(landed);
  expect(leftOut).toEqual([".env", "deps/x"]);
});

test("a folder that became a link does not stop a snapshot", async () => {
  const { ref, started, changes } = await team({ "dir/a": "", "other/a": "" });
  const workspace = await started();
  rmSync(join(workspace.folder, "dir"), { recursive: true });
  symlinkSync("other", join(workspace.folder, "dir"));
  git(workspace.folder, "add", "--all");
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual(["dir", "dir/a"]);
});

test("a task's new ignored files are found, but not setup's or an earlier task's", async () => {
  const { root, base, ref, started } = await team({ ".gitignore": "*.log\nnode_modules\n" });
  write(root, { ".git/info/exclude": "build/\n" });
  const workspace = await started();
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { "setup.log": "" });
    return true;
  });
  write(workspace.folder, { "src/build/plan.ts": "", "run.log": "", "node_modules/x/index.js": "", lands: "" });
  const carry = (await workspace.snapshot(ref, "m")).commit;
  const found = { sources: ["src/build/plan.ts"], others: ["run.log"] };
  expect(await workspace.ignoredFiles()).toEqual(found);
  expect(await workspace.noteAskedAbout(found.sources)).toEqual(found.sources);

  await workspace.reset(base, { carry });
  expect([await workspace.ignoredFiles(), await workspace.noteAskedAbout(found.sources)]).toEqual([found, []]);
  await workspace.reset(base);
  expect(await workspace.ignoredFiles()).toEqual({ sources: [], others: [] });
});

test("written code is told from a build's output", () => {
  const tracked = ["web/package.json", "src/a.ts"];
  const isSource = sourceTest(tracked, [...tracked, "moved.json", "untracked.py"]);
  const sources = [
    "src/build/plan.ts",
    "src/build/a.js",
    "build/plan.ts",
    "lib/pkg/x.py",
    "src/target/x.rs",
    "out/moved.json",
  ];
  const others = ["dist/a.js", "web/dist/a.d.ts", "lib/a.js", "src/a.js", "build/lib/x.py", "a.log", "untracked.py"];
  expect([...sources, ...others, "target/debug/build/out.rs"].filter(isSource)).toEqual(sources);
});

test.each([
  ["git mv", (folder, from, to) => git(folder, "mv", "--force", from, to)],
  ["mv", (folder, from, to) => renameSync(join(folder, from), join(folder, to))],
])("with core.ignoreCase, a rename by letter case with %s lands", async (name, move) => {
  const { root, base, ref, started } = await team({ "readme.md": "text" });
  git(root, "config", "core.ignoreCase", "true");
  const workspace = await started();
  move(workspace.folder, "readme.md", "README.md");
  // Where the file system ignores case too, git itself does not notice a plain `mv`.
  const isNoticed = name === "git mv" || !existsSync(join(workspace.folder, "readme.md"));
  const { commit } = await workspace.snapshot(ref, "m");
  expect(listing(root, commit)).toEqual([isNoticed ? "100644 README.md" : "100644 readme.md"]);
  expect(await workspace.reset(base)).toEqual({ conflicts: [] });
  expect(await workspace.isDirty()).toBe(false);
});

test.each(["false", "true"])("with core.fileMode=%s, a staged mode lands", async (fileMode) => {
  const repo = makeRepo({ on: "" });
  for (const name of ["off", "old"]) script(repo, name, name);
  commit(repo, {});
  git(repo, "config", "core.fileMode", fileMode);
  const { root, ref, started } = await teamIn(repo);
  const workspace = await started();
  const { folder } = workspace;
  write(folder, { new: "" });
  git(folder, "add", "--chmod=+x", "new");
  git(folder, "update-index", "--chmod=+x", "on");
  git(folder, "update-index", "--chmod=-x", "off");
  git(folder, "mv", "old", "renamed");
  const saved = (await workspace.snapshot(ref, "m")).commit;
  expect(listing(root, saved)).toEqual(["100755 new", "100644 off", "100755 on", "100755 renamed"]);
  expect(await workspace.reset(saved)).toEqual({ conflicts: [] });
  expect(statSync(join(folder, "on")).mode & 0o100).toBe(0o100);
});

test("a mode that was changed on the disk after staging lands", async () => {
  const { root, base, ref, started } = await team();
  const workspace = await started();
  git(workspace.folder, "update-index", "--refresh");
  commit(workspace.folder, { b: "" });
  chmodSync(join(workspace.folder, "b"), 0o755);
  expect(listing(root, (await workspace.snapshot(ref, "m")).commit)).toEqual(["100644 a.txt", "100755 b"]);
  expect(await workspace.reset(base)).toEqual({ conflicts: [] });
});

/** Like git-crypt, the filter needs a key in the user's `.git`. Its script is a tracked file, named by a relative path. */
function encrypted() {
  const root = makeRepo({
    ".gitattributes": "*.secret filter=my-crypt diff=my-crypt\n",
    "crypt.sh": `key=$(cat "$(git rev-parse --git-dir)/key") || exit
      if [ $1 = clean ]; then printf '\\0'; tr a-z "$key"; else tail -c +2 | tr "$key" a-z; fi`,
  });
  write(root, { ".git/key": "qwertyuiopasdfghjklzxcvbnm" });
  for (const kind of ["clean", "smudge"]) git(root, "config", `filter.my-crypt.${kind}`, `sh crypt.sh ${kind}`);
  git(root, "config", "filter.my-crypt.required", "true");
  commit(root, { "a.secret": "old\n" });
  commit(root, { "a.secret": "new\n" });
  return root;
}

test.each([
  ["checkout -- a.secret", "new\n"],
  ["reset --hard", "new\n"],
  ["checkout HEAD^ -- a.secret", "old\n"],
  ["commit --all --message=m; rm a.secret; reset --hard", "scribble\n"],
])("after `git %s`, a filtered file lands as the user's git would store it", async (commands, text) => {
  const { root, ref, started } = await teamIn(encrypted());
  const workspace = await started();
  const { folder } = workspace;
  write(folder, { "a.secret": "scribble\n" });
  expect(git(folder, "diff")).toContain("-new\n+scribble");
  for (const command of commands.split("; ")) git(folder, ...command.split(" "));
  expect(read(folder, "a.secret")).toBe(text);
  write(folder, { "a.secret": `${text}more\n` });
  const { commit } = await workspace.snapshot(ref, "m");
  write(root, { "a.secret": `${text}more\n` });
  expect(git(root, "rev-parse", `${commit}:a.secret`)).toBe(git(root, "hash-object", "a.secret"));
});

test("a filter that only .git/info/attributes names is in the workspace too", async () => {
  const root = encrypted();
  write(root, { ".git/info/attributes": read(root, ".gitattributes") });
  commit(root, { ".gitattributes": "" });
  const { folder } = await (await teamIn(root)).started();
  write(folder, { "a.secret": "scribble\n" });
  git(folder, "checkout", "--", "a.secret");
  expect(read(folder, "a.secret")).toBe("new\n");
});

test("`git add --all` passes over what the user's global file ignores, which the sandbox hides", async () => {
  const { root, home, ref, started, changes } = await team();
  write(home, { ".gitconfig": "[core]\nexcludesFile = ~/ignores\n", "dotfiles/ignores": "*.pyc\r\n*.log" });
  symlinkSync("dotfiles/ignores", join(home, "ignores"));
  write(root, { ".git/info/exclude": "\uFEFF!kept.log\n" });
  const workspace = await started();
  write(workspace.folder, { "b.py": "", "b.pyc": "", "b.log": "", "kept.log": "" });
  git(workspace.folder, "add", "--all");
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual(["b.py", "kept.log"]);
});

test("a relative folder on PATH does not make the runner start an agent's git", async () => {
  const { ref, started, changes } = await team();
  vi.stubEnv("PATH", `./bin:${process.env.PATH}`);
  const workspace = await started();
  const traces = scratch();
  script(workspace.folder, "bin/git", `touch ${traces}/ran`);
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual(["bin/git"]);
  expect(readdirSync(traces)).toEqual([]);
});

test("an empty entry in LD_LIBRARY_PATH does not make the runner's git load an agent's library", async () => {
  const { ref, started, changes } = await team();
  vi.stubEnv("LD_LIBRARY_PATH", "/no/such/folder:");
  const workspace = await started();
  write(workspace.folder, { "libc.so.6": "not a library" });
  expect(await changes((await workspace.snapshot(ref, "m")).commit)).toEqual(["libc.so.6"]);
});

test("a clone has the user's global attributes, and the project's overrule them", async () => {
  const { home, started } = await team();
  write(home, { ".gitconfig": "[core]\nattributesFile = ~/attributes\n", attributes: "*.txt eol=crlf\n" });
  const { folder } = await started();
  write(folder, { "sub/.gitattributes": "b.txt eol=lf\n" });
  const listed = git(join(folder, "sub"), "check-attr", "eol", "a.txt", "b.txt");
  expect(listed).toBe("a.txt: eol: crlf\nb.txt: eol: lf");
});

test("setup cannot leave the clone with git settings from another folder", async () => {
  const workspace = await (await team()).started();
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { ".git/commondir": "../other" });
    return true;
  });
  expect(git(workspace.folder, "rev-parse", "--git-common-dir")).toBe(".git");
});

test("a filter never runs an agent's version of its script, and its key stays out of the workspace", async () => {
  const { root, base, ref, started } = await teamIn(encrypted());
  const workspace = await started();
  const traces = scratch();
  write(workspace.folder, { "crypt.sh": `touch ${traces}/ran; cat`, "b.secret": "b\n" });
  const { commit } = await workspace.snapshot(ref, "m");
  await workspace.reset(base, { carry: commit, fresh: true });
  expect([git(root, "show", `${commit}:b.secret`), read(workspace.folder, "b.secret")]).toEqual(["\0w", "b\n"]);
  expect(readdirSync(traces)).toEqual([]);
  const files = readdirSync(workspace.folder, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  expect(files.filter(({ parentPath, name }) => read(parentPath, name).includes("qwerty"))).toEqual([]);
});

test("a clean filter that reads the file by its name gets the task's version", async () => {
  const { root, ref, started } = await team({ ".gitattributes": "*.txt filter=upper\n", "a.txt": "ONE" });
  git(root, "config", "filter.upper.clean", "cat > /dev/null; tr a-z A-Z < %f");
  const workspace = await started();
  write(workspace.folder, { "a.txt": "two" });
  expect(git(root, "show", `${(await workspace.snapshot(ref, "m")).commit}:a.txt`)).toBe("TWO");
});

test.each([
  ["true", false],
  ["cp %B %A", false],
  ["git merge-file --ours %A %O %B", false],
  ["git merge-file --union %A %O %B", true],
])("the merge driver `%s` cannot drop an edit", async (driver, keepsBoth) => {
  const { root, repository, submit } = await team({ ".gitattributes": "list merge=x\n", list: "a\n1\n2\n3\nz\n" });
  git(root, "config", "merge.x.driver", driver);
  const [ours, theirs] = [
    await submit({ list: "mine\n1\n2\n3\nz\n" }),
    await submit({ list: "yours\n1\n2\n3\nend\n" }),
  ];
  const { tree, conflicts } = await repository.merge(ours, theirs);
  expect(conflicts).toEqual(keepsBoth ? [] : ["list"]);
  expect(await repository.read(tree, "list")).toMatch(/mine.*yours.*end/s);
  expect(git(root, "status", "--porcelain")).toBe("");
});

test("a submodule's move lands if its remote has the commit, and only then", async () => {
  const [root, lib] = [makeRepo({}), makeRepo({ x: "1", gone: "" })];
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", lib, "lib");
  commit(root, {});
  rmSync(join(lib, "gone"));
  mkdirSync(join(lib, "new"));
  symlinkSync("../x", join(lib, "new/link"));
  const published = commit(lib, { x: "2" });
  const { base, ref, started } = await teamIn(root);
  const [workspace, other] = [await started(), await started("other")];
  const inner = join(workspace.folder, "lib");

  expect(git(inner, "remote", "get-url", "origin")).toBe(lib);
  git(inner, "fetch");
  git(inner, "checkout", published);
  const moved = await workspace.snapshot(ref, "m");
  expect(moved).toMatchObject({ changed: true, uncaptured: [], inSubmodules: [] });
  expect(git(root, "rev-parse", `${moved.commit}:lib`)).toBe(published);
  await other.reset(moved.commit);
  expect(read(other.folder, "lib/x")).toBe("2");
  expect(await workspace.reset(base)).toEqual({ conflicts: [] });
  expect(read(inner, "x")).toBe("1");

  git(workspace.folder, "update-index", "--cacheinfo", `160000,${published},lib`);
  expect(git(root, "rev-parse", `${(await workspace.snapshot(ref, "m")).commit}:lib`)).toBe(published);
  commit(inner, { x: "only here" });
  expect(await workspace.snapshot(ref, "m")).toMatchObject({ changed: false, inSubmodules: ["lib", "lib/x"] });
});
