import assert from "node:assert/strict";
import { call, type ModelRequest, type Reply, startModel, steps, writeFile } from "../test/support/model.ts";
import { about } from "../test/support/project.ts";
import { type Row, shown, times } from "./figures.ts";
import { fileTools, toolTokens, wholeGoals } from "./goals.ts";
import { builtinAt, Project } from "./project.ts";
import { loadTokenizer } from "./tokenizer.ts";

const ids = times(8, (n) => `t${n}`);

function script(request: ModelRequest): Reply {
  const { role, task } = about(request);
  const tasks = ids.map((id) => ({ id, title: `Write ${id}.txt`, body: `Write the file ${id}.txt.` }));
  if (role === "planner") return steps(request, call("plan_submit", { rationale: "A file each.", tasks }));
  if (!task)
    return steps(
      request,
      call("verdict_submit", {
        summary: "All are written.",
        criteria: [{ id: "goal", met: true, evidence: "Each file is there." }],
      }),
    );
  return steps(request, writeFile(`${task}.txt`, task), call("task_submit", { summary: "Written." }));
}

/** A goal from its plan to its verdict, with the built-in agent, as the model sees it. */
export async function tokens(): Promise<Row[]> {
  const { countTokens } = loadTokenizer();
  await using stack = new AsyncDisposableStack();
  const model = stack.adopt(await startModel(script), (model) => model.close());
  const project = stack.use(await Project.with(builtinAt(model.url)));
  await project.start(["run", "Write the files"]).ended;
  await project.mustHaveLanded(ids);

  const turns = model.requests.filter(({ step }) => step === 0);
  const firsts = turns.filter((request) => ids.includes(about(request).task ?? ""));
  const [first] = firsts;
  assert(first && firsts.length === ids.length, "Not every task had one first request.");
  const prefixes = new Set(firsts.map(({ system, raw }) => system + JSON.stringify(raw.tools)));
  const definitions = first.toolDefinitions;
  const added = definitions.filter(({ name }) => !fileTools.includes(name));
  const count = (tools: typeof added): number => countTokens(first.system) + toolTokens(tools, countTokens);
  return [
    {
      measure: "Tokens added to a worker's first request",
      target: "≤ 1,500, the same bytes for each task",
      figure: `${shown(count(added))}, in ${prefixes.size === 1 ? "the same bytes" : `${prefixes.size} variants`}`,
      beside: `with the built-in agent's file and shell tools: ${shown(count(definitions))}`,
      met: count(added) <= 1_500 && prefixes.size === 1,
    },
    {
      measure: `Turns for a goal of ${ids.length} tasks, with its plan and verdict`,
      target: `≤ ${ids.length + 2}`,
      figure: `${turns.length}`,
      beside: `they made ${model.requests.length} requests`,
      met: turns.length <= ids.length + 2,
    },
    await leadsTools(countTokens),
    ...(await wholeGoals(countTokens)),
  ];
}

async function leadsTools(count: (text: string) => number): Promise<Row> {
  await using stack = new AsyncDisposableStack();
  const finish = (): Reply => call("team_finish", { summary: "There is nothing to do." });
  const leading = (request: ModelRequest): Reply => (about(request).role === "lead" ? finish() : script(request));
  const model = stack.adopt(await startModel(leading), (model) => model.close());
  const project = stack.use(await Project.with(builtinAt(model.url)));
  await project.start(["run", "Look around", "--lead"]).ended;
  const tools = model.requests[0]?.toolDefinitions;
  assert(tools, "The lead made no request.");
  const tokens = toolTokens(tools, count);
  return {
    measure: "Tools in a lead's request, with the built-in agent's four",
    target: "≤ 1,550 tokens",
    figure: `${tools.length}, in ${shown(tokens)} tokens`,
    beside: "",
    met: tokens <= 1_550,
  };
}
