import assert from "node:assert/strict";
import { median, type Row, shown, timed } from "./figures.ts";
import { layeredTasks } from "./graphs.ts";
import { Project, startNode } from "./project.ts";

const TASKS = 10_000;
const ROUNDS = 21;

/** The three take turns, so that whatever else the machine does weighs on each alike. */
export async function commands(): Promise<Row[]> {
  await using project = await Project.with();
  const { call } = project.app;
  await call("team.create", { name: "t", tasks: layeredTasks(TASKS) });
  await call("member.spawn", { name: "ada" });
  const [bare, add, send]: [number[], number[], number[]] = [[], [], []];
  for (let n = 0; n < ROUNDS; n++) {
    bare.push(await timed(() => startNode(["-e", "0"], { cwd: project.repo, env: project.env }).ended));
    add.push(await timed(() => project.start(["task", "add", `New ${n}`]).ended));
    send.push(await timed(() => project.start(["send", "ada", `Hello ${n}`]).ended));
  }
  assert.equal((await call("team.status", {})).tasks.length, TASKS + ROUNDS);
  assert.equal((await call("mail.list", {})).length, ROUNDS);
  const row = (command: string, ms: number[]): Row => ({
    measure: `\`${command}\` at ${shown(TASKS)} tasks`,
    target: "≤ 4 × `node -e 0`",
    figure: `${shown(median(ms) / median(bare), 1)} × (${shown(median(ms))} ms)`,
    beside: `\`node -e 0\`: ${shown(median(bare))} ms`,
    met: median(ms) <= 4 * median(bare),
  });
  return [row("task add", add), row("send", send)];
}
