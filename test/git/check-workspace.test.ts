import { appendFileSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, makeRepo, write } from "../support/repo.ts";
import { addRemote, commit, read, team, teamIn } from "./fixture.ts";

test("a workspace has the user's branches and remote-tracking refs as they are now, and cannot move them", async () => {
  const root = makeRepo({ a: "" });
  addRemote(root);
  git(root, "fetch", "--quiet", "origin");
  git(root, "remote", "set-head", "origin", "main");
  git(root, "branch", "work/topic", git(root, "commit-tree", "-m", "Aside", "HEAD^{tree}"));
  const { base, ref, started, land } = await teamIn(root);
  const workspace = await started();
  const tip = await land({ b: "" });
  git(root, "branch", "later");
  await workspace.reset(tip);
  for (const name of ["main", "origin/main", "origin/HEAD", "later"])
    expect(git(workspace.folder, "diff", "--name-only", `${name}...HEAD`)).toBe("b");

  git(workspace.folder, "branch", "--force", "main", "HEAD");
  git(root, "branch", "--delete", "--force", "work/topic");
  expect((await workspace.snapshot(ref, "m")).uncaptured).toEqual([]);
  await workspace.reset(tip);
  expect([root, workspace.folder].map((folder) => git(folder, "rev-parse", "main"))).toEqual([base, base]);
});

test("an included link into the checkout leads into the workspace, and any other leads where it did", async () => {
  const { root, started } = await team({ ".gitignore": "deps\n", ".worktreeinclude": "deps/", "src/a": "" });
  write(root, { "deps/file": "" });
  const links = { relative: "../src", absolute: join(root, "src/a"), outside: "../../shared" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, "deps", name));
  const { folder } = await started();
  const targets = Object.keys(links).map((name) => readlinkSync(join(folder, "deps", name)));
  expect(targets).toEqual(["../src", "../src/a", join(root, "../shared")]);
});

test.each([
  ["an included file", null, "user"],
  ["an included file that setup migrates", "dev.db", "user, set up"],
  ["a database that setup makes", "test.db", ", set up"],
])("each check starts from the same state of %s", async (_name, prepared, expected) => {
  const { root, base, started } = await team({ ".gitignore": "*.db\n", ".worktreeinclude": "dev.db" });
  write(root, { "dev.db": "user" });
  const workspace = await started("check");
  const file = prepared ?? "dev.db";
  let setups = 0;
  async function ready() {
    await workspace.reset(base);
    await workspace.ensureSetup("x", async () => {
      if (prepared) appendFileSync(join(workspace.folder, prepared), ", set up");
      return ++setups > 0;
    });
    await workspace.scrub();
    return read(workspace.folder, file);
  }
  expect([await ready(), await ready(), setups]).toEqual([expected, expected, 1]);
  appendFileSync(join(workspace.folder, file), ", checked");
  expect(await ready()).toBe(expected);
  write(root, { "dev.db": "changed" });
  expect(await ready()).toBe(expected.replace("user", "changed"));
});

test("what a check rewrites in tracked files is seen, and nothing else", async () => {
  const { repository, base, started } = await team({ a: "", b: "", c: "" });
  const workspace = await started("check");
  await workspace.ensureSetup("x", async () => {
    write(workspace.folder, { c: "by setup" });
    return true;
  });
  write(workspace.folder, { a: "", "report.xml": "" });
  expect(await workspace.rewrittenTree()).toBeNull();
  write(workspace.folder, { a: "fixed" });
  rmSync(join(workspace.folder, "b"));
  expect(await repository.changedFiles(base, await workspace.rewrittenTree())).toMatchObject([
    { path: "a", status: "modified" },
    { path: "b", status: "deleted" },
  ]);
});

test("between checks, unchanged files keep their times and build caches stay, but no product does", async () => {
  const manifests = {
    "api/Cargo.toml": '[package]\nname = "app"',
    "tsconfig.json": "",
    "app/build.gradle": "",
    "turbo.json": "",
    same: "",
    edited: "",
  };
  const { root, started } = await team({
    ".gitignore": "target\nbuild\n.gradle\n.turbo\n*.tsbuildinfo\n",
    ...manifests,
  });
  const workspace = await started("check");
  const { folder } = workspace;
  await workspace.scrub();
  const caches = {
    ".turbo/cache/x.tar.zst": "",
    "api/target/debug/.fingerprint/x/y": "",
    "api/target/debug/build/libc-0a/out/x.rs": "",
    "api/target/debug/deps/x.rlib": "",
    "app/.gradle/x": "",
    "app/build/classes/X.class": "",
    "types.tsbuildinfo": '{"affectedFilesPendingEmit":[1]}',
  };
  const products = [
    "api/target/debug/app",
    "api/target/debug/build/app-0b/out/x.rs",
    "app/build/libs/app.jar",
    "emit.tsbuildinfo",
    "build/classes/x",
  ];
  write(folder, { ...caches, ...Object.fromEntries(products.map((path) => [path, ""])) });
  const times = () => ["same", "edited"].map((path) => statSync(join(folder, path)).mtimeMs);
  const [same, edited] = times();

  await workspace.reset(commit(root, { edited: "now" }));
  await workspace.scrub();
  const left = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  expect(left.filter((path) => !/^\.git/.test(path) && !(path in manifests)).sort()).toEqual(Object.keys(caches));
  expect(times()[0]).toBe(same);
  expect(times()[1]).toBeGreaterThan(edited);
});
