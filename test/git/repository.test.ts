import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openRepository } from "../../src/git/repository.ts";
import { commitUncommitted } from "../../src/git/result/uncommitted.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";
import { belongings, commit, isolate, team } from "./fixture.ts";

test("a folder that is no repository, or has no commit, is told apart", async () => {
  isolate();
  const folder = scratch();
  expect(await openRepository(folder)).toBeNull();
  git(folder, "init", "--initial-branch=trunk");
  mkdirSync(join(folder, "below"));
  const repository = await openRepository(join(folder, "below"));
  expect(repository.root).toBe(folder);
  expect(await repository.resolve("HEAD")).toBeNull();
  expect(await repository.resolve("--all")).toBeNull();
  expect(await repository.currentBranch()).toBe("trunk");
});

test("inherited GIT_ variables do not lead to another repository", async () => {
  const { root, base } = await team();
  vi.stubEnv("GIT_DIR", join(makeRepo({ other: "" }), ".git"));
  expect(await (await openRepository(root)).resolve("HEAD")).toBe(base);
});

test("a change to any file of the user's configuration is noticed, even to one that did not exist", async () => {
  const { root, home, repository } = await team();
  const valueNow = () => repository.config.refresh().then(() => repository.config.values.get("my.key"));
  expect(await valueNow()).toBeUndefined();
  write(home, { ".gitconfig": "[my]\nkey = global\n[include]\npath = more\n" });
  expect([await valueNow(), await valueNow()]).toEqual(["global", "global"]);
  write(home, { more: "[my]\nkey = included\n" });
  expect(await valueNow()).toBe("included");
  git(root, "config", "my.key", "local");
  expect(await valueNow()).toBe("local");
});

test("uncommitted files are taken without touching anything of the user's", async () => {
  const { root, repository, base } = await team({ "a.txt": "1", "b.txt": "1", ".gitignore": ".env\n" });
  expect(await commitUncommitted(repository)).toBe(base);
  write(root, { "a.txt": "2", "새 파일": "1", ".env": "secret", "nested/x": "1" });
  git(root, "add", "a.txt");
  git(join(root, "nested"), "init");
  rmSync(join(root, "b.txt"));
  const before = belongings(root);

  expect(await repository.uncommitted()).toEqual(["a.txt", "b.txt", "nested/", "새 파일"]);
  expect(await repository.changedFiles(base, await commitUncommitted(repository))).toMatchObject([
    { path: "a.txt", status: "modified" },
    { path: "b.txt", status: "deleted" },
    { path: "새 파일", status: "added" },
  ]);
  expect(belongings(root)).toEqual(before);
});

test("a branch that cannot be made is refused with the cause", async () => {
  const { repository } = await team();
  for (const name of ["a..b", "x.lock", "-x", "HEAD", "", "가".repeat(90)]) {
    expect(await repository.branchFault(name)).toMatch(/not a valid name/);
  }
  expect(await repository.branchFault("main")).toMatch(/already exists/);
  expect(await repository.branchFault("teamwright")).toMatch(/beside the branch "teamwright\/t"/);
  expect(await repository.branchFault("main/x")).toMatch(/beside the branch "main"/);
  expect(await repository.branchFault("teamwright/u")).toBeNull();
});

test("the diff of some work leaves out what has landed since, whatever the user's diff settings", async () => {
  const { root, repository, submit } = await team();
  git(root, "config", "diff.external", "false");
  git(root, "config", "color.ui", "always");
  const work = await submit({ "a.txt": "two\n" });
  const tip = commit(root, { "later.txt": "x" });
  expect(await repository.diffOfWork(work)).toContain("\n-one\n+two\n");
  expect(await repository.diffOfWork(work, { stat: true, since: tip })).not.toContain("later.txt");
  expect(await repository.diff(tip, work, { stat: true })).toContain("later.txt");
  await expect(repository.diff("nowhere", work)).rejects.toThrow(/git diff failed .*nowhere/);
});
