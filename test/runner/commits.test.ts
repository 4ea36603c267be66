import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sandboxFault } from "../../src/guard/sandbox/probe.ts";
import { call, say, shell, steps } from "../support/model.ts";
import { about, type Project, project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";

function install(p: Project, files: Record<string, string>) {
  write(p.repo, files);
  for (const path of Object.keys(files)) chmodSync(join(p.repo, path), 0o755);
}

const needsTicket = `#!/bin/sh
grep -q '^ABC-[0-9]' "$1" || { echo "A ticket must come first"; exit 1; }
git interpret-trailers --in-place --trailer "Signed-off-by: Ada <ada@example.com>" "$1"
`;
const lastCommit = (p: Project, format = "%B") => git(p.repo, "log", "-1", `--format=${format}`, "teamwright/t");

test("the hook's refusal goes back to the agent at no cost, and what the hook adds lands", async () => {
  const submit = (commit?: string) => call("task_submit", { summary: "Made it.", commit });
  const p = await project({
    config: { verify: "off" },
    script: (request) =>
      about(request).task ? steps(request, shell("touch a"), submit(), submit("ABC-7 Add a\n\nFixes #3")) : say(""),
  });
  git(p.repo, "commit", "--allow-empty", "-m", "ABC-1 Begin");
  install(p, { ".git/hooks/commit-msg": needsTicket });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A", attempts: 1 }] });
  install(p, { ".git/hooks/commit-msg": "#!/bin/sh\nexit 1\n" });

  expect((await p.run("t")).tasks).toMatchObject([{ status: "done", attempts: 1 }]);
  expect(p.model.requests[0]?.text).toContain("ABC-1 Begin");
  expect(p.model.requests[2]?.results[1]?.text).toContain("A ticket must come first");
  expect(lastCommit(p)).toMatch(/^ABC-7 Add a\n\nFixes \(#3\)\n/);
  expect(lastCommit(p, "%(trailers:keyonly)")).toBe("Signed-off-by\nTeamwright-Team\nTeamwright-Task");
});

test("a person words a command's message that a hook behind Husky's stub refuses", async () => {
  const p = await project();
  git(p.repo, "config", "core.hooksPath", ".husky/_");
  install(p, {
    ".husky/_/commit-msg": '#!/bin/sh\n. "$(dirname "$0")/h"\n',
    ".husky/_/h": 'exec sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n',
    ".husky/commit-msg": needsTicket,
  });
  const { asks, tasks } = await p.runTeam({ tasks: [{ id: "a", title: "A", run: "touch a", attempts: 1 }] });
  expect(tasks).toMatchObject([{ status: "blocked" }]);
  expect(asks).toMatchObject([{ text: expect.stringMatching(/Ran: touch a.*A ticket must come first/s) }]);

  await p.call("ask.answer", { id: asks[0].id, text: "ABC-8 Add a" });
  expect(await p.run("t")).toMatchObject({ status: "done" });
  expect(lastCommit(p, "%s")).toBe("ABC-8 Add a");
});

test("the commits of a drop, a sync and a merge pass the hook too, which cannot write to the user's checkout", async () => {
  const p = await project();
  const commit = (file: string) => {
    write(p.repo, { [file]: "" });
    git(p.repo, "add", file);
    git(p.repo, "commit", "--no-verify", "-m", file);
  };
  const allowsReverts = needsTicket.replace("grep -q", "grep -q -e ^Revert -e");
  install(p, { ".git/hooks/commit-msg": `${allowsReverts}touch ran 2>&- || true\n` });
  write(p.repo, { ".git/info/exclude": "ran\n" });
  await p.runTeam({ tasks: ["a", "b"].map((id) => ({ id, title: `ABC-1 Add ${id}`, run: `touch ${id}` })) });
  const signedOff = (subject: string) => new RegExp(`^${subject}\\n.*^Signed-off-by: Ada`, "ms");

  await p.call("task.drop", { id: "b" });
  await p.run("t");
  expect(lastCommit(p)).toMatch(signedOff('Revert "ABC-1 Add b"'));

  commit("one");
  await p.call("team.sync", {});
  const [{ id, text }] = (await p.run("t")).asks;
  expect(text).toMatch(/Merge main at.*A ticket must come first/s);
  await expect(p.call("ask.answer", { id, text: "Merge" })).rejects.toThrow("Answer with another");
  await p.call("ask.answer", { id, text: "ABC-2 Merge main" });
  const { status, tip, base } = await p.run("t");
  expect([status, lastCommit(p)]).toEqual(["done", expect.stringMatching(signedOff("ABC-2 Merge main"))]);

  commit("two");
  await expect(p.call("team.merge", {})).rejects.toThrow(/nothing was changed.*--message.*A ticket must come first/s);
  await expect(p.call("team.merge", { commit: base })).rejects.toThrow("the result has moved");
  await p.call("team.merge", { commit: tip, message: "ABC-3 Take the result" });
  expect(git(p.repo, "log", "-1", "--format=%B")).toMatch(signedOff("ABC-3 Take the result"));
  if ((await sandboxFault()) === null) expect(existsSync(join(p.repo, "ran"))).toBe(false);
});

test("a drop whose message the hook refuses waits for another", async () => {
  const p = await project();
  install(p, { ".git/hooks/commit-msg": needsTicket });
  await p.runTeam({ tasks: [{ id: "a", title: "ABC-1 Add a", run: "touch a" }] });
  await p.call("task.drop", { id: "a" });
  const { asks } = await p.run("t");
  expect(lastCommit(p, "%s")).toBe("ABC-1 Add a");
  await p.call("ask.answer", { id: asks[0].id, text: "ABC-2 Take a out" });
  await p.run("t");
  expect(lastCommit(p, "%s")).toBe("ABC-2 Take a out");
});

test("an adoption passes the hook if it needs a commit, also one that was expected to fast-forward", async () => {
  const p = await project({ config: { check: "test ! -s untidy || : > untidy" } });
  install(p, { ".git/hooks/commit-msg": needsTicket });
  await p.runTeam({ tasks: [{ id: "a", title: "ABC-1 Add a", run: "touch a" }] });
  const byHand = (file: string) => {
    git(p.repo, "switch", "teamwright/t");
    write(p.repo, { [file]: "text" });
    git(p.repo, "add", file);
    git(p.repo, "commit", "--no-verify", "-m", file);
    git(p.repo, "switch", "main");
    return p.run("t");
  };
  expect(await byHand("tidy")).toMatchObject({ status: "done", asks: [] });
  expect(lastCommit(p)).toBe("tidy");

  // The check rewrites this file, which takes a commit.
  const { asks } = await byHand("untidy");
  expect(asks).toMatchObject([{ text: expect.stringMatching(/Merge teamwright.*A ticket must come first/s) }]);
  await p.call("ask.answer", { id: asks[0].id, text: "ABC-2 Adopt it" });
  expect(await p.run("t")).toMatchObject({ status: "done" });
  expect([lastCommit(p, "%s"), p.landed("untidy")]).toEqual(["ABC-2 Adopt it", ""]);
});

test("a sync that was expected to fast-forward asks once for a message if other work lands first", async () => {
  const p = await project();
  install(p, { ".git/hooks/commit-msg": needsTicket });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "ABC-1 Add a" }] });
  const { token, workspace } = await p.call("task.claim", { as: "ada" });
  write(workspace, { a: "" });
  await p.call("task.submit", { id: "a", token, summary: "Made it." });
  write(p.repo, { one: "" });
  git(p.repo, "add", "one");
  git(p.repo, "commit", "--no-verify", "-m", "one");
  await p.call("team.sync", {});
  await p.app.run("t", { only: ({ id }) => id === "a" });

  const { asks } = await p.run("t");
  expect(asks).toMatchObject([{ text: expect.stringMatching(/Merge main at.*A ticket must come first/s) }]);
  await p.call("ask.approve", { id: asks[0].id });
  expect(await p.run("t")).toMatchObject({ status: "done", asks: [] });
  expect(lastCommit(p, "%s")).toMatch(/^Merge main at/);
});

test("a hook that cannot run is reported once, and a command's commit says what ran, in the repository's style", async () => {
  const p = await project();
  for (const subject of ["feat: one", "fix(x): two"]) git(p.repo, "commit", "--allow-empty", "-m", subject);
  install(p, { ".git/hooks/commit-msg": '#!/bin/sh\nno-such-linter "$1"\n' });
  const tasks = [
    { id: "a", title: "Add a", run: "touch a" },
    { id: "b", title: "Add b", run: "touch b", after: ["a"] },
  ];
  expect(await p.runTeam({ tasks })).toMatchObject({ status: "done" });
  expect(lastCommit(p)).toMatch(/^chore: add b\n\nRan: touch b\n\nTeamwright-Team/);
  const events = await p.call("event.list", {});
  expect(events.filter((event) => event.type === "notice" && event.text.includes("no-such-linter"))).toHaveLength(1);
});

test("a command that is handed back runs on top of the person's work", async () => {
  const p = await project();
  await p.runTeam({ tasks: [{ id: "a", title: "A", run: "cp mine theirs", attempts: 1 }] });
  write((await p.call("task.take", { id: "a" })).workspace, { mine: "by hand" });
  await p.call("task.release", { id: "a" });
  await p.run("t");
  expect([p.landed("mine"), p.landed("theirs")]).toEqual(["by hand", "by hand"]);
});

test("words never count as a yes, for a paused team or for a command that was set aside", async () => {
  const p = await project({ config: { check: "false" } });
  const [red] = (await p.runTeam({ tasks: [{ id: "a", title: "A", run: "touch a" }] })).asks;
  expect(red?.effects).toMatchObject({ approve: expect.stringContaining("base again"), answer: null });
  await p.call("task.block", { id: "a", reason: "Not yet" });
  const asks = await p.call("ask.list", {});
  expect(asks).toHaveLength(2);
  for (const { id } of asks) await expect(p.call("ask.answer", { id, text: "No, stop" })).rejects.toThrow("stays open");
  expect(await p.call("ask.list", {})).toEqual(asks);
  await p.call("ask.deny", { id: asks[1].id });
  expect(await p.call("team.status", {})).toMatchObject({ status: "paused", tasks: [{ status: "cancelled" }] });
});
