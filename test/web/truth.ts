import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { layeredTasks } from "../../bench/graphs.ts";
import { gate, send, standing } from "../runner/support.ts";
import { say, steps } from "../support/model.ts";
import { project } from "../support/project.ts";
import { write } from "../support/repo.ts";
import { browserTest, button, card, expectUsable, field, follow, PHONE, press, shown, visit } from "./support.ts";

// The page says what is so, and loses nothing that was typed.

browserTest("a runner that lacks the model's key says so on the page", async () => {
  const p = await project({ env: { LOCAL_KEY: "" } });
  await p.call("team.create", { name: "t", standing: true, tasks: [{ title: "A" }] });
  const page = await visit(p.app);
  await press(page, "Start runner");
  await shown(page, /has no agent here.*LOCAL_KEY/);
  await page.getByRole("link", { name: "Needs you 1" }).click();
  await shown(page, "The runner warns");
  await shown(page, "LOCAL_KEY");
  await follow(page, "The runner warns");
  await press(page, "Dismiss");
  await page.getByRole("link", { name: "Needs you", exact: true }).waitFor();
});

browserTest("a start is answered on a finished team, and asks about settings that have changed", async () => {
  const p = await project();
  await p.runTeam({ tasks: [{ id: "a", title: "A", run: "touch a" }] });
  const page = await visit(p.app);
  await press(page, "Start runner");
  await shown(page, "is done, so a runner has nothing to do");

  await p.call("mail.send", { to: "a", text: "One more thing" });
  await page.getByRole("link", { name: "Needs you 1" }).click();
  await shown(page, "it has new work");
  appendFileSync(join(p.repo, "teamwright.yaml"), "check: test -e a\n");
  await press(page, "Start runner");
  await shown(page, 'check: null → "test -e a"');
  expect(await p.call("team.status", {})).toMatchObject({ check: null, runners: [] });
  await press(page, "Take the changes");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(await p.call("team.status", {})).toMatchObject({ check: "test -e a" });
});

browserTest("failed tasks need you, are not called verified, stay in the graph, and can be archived", async () => {
  const p = await project({ config: { check: "true" } });
  const failing = { run: "false", attempts: 1 };
  const tasks = [
    { id: "a", title: "First failure", ...failing },
    { id: "b", title: "Second failure", ...failing },
    { id: "both", title: "After both", run: "true", after: ["a", "b"] },
    { id: "one", title: "After one", run: "true", after: ["a"] },
  ];
  expect(await p.runTeam({ tasks })).toMatchObject({ status: "failed", passing: true, verified: false });
  const page = await visit(p.app, "");
  await page.getByRole("link", { name: "Needs you 2" }).waitFor();
  await follow(page, "First failure");
  await press(page, "Close");
  await follow(page, "Result");
  await shown(page, "nothing to verify");
  expect(await page.locator("main").innerText()).not.toContain("verified");

  await follow(page, "Graph");
  await page.getByLabel("Only what is left").check();
  await page.getByRole("link", { name: "Second failure" }).waitFor();
  expect(await page.locator(".node").count()).toBe(4);
  await follow(page, "Why");
  const cause = (id: string) =>
    page.getByRole("listitem").filter({ has: page.getByRole("link", { name: id, exact: true }) });
  await shown(cause("a"), "holds up 2 tasks");
  await shown(cause("b"), /holds up 1 task$/);

  await follow(page, "Board");
  await card(page, "Stuck", "Second failure").click();
  await press(page, "Archive");
  await button(page, "Restore").waitFor();
  await press(page, "Close");
  await page.getByLabel("Show archived").check();
  await card(page, "Archived", "Second failure").click();
  await press(page, "Restore");
  await press(page, "Close");
  await card(page, "Stuck", "Second failure").waitFor();
});

browserTest("what is typed outlasts its form, and what is sent again after a lost reply is done once", async () => {
  const p = await project();
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "Old card" }] });
  const page = await visit(p.app, "#team=t&task=a");
  async function loseNextReply(path: string) {
    await page.route(
      `**/api/teams/t/${path}`,
      async (route) => {
        const url = route
          .request()
          .url()
          .replace(/\/\/[^:]+/, "//127.0.0.1");
        const { origin: _, ...headers } = route.request().headers();
        await fetch(url, { method: "POST", headers, body: route.request().postData() });
        await route.abort();
      },
      { times: 1 },
    );
  }
  await field(page, "Your comment").fill("Half a thought");
  await page.keyboard.press("Escape");
  await press(page, "Add card");
  await field(page, "Title").fill("New card");
  await page.getByLabel("I review it").check();
  await page.keyboard.press("Escape");
  await follow(page, "Members");
  await follow(page, "Board");

  await press(page, "Add card");
  await loseNextReply("tasks");
  await press(page, "Add");
  await shown(page.getByRole("alert"), "does not answer");
  await page.reload();
  await press(page, "Add card");
  await press(page, "Add");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  const listed = await p.call("task.list", {});
  expect(listed.map(({ title }) => title)).toEqual(["Old card", "New card"]);
  expect(await p.call("task.show", { id: listed[1].id })).toMatchObject({ review: "person" });

  await card(page, "Ready", "Old card").click();
  await loseNextReply("tasks/a/comment");
  await press(page, "Comment");
  await shown(page.getByRole("alert"), "does not answer");
  await press(page, "Comment");
  await expect.poll(() => field(page, "Your comment").inputValue(), { timeout: 120_000 }).toBe("");
  expect((await p.call("task.show", { id: "a" })).comments).toMatchObject([{ text: "Half a thought" }]);
});

browserTest("mail keeps its recipient, a reply shows in the member's panel, and stays unread", async () => {
  const p = await project({ script: (request) => steps(request, send("user", "Hello yourself")) });
  await standing(p, "ada");
  const page = await visit(p.app, "#team=t&view=mail");
  await field(page, "To").fill("ada");
  await field(page, "Message").fill("Hello");
  await press(page, "Send");
  await shown(page, "Sent to ada");
  await shown(page, "Hello yourself");
  expect(await field(page, "To").inputValue()).toBe("ada");
  await page.reload();
  await page.getByRole("link", { name: "Mail 1" }).waitFor();
  await press(page, "Mark all as read");
  await page.getByRole("link", { name: "Mail", exact: true }).waitFor();
  await follow(page, "Members");
  await page.getByRole("link", { name: /^ada/ }).click();
  await shown(page.getByRole("dialog").getByRole("region", { name: "Mail" }), "Hello yourself");
});

browserTest("a request to shut down is shown, and a second click does not cancel the turn", async () => {
  const thinking = gate();
  const p = await project({ script: () => thinking.pass().then(() => say("Done.")) });
  await standing(p, "ada");
  await p.call("mail.send", { to: "ada", text: "Think" });
  await thinking.reached;
  const page = await visit(p.app, "#team=t&member=ada");
  const { x, y } = (await button(page, "Ask to shut down").boundingBox()) ?? { x: 0, y: 0 };
  await page.mouse.click(x + 9, y + 9);
  await shown(page, "It has been asked to shut down");
  expect(await button(page, "Ask to shut down").boundingBox()).toMatchObject({ x, y });
  await page.mouse.click(x + 9, y + 9);
  await page.locator("[aria-busy=true]").waitFor({ state: "detached" });
  expect(await p.call("member.list", {})).toMatchObject([{ status: "working", wish: null, shutdownBy: "user" }]);
  expect((await p.call("mail.list", {})).filter(({ kind }) => kind === "shutdown")).toHaveLength(1);
  thinking.open();
});

browserTest("the focus stays near an action, and Tab passes through every task of the graph", async () => {
  const p = await project();
  const tasks = layeredTasks(30).map(({ id, title }, n, all) => ({ id, title, after: n ? [all[n - 1].id] : [] }));
  await p.call("team.create", { name: "t", tasks });
  const page = await visit(p.app, "#team=t&view=graph");
  await button(page, "Zoom in").focus();
  for (const { title } of tasks) {
    await page.keyboard.press("Tab");
    await page.locator(".node:focus", { hasText: title }).waitFor();
  }
  await page.keyboard.press("Enter");
  await button(page, "Cancel task").press("Enter");
  await button(page, "Retry").waitFor();
  await page.locator("dialog :focus").waitFor();
  await page.keyboard.press("Escape");
  await page.locator(".node:focus", { hasText: "Task 29" }).waitFor();
});

browserTest("every view passes axe, and fits a desktop and a phone", async () => {
  const p = await project();
  const long = "unbroken".repeat(20);
  await p.call("team.create", { name: "t", goal: long, accept: [long], tasks: [{ id: long, title: long }] });
  await p.call("member.spawn", { name: "ada", prompt: long });
  await p.call("mail.send", { to: "ada", text: long });
  const { workspace, token } = await p.call("task.claim", { as: "me" });
  write(workspace, { [`${long}.js`]: long });
  await p.call("task.block", { id: long, token, reason: long });
  const page = await visit(p.app);
  const views = ["Plan", "Graph", "Timeline", "Members", "Mail", "Result", "Why", "Board"];
  for (const size of [PHONE, { width: 1440, height: 900 }]) {
    await page.setViewportSize(size);
    async function look(view: string) {
      await page.getByRole("link", { name: new RegExp(`^${view}( \\d)?$`) }).click();
      await page.locator("[aria-current=page]", { hasText: view }).waitFor();
      await expectUsable(page, `${view} at ${size.width}`);
    }
    for (const view of views) await look(view);
    await card(page, "Stuck", long).click();
    for (const tab of ["Details", "Transcript", "Attempts", "Diff"]) await look(tab);
    await press(page, "Close");
    for (const view of ["Stats", "New goal", "Needs you"]) await look(view);
    await follow(page.getByRole("article"), "t");
  }
});
