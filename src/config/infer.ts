import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { Git, splitFields } from "../git/command.ts";
import { isProblem } from "../model/errors.ts";
import { shellWord } from "../model/text.ts";
import { readText } from "./source.ts";

/** A command, and the file that suggests it. */
export interface Inferred {
  command: string;
  from: string;
}

export interface Commands {
  check?: Inferred;
  setup?: Inferred;
}

interface Project {
  /** The first of `names` that is in the project's folder. */
  find(...names: string[]): string | undefined;
  names: string[];
  /** The repository's root, if this project is in a folder below it. */
  outer?: Project;
  /** Empty if the file is missing or is no text. */
  read(name: string): Promise<string>;
}

/**
 * The check and `setup` that a repository's files suggest. If its root suggests no check, as with projects in `web/` and
 * `api/`, the check runs those of all its projects in turn.
 */
export async function inferCommands(root: string): Promise<Commands> {
  const top = await openProject(root);
  const own = await commandsOf(top);
  if (own.check) return own;
  const parts: [folder: string, commands: Commands][] = [[".", own]];
  for (const folder of await projectFolders(root)) {
    if (parts.some(([outer, { check }]) => check && folder.startsWith(`${outer}/`))) continue;
    const commands = await commandsOf({ ...(await openProject(join(root, folder))), outer: top });
    if (commands.check || commands.setup) parts.push([folder, commands]);
  }
  const [check, setup] = (["check", "setup"] as const).map((key) =>
    inSequence(parts.flatMap(([folder, commands]) => (commands[key] ? { folder, ...commands[key] } : []))),
  );
  return check ? { check, ...(setup && { setup }) } : own;
}

async function openProject(folder: string): Promise<Project> {
  const names = (await readdir(folder)).sort();
  return {
    names,
    find: (...wanted) => wanted.find((name) => names.includes(name)),
    read: (name) => readText(join(folder, name)).catch((error) => (isProblem(error) ? "" : Promise.reject(error))),
  };
}

/** The first kind of project that has a check decides both commands. */
async function commandsOf(project: Project): Promise<Commands> {
  let setup: Inferred | undefined;
  for (const kind of [node, python, byMarker, ruby, php, recipes]) {
    const found = await kind(project);
    setup = found.check ? (found.setup ?? setup) : (setup ?? found.setup);
    if (found.check) return { check: found.check, ...(setup && { setup }) };
  }
  return setup ? { setup } : {};
}

/** The projects in these folders are someone else's, or are not what the repository is about. */
const notOwnProject =
  /(^|\/)(\.[^/]*|node_modules|vendor|third[-_]?party|external|deps|(example|sample|demo|template|fixture|doc|test|benchmark)s?|testdata)(\/|$)/i;

/** The folders one or two levels down that hold tracked files. An untracked one would be missing from a workspace. */
async function projectFolders(root: string): Promise<string[]> {
  const { stdout } = await new Git(root).run(["ls-files", "-z", "--", ":(glob)*/*", ":(glob)*/*/*"]);
  const folders = new Set(splitFields(stdout).map((file) => dirname(file)));
  return [...folders].filter((folder) => !notOwnProject.test(folder) && existsSync(join(root, folder))).sort();
}

/** One line that runs each command in its folder, and stops at the first that fails. */
function inSequence(parts: (Inferred & { folder: string })[]): Inferred | undefined {
  if (parts.length === 0) return undefined;
  const steps = parts.flatMap(({ folder, command }, index) => {
    const way = relative(parts[index - 1]?.folder ?? ".", folder).replace(/^-/, "./-");
    return way ? [`cd ${shellWord(way)}`, command] : [command];
  });
  return { command: steps.join(" && "), from: parts.map(({ folder, from }) => join(folder, from)).join(", ") };
}

/** The fields of a JSON manifest. One that is broken suggests nothing. */
async function manifest(project: Project, name: string): Promise<Record<string, Record<string, unknown> | undefined>> {
  try {
    return Object(JSON.parse(await project.read(name)));
  } catch {
    return {};
  }
}

async function node(project: Project): Promise<Commands> {
  const from = project.find("package.json");
  if (!from) return {};
  const { scripts, dependencies, devDependencies, workspaces } = await manifest(project, from);
  // A package of a monorepo is installed from the root, by the root's package manager.
  const { outer } = project;
  const isMonorepo = outer && (outer.find("pnpm-workspace.yaml") || (await manifest(outer, from)).workspaces);
  const own = await packageManagerOf(project);
  const isMember = isMonorepo && !own.lock;
  const { tool, lock } = isMember ? await packageManagerOf(outer) : own;
  const commands: Commands = {};
  // `npm init` writes a test script that only fails.
  if (typeof scripts?.test === "string" && !/no test specified|^\s*$/.test(scripts.test)) {
    commands.check = { command: tool === "bun" ? "bun run test" : `${tool} test`, from };
  }
  if (isMember) return commands;
  if (lock) {
    const berry = tool === "yarn" && /^__metadata:/m.test(await project.read(lock));
    const command = tool === "npm" ? "npm ci" : `${tool} install ${berry ? "--immutable" : "--frozen-lockfile"}`;
    commands.setup = { command, from: lock };
  } else if (workspaces || Object.keys({ ...dependencies, ...devDependencies }).length > 0) {
    // A lockfile that `setup` wrote would land with the first task.
    const flag = { npm: "--no-package-lock", pnpm: "--no-lockfile", yarn: "--no-lockfile", bun: "--no-save" }[tool];
    commands.setup = { command: `${tool} install ${flag}`, from };
  }
  return commands;
}

async function packageManagerOf(project: Project): Promise<{ tool: "pnpm" | "yarn" | "bun" | "npm"; lock?: string }> {
  const { packageManager } = await manifest(project, "package.json");
  const locks = {
    pnpm: project.find("pnpm-lock.yaml"),
    yarn: project.find("yarn.lock"),
    bun: project.find("bun.lock", "bun.lockb"),
    npm: project.find("package-lock.json", "npm-shrinkwrap.json"),
  };
  const tools = Object.keys(locks) as (keyof typeof locks)[];
  const tool =
    tools.find((name) => String(packageManager).startsWith(`${name}@`)) ?? tools.find((name) => locks[name]) ?? "npm";
  return { tool, lock: locks[tool] };
}

/** By its lockfile: how a package manager installs, and how it starts Python. */
const pythonManagers: Record<string, [install: string, python: string]> = {
  "uv.lock": ["uv sync --locked --all-extras", "uv run python"],
  "poetry.lock": ["poetry install", "poetry run python"],
  "pdm.lock": ["pdm sync", "pdm run python"],
  "Pipfile.lock": ["pipenv sync --dev", "pipenv run python"],
};

async function python(project: Project): Promise<Commands> {
  const requirements = project.names.filter((name) =>
    /^(requirements([-_](dev|tests?))?|(dev|test)[-_]requirements)\.txt$/.test(name),
  );
  const settings = ["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "Pipfile", "conftest.py"];
  const present = [...settings.filter((name) => project.find(name)), ...requirements];
  const texts = await Promise.all(present.map(project.read));
  const pytest = present.find((name, index) => /pytest|conftest/.test(name + texts[index]));
  const lock = project.find(...Object.keys(pythonManagers));
  const [install, interpreter = "python3"] = pythonManagers[lock ?? ""] ?? [];
  const setup = lock && install ? { command: install, from: lock } : undefined;
  if (pytest) return { check: { command: `${interpreter} -m pytest`, from: pytest }, setup };
  const django = project.find("manage.py");
  return django ? { check: { command: `${interpreter} manage.py test`, from: django }, setup } : { setup };
}

/** The kinds of project for which the name of one file is enough. */
const markers: [file: RegExp, check: string, setup?: string][] = [
  [/^Cargo\.toml$/, "cargo test --workspace", "cargo fetch"],
  [/^go\.mod$/, "go test ./...", "go mod download"],
  [/^deno\.jsonc?$/, "deno test"],
  [/^gradlew$/, "./gradlew test"],
  [/^mvnw$/, "./mvnw -B test"],
  [/^pom\.xml$/, "mvn -B test"],
  [/^build\.gradle(\.kts)?$/, "gradle test"],
  [/^build\.sbt$/, "sbt test"],
  [/\.(slnx?|csproj|fsproj)$/, "dotnet test", "dotnet restore"],
  [/^mix\.exs$/, "mix test", "mix deps.get"],
  [/^Package\.swift$/, "swift test"],
  [/^build\.zig$/, "zig build test"],
];

async function byMarker({ names }: Project): Promise<Commands> {
  for (const [marker, check, setup] of markers) {
    const from = names.find((name) => marker.test(name));
    if (from) return { check: { command: check, from }, setup: setup ? { command: setup, from } : undefined };
  }
  return {};
}

async function ruby(project: Project): Promise<Commands> {
  if (!project.find("Gemfile")) return {};
  const setup = { command: "bundle install", from: "Gemfile" };
  const rspec = project.find(".rspec", "spec");
  if (rspec) return { check: { command: "bundle exec rspec", from: rspec }, setup };
  if (!project.find("Rakefile") || !project.find("test")) return { setup };
  return { check: { command: "bundle exec rake test", from: "Rakefile" }, setup };
}

async function php(project: Project): Promise<Commands> {
  const from = project.find("composer.json");
  if (!from) return {};
  const setup = { command: "composer install --no-interaction", from };
  if ((await manifest(project, from)).scripts?.test) return { check: { command: "composer test", from }, setup };
  const phpunit = project.find("phpunit.xml", "phpunit.xml.dist");
  return phpunit ? { check: { command: "vendor/bin/phpunit", from: phpunit }, setup } : { setup };
}

async function recipes(project: Project): Promise<Commands> {
  const runners = {
    make: project.find("GNUmakefile", "makefile", "Makefile"),
    just: project.find("justfile", "Justfile"),
  };
  for (const [runner, from] of Object.entries(runners)) {
    if (!from) continue;
    const text = await project.read(from);
    const target = ["test", "check"].find((name) => new RegExp(`^${name} *:(?!=)`, "m").test(text));
    if (target) return { check: { command: `${runner} ${target}`, from } };
  }
  return {};
}
