import { createHash } from "node:crypto";
import { stringify } from "yaml";
import { messageOf, type Problem } from "../model/errors.ts";
import { findGraphFault, type GraphContext } from "../model/graph.ts";
import { limits } from "../model/limits.ts";
import { nameKey, slug } from "../model/names.ts";
import { type Plan, type TaskSpec, taskSpec } from "../model/plan.ts";
import { PERSON } from "../model/rights.ts";
import { parseTime } from "../model/time.ts";
import { conform } from "./conform.ts";
import type { FileFinder } from "./foreach.ts";
import { fileFinder, fillCommand, placeholder } from "./foreach.ts";
import { planSchema } from "./schema.ts";
import { fault, type Path, readText } from "./source.ts";
import { parseSource } from "./yaml.ts";

type Written = TaskSpec & { id: string; foreach?: string[] };
type Fault = (path: Path, message: string) => Problem;

/** Makes errors for the task that was written at `index`. */
type FaultIn = (index: number) => Fault;

interface PlanContext extends Omit<GraphContext, "existing"> {
  root: string;
  /** The commit that the team starts from, unless it gets the folder's files as they are. */
  base?: string | undefined;
}

/** Reads a plan file, in YAML or JSON. Each task of the result has an id, and none has `foreach`. */
export async function loadPlan(file: string, { root, base, profiles, readers }: PlanContext): Promise<Plan> {
  const source = parseSource(file, await readText(file));
  const { $schema: _schema, tasks: typed, ...settings } = conform(source, planSchema, { name: "the plan" });
  const ids = (settings.accept ?? []).map((spec) => (typeof spec === "string" ? undefined : spec.id));
  const twin = ids.findIndex((id, index) => id !== undefined && ids.indexOf(id) !== index);
  if (twin >= 0) throw fault(source, ["accept", twin, "id"], `two criteria have the id "${ids[twin]}". Rename one.`);
  const faultIn: FaultIn = (index) => (path, message) => fault(source, ["tasks", index, ...path], message);

  const freeId = idMaker(typed.flatMap(({ id }) => id ?? []));
  const names = new Map([...profiles, PERSON].map((name) => [nameKey(name), name]));
  const written = typed.map((task, index) => {
    const id = task.id ?? freeId(slug(task.title.replace(placeholder, ""), "task"));
    return normalised({ ...task, id }, names, faultIn(index));
  });
  // A prerequisite may name an id that `foreach` makes, so prerequisites are checked only after the expansion.
  const unlinked = written.map(({ after: _after, ...task }) => task);
  const early = findGraphFault(unlinked, { existing: new Set(), profiles, readers });
  if (early) throw fault(source, ["tasks", ...early.path], early.message);

  const expanded = await expandAll(written, fileFinder(root, base), faultIn);
  const tasks = linkGroups(expanded, faultIn);
  const wrong = findGraphFault(tasks, { existing: new Set(), profiles });
  if (!wrong) return { ...settings, tasks };
  // The fault is in an expanded task, and the message must name the line of the task that was written.
  const [index, field = "id", position] = wrong.path;
  const { task, origin = 0 } = expanded[Number(index)] ?? {};
  const named = tasks[Number(index)]?.after?.[Number(position)];
  throw faultIn(origin)([field, task?.after?.indexOf(named ?? "") ?? -1], wrong.message);
}

/** A task after the expansion. `origin` is the index of the written one, and `group` that one's id if it has `foreach`. */
interface Expanded {
  task: Written;
  origin: number;
  group?: string | undefined;
}

async function expandAll(written: Written[], find: FileFinder, faultIn: FaultIn): Promise<Expanded[]> {
  const expanded: Expanded[] = [];
  const limit = `${limits.planTasks} tasks or ${limits.planLength / 2 ** 20} MiB`;
  let length = 0;
  for (const [origin, { foreach, ...task }] of written.entries()) {
    const refuse = faultIn(origin);
    const files = foreach && (await matchedFiles(task, foreach, find, refuse));
    length += JSON.stringify(task).length * (files?.length ?? 1);
    if (expanded.length + (files?.length ?? 1) > limits.planTasks || length > limits.planLength)
      throw refuse(["foreach"], `the plan grows past ${limit} here. Narrow "foreach".`);
    for (const one of files ? expand(task, files, refuse) : [task])
      expanded.push({ task: one, origin, group: files && task.id });
  }
  return expanded;
}

/** Makes a task that comes after a `foreach` come after each task of that group. */
function linkGroups(expanded: Expanded[], faultIn: FaultIn): TaskSpec[] {
  const groups = Map.groupBy(expanded, ({ group }) => group);
  let links = 0;
  return expanded.map(({ task, origin }) => {
    if (!task.after) return task;
    const after = [...new Set(task.after)].flatMap((id) => groups.get(id)?.map(({ task }) => task.id) ?? id);
    links += after.length;
    if (links <= limits.planLinks) return { ...task, after: [...new Set(after)] };
    const way = "Put one task between the two groups.";
    throw faultIn(origin)(["after"], `the plan has more than ${limits.planLinks} prerequisites. ${way}`);
  });
}

/** A plan as YAML, which `loadPlan` reads back as it was. */
export function formatPlan({ goal, notes, accept, check, setup, workers, tasks }: Plan): string {
  const keys = Object.keys(taskSpec.shape) as (keyof TaskSpec)[];
  const ordered = tasks.map((task) => Object.fromEntries(keys.map((key) => [key, task[key]])));
  const plan = { goal, notes, accept, check, setup, workers, tasks: ordered };
  return stringify(plan, { lineWidth: 0, aliasDuplicateObjects: false });
}

/** Gives `name`, then `name-2`, `name-3`…, and none that is `taken`. */
function idMaker(taken: string[]): (name: string) => string {
  const used = new Set(taken);
  const counts = new Map<string, number>();
  return (name) => {
    let count = counts.get(name) ?? 1;
    let id = name;
    while (used.has(id)) id = `${name}-${++count}`;
    counts.set(name, count);
    used.add(id);
    return id;
  };
}

/** Spells names and keywords as they are known, and checks the time. */
function normalised(task: Written, names: Map<string, string>, refuse: Fault): Written {
  for (const key of ["profile", "review"] as const) {
    const typed = task[key];
    if (typed !== undefined) task[key] = names.get(nameKey(typed.trim())) ?? typed;
  }
  if (task.workspace && /^(repository|scratch)$/i.test(task.workspace)) task.workspace = task.workspace.toLowerCase();
  try {
    if (task.at !== undefined) parseTime(task.at, Date.now());
  } catch (error) {
    throw refuse(["at"], messageOf(error));
  }
  return task;
}

async function matchedFiles(task: Written, globs: string[], find: FileFinder, refuse: Fault): Promise<string[]> {
  const refusal = (message: string): Problem => refuse(["foreach"], message);
  if (globs.some((glob) => /^!?[/~]|(^|\/)\.\.(\/|$)|^!$/.test(glob)))
    throw refusal('"foreach" reaches outside the repository. Give a glob that starts at its root.');
  if ([task.title, task.body, task.run].every((text = "") => text.search(placeholder) < 0))
    throw refusal('every task of this "foreach" would be the same. Put {file} in its title, body or command.');
  const files = await find(globs);
  if (files.length > 0) return files;
  const rule = "Globs start at the repository's root, and skip what is ignored or not committed.";
  throw refusal(`"${globs.join(", ")}" matches no file. ${rule}`);
}

function expand(task: Written, files: string[], refuse: Fault): Written[] {
  const freeId = idMaker([]);
  return files.map((file) => {
    const word = idWord(file);
    const fill = (text: string, value = file): string => text.replace(placeholder, () => value);
    const id = task.id.includes("{file}") ? fill(task.id, word) : `${task.id}-${word}`;
    if (id.length > limits.idLength - 10) throw refuse(["id"], `the id is too long to take "${word}". Shorten it.`);
    const copy = { ...task, id: freeId(id), title: fill(task.title).slice(0, limits.titleLength) };
    if (task.body) copy.body = fill(task.body);
    if (task.touches) copy.touches = task.touches.map((glob) => fill(glob));
    if (task.after) copy.after = task.after.map((other) => fill(other, word));
    for (const key of ["run", "check"] as const) {
      const command = task[key] && fillCommand(task[key], file);
      const way = "Move the command to a script, and pass it {file}.";
      if (command === null)
        throw refuse([key], `${JSON.stringify(file)} cannot be quoted safely in this command. ${way}`);
      if (command) copy[key] = command;
    }
    return copy;
  });
}

/** A path as part of an id. Of a long one, the end is kept, after a hash of the whole. */
function idWord(file: string): string {
  const word = [...file.replace(/[^\p{L}\p{M}\p{N}._]+/gu, "-").replace(/^-/, "")];
  if (word.length <= 80) return word.join("");
  return `${createHash("sha256").update(file).digest("hex").slice(0, 8)}-${word.slice(-70).join("")}`;
}
