import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openWithGh } from "../../src/forge/gh.ts";
import { mergeIntoCurrent } from "../../src/git/result/handover.ts";
import { commitMessage } from "../../src/git/result/messages.ts";
import { commitToPush, pushBranch } from "../../src/git/result/push.ts";
import { commitUncommitted } from "../../src/git/result/uncommitted.ts";
import { git, write } from "../support/repo.ts";
import { addRemote, belongings, commit, read, script, team } from "./fixture.ts";

const branch = "teamwright/t";
const push = async (repository, { base, tip }) =>
  pushBranch(repository, { remote: "origin", branch, commit: await commitToPush(repository, tip, [base, "main"]) });
const merge = (repository, tip) =>
  mergeIntoCurrent(repository, { tip, branch, message: async () => "Merge the result" });

function signWithSsh(root, home) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(home, "key")]);
  write(home, { signers: `* ${read(home, "key.pub")}` });
  git(root, "config", "commit.gpgSign", "true");
  git(root, "config", "gpg.format", "ssh");
  git(root, "config", "user.signingKey", join(home, "key"));
  git(root, "config", "gpg.ssh.allowedSignersFile", join(home, "signers"));
}

/** Stands in for gh, which would need GitHub. */
function useGh(home, body) {
  script(home, "bin/gh", body);
  vi.stubEnv("PATH", `${join(home, "bin")}:${process.env.PATH}`);
}

test("merge fast-forwards if it can, and leaves other uncommitted files alone", async () => {
  const { root, repository, land } = await team();
  write(root, { "a.txt": "mine" });
  const first = await land({ b: "b" });
  expect(await merge(repository, first)).toEqual({ commit: first, fastForward: true });
  expect([read(root, "a.txt"), read(root, "b")]).toEqual(["mine", "b"]);

  const mine = commit(root, {});
  const second = await land({ c: "c" });
  const merged = await merge(repository, second);
  expect(merged.fastForward).toBe(false);
  expect(git(root, "log", "-1", "--format=%H %P", "main")).toBe(`${merged.commit} ${mine} ${second}`);
  expect((await merge(repository, second)).commit).toBe(merged.commit);
});

test.each([
  ["a conflict", (root) => commit(root, { "a.txt": "mine" }), /teamwright sync.*a\.txt/s],
  ["an uncommitted edit", (root) => write(root, { "a.txt": "mine" }), /in the way.*a\.txt/s],
  ["an ignored file", (root) => write(root, { b: "mine", ".git/info/exclude": "b" }), /in the way.*\tb/s],
  ["an unfinished merge", (root) => write(root, { ".git/MERGE_HEAD": git(root, "rev-parse", "HEAD") }), /under way/],
])("merge refuses on %s, and changes nothing", async (_name, prepare, cause) => {
  const { root, repository, land } = await team();
  git(root, "config", "merge.autoStash", "true");
  const tip = await land({ "a.txt": "theirs", b: "theirs" });
  prepare(root);
  const { index: _, ...before } = belongings(root);
  await expect(merge(repository, tip)).rejects.toThrow(cause);
  expect(belongings(root)).toMatchObject(before);
});

test("merge takes back the uncommitted files that the team started from, unless something would be lost", async () => {
  const { root, repository, base, result, land } = await team({ "a.txt": "one", gone: "", other: "" });
  write(root, { "a.txt": "staged" });
  git(root, "add", "a.txt");
  write(root, { "a.txt": "dirty", "new [file]": "new" });
  rmSync(join(root, "gone"));
  await result.advance(base, await commitUncommitted(repository));
  const tip = await land({ "a.txt": "theirs", b: "theirs" });
  async function mustRefuse() {
    const { index: _, ...before } = belongings(root);
    await expect(merge(repository, tip)).rejects.toThrow("in the way");
    expect(belongings(root)).toMatchObject(before);
  }
  await mustRefuse();
  git(root, "add", "a.txt");
  write(root, { "new [file]": "edited since" });
  await mustRefuse();
  write(root, { "new [file]": "new", b: "mine" });
  git(root, "add", "--intent-to-add", "new [[]file]");
  await mustRefuse();

  rmSync(join(root, "b"));
  write(root, { other: "edited since" });
  expect(await merge(repository, tip)).toEqual({ commit: tip, fastForward: true });
  expect([read(root, "a.txt"), git(root, "status", "--porcelain").trim()]).toEqual(["theirs", "M other"]);
});

test("merge signs each commit if the user's git signs, and brings none twice", async () => {
  const { root, home, repository, base, land } = await team();
  signWithSsh(root, home);
  await merge(repository, await land({ b: "" }, "b"));
  commit(root, { mine: "" }, "Mine");
  await merge(repository, await land({ c: "" }, "c"));
  const log = git(root, "log", "--format=%G? %s", `${base}..main`).split("\n");
  expect(log.sort()).toEqual(["G Do b", "G Do c", "G Merge the result", "G Mine"]);
});

test("a result that the user has joined with commits of their own is signed on both sides", async () => {
  const { root, home, repository, result, base, land } = await team();
  await land({ b: "" }, "b");
  git(root, "switch", "--quiet", branch);
  commit(root, { mine: "" }, "Mine");
  await land({ c: "" }, "c");
  git(root, "merge", "--quiet", "--message=Join", result.tipRef);
  git(root, "switch", "--quiet", "main");
  signWithSsh(root, home);
  await merge(repository, git(root, "rev-parse", branch));
  const log = git(root, "log", "--format=%G? %s", `${base}..main`).split("\n");
  expect(log.sort()).toEqual(["G Do b", "G Do c", "G Join", "G Mine"]);
});

test("pr signs no copy of what the base branch has", async () => {
  const { root, home, repository, base, land } = await team();
  const remote = addRemote(root);
  git(root, "merge", "--quiet", await land({ b: "" }, "b"));
  commit(root, { theirs: "" }, "A colleague's");
  await land({ c: "" }, "c");
  git(root, "switch", "--quiet", branch);
  git(root, "merge", "--quiet", "--message=Join", "main");
  signWithSsh(root, home);
  await push(repository, { base, tip: git(root, "rev-parse", branch) });
  expect(git(root, "log", "--format=%G? %s", `main..${git(remote, "rev-parse", branch)}`)).toBe("G Join\nG Do c");
});

test("signed copies are made once, through pr, merge and a sync of what was merged", async () => {
  const { root, home, repository, result, base, land } = await team();
  const remote = addRemote(root);
  signWithSsh(root, home);
  const tip = await land({ b: "" }, "b");
  await push(repository, { base, tip });
  // A copy that was made anew would have another committer, and so another id.
  git(root, "config", "user.name", "Later");
  git(root, "config", "user.email", "later@example.com");
  const { commit: merged } = await merge(repository, tip);
  expect(merged).toBe(git(remote, "rev-parse", branch));

  const message = commitMessage({ title: "Sync", summary: "", team: "t", task: "sync" });
  await result.advance(tip, (await result.combine({ onto: tip, commit: merged, message, alsoParent: merged })).commit);
  await merge(repository, await land({ c: "" }, "c"));
  expect(git(root, "log", "--format=%G? %s", `${base}..main`)).toBe("G Do c\nG Do b");
});

test("pr pushes signed commits, and adds to them later", async () => {
  const { root, home, repository, base, land } = await team();
  const remote = addRemote(root);
  signWithSsh(root, home);
  await push(repository, { base, tip: await land({ b: "" }, "b") });
  const first = git(remote, "rev-parse", branch);
  const tip = await land({ c: "" }, "c");
  await push(repository, { base, tip });
  const second = git(remote, "rev-parse", branch);
  expect(git(root, "log", "--format=%G? %s %P", `${base}..${second}`)).toBe(`G Do c ${first}\nG Do b ${base}`);
  expect(git(root, "diff", tip, second)).toBe("");
});

test("pr opens a pull request through gh, or finds the one that is open", async () => {
  const { root, home } = await team();
  const text = { title: "--Title", body: "Report", draft: true };
  const open = () => openWithGh(root, { ...text, head: branch, base: "main", page: "https://git.invalid/me/app" }, []);
  const opened = { url: "https://git.invalid/me/app/pull/1" };

  useGh(home, `{ echo "$@"; cat; } > ${home}/asked; echo ${opened.url}`);
  expect(await open()).toBe(opened.url);
  expect(read(home, "asked")).toBe(
    `pr create --head=${branch} --base=main --title=--Title --body-file=- --repo=https://git.invalid/me/app --draft\nReport`,
  );
  useGh(
    home,
    `printf 'a pull request for branch "x" into branch "main" already exists:\\n${opened.url}\\n' >&2; exit 1`,
  );
  expect(await open()).toBe(opened.url);
});

test("pr never overwrites what someone else pushed", async () => {
  const { root, repository, base, land } = await team();
  const tip = await land({ b: "" });
  const theirs = commit(root, { theirs: "" });
  const remote = addRemote(root);
  git(remote, "branch", "--force", branch, theirs);
  await expect(push(repository, { base, tip })).rejects.toThrow(/rejected/);
  expect(git(remote, "rev-parse", branch)).toBe(theirs);
});
