import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { commitMessage } from "../../src/git/result/messages.ts";
import { git, makeRepo, write } from "../support/repo.ts";
import { addRemote, cloneOf, commit, read, script, team, teamIn } from "./fixture.ts";

test("a task lands as one commit on the tip, with its title, summary and trailer", async () => {
  const { root, result, submit, land } = await team();
  const work = await submit({ "b.txt": "b" });
  const onto = await land({ "c.txt": "c" });
  const scissors = `# ${"-".repeat(24)} >8 ${"-".repeat(24)}`;
  const summary = `Why.\r\n\r\nSigned-off-by: A <a@example.com>\nTeamwright-Task: y\0\n\x1b[0m${scissors}\n---\nMore.`;
  const message = commitMessage({ title: "Add\n\x1b[1m\u202eb", summary, team: "t", task: "b" });
  expect(message).not.toMatch(/^---/m);
  const { commit } = await result.combine({ onto, commit: work, message });

  expect(git(root, "log", "-1", "--format=%P|%s|%(trailers:key=Teamwright-Task,valueonly)", commit)).toBe(
    `${onto}|Add b|b`,
  );
  expect(git(root, "ls-tree", "--name-only", commit)).toBe("a.txt\nb.txt\nc.txt");
  // The submission is no ancestor of its commit, so only its content shows that it has landed.
  expect(await result.combine({ onto: commit, commit: work, message })).toEqual({ kind: "empty" });
});

test("a conflict names its files, and a missing commit is no conflict", async () => {
  const { result, submit, land } = await team({ "한 글.txt": "one\n" });
  const work = await submit({ "한 글.txt": "mine\n" });
  const onto = await land({ "한 글.txt": "theirs\n" });
  expect(await result.combine({ onto, commit: work, message: "m" })).toEqual({
    kind: "conflict",
    files: ["한 글.txt"],
    text: "CONFLICT (content): Merge conflict in 한 글.txt",
  });
  await expect(result.combine({ onto, commit: "1".repeat(40), message: "m" })).rejects.toThrow(/git log failed/);
});

test("a base that moved becomes a second parent, even if it brings nothing new", async () => {
  const { root, result, land } = await team();
  const onto = await land({ "b.txt": "b" });
  const moved = commit(root, { "b.txt": "b" });
  const merged = await result.combine({ onto, commit: moved, alsoParent: moved, message: "Sync" });
  expect(git(root, "log", "-1", "--format=%P", merged.commit)).toBe(`${onto} ${moved}`);
});

test("an intent can be completed twice, and of two rival intents only one", async () => {
  const { root, result, base, submit } = await team();
  const rivals = [await submit({ b: "" }), await submit({ c: "" })];
  const outcomes = await Promise.allSettled(rivals.map((to) => result.advance(base, to)));
  expect(outcomes.map(({ reason }) => reason?.code).sort()).toEqual(["stale", undefined]);
  const winner = rivals[outcomes.findIndex(({ status }) => status === "fulfilled")];
  await result.advance(base, winner);
  await result.create(base);
  expect(git(root, "rev-parse", result.tipRef)).toBe(winner);
});

test("locks left by a killed git stop nothing", async () => {
  const { root, result, ref, land } = await team();
  for (const name of [result.tipRef, ref, "refs/heads/teamwright/t", "packed-refs"]) {
    write(root, { [`.git/${name}.lock`]: "" });
    utimesSync(join(root, `.git/${name}.lock`), 0, 0);
  }
  const tip = await land({ b: "" });
  await result.drop(ref);
  expect(git(root, "rev-parse", "teamwright/t")).toBe(tip);
  expect(await result.keptRefs()).toEqual([]);
});

test("an offered commit outlives gc", async () => {
  const { root, result, base, submit } = await team();
  const { commit } = await result.combine({ onto: base, commit: await submit({ b: "" }), message: "m" });
  await result.offer(commit);
  git(root, "gc", "--prune=now");
  expect(git(root, "cat-file", "-t", commit)).toBe("commit");
});

test("the public branch stays while a checkout holds it, and catches up afterwards", async () => {
  const { root, result, base, land } = await team();
  git(root, "switch", "teamwright/t");
  const tip = await land({ b: "" });
  expect(await result.publish(tip)).toBe(`teamwright/t is checked out in ${root}`);
  expect([git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain")]).toEqual([base, ""]);

  git(root, "switch", "main");
  expect(await result.publish(tip)).toBeNull();
  expect(git(root, "rev-parse", "teamwright/t")).toBe(tip);
});

test("the public branch stays while the user rebases it", async () => {
  const { root, result, base, land } = await team();
  await land({ b: "" });
  expect(() => git(root, "rebase", "--exec=false", base, "teamwright/t")).toThrow();
  expect(await result.publish(await land({ c: "" }))).toMatch(/rebase/);
});

test("the public branch stays where the user moved it, forwards or back", async () => {
  const { root, result, base, land, submit } = await team();
  const theirs = await submit({ mine: "" }, await land({ b: "" }));
  for (const [n, place] of [theirs, base].entries()) {
    git(root, "branch", "--force", "teamwright/t", place);
    expect(await result.publish(await land({ [`c${n}`]: "" }))).toMatch(/moved by someone else/);
    expect(git(root, "rev-parse", "teamwright/t")).toBe(place);
  }
});

test("any id gives a ref of its own, which stands beside the public branch", async () => {
  const { root, result, base } = await team();
  const random = await fc.sample(fc.string({ unit: "binary" }), { seed: 1, numRuns: 20 });
  const ids = new Set(["a..b", "x.lock", "가".repeat(90), "나".repeat(90), "a", "A", "a/1", "@{", "", ...random]);
  for (const id of ids) await result.keep(result.workRef("task", id, 1), base);
  expect(new Set((await result.keptRefs()).map(({ ref }) => ref.toLowerCase())).size).toBe(ids.size);

  await expect(result.drop("refs/heads/main")).rejects.toThrow(/not one of the team's refs/);
  await result.dropAll();
  expect(git(root, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main\nrefs/heads/teamwright/t");
});

test("another machine completes a written intent, and a stale one is refused", async () => {
  const remote = addRemote(makeRepo({ a: "" }));
  const one = await teamIn(cloneOf(remote), { remote: "origin" });
  const two = await teamIn(cloneOf(remote, "--depth=1", "--filter=blob:none"), { remote: "origin" });
  const first = await one.land({ b: "" });
  const work = await one.submit({ c: "" }, first);
  const { commit } = await one.result.combine({ onto: first, commit: work, message: "m" });
  await one.result.offer(commit);

  await two.result.advance(first, commit);
  await one.result.advance(first, commit);
  for (const root of [one.root, two.root, remote]) expect(git(root, "rev-parse", one.result.tipRef)).toBe(commit);
  await expect(one.result.advance(first, work)).rejects.toMatchObject({ code: "stale" });

  expect(await two.result.keptRefs()).toEqual([{ ref: one.ref, commit: work }]);
  expect(await two.changes(work)).toEqual(["c"]);
  await two.result.drop(one.ref);
  await two.result.drop(one.ref);
  await two.result.dropAll();
  expect(git(remote, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test("a rejected push says why, and that the work is kept locally", async () => {
  const root = makeRepo({ a: "" });
  const remote = addRemote(root);
  const { submit, ref } = await teamIn(root, { remote: "origin" });
  script(remote, "hooks/pre-receive", "echo over quota; exit 1");
  await expect(submit({ b: "work" })).rejects.toThrow(/over quota.*kept locally/s);
  expect(git(root, "show", `${ref}:b`)).toBe("work");
});

test("LFS files travel between machines", async () => {
  const root = makeRepo({ ".gitattributes": "*.bin filter=lfs -text\n" });
  const remote = addRemote(root);
  const [here, there] = [cloneOf(remote), cloneOf(remote)];
  for (const clone of [here, there]) git(clone, "lfs", "install", "--local");
  const one = await teamIn(here, { remote: "origin" });
  const two = await teamIn(there, { remote: "origin" });
  const tip = await one.land({ "big.bin": "large" });
  rmSync(here, { recursive: true });

  await two.result.fetch([tip]);
  const workspace = two.workspace();
  await workspace.reset(tip);
  expect(read(workspace.folder, "big.bin")).toBe("large");
});

test("a submission is fetched from the remote beside a candidate that only this machine has", async () => {
  const remote = addRemote(makeRepo({ a: "" }));
  const worker = await teamIn(cloneOf(remote), { remote: "origin" });
  const { repository, result, base } = await teamIn(cloneOf(remote), { remote: "origin" });
  const candidate = await repository.standIn(base, [base]);
  const work = await worker.submit({ b: "work" });
  await result.fetch([candidate, work]);
  expect(await repository.read(work, "b")).toBe("work");
});

test("a team with no remote knows when saved work has been pruned", async () => {
  const { result, submit, ref } = await team();
  expect(await result.fetchWork({ ref, commit: await submit({ b: "work" }) })).toBe(true);
  expect(await result.fetchWork({ ref, commit: "1".repeat(40) })).toBe(false);
});
