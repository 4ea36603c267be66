import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { call, type ModelRequest, type Reply, shell, startModel, together } from "../test/support/model.ts";
import { about } from "../test/support/project.ts";
import { type Row, shown, timed, times } from "./figures.ts";
import { deep, type Graph, random, wide } from "./graphs.ts";
import { lowerBound, plainQueue, type Workload } from "./plain-queue.ts";
import { builtinAt, Project } from "./project.ts";

const STEP_S = 30;
const SETUP = "sleep 2";
const CHECK = `sleep ${STEP_S}`;
/** The runs mostly sleep, so they share the machine. They start this far apart, so that their busy moments seldom meet. */
const STAGGER_MS = 7_000;

const evenly = (graph: Graph, workers: number): Workload => ({ graph, workers, seconds: graph.map(() => STEP_S) });

/** For each, some schedule meets the bound. The longest comes first. */
const workloads: [name: string, workload: Workload][] = [
  ["a random graph of 24, 4 workers", evenly(random(24, 0.12, 2_026), 4)],
  ["a chain of 4", evenly(deep(0, 4), 3)],
  ["6 tasks of 20 to 40 s, 6 workers", { graph: wide(6), workers: 6, seconds: [20, 24, 28, 32, 36, 40] }],
  ["one task", evenly(wide(1), 3)],
];

export async function slow(): Promise<Row[]> {
  const runs = [...workloads.map((named) => () => wallTime(...named)), oneBad, secondTeam];
  const settled = await Promise.allSettled(runs.map((run, n) => delay(n * STAGGER_MS).then(run)));
  return settled.map((one) => (one.status === "fulfilled" ? one.value : assert.fail(one.reason)));
}

async function wallTime(name: string, workload: Workload): Promise<Row> {
  await using stack = new AsyncDisposableStack();
  const project = await projectFor(stack, workload);
  const tasks = tasksOf(workload);
  const ms = await timed(() => project.runPlan({ workers: workload.workers, setup: SETUP, check: CHECK, tasks }).ended);
  await project.mustHaveLanded(tasks.map(({ id }) => id));
  const bound = lowerBound(workload) + STEP_S;
  const ratio = ms / 1_000 / bound;
  assert(ratio >= 1, "The run was shorter than its work.");
  return {
    measure: `Wall time ÷ lower bound, with checks of ${STEP_S} s: ${name}`,
    target: "≤ 1.15",
    figure: `${shown(ratio, 3)} (${shown(ms / 1_000, 1)} s)`,
    beside: `a plain queue, simulated at no cost: ${shown(Math.max(...plainQueue(workload, STEP_S)) / bound, 2)}`,
    met: ratio <= 1.15,
  };
}

async function oneBad(): Promise<Row> {
  await using stack = new AsyncDisposableStack();
  const [workload, bad] = [evenly(wide(8), 8), "t4"];
  const project = await projectFor(stack, workload);
  const tasks = tasksOf(workload);
  // The failure names no file, so nothing points at the culprit.
  const plan = { workers: 8, setup: SETUP, check: `${CHECK} && test ! -e ${bad}.txt`, tasks };
  await project.runPlan(plan, 1, ["--check-workers", "4"]).ended;
  await project.mustHaveLanded(tasks.map(({ id }) => id).filter((id) => id !== bad));
  const arrivals = (await project.events("task.moved")).filter(({ to }) => to === "landing").map(({ at }) => at);
  const landings = (await project.events("task.landed")).map(({ at }) => at);
  const checks = (Math.max(...landings) - Math.min(...arrivals)) / 1_000 / STEP_S;
  return {
    measure: "One bad among 8 that arrive together, with `--check-workers 4`: until the 7 others have landed",
    target: "≤ 3 checks' time",
    figure: shown(checks, 2),
    beside: `a plain queue: ${tasks.length}`,
    met: checks <= 3,
  };
}

async function secondTeam(): Promise<Row> {
  await using project = await Project.with();
  const plan = { setup: SETUP, check: CHECK, tasks: [{ id: "a", title: "a", run: "echo > a.txt" }] };
  async function run(team: string): Promise<{ checks: number; said: string }> {
    project.team = team;
    const ms = await timed(() => project.runPlan(plan).ended);
    await project.mustHaveLanded(["a"]);
    const ended = await project.events("check.ended");
    const checks = ended.filter(({ command, tasks }) => command === CHECK && tasks.length === 0).length;
    return { checks, said: `${checks}, in a run of ${shown(ms / 1_000, 1)} s` };
  }
  const [first, second] = [await run("first"), await run("second")];
  return {
    measure: "Checks of the base for a second team on the same commit, with one command",
    target: "0",
    figure: second.said,
    beside: `the first team: ${first.said}`,
    met: second.checks === 0,
  };
}

function tasksOf({ graph }: Workload): { id: string; title: string; after: string[]; attempts: number }[] {
  return times(graph.length, (n) => ({
    id: `t${n}`,
    title: `Task ${n}`,
    after: (graph[n] ?? []).map((one) => `t${one}`),
    attempts: 1,
  }));
}

/** A project whose model thinks for the length of a task, and then writes the task's file. */
async function projectFor(stack: AsyncDisposableStack, { graph, seconds }: Workload): Promise<Project> {
  async function script(request: ModelRequest): Promise<Reply> {
    const { task } = about(request);
    const criteria = [{ id: "goal", met: true, evidence: "Each file is there." }];
    if (!task) return call("verdict_submit", { summary: "All are written.", criteria });
    const n = Number(task.slice(1));
    await delay(1_000 * (seconds[n] ?? 0));
    // It writes nothing unless it has started from its prerequisites' files.
    const steps = [...(graph[n] ?? []).map((one) => `test -e t${one}.txt`), `echo ${n} > ${task}.txt`];
    return together(shell(steps.join(" && ")), call("task_submit", { summary: "Written." }));
  }
  const model = stack.adopt(await startModel(script), (model) => model.close());
  return stack.use(await Project.with(builtinAt(model.url)));
}
