import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shell, steps, writeFile } from "../support/model.ts";
import { about, project } from "../support/project.ts";
import { git } from "../support/repo.ts";
import { goalMet, submit } from "./support.ts";

test("a submission goes back once for an ignored source file, and other ignored files are named on the task", async () => {
  const p = await project({
    files: { ".gitignore": "build/\ndist/\n" },
    config: { permissions: "bypass" },
    script(request) {
      const { task } = about(request);
      if (request.tools.includes("verdict_submit")) return goalMet("Done.");
      const work = shell(`mkdir -p src/build dist; touch src/build/${task}.ts dist/${task}.js ${task}.txt`);
      const answer = task === "adds" ? shell("git add --force src/build/adds.ts") : writeFile("more.txt", "");
      return steps(request, work, submit(), answer, submit());
    },
  });
  const command = { id: "runs", title: "Runs", run: "mkdir -p src/build; touch src/build/runs.ts runs.txt" };
  const tasks = [{ id: "adds", title: "Adds" }, { id: "leaves", title: "Leaves" }, command];
  expect(await p.runTeam({ tasks, options: { workers: 1 } })).toMatchObject({ status: "done" });

  const landed = git(p.repo, "diff", "--name-only", "HEAD", "teamwright/t").split("\n");
  expect(landed).toEqual(["adds.txt", "leaves.txt", "more.txt", "runs.txt", "src/build/adds.ts"]);
  for (const id of ["adds", "leaves"]) {
    const last = p.model.requests.findLast((request) => about(request).task === id);
    expect(JSON.stringify(last.messages)).toContain(`would not land: src/build/${id}.ts.`);
  }
  const named = async (id) => (await p.call("task.show", { id })).comments.map(({ text }) => text.split(/: |\n/)[1]);
  expect(await Promise.all(tasks.map(({ id }) => named(id)))).toEqual([
    ["dist/adds.js"],
    ["src/build/leaves.ts, dist/leaves.js"],
    ["src/build/runs.ts"],
  ]);

  const { kept } = await p.call("team.clean", {});
  expect(kept.filter(({ where }) => existsSync(join(where, "src/build/runs.ts")))).toHaveLength(1);
});
