import { expect, test } from "vitest";
import { conflictMarkers } from "../../src/git/inspect/conflict-markers.ts";
import { protectedChanges } from "../../src/git/inspect/protected.ts";
import { touchedTests } from "../../src/git/inspect/tests.ts";
import { git } from "../support/repo.ts";
import { commit, team } from "./fixture.ts";

const markers = `${"<".repeat(7)} ours\na\n${"=".repeat(7)}\nb\n${">".repeat(7)} theirs\n`;

test("a task's check and a criterion protect the scripts that exist, and not the program that they examine", async () => {
  const before = { "task.sh": "", "ci/judge.py": "", "tool.py": "", "src/main.py": "", "src/verify.sh": "" };
  const { root, repository, base } = await team(before);
  const after = Object.fromEntries([...Object.keys(before), "new.sh"].map((path) => [path, "changed"]));
  const criteria = ["python ci/judge.py", "python tool.py | grep ok", "python src/main.py", "sh src/verify.sh | cat"];
  const rules = { commands: [], protect: [], files: [], taskCheck: "sh task.sh && sh new.sh", criteria };
  const found = await protectedChanges(repository, base, commit(root, after), rules);
  expect(found).toEqual(["ci/judge.py", "src/verify.sh", "task.sh"]);
});

test("a task's check protects its script in whichever letter case it names it", async () => {
  const { root, repository, base } = await team({ "Task.sh": "" });
  const rules = { commands: [], protect: [], files: [], taskCheck: "sh task.sh" };
  expect(await protectedChanges(repository, base, commit(root, { "Task.sh": "exit 0" }), rules)).toEqual(["Task.sh"]);
});

test("only markers that a change adds are found", async () => {
  const { root, repository, base } = await team({ fixture: markers, moved: `${markers}moved`, fixed: markers });
  git(root, "mv", "moved", "elsewhere");
  const to = commit(root, {
    fixture: `${markers}more\n`,
    fixed: "a\n",
    ".gitattributes": "*.lock -diff\n",
    "a.lock": markers,
    "README.md": "Heading\n=======\n",
    "새 파일": `${"x\r\n".repeat(99)}${markers.replaceAll("\n", "\r\n")}`,
  });
  expect(await conflictMarkers(repository, base, to)).toEqual(["a.lock", "새 파일"]);
});

const scripts = {
  test: "npm run unit && run-s lint:*",
  unit: "node --import tsx ci/unit.ts",
  "lint:js": "x",
  docs: "x",
};
const manifest = (changes = {}, rest = {}) => JSON.stringify({ scripts: { ...scripts, ...changes }, ...rest });

test.each([
  ["./check.sh", { "check.sh": "exit 0" }, true],
  ["CI=1 timeout 60 bash -e 'ci/my check.sh' | tee log", { "ci/my check.sh": "exit 0" }, true],
  ["sh -c 'cd ci && ./run'", { "ci/run": "exit 0" }, true],
  ["(cd web && npm test) && ./check.sh", { "check.sh": "exit 0" }, true],
  ["(cd web && npm test) && ./check.sh", { "web/check.sh": "exit 0" }, false],
  ["(cd web && true); npm test", { "package.json": manifest({ test: "exit 0" }) }, true],
  ["V=`cd web; pwd` make test", { Makefile: "test:" }, true],
  ["sh check", { check: "exit 0" }, true],
  ["make test", { Makefile: "test:" }, true],
  ["npm test", { "package.json": manifest({ test: "exit 0" }) }, true],
  ["npm t", { "package.json": manifest({ unit: "exit 0" }) }, true],
  ["pnpm test", { "package.json": manifest({ "lint:js": "exit 0" }) }, true],
  ["npm test", { "package.json": manifest({ preunit: "rm -r test" }) }, true],
  ["npm test", { "package.json": "{" }, true],
  ["npm test", { "ci/unit.ts": "" }, true],
  ["npm test", { ".npmrc": "script-shell=true" }, true],
  ["npm --prefix web test", { "web/package.json": manifest({ test: "exit 0" }) }, true],
  ["npm test --workspaces", { "web/package.json": manifest({ test: "exit 0" }) }, true],
  ["npm test", { "web/package.json": manifest({ test: "exit 0" }) }, false],
  ["npm test", { "package.json": manifest({ docs: "y" }, { dependencies: { a: "1" } }) }, false],
  ["node --test test/a.test.js", { "test/a.test.js": "" }, false],
  ["python -m pytest tests/test_a.py", { "tests/test_a.py": "" }, false],
  ["./check.sh src/a.js && test -s out.md", { "src/a.js": "", "out.md": "" }, false],
  ["node --check index.js", { "index.js": "" }, false],
  ["node -c util/a.js && bash -n run.sh && ruby -wc a.rb", { "util/a.js": "", "run.sh": "", "a.rb": "" }, false],
  ["node build.js --check", { "build.js": "" }, true],
  ["node check.js src/a.js", { "src/a.js": "" }, false],
])("with the check `%s`, a change to %o needs review: %s", async (command, files, needed) => {
  const { root, repository, base } = await team({ "package.json": manifest(), "web/package.json": manifest() });
  const rules = { commands: [command], protect: [], files: [] };
  const found = await protectedChanges(repository, base, commit(root, files), rules);
  expect(found).toEqual(needed ? Object.keys(files) : []);
});

const inner = { "ci/inner.sh": "./deep\n", "ci/deep": "#!/bin/sh\n", "ci/judge.py": "", "src/cli.js": "" };

test.each([
  ["./check.sh", "set -e\nci/inner.sh", "ci/inner.sh", true],
  ["./check.sh", "# it's first\r\nif ! bash \\\r\n  ci/inner.sh; then exit 1; fi\r\n", "ci/inner.sh", true],
  ["./check.sh", "cd ci\n. ./inner.sh", "ci/deep", true],
  ["sh ci/all", '"$(cd "$(dirname "$0")" && pwd)/inner.sh"', "ci/inner.sh", true],
  ["sh ci/all", 'cd "$(dirname "$0")/.."\npython3 "$ROOT/ci/judge.py"', "ci/judge.py", true],
  ["./check.sh", 'STEP="ci/inner.sh"; "$STEP"', "ci/inner.sh", true],
  ["./check.sh", "for step in ci/*.sh; do sh $step; done", "ci/inner.sh", true],
  ["./check.sh", 'test "$(sh ci/inner.sh)" = ok; ./check.sh', "ci/inner.sh", true],
  ["./check.sh", "test -e local.sh && . ./local.sh", "local.sh", true],
  ["./check.sh", "npm test", "package.json", true],
  ["./check.sh", "(\n  cd ci\n  ls\n)\nnpm test", "package.json", true],
  ["make -f rules", "all:\n\tcd ci && ls\n\tnpm test\n", "package.json", true],
  ["node check.js", 'execFileSync("sh", ["ci/inner.sh"], { stdio: "inherit" })', "ci/inner.sh", true],
  ["python check.py", "subprocess.run([sys.executable, 'ci/judge.py'])", "ci/judge.py", true],
  ["make -f rules test", "RUN = ci/inner.sh\ntest: unit\n\nunit:\n\t@$(RUN)\n", "ci/inner.sh", true],
  ["make -f rules", "include more.mk\nall:\n\t$(MAKE) -f rules all\n", "more.mk", true],
  ["make -f rules test", "test:\n\ttrue\n\ndeploy:\n\tci/inner.sh\n", "ci/inner.sh", false],
  ["./check.sh", "# ci/inner.sh\nshellcheck ci/inner.sh", "ci/inner.sh", false],
  ["./check.sh", "node src/cli.js | grep ok", "src/cli.js", false],
  ["./check.sh", "node new.js", "new.js", false],
])("with the check `%s`, whose script is %j, a change to %s needs review: %s", async (command, text, path, needed) => {
  const script = command
    .split(" ")
    .find((word) => /[./]|rules/.test(word))
    .replace("./", "");
  const { root, repository, base } = await team({ ...inner, [script]: text, "package.json": manifest() });
  const rules = { commands: [command], protect: [], files: [] };
  const found = await protectedChanges(repository, base, commit(root, { [path]: "exit 0" }), rules);
  expect(found).toEqual(needed ? [path] : []);
});

const attributes = "[attr]secret filter=crypt\n*.key filter=crypt diff=crypt\n*.env secret\n";

test.each([
  [".gitattributes", attributes.replace(/\*\.key.*\n/, ""), true],
  [".gitattributes", attributes.replace("*.env secret\n", ""), true],
  [".gitattributes", `${attributes}prod.key -filter\n`, true],
  ["config/.gitattributes", "* !filter\n", true],
  [".gitattributes", `${attributes}*.png binary\n`.replaceAll("\n", "\r\n"), false],
])("in a project with a filter, %s as %j needs review: %s", async (path, text, needed) => {
  const { root, repository, base } = await team({ ".gitattributes": attributes });
  const rules = { commands: [], protect: [], files: [] };
  expect(await protectedChanges(repository, base, commit(root, { [path]: text }), rules)).toEqual(needed ? [path] : []);
});

test("Teamwright's files, protected globs and named files need review", async () => {
  const { root, repository, base } = await team();
  const guarded = [
    ".claude/agents/a.md",
    ".claude/settings.local.json",
    ".github/workflows/.ci.yml",
    ".mcp.json",
    ".teamwright/profiles/a.md",
    ".worktreeinclude",
    "Teamwright.yaml",
    "db/schema.sql",
    "hooks/[gate].sh",
  ];
  const to = commit(root, Object.fromEntries([...guarded, "src/a.ts", "hooks/other"].map((path) => [path, ""])));
  const rules = { commands: [], protect: [".github/**", "./db/"], files: ["./hooks/[gate].sh"] };
  expect(await protectedChanges(repository, base, to, rules)).toEqual(guarded);
});

test("tests that were deleted or edited are listed, and new ones are not", async () => {
  const { root, repository, base } = await team({ "test/a.js": "1", "b_test.go": "2", "latest.js": "3" });
  git(root, "rm", "test/a.js");
  const to = commit(root, { "b_test.go": "", "latest.js": "", "c.test.ts": "" });
  expect(await touchedTests(repository, base, to)).toEqual({ deleted: ["test/a.js"], edited: ["b_test.go"] });
});
