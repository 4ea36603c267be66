import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { githubWorld } from "../forge/github.ts";
import { hosted } from "../forge/support.ts";
import { submit, up } from "../runner/support.ts";
import { call, say, shell, steps, writeFile } from "../support/model.ts";
import { programEnv } from "../support/programs.ts";
import { about, project } from "../support/project.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";
import { mainPath } from "./main-path.ts";
import { browserTest, button, card, field, follow, openLink, press, region, shown, visit } from "./support.ts";

// What can be done from the page.

browserTest("a typed goal is planned, edited, confirmed, judged and merged", () =>
  mainPath(async (link) => {
    const page = await openLink(link);
    return {
      press: (name) => press(page, name),
      follow: (name) => follow(page, name),
      fill: (label, text) => page.getByRole("textbox", { name: label, exact: true }).fill(text),
      see: (text) => shown(page, text),
    };
  }),
);

browserTest("a goal is taken from an issue, and its pull request is opened and shown", async () => {
  const world = await githubWorld();
  const p = await hosted(world, {
    script(request) {
      const plan = call("plan_submit", { rationale: "One.", tasks: [{ id: "a", title: "Write a" }] });
      return about(request).task === "a" ? steps(request, writeFile("a.txt", "a"), submit()) : steps(request, plan);
    },
  });
  const issue = await world.openIssue("ada", "There is no a", "Please add it.");
  const page = await visit(p.app, "#view=new");
  await field(page, "Issue").fill(String(issue));
  await press(page, "Make a plan");
  await press(page, "Confirm and start");
  await shown(page, `Issue #${issue}`);
  await shown(page, "1 of 1 done");
  await follow(page, "Result");
  await press(page, "Open pull request");
  await press(page, "Push");
  await shown(page, /Pull request #\d+: (open|a draft)/);
  expect(await p.pullsOf((await p.call("team.status", {})).team)).toHaveLength(1);
});

browserTest("a push that opens no pull request says so, with the cause", async () => {
  const p = await hosted(await githubWorld());
  await p.runTeam({ tasks: [{ title: "Write a", run: "touch a" }] });
  p.front.fault = (line) => (/^POST .*\/pulls$/.test(line) ? { status: 422 } : undefined);
  const page = await visit(p.app, "#team=t&view=result");
  await press(page, "Open pull request");
  await press(page, "Push");
  await shown(page, /no pull request was opened/);
  await shown(page, /with 422/);
});

browserTest("a goal goes to the repository that was chosen", async () => {
  const p = await project({ script: () => call("ask_user", { question: "Which greeting?" }) });
  const other = makeRepo({ "teamwright.yaml": git(p.repo, "show", "HEAD:teamwright.yaml") });
  await p.call("team.create", { name: "earlier", folder: other });
  const page = await visit(p.app, "#view=new");
  await field(page, "Repository").selectOption(other);
  await field(page, "Goal").fill("Greet");
  await press(page, "Make a plan");
  await shown(page, "Which greeting?");
  expect(await p.call("team.status", { team: "greet" })).toMatchObject({ folder: other, unconfirmed: "planning" });
});

browserTest("Claude Code's ask to run a command is approved", async () => {
  const p = await project({
    config: { agent: "claude", model: undefined, permissions: "ask", verify: "off" },
    env: (url) => programEnv(scratch(), url, ["claude"]),
    script: (request) => (about(request).task ? steps(request, shell("touch made.txt"), submit()) : say("Done.")),
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "Make it" }] });
  const running = p.run("t", { stay: true });
  const page = await visit(p.app, "");
  await shown(page.getByRole("article"), "touch made.txt");
  await press(page, "Approve");
  expect(await running).toMatchObject({ status: "done" });
  expect(p.landed("made.txt")).toBe("");
});

browserTest("asks to write outside the sandbox are denied with a reason, and approved", async () => {
  const [refused, allowed] = ["refused.txt", "allowed.txt"].map((name) => join(scratch(), name));
  const p = await project({
    config: { permissions: "sandbox", verify: "off" },
    script: (request) => steps(request, writeFile(refused, "x"), writeFile(allowed, "x"), shell("touch a"), submit()),
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "Write" }] });
  const running = p.run("t", { stay: true });
  const page = await visit(p.app);
  const ask = (path: string) => page.getByRole("article").filter({ hasText: path });
  await field(ask(refused), "Comments").fill("Not that one");
  await press(ask(refused), "Deny");
  await press(ask(allowed), "Approve");
  await running;
  expect([refused, allowed].map(existsSync)).toEqual([false, true]);
  expect(JSON.stringify(p.model.requests.at(-1)?.results)).toContain("Not that one");
});

browserTest("a task is retried with another model, taken over, handed back and finished by hand", async () => {
  const p = await project({
    config: { verify: "off" },
    script: (request) => steps(request, call("task_block", { reason: `${request.model} needs help` })),
  });
  await p.call("team.create", { name: "t", standing: true, tasks: [{ id: "a", title: "Hard" }] });
  await p.call("task.cancel", { id: "a" });
  await up(p);
  const page = await visit(p.app, "#team=t&task=a");
  await press(page, "Retry with…");
  await field(page, "Model").fill("local/stronger");
  await press(page, "Retry with these");
  await shown(page.getByRole("article"), "stronger needs help");

  await press(page, "Take over");
  await press(page, "Hand back");
  await field(page, "What the next agent should know").fill("Try the side door");
  await press(page, "Release");
  await page.getByRole("article").waitFor();
  await p.when(async () => p.model.requests.some(({ text }) => text.includes("Try the side door")));

  await p.until(({ tasks }) => tasks[0].status === "blocked");
  await press(page, "Take over");
  await shown(region(page, "Taken over"), /^cd /);
  const { workspace } = await p.call("task.take", { id: "a" });
  await shown(region(page, "Taken over"), workspace);
  write(workspace, { "a.txt": "by hand" });
  await press(page, "Submit my work");
  await press(page, "Submit");
  await p.until(({ tasks }) => tasks[0].status === "done");
  expect(p.landed("a.txt")).toBe("by hand");
});

browserTest("a spent budget is raised, and the stats show the cost", async () => {
  const p = await project({
    config: { verify: "off", budget: { usd: 0.001 } },
    script: (request) => steps(request, writeFile("a.txt", "a"), submit()),
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "Costly" }] });
  void p.run("t", { stay: true });
  await p.until(({ asks }) => asks[0]?.kind === "budget");
  const page = await visit(p.app);
  await press(page, "Budget");
  await field(page, "Dollars").fill("5");
  await press(page, "Save");
  await card(page, "Done", "Costly").waitFor();
  await follow(page, "Stats");
  await shown(page.getByRole("row", { name: /coder/ }), "100%");
});

browserTest("the result takes in a base that has moved", async () => {
  const p = await project();
  await p.runTeam({ tasks: [{ id: "a", title: "A", run: "echo a > a.txt" }] });
  write(p.repo, { "new.txt": "new" });
  git(p.repo, "add", "--all");
  git(p.repo, "commit", "--quiet", "--message=Move on");
  const page = await visit(p.app, "#team=t&view=result");
  await press(page, "Sync with base");
  await shown(page, "brings in main");
  await p.until(({ status }) => status === "done");
  expect(p.landed("new.txt")).toBe("new");
});

browserTest("a landed task is dropped from the result", async () => {
  const p = await project();
  await p.runTeam({ tasks: ["a", "b"].map((id) => ({ id, title: `Write ${id}`, run: `touch ${id}.txt` })) });
  const page = await visit(p.app, "#team=t&task=a");
  await press(page, "Drop");
  await press(page, "Drop it");
  await button(page, "Drop it").waitFor({ state: "detached" });
  await p.run("t");
  await press(page, "Close");
  await card(page, "Cancelled", "Write a").waitFor();
  expect(git(p.repo, "diff", "--name-only", "HEAD", "teamwright/t")).toBe("b.txt");
});
