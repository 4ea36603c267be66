import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fillCommand } from "../../src/config/foreach.ts";
import { formatPlan, loadPlan } from "../../src/config/plan.ts";
import { limits } from "../../src/model/limits.ts";
import { taskId } from "../../src/model/plan.ts";
import { makeRepo, write } from "../support/repo.ts";
import { project, refusal } from "./support.ts";

function load(text: string | Buffer, root = project({}).root) {
  writeFileSync(join(root, "plan.yaml"), text);
  return loadPlan(join(root, "plan.yaml"), { root, profiles: ["backend", "reviewer"], readers: ["reviewer"] });
}

const clean = `goal: Export
workers: 2
tasks:
  - id: "1.10"
    title: Write
    body: |
      One
      Two
    profile: backend
    touches: ["src/{a,b}/**", "docs/*"]
  - id: "010"
    title: Verify
    run: "true"
    after: ["1.10"]
    expects: answer
    workspace: scratch
`;
const expected = {
  goal: "Export",
  workers: 2,
  tasks: [
    { id: "1.10", title: "Write", body: "One\nTwo\n", profile: "backend", touches: ["src/{a,b}/**", "docs/*"] },
    { id: "010", title: "Verify", run: "true", after: ["1.10"], expects: "answer", workspace: "scratch" },
  ],
};

test.each([
  ["nothing odd", clean],
  ["CRLF and a byte-order mark", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
  ["numeric ids and `run: true`", clean.replace(/"(1\.10|010|true)"/g, "$1")],
  ["one string for a list", clean.replace('["1.10"]', "1.10").replace(/\["src.*/, "src/{a,b}/**, docs/*")],
  ["another letter case", clean.replace(/answer|scratch|backend|title|tasks/g, (word) => word.toUpperCase())],
  ["a quoted number and an empty key", clean.replace("workers: 2", 'workers: "2"\ncheck:')],
  ["document markers", `---\n${clean}---\n`],
  ["JSON with tabs", JSON.stringify(expected, null, "\t").replaceAll('"1.10"', "1.10")],
  [
    "an alias and a merge key",
    clean.replace('id: "1.10"', "id: &a 1.10").replace('after: ["1.10"]', "<<: {after: *a}"),
  ],
])("a plan with %s gives the same result", async (_, text) => {
  expect(await load(text)).toEqual(expected);
});

const one = "tasks:\n  - id: a\n    title: A\n";

test.each([
  [`${one}    aftr:\n`, 'plan.yaml:4: unknown key "aftr". Did you mean "after"?'],
  [`${one}    title: B\n`, 'plan.yaml:4: "title" is given twice'],
  [`${one}  - id: a\n    title: B\n`, 'plan.yaml:4: the id "a" is used twice'],
  [`${one}  - title: B\n    after:\n      - a\n      - c\n`, 'plan.yaml:7: task "b" comes after "c"'],
  [`${one}    after: a\n`, "plan.yaml:4: these tasks form a cycle"],
  [`${one}    profile: backnd\n`, 'plan.yaml:4: task "a" names the profile "backnd"'],
  [`${one}    at: 2027-02-30\n`, 'plan.yaml:4: "2027-02-30" is not a time'],
  [`${one}    attempts: 1.5\n`, 'plan.yaml:4: "attempts" must be a whole number'],
  [`${one}    expects: chnage\n`, 'plan.yaml:4: "expects" cannot be "chnage". Use one of: change, answer, either.'],
  [`${one}    check: ! grep TODO a\n`, 'plan.yaml:4: a value that starts with "!"'],
  [`${one}    touches: *.js\n`, 'plan.yaml:4: "*.js" names no anchor'],
  [`${one}    body: Fix: this\n`, "plan.yaml:4: broken YAML"],
  [`${one}  - id: b\n`, 'plan.yaml:4: "title" is missing'],
  [`${one}---\n${one}`, "plan.yaml:4: a second document"],
  [`${one}    foreach: src/*.js\n    body: Port {file}\n`, 'plan.yaml:4: "src/*.js" matches no file'],
  [`${one}    foreach: ../*\n`, 'plan.yaml:4: "foreach" reaches outside'],
  [`${one}    foreach: "*"\n`, "plan.yaml:4: every task of this"],
  [`\`\`\`yaml\n${one}\`\`\`\n`, "plan.yaml:1: this is a Markdown fence"],
  [`goal:\u00A0G\n${one}`, "plan.yaml:1: this line has a no-break space"],
  ['// Ours\n{\n"tasks": []}', "plan.yaml:1: neither JSON nor YAML has comments"],
  [`${one}    run: "a\\0"\n`, "plan.yaml:4: this text holds a NUL"],
  ["", 'plan.yaml:1: "tasks" is missing'],
  ["- title: A", "plan.yaml:1: the plan must hold keys and values"],
])("a fault names its line and its cause: %j", async (text, message) => {
  expect(await refusal(load(text))).toContain(message);
});

test("a file that is not UTF-8 is refused, not garbled", async () => {
  expect(await refusal(load(Buffer.from(`${one}    body: café\n`, "latin1")))).toMatch(/plan.yaml:4: .*UTF-8/);
});

const laughs = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");

test.each([
  ["size", "#".repeat(limits.fileBytes + 1), "larger than 8 MiB"],
  ["brackets", "[".repeat(4_000_000), "levels deep"],
  ["nested lists", "- ".repeat(2_000_000), "levels deep"],
  ["aliases", `a0: &a0 x\n${laughs}`, "aliases expand"],
  ["entries", `[${"1,".repeat(4_000_000)}]`, "entries here"],
  ["commas", `[${",".repeat(1_500_000)}]`, "entries here"],
  ["a loop", "a: &a [*a]", "names no anchor"],
])("a bomb of %s is refused", async (_, text, message) => {
  expect(await refusal(load(text))).toContain(message);
});

test("tasks with no id get ids that take no one else's", async () => {
  const { tasks } = await load("tasks: [{title: Fix it}, {title: Fix it}, {id: fix-it, title: X}, {title: '!!'}]");
  expect(tasks.map(({ id }) => id)).toEqual(["fix-it-2", "fix-it-3", "fix-it", "task"]);
});

test("foreach makes a task for each file that a workspace would have, and `after` means them all", async () => {
  const root = makeRepo({
    ".gitignore": "dist\n",
    "src/a.js": "",
    "src/a b.js": "",
    "src/a-b.js": "",
    "src/x.min.js": "",
  });
  write(root, { "dist/out.js": "" });
  const { tasks } = await load(
    `tasks:
  - {id: port, foreach: ["**/*.js", "!**/*.min.js"], title: "Port {file}", run: "cat {file}", touches: "{file}"}
  - {id: try, foreach: src/a.js, title: "Try {file}", after: "port-{file}"}
  - {id: last, title: Last, after: port}`,
    root,
  );
  const ids = ["port-src-a-b.js", "port-src-a-b.js-2", "port-src-a.js"];
  expect(tasks[0]).toEqual({ id: ids[0], title: "Port src/a b.js", run: "cat 'src/a b.js'", touches: ["src/a b.js"] });
  expect(tasks.map(({ id }) => id)).toEqual([...ids, "try-src-a.js", "last"]);
  expect(tasks.slice(3).map(({ after }) => after)).toEqual([["port-src-a.js"], ids]);
});

test("foreach works outside a repository, and makes valid ids of long paths in any script", async () => {
  const long = `${"한".repeat(70)}/${"글".repeat(70)}/a,@.txt`;
  const { root } = project({ [long]: "", "node_modules/x/b.txt": "" });
  const { tasks } = await load("tasks: {id: read, foreach: '**/*.txt', title: 'Read {file}'}", root);
  expect(tasks.map(({ title }) => title)).toEqual([`Read ${long}`]);
  expect(taskId.safeParse(tasks[0].id).success).toBe(true);
});

test("a file's name reaches a command as it is, wherever {file} stands", async () => {
  const command = `# it's {file}\nprintf '%s\\0' {file} "<{file}>" '<{file}>' "$(printf %s {file})" \\'{file} "\\"'{file}" "\${file}"`;
  const names = fc
    .string({ unit: fc.constantFrom(..."a '\"\\$`;*#()&!{}\n한"), maxLength: 10 })
    .map((name) => `x${name}y`);
  await fc.assert(
    fc.property(names, (name) => {
      const printed = execFileSync("bash", ["--norc", "-c", fillCommand(command, name)], {
        env: { file: "own" },
        encoding: "utf8",
      });
      expect(printed.split("\0")).toEqual([name, `<${name}>`, `<${name}>`, name, `'${name}`, `"'${name}`, "own", ""]);
    }),
    { seed: 1, numRuns: 60 },
  );
  expect(fillCommand("rm {file}", "-rf")).toBe("rm ./-rf");
  expect(fillCommand("sh -c 'cat {file}'", "a;b")).toBeNull();
});

test("a plan that was written reads back as it was", async () => {
  const { root } = project({});
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."a1 \n\r\t#:-'\"!*&{[,한") }),
    fc.constantFrom("null", "NULL", "nULL", "~", "true", "1e3"),
  );
  await fc.assert(
    fc.asyncProperty(text, text, async (body, run) => {
      const plan = {
        goal: "G",
        tasks: [{ id: "007", title: "T", body, ...(run.trim() && { run }), budget: { usd: 1e-7 } }],
      };
      expect(await load(formatPlan(plan), root)).toEqual(plan);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ["profile: Reviewer\n    expects: change", /plan\.yaml:3: .*can only read/],
  ["workspace: scrach", /plan\.yaml:3: .*a slip of/],
])("a task that could never be done is refused: %s", async (fields, cause) => {
  await expect(load(`tasks:\n  - title: A\n    ${fields}\n`)).rejects.toThrow(cause);
});

test("criteria are read in each form, a sentence keeps its commas, and a fault names its line", async () => {
  const accept = async (text: string) => (await load(`tasks: [{ title: A }]\naccept:${text}`)).accept;
  expect(await accept(" One, two\r\n")).toEqual(["One, two"]);
  expect(await accept("\n  - One\n  - { ID: 2, Run: test -f a }")).toEqual(["One", { id: "2", run: "test -f a" }]);
  await expect(accept("\n  - { id: a, text: A }\n  - { id: a, text: B }")).rejects.toThrow(/:4: two criteria/);
  await expect(accept("\n  - { id: a }")).rejects.toThrow(/:3: .*needs a "text" or a "run"/);
  await expect(accept("\n  - { txt: A }")).rejects.toThrow(/:3: unknown key "txt"/);
});
