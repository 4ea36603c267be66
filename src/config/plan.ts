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
import { fileFinder, fillCommand, placeholder } from "./foreach.ts";
import { planSchema } from "./schema.ts";
import { fault, type Path, parseSource, readText } from "./source.ts";

type Written = TaskSpec & { id: string; foreach?: string[] };
type Fault = (path: Path, message: string) => Problem;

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
  const faultIn =
    (index: number): Fault =>
    (path, message) =>
      fault(source, ["tasks", index, ...path], message);

  const freeId = idMaker(typed.flatMap(({ id }) => id ?? []));
  const names = new Map([...profiles, PERSON].map((name) => [nameKey(name), name]));
  const written = typed.map((task, index) => {
    const id = task.id ?? freeId(slug(task.title.replace(placeholder, ""), "task"));
    return tidy({ ...task, id }, names, faultIn(index));
  });
  // An id that `foreach` makes can be named too, so only the prerequisites wait for the second look.
  const early = findGraphFault(
    written.map(({ after: _after, ...task }) => task),
    { existing: new Set(), profiles, readers },
  );
  if (early) throw fault(source, ["tasks", ...early.path], early.message);

  const findFiles = fileFinder(root, base);
  const groups = new Map<string, string[]>();
  const expanded: { task: TaskSpec; origin: number }[] = [];
  let length = 0;
  for (const [origin, { foreach, ...task }] of written.entries()) {
    const refuse = faultIn(origin);
    const files = foreach && (await matchedFiles(task, foreach, findFiles, refuse));
    length += JSON.stringify(task).length * (files?.length ?? 1);
    if (expanded.length + (files?.length ?? 1) > limits.planTasks || length > limits.planLength) {
      throw refuse(
        ["foreach"],
        `the plan grows past ${limits.planTasks} tasks or ${limits.planLength / 2 ** 20} MiB here. Narrow "foreach".`,
      );
    }
    const tasks = files ? expand(task, files, refuse) : [task];
    if (files)
      groups.set(
        task.id,
        tasks.map(({ id }) => id),
      );
    for (const one of tasks) expanded.push({ task: one, origin });
  }

  let links = 0;
  const tasks = expanded.map(({ task, origin }) => {
    if (!task.after) return task;
    const after = [...new Set(task.after)].flatMap((id) => groups.get(id) ?? id);
    links += after.length;
    if (links <= limits.planLinks) return { ...task, after: [...new Set(after)] };
    throw faultIn(origin)(
      ["after"],
      `the plan has more than ${limits.planLinks} prerequisites. Put one task between the two groups.`,
    );
  });
  const wrong = findGraphFault(tasks, { existing: new Set(), profiles });
  if (!wrong) return { ...settings, tasks };
  const [index, field = "id", position] = wrong.path;
  const { task, origin = 0 } = expanded[Number(index)] ?? {};
  const named = tasks[Number(index)]?.after?.[Number(position)];
  throw faultIn(origin)([field, task?.after?.indexOf(named ?? "") ?? -1], wrong.message);
}

/** A plan as YAML, which `loadPlan` reads back as it was. */
export function formatPlan({ goal, notes, accept, check, setup, workers, tasks }: Plan): string {
  const keys = Object.keys(taskSpec.shape) as (keyof TaskSpec)[];
  const ordered = tasks.map((task) => Object.fromEntries(keys.map((key) => [key, task[key]])));
  return stringify(
    { goal, notes, accept, check, setup, workers, tasks: ordered },
    { lineWidth: 0, aliasDuplicateObjects: false },
  );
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

/** Spells names and keywords one way, and checks the time. */
function tidy(task: Written, names: Map<string, string>, refuse: Fault): Written {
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

async function matchedFiles(
  task: Written,
  globs: string[],
  find: (globs: string[]) => Promise<string[]>,
  refuse: Fault,
): Promise<string[]> {
  if (globs.some((glob) => /^!?[/~]|(^|\/)\.\.(\/|$)|^!$/.test(glob))) {
    throw refuse(["foreach"], '"foreach" reaches outside the repository. Give a glob that starts at its root.');
  }
  if ([task.title, task.body, task.run].every((text = "") => text.search(placeholder) < 0)) {
    throw refuse(
      ["foreach"],
      'every task of this "foreach" would be the same. Put {file} in its title, body or command.',
    );
  }
  const files = await find(globs);
  if (files.length > 0) return files;
  throw refuse(
    ["foreach"],
    `"${globs.join(", ")}" matches no file. Globs start at the repository's root, and skip what is ignored or not committed.`,
  );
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
      if (command === null) {
        throw refuse(
          [key],
          `${JSON.stringify(file)} cannot be quoted safely in this command. Move the command to a script, and pass it {file}.`,
        );
      }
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
