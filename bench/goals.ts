import assert from "node:assert/strict";
import { call, type ModelRequest, type Reply, shell, startModel, steps, together } from "../test/support/model.ts";
import { about } from "../test/support/project.ts";
import { git } from "../test/support/repo.ts";
import { type Row, shown, times } from "./figures.ts";
import { builtinAt, Project } from "./project.ts";

// What a whole goal sends to a model, beside one agent that makes the same edits.

type Count = (text: string) => number;

/** Every agent program has tools like these of its own. */
export const fileTools = ["read", "write", "edit", "bash"];
/** Providers cache no shorter prefix. */
const SHORTEST_CACHED = 1_024;
const CHECK = "for file in src/*.js; do node --check $file || exit 1; done";
const common = ["src/records.js", "src/format.js"];
const modules = times(8, (n) => `report${n}`);

/** About a thousand tokens of code. */
function source(name: string): string {
  const functions = times(16, (n) =>
    [
      `/** The total of column ${n} of the ${name} rows, without those that were cancelled. */`,
      `function total${n}(rows) {`,
      "  const kept = rows.filter((row) => !row.cancelled);",
      `  return kept.reduce((sum, row) => sum + row.amounts[${n}], 0);`,
      "}\n",
    ].join("\n"),
  );
  return `${functions.join("\n")}\nmodule.exports = { total0 };\n`;
}

const read = (paths: string[]): Reply => together(...paths.map((path) => call("read", { path })));
const explore = (ids: string[]): Reply[] => [shell("git ls-files"), read([...common, ...ids.map(fileOf)])];

function fileOf(id: string): string {
  return `src/${id}.js`;
}

function editAndCheck(id: string): Reply[] {
  const added = 'function toCsv(rows) {\n  return rows.map((row) => row.amounts.join(",")).join("\\n");\n}\n';
  const edit = { oldText: "module.exports = { total0 };", newText: `${added}\nmodule.exports = { total0, toCsv };` };
  return [call("edit", { path: fileOf(id), edits: [edit] }), shell(CHECK)];
}

function planFor(ids: string[]): Reply {
  return call("plan_submit", {
    rationale: "Each report is a module of its own, so each is one task.",
    notes: "A row is { amounts: number[], cancelled: boolean }. Modules are CommonJS, and export at their end.",
    accept: ["Each report exports toCsv, which gives one line for each row"],
    tasks: ids.map((id) => ({
      id,
      title: `Add CSV export to ${id}`,
      body: `Add toCsv(rows) to ${fileOf(id)}, and export it. It gives one line for each row, with commas between the amounts.`,
      touches: [fileOf(id)],
    })),
  });
}

function replyTo(request: ModelRequest, ids: string[]): Reply {
  const { task = "" } = about(request);
  const submit = call("task_submit", { summary: "Added toCsv. The check passes." });
  if (request.tools.includes("plan_submit")) return steps(request, ...explore(ids), planFor(ids));
  if (request.tools.includes("verdict_submit")) {
    const criteria = [
      {
        id: request.prompt.includes("one line for each row") ? "1" : "goal",
        met: true,
        evidence: "The diff adds and exports it in each module.",
      },
    ];
    return steps(request, shell(CHECK), call("verdict_submit", { summary: "Each report exports CSV.", criteria }));
  }
  if (task === "alone") return steps(request, ...explore(ids), ...ids.flatMap(editAndCheck), submit);
  if (task === "batched") {
    const edits = together(...ids.flatMap((id) => editAndCheck(id).slice(0, 1)));
    return steps(request, ...explore(ids), edits, shell(CHECK), submit);
  }
  // A worker reads the file that it is to edit, unless its conversation holds that already.
  const hasRead = request.messages.some(({ content }) => JSON.stringify(content ?? "").includes(`the ${task} rows`));
  const readFirst = !hasRead || request.results[0]?.name === "read";
  return steps(request, ...(readFirst ? [read([fileOf(task)])] : []), ...editAndCheck(task), submit);
}

/** The requests that it takes to edit `ids`, as a team's goal or as one task: file by file, or all in one reply. */
async function requestsFor(ids: string[], how: "goal" | "alone" | "batched"): Promise<ModelRequest[]> {
  await using stack = new AsyncDisposableStack();
  const model = stack.adopt(await startModel((request) => replyTo(request, ids)), (model) => model.close());
  const files = Object.fromEntries(
    [...common, ...modules.map(fileOf)].map((path) => [path, source(path.slice(4, -3))]),
  );
  const project = stack.use(await Project.with({ ...builtinAt(model.url), ...files }));
  const goal = `Add CSV export to ${ids.join(", ")}`;
  const run =
    how === "goal"
      ? project.start(["run", goal, "--check", CHECK])
      : project.runPlan({ check: CHECK, tasks: [{ id: how, title: goal }] });
  await run.ended;
  assert.deepEqual(git(project.repo, "diff", "--name-only", "main", "teamwright/t").split("\n"), ids.map(fileOf));
  if (how === "goal") return model.requests;
  // What is left is an agent with its own four tools, and nothing of Teamwright's.
  return model.requests
    .filter((request) => about(request).task === how)
    .map((request) => ({
      ...request,
      system: "",
      toolDefinitions: request.toolDefinitions.filter(({ name }) => fileTools.includes(name)),
    }));
}

export function toolTokens(tools: ModelRequest["toolDefinitions"], count: Count): number {
  return count(toolsAsText(tools));
}

function toolsAsText(tools: ModelRequest["toolDefinitions"]): string {
  return JSON.stringify(tools.map(({ name, description, parameters }) => ({ name, description, parameters })));
}

/** The parts of a request, in the order in which a provider caches them. */
function partsOf({ toolDefinitions, system, messages }: ModelRequest): string[] {
  const said = messages.map(({ content, tool_calls: calls = [] }) =>
    [content ?? "", ...calls.flatMap((one) => [one.function.name, one.function.arguments])].join(" "),
  );
  return [toolsAsText(toolDefinitions), system, ...said];
}

/** A request's cacheable tokens are those of the first parts that an earlier request began with too. */
function describe(requests: ModelRequest[], count: Count): string {
  const seen = new Set<string>();
  let [sent, cacheable] = [0, 0];
  for (const request of requests) {
    let [prefix, tokens, known] = ["", 0, 0];
    for (const part of partsOf(request)) {
      prefix += `${part}\0`;
      tokens += count(part);
      if (seen.has(prefix)) known = tokens;
      seen.add(prefix);
    }
    sent += tokens;
    if (known >= SHORTEST_CACHED) cacheable += known;
  }
  return `${shown(sent)} in ${requests.length} requests, ${shown((100 * cacheable) / sent)}% cacheable`;
}

export async function wholeGoals(count: Count): Promise<Row[]> {
  const rows: Row[] = [];
  for (const size of [1, 4, 8]) {
    const ids = modules.slice(0, size);
    const team = describe(await requestsFor(ids, "goal"), count);
    const alone = describe(await requestsFor(ids, "alone"), count);
    const batched = size > 1 && describe(await requestsFor(ids, "batched"), count);
    rows.push({
      measure: `Tokens sent for a whole goal of ${size === 1 ? "1 task" : `${size} tasks`}`,
      target: "",
      figure: team,
      beside: `one agent: ${alone}${batched ? `. With all edits in one reply: ${batched}` : ""}`,
      met: null,
    });
  }
  return rows;
}
