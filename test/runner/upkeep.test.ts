import { join } from "node:path";
import { expect, test } from "vitest";
import { setUp } from "../results/support.ts";
import { steps, writeFile } from "../support/model-reply.ts";
import { about } from "../support/project.ts";
import { git, scratch, write } from "../support/repo.ts";
import { submit } from "./support.ts";

const check = "test ! -e broken";
const job = (id, run = `echo ${id} > ${id}`, more = {}) => ({ id, title: `Add ${id}`, run, attempts: 1, ...more });
const filesOf = (repo, rev = "teamwright/t") => git(repo, "ls-tree", "--name-only", rev).split("\n");
const subjects = (repo, range) => git(repo, "log", "--reverse", "--format=%s", range).split("\n").filter(Boolean);

/** A project whose `main` tracks a remote, and a colleague's clone of that remote. */
async function withColleague(options = {}) {
  const p = await setUp({ ...options, config: { check, ...options.config } });
  const [remote, clone] = [join(scratch(), "remote.git"), join(scratch(), "clone")];
  git(p.repo, "clone", "--quiet", "--bare", p.repo, remote);
  git(p.repo, "remote", "add", "origin", remote);
  git(p.repo, "push", "--quiet", "--set-upstream", "origin", "main");
  git(p.repo, "clone", "--quiet", remote, clone);
  /** The colleague commits on a branch of the remote, after `prepare`. */
  function push(files, branch = "main", prepare = () => {}) {
    git(clone, "fetch", "--quiet");
    git(clone, "checkout", "--quiet", "--detach", `origin/${branch}`);
    prepare();
    write(clone, files);
    git(clone, "add", "--all");
    git(clone, "commit", "--quiet", "--message=Theirs");
    git(clone, "push", "--quiet", "--force", "origin", `HEAD:refs/heads/${branch}`);
    return git(clone, "rev-parse", "HEAD");
  }
  const squash = () => push({}, "main", () => git(clone, "merge", "--squash", "origin/teamwright/t"));
  const statusOf = async (id) => (await p.call("task.show", { id })).status;
  const ended = (id) =>
    p.when(async () => {
      const status = await statusOf(id);
      return ["done", "failed", "cancelled"].includes(status) && status;
    });
  async function work(task) {
    await p.call("task.add", task);
    expect(await ended(task.id)).toBe("done");
  }
  async function stand(input = {}) {
    await p.call("team.create", { name: "t", standing: true, ...input });
    void p.run("t", { up: true, stay: true });
  }
  return { ...p, remote, clone, push, squash, statusOf, ended, work, stand };
}

test("a week with a standing team loses no change, and offers none twice", async () => {
  const manifest = { name: "shop", type: "module", scripts: { test: "node --test" } };
  const files = {
    "package.json": JSON.stringify(manifest),
    "price.js": "export const price = 1;\n",
    "price.test.js": `import { ok } from "node:assert";\nimport { price } from "./price.js";\nok(price > 0);\n`,
  };
  const p = await withColleague({
    files,
    config: { check: "node --test" },
    script: (request) => steps(request, writeFile("price.js", "export const price = 2;\n"), submit()),
  });
  await p.stand();
  // Monday: work lands.
  await p.work({ id: "price", title: "Raise the price" });
  await p.work(job("banner"));
  await p.work(job("coupon"));

  // Tuesday: one part is taken over, and another is dropped.
  await p.call("task.add", job("tax", "echo half > tax; false"));
  expect(await p.ended("tax")).toBe("failed");
  const { workspace, token } = await p.call("task.take", { id: "tax" });
  write(workspace, { tax: "whole\n" });
  await p.call("task.submit", { id: "tax", token, summary: "By hand." });
  expect(await p.ended("tax")).toBe("done");
  await p.ended((await p.call("task.drop", { id: "banner" })).task);
  expect(await p.call("team.pr", {})).toMatchObject({ branch: "teamwright/t", draft: false });
  const offered = git(p.remote, "rev-parse", "teamwright/t");

  // Wednesday: more lands on the same lines, a merged part is dropped, and the pull request is squashed without either.
  await p.work(job("sale", "sed -i s/2/3/ price.js"));
  await p.ended((await p.call("task.drop", { id: "coupon" })).task);
  p.squash();

  // Thursday and Friday: the base moves on, and new work starts from it.
  const base = p.push({ tax: "whole, and amended\n" });
  await p.work(job("receipt", "cp tax receipt"));
  expect(await p.call("team.status", {})).toMatchObject({ base, verified: true });
  expect(await p.call("team.pr", {})).toMatchObject({ branch: "teamwright/t-part2", draft: false });
  const news = ["Add sale", 'Revert "Add coupon"', "Add receipt"];
  expect(subjects(p.remote, "main..teamwright/t-part2")).toEqual(news);
  expect(git(p.remote, "rev-parse", "teamwright/t")).toBe(offered);

  await p.call("team.merge", {});
  expect(subjects(p.repo, "main").slice(1)).toEqual(["Theirs", "Theirs", ...news]);
  const own = filesOf(p.repo, "main").filter((name) => !name.includes("."));
  expect(own).toEqual(["receipt", "tax"]);
  expect(["price.js", "receipt"].map((name) => git(p.repo, "show", `main:${name}`))).toEqual([
    "export const price = 3;",
    "whole, and amended",
  ]);
  expect(new Set(p.model.requests.map((request) => about(request).task))).toEqual(new Set(["price"]));
});

test("a red base is reported once and left out, and followed again when it is mended", async () => {
  const p = await withColleague({ config: { quickCheck: "true" } });
  await p.stand();
  await p.work(job("a"));
  const tracked = git(p.repo, "rev-parse", "origin/main");
  p.push({ broken: "" });
  await p.work(job("b"));
  await p.work(job("c"));
  expect(filesOf(p.repo)).not.toContain("broken");
  const notices = (await p.call("event.list", {})).filter(({ text }) => /main at \w+ is red/.test(text ?? ""));
  expect(notices).toHaveLength(1);

  p.push({ mended: "" }, "main", () => git(p.clone, "rm", "--quiet", "broken"));
  await p.work(job("d", "cp mended d"));
  expect(p.model.requests).toEqual([]);
  expect(git(p.repo, "rev-parse", "origin/main", "main")).toBe(`${tracked}\n${tracked}`);
});

test.each([
  ["main", true],
  ["v1", false],
  ["main~0", false],
])("with no upstream, a standing team on %s follows the local branch: %s", async (base, follows) => {
  const p = await withColleague();
  git(p.repo, "branch", "--unset-upstream");
  git(p.repo, "tag", "v1");
  await p.stand({ base });
  p.commit({ mine: "" });
  git(p.repo, "tag", "--force", "v1");
  await p.work(job("a"));
  expect(filesOf(p.repo).includes("mine")).toBe(follows);
});

test("unpushed commits stay beside the upstream's until they are removed, and a forced push is obeyed", async () => {
  const p = await withColleague();
  const mine = p.commit({ mine: "" });
  await p.stand();
  p.push({ theirs: "" });
  await p.work(job("a", "cat mine theirs > a"));

  git(p.repo, "reset", "--quiet", "--hard", "HEAD^");
  await p.work(job("b", "test ! -e mine && cat theirs > b"));
  const secret = p.push({ secret: "" });
  await p.work(job("c", "test -e secret && touch c"));
  p.push({ later: "" }, "main", () => git(p.clone, "reset", "--quiet", "--hard", "HEAD^"));
  await p.work(job("d", "test ! -e secret && cat a b c later > d"));
  expect(git(p.repo, "rev-list", "teamwright/t")).not.toMatch(new RegExp(`${mine}|${secret}`));
});

test("sync works after pull --rebase, and no commit is there twice", async () => {
  const p = await withColleague();
  p.commit({ mine: "" });
  await p.runTeam({ tasks: [job("a")] });
  p.push({ theirs: "" });
  git(p.repo, "pull", "--quiet", "--rebase");
  await p.call("team.sync", {});
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(await p.call("team.merge", {})).toMatchObject({ how: "fast-forward", warnings: [] });
  expect(subjects(p.repo, "main").slice(1)).toEqual(["Theirs", "Mine", "Add a"]);
});

test("with no sync, merge knows work that a rebase has put in, and keeps a later drop of it", async () => {
  const p = await withColleague();
  await p.runTeam({ tasks: [job("a"), job("b", undefined, { after: ["a"] })] });
  p.commit({ mine: "" });
  git(p.repo, "cherry-pick", "main..teamwright/t");
  expect((await p.call("team.merge", {})).how).toBe("up-to-date");
  git(p.repo, "push", "--quiet");
  await expect(p.call("team.pr", {})).rejects.toThrow("main has all of the result already");
  await p.call("task.drop", { id: "b" });
  await p.run("t");
  await p.call("team.merge", {});
  expect(subjects(p.repo, "main").slice(1)).toEqual(["Mine", "Add a", "Add b", 'Revert "Add b"']);
});

test("commits by hand are adopted and built upon, also once more work has landed", async () => {
  const p = await withColleague();
  const { base } = await p.runTeam({ tasks: [job("a")] });
  git(p.repo, "switch", "--quiet", "teamwright/t");
  await p.call("task.add", job("b"));
  await p.run("t");
  const mine = p.commit({ mine: "" });
  git(p.repo, "switch", "--quiet", "main");
  await p.call("task.add", job("c", "cat b mine > c"));
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true, base });
  await p.call("team.pr", {});

  const theirs = p.push({ theirs: "" }, "teamwright/t");
  await expect(p.call("team.pr", {})).rejects.toThrow(/someone has pushed to teamwright\/t.*resume/);
  await p.call("task.add", job("d", "cat theirs > d"));
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true, base });
  await p.call("team.pr", {});
  expect(git(p.remote, "rev-list", "teamwright/t")).toMatch(new RegExp(`${theirs}.*${mine}`, "s"));
  expect(p.model.requests).toEqual([]);
});

test("what an amend took out of the result branch stays out", async () => {
  const p = await withColleague();
  await p.runTeam({ tasks: [job("a", "touch a junk")] });
  git(p.repo, "switch", "--quiet", "teamwright/t");
  await p.call("task.add", job("b"));
  await p.run("t");
  git(p.repo, "rm", "--quiet", "junk");
  git(p.repo, "commit", "--quiet", "--amend", "--message=Amended");
  git(p.repo, "switch", "--quiet", "main");
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(subjects(p.repo, "main..teamwright/t")).toEqual(["Amended", "Add b"]);
  expect(filesOf(p.repo)).not.toContain("junk");
});

test("a commit by hand on history that the result has left brings no removed commit back", async () => {
  const p = await withColleague();
  const secret = p.commit({ secret: "" });
  await p.runTeam({ tasks: [job("a")] });
  git(p.repo, "switch", "--quiet", "teamwright/t");
  git(p.repo, "branch", "--force", "main", "main^");
  await p.call("team.sync", {});
  await p.run("t");
  p.commit({ mine: "" });
  git(p.repo, "switch", "--quiet", "main");
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(filesOf(p.repo)).toEqual(["README.md", "a", "mine", "teamwright.yaml"]);
  expect(git(p.repo, "rev-list", "teamwright/t")).not.toContain(secret);
});

test("drop names what came after a task, reverts it on request, and a retry brings it back", async () => {
  const p = await withColleague();
  const tasks = [job("a"), job("b", "echo b >> a", { after: ["a"] }), job("c")];
  const { tip } = await p.runTeam({ tasks });
  await expect(p.call("task.drop", { id: "a" })).rejects.toThrow(/after it: b \(done\).*--with-dependants/);
  await expect(p.call("task.cancel", { id: "a" })).rejects.toThrow("task drop");

  const dropped = await p.cli("task", "drop", "a", "--with-dependants");
  expect(dropped).toMatchObject({ code: 0, stdout: expect.stringContaining("no longer has a, b, and passes") });
  expect(await Promise.all(["a", "b", "c"].map(p.statusOf))).toEqual(["cancelled", "cancelled", "done"]);
  expect([filesOf(p.repo), git(p.repo, "rev-parse", "teamwright/t^")]).toEqual([
    ["README.md", "c", "teamwright.yaml"],
    tip,
  ]);
  expect(await p.call("team.report", {})).toMatchObject({ status: "done", missing: [] });
  await p.call("team.clean", {});
  expect((await p.call("team.diff", { task: "b" })).diff).toContain("+b");

  for (const id of ["b", "a"]) await p.call("task.retry", { id });
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(p.landed("a")).toMatch(/^a\nb/);
});

test("a drop that conflicts with later work goes to an agent, and the task stays done until it lands", async () => {
  const p = await withColleague({ script: (request) => steps(request, writeFile("list", "b\n"), submit()) });
  await p.runTeam({ tasks: [job("a", "echo a > list")] });
  await p.call("task.add", job("b", "echo b >> list"));
  await p.run("t");
  await p.call("task.drop", { id: "a" });
  expect(await p.statusOf("a")).toBe("done");
  await expect(p.call("task.drop", { id: "a" })).rejects.toThrow('task "drop-a" is taking out');
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect(p.model.requests[0].text).toContain("These files have conflicts: list.");
  expect([p.landed("list"), await p.statusOf("a")]).toEqual(["b", "cancelled"]);
});
