import { expect } from "vitest";
import { layeredTasks } from "../../bench/graphs.ts";
import { call, say, steps, together, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { write } from "../support/repo.ts";
import { browserTest, card, follow, press, shown, visit } from "./support.ts";

// Watching a team at work.

browserTest("the page says what is being checked, for how long, and what waits for that", async () => {
  const p = await project({ config: { check: "if [ -e slow ]; then sleep 600; fi" } });
  const tasks = [
    { id: "first", title: "First", run: "touch slow" },
    { id: "second", title: "Second", run: "true", after: ["first"] },
  ];
  await p.call("team.create", { name: "t", tasks });
  void p.run("t");
  const page = await visit(p.app);
  await page.getByText(/Checking first for [1-9]\w+, then second/).waitFor();
  await follow(page, "Checking first");
  await shown(page, "The check's output");
});

browserTest("a card is added, asks a question, is reviewed and lands, all from the page", async () => {
  const { app, landed, until } = await project({
    config: { check: "echo all is well" },
    script(request) {
      if (!about(request).task) return say("Done.");
      if (!request.text.includes("In Korean")) return call("task_block", { reason: "Which language?" });
      const written = together(say("Writing the greeting."), writeFile("greeting.txt", "안녕\n"));
      return steps(request, written, call("task_submit", { summary: "It greets." }));
    },
  });
  await app.call("team.create", { name: "t", standing: true });
  const page = await visit(app);
  await press(page, "Start runner");
  await page.getByRole("button", { name: "Stop runner" }).waitFor();
  expect(page.url()).toBe(`${new URL(page.url()).origin}/#team=t`);

  await press(page, "Add card");
  await page.keyboard.type("Greet");
  await page.getByLabel("After").fill("nothing");
  await page.getByLabel("I review it").check();
  await press(page, "Add");
  expect(await page.getByRole("alert").textContent()).toContain('"nothing"');
  expect(await page.getByLabel("Title").inputValue()).toBe("Greet");
  await page.getByLabel("After").fill("");
  await page.keyboard.press("Enter");

  await card(page, "Stuck", "Greet").waitFor();
  await page.getByRole("link", { name: "Needs you 1" }).click();
  await page.getByRole("heading", { name: "Needs you" }).waitFor();
  await shown(page, "Which language?");
  await page.getByLabel("Your answer").fill("In Korean");
  await press(page, "Answer");
  await page.goBack();

  await card(page, "Landing", "Greet").click();
  await follow(page, "Diff");
  await shown(page, "+안녕");
  await page.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
  await follow(page, "Check");
  await page.getByRole("dialog").getByText("all is well", { exact: true }).first().waitFor();
  await follow(page, "Transcript");
  await shown(page, "Writing the greeting.");
  await page.keyboard.press("Escape");
  await card(page, "Done", "Greet").waitFor();
  expect(landed("greeting.txt")).toBe("안녕");

  await follow(page, "Timeline");
  await page.getByRole("link", { name: /^landing: / }).waitFor();
  await press(page, "Stop runner");
  await until(({ runners }) => runners.length === 0);
});

browserTest("markup in a title, a comment, a message and a diff stays text", async () => {
  const markup = (where: string) => `<script>document.title="${where}"</script><img src=x>`;
  const { app } = await project();
  await app.call("team.create", { name: "t", tasks: [{ id: "a/<b>#?", title: markup("title") }] });
  await app.call("member.spawn", { name: "ada" });
  const claim = await app.call("task.claim", { as: "me" });
  write(claim.workspace, { "<i>.html": `${markup("diff")}\n` });
  await app.call("task.submit", { id: "a/<b>#?", token: claim.token, summary: "Done." });
  const page = await visit(app);
  async function isText(where: string) {
    await shown(page, markup(where));
    expect(await page.locator("main :is(script, img)").count(), where).toBe(0);
  }
  await isText("title");
  await follow(page, "Mail");
  await page.getByLabel("To", { exact: true }).fill("ada");
  await page.getByLabel("Message").fill(markup("message"));
  await press(page, "Send");
  await isText("message");
  expect(await page.getByRole("listitem").filter({ hasText: "→ ada" }).textContent()).toContain("queued");
  await follow(page, "Graph");
  await page.getByRole("link", { name: markup("title") }).click();
  await page.getByLabel("Your comment").fill(markup("comment"));
  await page.keyboard.press("Control+Enter");
  await isText("comment");
  await follow(page, "Diff");
  await isText("diff");
  expect(await page.title()).toBe("(1) t · Teamwright");
});

browserTest("of 5,000 tasks only those in sight are drawn, and keys reach the rest", async () => {
  const { app } = await project();
  await app.call("team.create", { name: "t", tasks: layeredTasks(5_000) });
  const page = await visit(app);
  const focused = () => page.locator(":focus b").textContent();
  await card(page, "Todo", "Task 100 ").focus();
  expect(await page.locator(".card").count()).toBeLessThan(50);
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  expect(await focused()).toBe("Task 1");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog", { name: "Task 1" }).waitFor();
  await page.keyboard.press("Escape");
  expect(await focused()).toBe("Task 1");

  await page.keyboard.press("Enter");
  await press(page, "Cancel task");
  await press(page, "Retry");
  await page.getByRole("dialog").getByText("ready", { exact: true }).waitFor();
  await press(page, "Close");

  await follow(page, "Graph");
  await shown(page, "Critical path: 50 tasks");
  await page.getByLabel("Find tasks").fill("t4999");
  await page.getByRole("link", { name: "Task 4999" }).waitFor();
  expect(await page.locator(".node").count()).toBeLessThan(200);
});

browserTest("a check that tasks shared is shown on each of them", async () => {
  const { app, run } = await project({ config: { check: "echo checking $(ls *.txt)" } });
  await app.call("team.create", { name: "t", tasks: ["a", "b"].map((id) => ({ id, title: id })) });
  for (const id of ["a", "b"]) {
    const { workspace, token } = await app.call("task.claim", { as: `by-${id}` });
    write(workspace, { [`${id}.txt`]: id });
    await app.call("task.submit", { id, token, summary: "Done." });
  }
  await run("t");
  const { spans } = await app.call("team.timeline", {});
  expect(spans).toContainEqual(expect.objectContaining({ kind: "check", tasks: ["a", "b"] }));
  const page = await visit(app, "#team=t&task=b&tab=check");
  await shown(page, "checking a.txt b.txt");
  expect(await page.locator(".log-output").count()).toBe(1);
});
