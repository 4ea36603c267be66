import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { updateTeam } from "../../src/board/records.ts";
import { limits } from "../../src/model/limits.ts";
import { call, steps, writeFile } from "../support/model-reply.ts";
import { about } from "../support/project.ts";
import { git, scratch } from "../support/repo.ts";
import { setUp } from "./support.ts";

const files = { "a.txt": "one\n" };
const change = { id: "change", title: "Change a", run: "echo team > a.txt" };

test("sync lands a base that moved cleanly with no agent, and merge then fast-forwards", async () => {
  const p = await setUp({ files, config: { check: "test -s a.txt" } });
  await p.call("team.create", { name: "t", tasks: [change] });
  await expect(p.call("team.merge", {})).rejects.toThrow("has landed nothing");
  await p.run("t");
  expect(await p.call("team.sync", {})).toMatchObject({ task: null });

  await p.edit((tx, team) => updateTeam(tx, team, { prose: { summary: "Changed a.", risks: [] } }));
  const moved = p.commit({ "b.txt": "mine\n", ".worktreeinclude": ".env\n" });
  expect(await p.call("team.sync", {})).toEqual({ team: "t", baseRef: "main", commit: moved, task: "sync" });
  expect((await p.call("team.sync", {})).task).toBe("sync");
  await p.call("team.clean", { discard: true });
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true, base: moved });
  expect(git(p.repo, "rev-parse", "teamwright/t^2")).toBe(moved);
  expect(p.model.requests).toEqual([]);
  expect((await p.call("team.report", {})).summary).toBe("Changed a.");
  expect((await p.call("team.diff", { stat: true })).diff).toMatch(/^ a\.txt .*\n 1 file changed/);

  await p.call("team.create", { name: "other" });
  await expect(p.call("team.merge", {})).rejects.toThrow("several teams");
  await expect(p.call("team.pr", {})).rejects.toThrow("several teams");
  expect(await p.call("team.merge", { team: "t" })).toMatchObject({ into: "main", how: "fast-forward", warnings: [] });
  expect(readFileSync(join(p.repo, "a.txt"), "utf8")).toBe("team\n");
  expect((await p.call("team.merge", { team: "t" })).how).toBe("up-to-date");
});

test.each([
  ["conflicts", { "a.txt": "mine\n", "b.txt": "mine\n" }, /CONFLICT/],
  ["breaks the check", { "need.txt": "both\n", "b.txt": "mine\n" }, /a\.txt lacks a line/],
])("sync gives a base that %s to an agent, and lands its mending as a merge", async (_, mine, evidence) => {
  const p = await setUp({
    files: { ...files, "need.txt": "e\n" },
    config: { check: `grep -qf need.txt a.txt || { echo "a.txt lacks" a line; false; }` },
    script: (request) =>
      about(request).task === "sync"
        ? steps(request, writeFile("a.txt", "team, mine and both\n"), call("task_submit", { summary: "Kept both." }))
        : steps(request),
  });
  await p.runTeam({ tasks: [change] });
  const moved = p.commit(mine);
  await p.call("team.sync", {});
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true, base: moved });
  expect(p.model.requests[0]?.text).toMatch(evidence);
  expect([p.landed("a.txt"), p.landed("b.txt")]).toEqual(["team, mine and both", "mine"]);
  expect(git(p.repo, "rev-parse", "teamwright/t^2")).toBe(moved);
  expect((await p.call("team.merge", {})).how).toBe("fast-forward");
});

test("a partial result is proposed as a signed draft that lists what is missing, and merge says so too", async () => {
  const p = await setUp({ files });
  const loud = { ...change, run: `${change.run}; echo '<!-- @everyone, it fixes #7, not fixes #70 [skip ci]'` };
  await p.runTeam({
    goal: "Change a for #7",
    tasks: [loud, { id: "broken", title: "Never works", run: "exit 1", attempts: 1 }],
  });
  await expect(p.call("team.pr", {})).rejects.toThrow('has no remote "origin"');
  const home = scratch();
  const remote = join(home, "remote.git");
  git(home, "init", "--quiet", "--bare", remote);
  git(p.repo, "remote", "add", "origin", "https://me:token@git.invalid/me/app.git");
  git(p.repo, "config", `url.${remote}.insteadOf`, "https://me:token@git.invalid/me/app.git");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(home, "key")]);
  const signing = { "commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": join(home, "key") };
  for (const [key, value] of Object.entries(signing)) git(p.repo, "config", key, value);
  // Stands in for gh, which would need GitHub.
  const gh = (body: string) => writeFileSync(join(home, "gh"), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", `${home}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());

  gh("echo not logged in >&2; exit 4");
  expect(await p.call("team.pr", {})).toMatchObject({
    opened: false,
    reason: "gh failed: not logged in",
    url: "https://git.invalid/me/app/compare/main...teamwright/t?expand=1",
    base: "main",
  });
  expect(git(remote, "cat-file", "commit", "teamwright/t")).toContain("BEGIN SSH SIGNATURE");
  expect(git(remote, "show", "teamwright/t:a.txt")).toBe("team");

  gh(`{ echo "$@"; cat; } > ${home}/asked; echo https://git.invalid/pull/1`);
  const proposed = await p.call("team.pr", {});
  expect(proposed).toMatchObject({ opened: true, draft: true, url: "https://git.invalid/pull/1" });
  const asked = readFileSync(join(home, "asked"), "utf8");
  expect(asked).toMatch(
    /--base=main --title=Change a for #7 .*--draft\n.*## Missing\n\n- `broken` Never works \(failed\)/s,
  );
  expect(asked).toContain("everyone");
  expect(asked).not.toMatch(/<!--(?! teamwright (report \S+|end) -->)|@everyone/);
  for (const words of [asked, git(remote, "cat-file", "commit", "teamwright/t")])
    expect(words).toContain("it fixes #7, not fixes (#70) (skip ci)");

  p.commit({ "b.txt": "mine\n" });
  expect(await p.call("team.merge", {})).toMatchObject({
    how: "merge-commit",
    warnings: ["The result is unfinished: it lacks 1 task (broken).", "Nothing was verified: the team has no check."],
  });
  expect(git(p.repo, "cat-file", "commit", "HEAD")).toContain("BEGIN SSH SIGNATURE");
});

test("the user's own commits on the result branch are handed over with it, and never left behind", async () => {
  const p = await setUp({ files });
  await p.runTeam({ tasks: [change] });
  git(p.repo, "switch", "--quiet", "teamwright/t");
  p.commit({ "fix.txt": "mine" });
  git(p.repo, "switch", "--quiet", "main");
  const { commit, warnings } = await p.call("team.merge", {});
  expect(commit).toBe(git(p.repo, "rev-parse", "teamwright/t"));
  expect(warnings).toContainEqual(expect.stringContaining("Your own commits"));

  await p.call("task.add", { title: "More", run: "touch more.txt" });
  await p.run("t");
  expect([p.landed("fix.txt"), p.landed("more.txt")]).toEqual(["mine", ""]);

  git(p.repo, "switch", "--quiet", "teamwright/t");
  await p.call("task.add", { title: "Unseen", run: "touch unseen.txt" });
  await p.run("t");
  p.commit({ "late.txt": "mine" });
  git(p.repo, "switch", "--quiet", "main");
  await p.call("team.merge", {});
  expect(git(p.repo, "ls-files")).toMatch(/late\.txt.*unseen\.txt/s);
});

test("a key is hidden in colours and at a cut, and one that is written into a file is not pushed", async () => {
  const [key, old] = ["dummy-token-0123456789", "committed-long-ago-as-an-example"];
  const p = await setUp({
    files: { "example.env": old },
    env: { MY_TOKEN: key, OLD_TOKEN: old },
    config: { env: ["MY_TOKEN", "OLD_TOKEN"] },
  });
  const tasks = [
    { id: "a", title: "A", run: "echo $MY_TOKEN | tee leak.txt | grep --color=always dummy" },
    { id: "b", title: "B", run: "echo $MY_TOKEN; head -c 15985 /dev/zero | tr '\\0' x; exit 1", attempts: 1 },
    { id: "c", title: "C", run: "echo gone > leak.txt; echo $OLD_TOKEN > known.txt", after: ["a"] },
  ];
  await p.runTeam({ tasks });
  const shown = [git(p.repo, "log", "teamwright/t"), await p.call("task.show", { id: "b" }), await p.cli("logs")];
  expect(JSON.stringify(shown)).not.toContain("0123456789");
  expect((await p.cli("report")).stdout).toContain("One of your keys is written out in: leak.txt.");
  await expect(p.call("team.pr", {})).rejects.toThrow(/nothing was pushed.*leak\.txt/);
  expect((await p.call("team.merge", {})).warnings.join()).toContain("leak.txt");
});

/** A finished team whose base ends in a commit with a secret. No gh is logged in, so `pr` only pushes. */
async function withSecret(tasks = [change], input = {}) {
  const p = await setUp({ files, config: { check: "test -s a.txt" } });
  const remote = join(scratch(), "remote.git");
  git(p.repo, "clone", "--quiet", "--bare", p.repo, remote);
  git(p.repo, "remote", "add", "origin", remote);
  git(p.repo, "fetch", "--quiet", "origin");
  writeFileSync(join(remote, "gh"), "#!/bin/sh\nexit 4\n", { mode: 0o755 });
  vi.stubEnv("PATH", `${remote}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const secret = p.commit({ "secret.txt": "hunter2\n" });
  await p.runTeam({ tasks, ...input });
  const hasSecret = (repo: string, rev: string) =>
    git(repo, "rev-list", "--objects", rev).match(new RegExp(`${secret}|secret.txt`)) !== null;
  return { ...p, remote, secret, hasSecret };
}

test.each([false, true])("a commit that left the base branch never comes back (after a sync: %s)", async (synced) => {
  const p = await withSecret();
  if (synced) {
    p.commit({ "b.txt": "mine\n" });
    await p.call("team.sync", {});
    await p.run("t");
  }
  git(p.repo, "rebase", "--quiet", "--onto", `${p.secret}^`, p.secret);

  expect(await p.call("team.pr", {})).toMatchObject({ draft: true });
  const merged = await p.call("team.merge", {});
  expect(merged.warnings.join()).toMatch(/only the team's own work was carried over.*not verified/);
  expect([p.hasSecret(p.remote, "teamwright/t"), p.hasSecret(p.repo, "main")]).toEqual([false, false]);
  expect([git(p.repo, "show", "main:a.txt"), git(p.remote, "rev-parse", "teamwright/t")]).toEqual([
    "team",
    merged.commit,
  ]);
  expect((await p.call("team.merge", {})).how).toBe("up-to-date");

  await p.call("team.sync", {});
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true });
  expect([p.hasSecret(p.repo, "teamwright/t"), p.landed("a.txt")]).toEqual([false, "team"]);
});

test("pr leaves out a commit that a forced push took from the remote's branch", async () => {
  const p = await withSecret();
  git(p.repo, "push", "--quiet", "origin", "main");
  git(p.repo, "push", "--quiet", "--force", "origin", "main^:main");
  await p.call("team.pr", {});
  expect([p.hasSecret(p.remote, "teamwright/t"), git(p.remote, "show", "teamwright/t:a.txt")]).toEqual([false, "team"]);
});

test("work that builds on a removed commit is refused, with the way on", async () => {
  const p = await withSecret([{ title: "Edit", run: "echo more >> secret.txt" }]);
  git(p.repo, "reset", "--quiet", "--hard", "HEAD^");
  await expect(p.call("team.merge", {})).rejects.toThrow(/conflicts in secret.txt.*teamwright sync/);
  expect(p.hasSecret(p.repo, "main")).toBe(false);
});

test("a commit by hand is not verified, and makes pr a draft, until resume has checked it", async () => {
  const p = await withSecret();
  const state = async () => [
    (await p.call("team.status", {})).verified,
    (await p.call("team.list", {}))[0].verified,
    (await p.call("team.report", {})).verified,
    !(await p.call("team.pr", {})).draft,
  ];
  expect(await state()).toEqual([true, true, true, true]);
  git(p.repo, "switch", "--quiet", "teamwright/t");
  p.commit({ "a.txt": "" });
  expect(await state()).toEqual([false, false, false, false]);
  expect(await p.cli("resume")).toMatchObject({ code: 1 });
  expect(await state()).toEqual([false, false, false, false]);

  const mended = p.commit({ "a.txt": "mine\n" });
  expect(await p.run("t")).toMatchObject({ status: "done", verified: true, tip: mended });
  expect(await state()).toEqual([true, true, true, true]);
});

test("a diff that is too large to show is refused with the git command that prints it", async () => {
  const p = await setUp({ files });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A" }] });
  const { token, workspace } = await p.call("task.claim", { as: "ann" });
  writeFileSync(join(workspace, "data.txt"), `${"x".repeat(999)}\n`.repeat(limits.capturedOutput / 1_000));
  await p.call("task.block", { id: "a", token, reason: "Is it too large?" });

  const way = /larger than 128 MB.*--stat.*\n {2}git -C \S+ diff \w{40} \w{40}$/;
  await expect(p.call("team.diff", { task: "a" })).rejects.toThrow(way);
  expect((await p.call("team.diff", { task: "a", stat: true })).diff).toContain("128000 insertions");
});
