import assert from "node:assert/strict";
import { globSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Row, times } from "./figures.ts";
import { Project } from "./project.ts";

const SUBMISSIONS = 24;
const BAD = "t13";

export async function checks(): Promise<Row[]> {
  const [clean, mixed] = [await run(null), await run(BAD)];
  const beside = `${SUBMISSIONS + 1}, at one for each and one for the base`;
  return [
    {
      measure: `Checks of 3 s for ${SUBMISSIONS} submissions at once`,
      target: "≤ 6",
      figure: `${clean.checks}`,
      beside,
      met: clean.checks <= 6 && clean.sentBack === 0,
    },
    {
      measure: "The same with one bad",
      target: "≤ 16, and only that one goes back",
      figure: `${mixed.checks}, and ${mixed.sentBack} went back`,
      beside,
      met: mixed.checks <= 16 && mixed.sentBack === 1,
    },
  ];
}

async function run(bad: string | null): Promise<{ checks: number; sentBack: number }> {
  await using project = await Project.with();
  const ids = times(SUBMISSIONS, (n) => `t${n}`);
  // A sandboxed command sees only its own workspace, so each gets its signal there.
  const wait = "until test -e go; do sleep 0.1; done; rm go";
  const tasks = ids.map((id) => ({ id, title: id, run: `echo > ${id}.txt; ${wait}`, attempts: 1 }));
  const check = `sleep 3 && test ! -e ${bad ?? "nothing"}.txt`;
  const { ended } = project.runPlan({ workers: SUBMISSIONS, check, tasks }, bad ? 1 : 0);
  const written = (): string[] =>
    globSync("{.teamwright/teams/t/work,teamwright-workspaces/t}/*/*/*/t*.txt", { cwd: project.home });
  await project.until(async () => written().length === SUBMISSIONS);
  for (const file of written()) writeFileSync(join(project.home, dirname(file), "go"), "");
  await ended;

  await project.mustHaveLanded(ids.filter((id) => id !== bad));
  const ran = await project.events("check.ended");
  assert(ran.length > 1 && ran.every(({ ms }) => ms >= 3_000), "The check did not run.");
  const moves = await project.events("task.moved");
  return { checks: ran.length, sentBack: moves.filter(({ from, to }) => from === "landing" && to !== "done").length };
}
