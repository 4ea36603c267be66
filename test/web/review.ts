import { expect } from "vitest";
import { profileFile, submit, up } from "../runner/support.ts";
import { say, shell, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git } from "../support/repo.ts";
import {
  browserTest,
  button,
  expectUsable,
  field,
  follow,
  PHONE,
  press,
  region,
  shown,
  submitFiles,
  visit,
} from "./support.ts";

// Judging a team's work.

const sum = "export function sum(a, b) {\n  return a - b;\n}\n";

browserTest("the result shows the report's warnings, and its files with renames and binaries in words", async () => {
  const secret = "sw0rdf1sh-4f9a1c77e2b5";
  const p = await project({
    config: { check: "true" },
    env: { DEPLOY_TOKEN: secret },
    files: { "test/a.test.js": "test('adds', () => {});\n", "lib/old name.js": sum, "run.sh": "true\n" },
  });
  const run = [
    "rm test/a.test.js; mv 'lib/old name.js' lib/né.js; chmod +x run.sh; printf 'a\\0b' > logo.bin",
    "rm README.md; ln -s run.sh README.md; echo 'const two = 2;' > z.js",
  ].join("; ");
  const tasks = [
    { id: "tidy", title: "Tidy up", run },
    { id: "leak", title: "Leak" },
    { id: "red", title: "Never works", run: "false", attempts: 1 },
  ];
  await p.call("team.create", { name: "t", tasks, accept: [{ text: "Has a manual", run: "ls manual.md" }] });
  await submitFiles(p, "leak", { "key.txt": secret });
  await p.run("t");
  const page = await visit(p.app, "#team=t&view=result");
  await shown(page, "Not accepted");
  await shown(page, /manual.md.*No such file/);
  await shown(page, "One of your keys is written out in: key.txt");
  await shown(page, "Tests deleted: test/a.test.js");
  await shown(region(page, "Missing"), "Never works");
  for (const words of ["Renamed from lib/old name.js", "a binary file of 3 bytes", "Now executable", "symbolic link"])
    await shown(region(page, "Changes"), words);
  expect(await page.locator(".file", { hasText: "z.js" }).locator(".hljs-keyword").textContent()).toBe("const");
  await page.getByRole("navigation", { name: "Changed files" }).getByRole("button", { name: "z.js" }).click();
  expect(await page.locator(":focus b").textContent()).toBe("z.js");
  await expectUsable(page, "the result");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize(PHONE);
  await expectUsable(page, "the result, dark and on a phone");

  await field(page, "Changes of").selectOption("leak");
  await shown(region(page, "Changes"), /^1 file$/);
  await press(page, "Waive");
  await press(page, "Set it aside");
  await shown(page, "Waived by the user");
});

browserTest("a read-only team's answers are shown in full", async () => {
  const p = await project({
    config: { verify: "off" },
    script: (request) => steps(request, submit(`${"A long answer. ".repeat(500)}The end.`)),
  });
  await p.runTeam({ tasks: [{ title: "What does it do?" }], options: { readOnly: true } });
  await shown(region(await visit(p.app, "#team=t&view=result"), "Answers"), "The end.");
});

browserTest("comments on lines go back as one review, and an approval's comment reaches the report", async () => {
  const p = await project({
    config: { verify: "off" },
    script(request) {
      const code = request.text.includes("This subtracts") ? sum.replace("-", "+") : sum;
      return steps(request, writeFile("sum.js", code), submit());
    },
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "Sum", review: "person" }] });
  const running = p.run("t", { stay: true });
  await p.until(({ asks }) => asks[0]);
  const page = await visit(p.app, "#team=t&task=a&tab=diff");
  await button(page, "Comment on line 1").focus();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.locator("textarea:focus").fill("This subtracts");
  await press(page, "Comment on line 1");
  await field(page, "Your comment on sum.js:1").fill("Name it add");
  await page.reload();
  await shown(page, "2 line comments to send");
  await field(page, "Your comment on sum.js:2").waitFor();
  await expectUsable(page, "a review");
  await press(page, "Send back");
  await p.until(({ asks, tasks }) => tasks[0].attempts === 2 && asks[0]);
  const { comments } = await p.call("task.show", { id: "a" });
  expect(comments).toMatchObject([
    { text: expect.stringMatching(/This subtracts.*> 2 \| +return a - b.*Name it add/s) },
  ]);

  await page.getByLabel("since the last review").check();
  await shown(page, "return a + b");
  expect(await page.locator(".line.added").count()).toBe(1);
  await field(page, "Comments").fill("Overflow is not handled");
  await press(page, "Approve");
  await running;
  await press(page, "Close");
  await follow(page, "Result");
  await shown(region(page, "Risks"), "Overflow is not handled");

  await press(page, "Comment on line 2");
  await field(page, "Your comment on sum.js:2").fill("Handle it now");
  await press(page, "Send review");
  await shown(page, "Sent to task");
  const { body } = await p.call("task.show", { id: (await p.call("task.list", {}))[1].id });
  expect(body).toMatch(/Handle it now.*> 2 \| +return a \+ b/s);
});

browserTest("work that changes while its diff is open is not approved unseen", async () => {
  const p = await project({
    config: { verify: "off" },
    script: (request) =>
      steps(request, writeFile("a.txt", request.text.includes("Once more") ? "second\n" : "first\n"), submit()),
  });
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "A", review: "person" }] });
  const running = p.run("t", { stay: true });
  const first = await p.until(({ asks }) => asks[0]?.id);
  const page = await visit(p.app, "#team=t&task=a&tab=diff");
  await shown(page, "+first");
  await field(page, "Comments").fill("Fine by me");
  await p.call("ask.deny", { id: first, text: "Once more" });
  const second = page.getByRole("article", { name: `Ask ${await p.until(({ asks }) => asks[0]?.id)}` });
  await shown(page, "The work has changed since you opened this");
  await press(second, "Approve");
  await shown(page, "Nothing was approved");
  await press(page, "Show the latest");
  await shown(page, "+second");
  await press(second, "Approve");
  await running;
  expect((await p.call("team.report", {})).risks.join()).toContain("Fine by me");
});

browserTest("a result that grows while its diff is open is not merged unseen", async () => {
  const p = await project();
  await p.runTeam({ tasks: [{ title: "A", run: "echo first > a.txt" }] });
  const page = await visit(p.app, "#team=t&view=result");
  await shown(page, "+first");
  await p.call("task.add", { title: "B", run: "echo second > b.txt" });
  await p.run("t");
  await shown(page, "The work has changed since you opened this");
  await press(page, "Merge");
  await press(page, "Merge it");
  await shown(page, "nothing was merged");
  await press(page, "Close");
  await press(page, "Show the latest");
  await shown(page, "+second");
  await press(page, "Merge");
  await press(page, "Merge it");
  await shown(page, "Merged into main");
  expect(git(p.repo, "show", "HEAD:b.txt")).toBe("second");
});

browserTest("a race's attempts stand side by side, and the chosen one lands", async () => {
  const p = await project({
    config: { check: "true", verify: "off" },
    files: { ...profileFile("plain", "model: local/plain"), ...profileFile("fine", "model: local/fine") },
    script: (request) =>
      about(request).task ? steps(request, shell(`echo by ${request.model} > a.txt`), submit()) : say("Done."),
  });
  const tasks = [{ id: "a", title: "A", race: ["plain", "fine"], review: "person" }];
  await p.call("team.create", { name: "t", standing: true, tasks });
  await up(p);
  await p.until(({ asks }) => asks[0]);
  const page = await visit(p.app, "#team=t&task=a&tab=compare");
  const [plain, fine] = ["+by plain", "+by fine"].map((hasText) => page.locator(".changes").filter({ hasText }));
  expect((await plain.boundingBox())?.y).toBe((await fine.boundingBox())?.y);
  await expectUsable(page, "a race");
  await press(fine, "Approve this one");
  await p.until(({ tasks }) => tasks[0].status === "done");
  expect(p.landed("a.txt")).toBe("by fine");
});

browserTest("large text files are folded, and the others are shown", async () => {
  const p = await project();
  const lines = (bytes: number, file: string) => `yes ${"row ".repeat(50)} | head -c ${bytes} > ${file}`;
  const run = `${lines(2e6, "large.txt")}; ${lines(130e6, "huge.txt")}; echo '// TODO small' > small.js`;
  await p.runTeam({ tasks: [{ id: "a", title: "A", run }] });
  const page = await visit(p.app, "#team=t&view=result");
  await shown(page, "+// TODO small");
  await shown(region(page, "Verification"), "small.js");
  await shown(page, "This file of 130 MB is folded");
  await shown(page, "This file of 2 MB is folded");
  await press(page, "Show it");
  await shown(page, "+row row");
});
