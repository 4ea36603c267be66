import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";
import { refused } from "./board.ts";

test("an outsider's work in a repository is kept through a question, and handed to whoever claims it next", async () => {
  const { call, repo } = await project({ config: { permissions: "ask" } });
  const tasks = [
    { id: "a", title: "Edit" },
    { id: "notes", title: "Jot", workspace: "scratch", priority: -1 },
  ];
  await call("team.create", { name: "t", tasks });
  const ann = await call("task.claim", { as: "ann" });
  await refused(
    call("task.submit", { id: "a", token: ann.token, summary: "Nothing." }),
    "refused",
    "no file has changed",
  );
  write(ann.workspace, { "half.txt": "Half.\n" });
  await call("task.block", { id: "a", token: ann.token, reason: "And the rest?" });
  await call("task.unblock", { id: "a", text: "Like this." });

  const bob = await call("task.claim", { as: "bob" });
  expect(bob.workspace).not.toBe(ann.workspace);
  expect(readFileSync(join(bob.workspace, "half.txt"), "utf8")).toBe("Half.\n");
  expect(await call("mail.inbox", { name: "bob" })).toMatchObject([{ text: "Like this.", status: "handled" }]);
  const submit = () => call("task.submit", { id: "a", token: bob.token, summary: "Whole." });
  write(bob.workspace, { "rest.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n" });
  await refused(submit(), "refused", "conflict markers: rest.txt");
  write(bob.workspace, { "rest.txt": "Rest.\n" });
  const { status, branch } = await submit();
  expect([status, git(repo, "diff", "--name-only", "main", branch)]).toEqual(["landing", "half.txt\nrest.txt"]);
  expect(git(repo, "status", "--porcelain")).toBe("");

  const { workspace, token } = await call("task.claim", { as: "bob" });
  expect(await call("task.submit", { id: "notes", token, summary: "Jotted." })).toMatchObject({
    status: "done",
    output: workspace,
  });
});

test("hooks refuse a new task and an outsider's submission, in a folder with no workspaces too", async () => {
  const gate = (word) => [
    { hooks: [{ type: "command", command: `if grep -q ${word}; then echo "No ${word}." >&2; exit 2; fi` }] },
  ];
  const hooks = { TaskCreated: gate("vague"), TaskCompleted: gate("hard") };
  const { call } = await project({ config: { permissions: "ask", hooks } });
  await call("team.create", { name: "t", worktree: "off" });
  await refused(call("task.add", { title: "Something vague" }), "refused", "No vague.");
  await call("task.add", { title: "Something hard" });
  const { task, token } = await call("task.claim", { as: "ann" });
  await refused(call("task.submit", { id: task.id, token, summary: "Done." }), "refused", "No hard.");
  expect(await call("task.list", {})).toMatchObject([{ id: "1", status: "running" }]);
});

test("a task that was taken over is not submitted before its prerequisites, in a team with no workspaces too", async () => {
  const { call } = await project({ config: { permissions: "ask" } });
  const tasks = [
    { id: "a", title: "A" },
    { id: "b", title: "B", after: ["a"] },
  ];
  await call("team.create", { name: "t", worktree: "off", tasks });
  await call("task.take", { id: "b" });
  await refused(call("task.submit", { id: "b", summary: "Done." }), "refused", "comes after tasks that are not done");
});
