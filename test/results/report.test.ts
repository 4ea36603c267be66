import { join } from "node:path";
import { expect, test } from "vitest";
import { reportHtml } from "../../src/faces/html/report.ts";
import { reportMarkdown } from "../../src/views/report-markdown.ts";
import { call, say, steps, writeFile } from "../support/model-reply.ts";
import { about } from "../support/project.ts";
import { scratch } from "../support/repo.ts";
import { setUp } from "./support.ts";

const attack = `"><script>alert(1)</script>`;

test("the report takes its facts from the board and git, and agents' words stay text", async () => {
  const once = join(scratch(), "once");
  const p = await setUp({
    files: { "test/a.test.js": "a\n", "test/b.test.js": "b\n" },
    config: { check: `test ! -e code.txt || test -e ${once} || { touch ${once}; false; }` },
    script(request) {
      if (request.tools.includes("verdict_submit"))
        return steps(
          request,
          call("verdict_submit", {
            summary: `All is well. ${attack}\n## Verification`,
            risks: [attack],
            criteria: [{ id: "goal", met: true, evidence: `${attack}\n## Verification` }],
          }),
        );
      return steps(request, writeFile("code.txt", "code\n"), call("task_submit", { summary: attack }));
    },
  });
  const status = await p.runTeam({
    goal: attack,
    tasks: [
      { id: "constructor", title: attack },
      {
        id: "tests",
        title: "Weaken",
        run: "rm test/a.test.js; echo > test/b.test.js",
        check: "true",
        after: ["constructor"],
      },
      { id: "red", title: "Red", run: "echo red > red.txt", check: "false", attempts: 1, after: ["tests"] },
      { id: "<script>", title: "Never", run: "true", after: ["red"] },
    ],
  });

  const report = await p.call("team.report", {});
  expect(report.verification).toMatchObject({
    text: expect.stringContaining(`passed on the result's last commit, ${status.tip?.slice(0, 12)}`),
    flaky: [{ tasks: ["constructor"] }],
    taskChecks: [{ task: "tests" }],
    deletedTests: ["test/a.test.js"],
    editedTests: ["test/b.test.js"],
  });
  expect(report.outputs.at(-1)).toMatchObject({ id: "tests", commit: status.tip });
  expect(report.missing).toMatchObject([
    { id: "red", status: "failed", work: expect.stringContaining("/work/task/red/") },
    { id: "<script>", reason: 'its prerequisite "red" failed', work: null },
  ]);
  const markdown = reportMarkdown(report);
  expect(markdown.match(/^## .*/gm)?.join()).toBe(
    "## Criteria,## Summary,## Outputs,## Verification,## Risks,## Missing,## Cost,## Next",
  );
  expect(markdown).toMatch(/All is well.*Flaky: .*Tests deleted: test\/a.*\$0\.0\d, for .*teamwright merge --team t/s);
  expect(await p.call("team.diff", { task: "constructor" })).toMatchObject({
    landed: true,
    diff: expect.stringMatching(/\+code\n$/),
  });

  const timeline = await p.call("team.timeline", {});
  const spans = (kind: string) => timeline.spans.filter((span) => span.kind === kind);
  expect(timeline.criticalPath).toEqual(["constructor", "tests", "red", "<script>"]);
  expect(spans("command")).toMatchObject([
    { label: "tests", outcome: "done" },
    { label: "red", outcome: "failed" },
  ]);
  expect(spans("turn")[0]).toMatchObject({ lane: spans("attempt")[0]?.lane, tasks: ["constructor"] });
  expect(spans("check").map(({ outcome }) => outcome)).toEqual(expect.arrayContaining(["flaky", "passed", "failed"]));
  expect(spans("landing").flatMap(({ tasks }) => tasks)).toEqual(["constructor", "tests"]);
  expect(timeline.spans.filter(({ start, end }) => end === null || end < start)).toEqual([]);

  const page = reportHtml(report, timeline);
  expect(page).toContain("&quot;&gt;&lt;script&gt;alert(1)&lt;/script&gt;");
  expect(page).toMatch(/<h2>Criteria<.*Accepted: 1 of 1 met.*data-is="met".*No command backs.*<h2>Summary</s);
  expect(page).not.toMatch(/<script|https?:/);
  expect(page.match(/class="link critical"/g)).toHaveLength(3);
});

test("a read-only team's answers come in full, and a cost that is not known is said to be", async () => {
  const answer = `${"A long answer. ".repeat(1_000)}The end.`;
  const p = await setUp({
    script: (request) =>
      about(request).task ? steps(request, call("task_submit", { summary: answer })) : say("Done."),
  });
  const local = { api: "openai-chat", baseUrl: `${p.model.url}/v1`, apiKeyEnv: "LOCAL_KEY" };
  p.commit({ "teamwright.yaml": JSON.stringify({ agent: "builtin", model: "local/coder", providers: { local } }) });
  await p.runTeam({ tasks: [{ title: "What does it do?" }], options: { readOnly: true } });
  const markdown = reportMarkdown(await p.call("team.report", {}));
  expect(markdown).toContain(`### What does it do?\n\n${answer}`);
  expect(markdown).toMatch(/Nothing was verified.*The cost is unknown/s);
  expect(markdown).not.toMatch(/\$0|teamwright merge/);
});
