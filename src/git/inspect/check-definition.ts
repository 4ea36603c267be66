import { posix } from "node:path";
import picomatch from "picomatch";
import { foldersAbove } from "../files.ts";
import type { Repository } from "../repository.ts";
import { recipeCommands, shellCommands, simpleCommands, spawnedCommands } from "./script-commands.ts";

// Follows a check's command line through the scripts, Makefiles and package.json entries that it runs, as they were before
// a change. An agent that could edit those could make the check pass.

interface Change {
  from: string;
  to: string;
  /** The lines of the checks. */
  commands: string[];
  /** The paths that differ between `from` and `to`. */
  changed: string[];
}

/** Commands that run one after the other, starting in a folder of the repository. */
interface Sequence {
  commands: string[][];
  folder: string;
  /** The file that holds them, unless they are the check's own line or an entry of package.json. */
  script?: string | undefined;
}

const shells = /^((ba|z|da|k)?sh|source|\.)$/;
const interpreters = /^(node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|pwsh)$/;
const packageRunners = /^(npm|pnpm|yarn|bun|npm-run-all|run-s|run-p|concurrently|turbo)$/;
const recipeFiles = new Map([
  ["make", ["Makefile", "makefile", "GNUmakefile"]],
  ["just", ["justfile", "Justfile", ".justfile"]],
]);

/** With this first argument, an interpreter only examines a file and does not run it. */
const onlyExamines = /^(node (--check|-c)|(ruby|perl) -w?cw?|php -l|(ba|z|da|k)?sh -n|deno (check|lint|fmt))$/;

/** A script may run the project's own program or a test case. Tasks are there to change those. */
const underTest = /(^|\/)((src|lib|app)\/|[^/]*[._](test|spec)\.[^/]*$|test_[^/]*$)/;

/**
 * The files that define what `commands` do: the scripts that they run, the scripts that those run in turn, and each
 * package.json whose entries for them the change alters. Files that a command only reads are not its definition.
 */
export async function checkDefinition(repository: Repository, change: Change): Promise<string[]> {
  const files = new Set<string>();
  const followed = new Set<string>();
  const pending: Sequence[] = change.commands.map((line) => ({ commands: simpleCommands(line), folder: "." }));
  const read = memoized((path) => repository.read(change.from, path));
  const listFiles = memoized((commit) => repository.git.fields(["ls-tree", "-r", "-z", "--name-only", commit]));

  function follow(key: string, sequence: Sequence): void {
    if (!followed.has(key)) pending.push(sequence);
    followed.add(key);
  }

  async function addScript(word: string, { folder, script: caller }: Sequence, byShell: boolean): Promise<void> {
    let paths = placesOf(word, folder, caller);
    if (word.includes("*"))
      paths = (await listFiles(change.from)).filter((path) => picomatch.isMatch(path, paths) && !underTest.test(path));
    for (const path of paths) {
      const text = await read(path);
      const isShell = byShell || /\.(ba|z)?sh$/.test(path) || /^#!.*\b(ba|z|da|k)?sh\b/.test(text ?? "");
      if (caller && !isShell && (text === null || underTest.test(path))) continue;
      files.add(path);
      follow(path, { commands: (isShell ? shellCommands : spawnedCommands)(text ?? ""), folder, script: path });
    }
  }

  async function addRecipes(names: string[], folder: string, targets: string[]): Promise<void> {
    for (const path of names.flatMap((name) => placesOf(name, folder))) {
      files.add(path);
      const commands = recipeCommands((await read(path)) ?? "", targets);
      follow(`${path}\0${[...new Set(targets)].sort()}`, { commands, folder, script: path });
    }
  }

  async function addPackageScripts(folder: string, words: string[]): Promise<void> {
    const path = posix.join(folder, "package.json");
    const before = scriptsIn(await read(path));
    const after = change.changed.includes(path) ? scriptsIn(await repository.read(change.to, path)) : before;
    for (const name of calledScripts(words, [...before.keys(), ...after.keys()])) {
      if (before.get(name) !== after.get(name)) files.add(path);
      follow(`${path}\0${name}`, { commands: simpleCommands(before.get(name) ?? ""), folder });
    }
  }

  async function addCommand([command = "", ...args]: string[], at: Sequence): Promise<void> {
    const program = posix.basename(command);
    if (command.includes("/")) await addScript(command, at, false);
    if (onlyExamines.test(`${program} ${args[0]}`)) return;
    if (shells.test(program) || interpreters.test(program)) {
      const inline = optionValue(args, /^-[a-z]*c$/);
      if (inline) pending.push({ ...at, commands: simpleCommands(inline) });
      else for (const script of scriptsRun(program, args)) await addScript(script, at, shells.test(program));
    }
    const [within] = placesOf(optionValue(args, /^(-C|--prefix|--dir|--cwd|--directory)$/) ?? ".", at.folder);
    if (within === undefined) return;
    const recipes = recipeFiles.get(program);
    const chosen = optionValue(args, /^(-f|--file|--justfile)$/);
    if (recipes) await addRecipes(chosen ? [chosen] : recipes, within, args);
    if (program === "npm") files.add(posix.join(within, ".npmrc"));
    if (!packageRunners.test(program) && args[0] !== "--run") return;
    // In a monorepo, one call may run the script of that name in each package.
    const spreads = program === "turbo" || args.some((arg) => /^(-r|-ws?|--(recursive|filter)|-*workspace)/.test(arg));
    const manifests = spreads ? [...(await listFiles(change.from)), ...change.changed] : [];
    const packages = manifests.filter((path) => path.endsWith("/package.json")).map(posix.dirname);
    for (const folder of new Set([within, ...packages])) await addPackageScripts(folder, args);
  }

  // The loop also visits the sequences that are added while it runs.
  for (const sequence of pending) {
    let { folder } = sequence;
    // A `cd` holds only until the end of its subshell.
    const outside: string[] = [];
    for (const words of sequence.commands) {
      if (words[0] === "(") outside.push(folder);
      else if (words[0] === ")") folder = outside.pop() ?? folder;
      else if (words[0] === "cd") folder = placesOf(words[1] ?? ".", folder, sequence.script)[0] ?? ".";
      else await addCommand(words, { ...sequence, folder });
    }
  }
  return [...files];
}

/**
 * The paths of the repository that a word may stand for, the likeliest first. A script often moves to its own folder or
 * to one above it, or keeps such a folder in a variable, so all of those are tried.
 */
function placesOf(word: string, folder: string, script?: string): string[] {
  const rest = word.replace(/^\$(\w+|\{[^}]*\})(\/|$)/, "");
  if (rest.startsWith("/") || rest.includes("$")) return [];
  const around = script ? [...foldersAbove(script).sort((a, b) => b.length - a.length), "."] : [];
  const starts = rest === word ? [folder, ...around] : [...around, folder];
  return [...new Set(starts.map((start) => posix.join(start, rest)))].filter((path) => !path.startsWith(".."));
}

function memoized<T>(look: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const known = new Map<string, Promise<T>>();
  return (key) => known.get(key) ?? (known.set(key, look(key)).get(key) as Promise<T>);
}

function scriptsIn(manifest: string | null): Map<string, string> {
  try {
    const entries = Object.entries(JSON.parse(manifest?.trim() ?? "{}").scripts ?? {});
    return new Map(entries.map(([name, line]) => [name, String(line)]));
  } catch {
    // A manifest that cannot be read defines no script, which differs from one that did.
    return new Map();
  }
}

function calledScripts(words: string[], names: string[]): string[] {
  const wanted = words.map((word) => (/^(t|tst)$/.test(word) ? "test" : word.replace(/^npm:/, ""))).filter(Boolean);
  const isWanted = picomatch(wanted.filter((word) => !word.startsWith("!")));
  return names.filter((name) => isWanted(name) || isWanted(name.replace(/^(pre|post)/, "")));
}

/** The script that an interpreter is given. What follows `--test` or `-m` is a test runner's input. */
function scriptsRun(program: string, args: string[]): string[] {
  if (args.includes("--test") || args[0] === "-m" || (/^(deno|bun)$/.test(program) && args[0] === "test")) return [];
  const operands = args.filter((arg) => !arg.startsWith("-"));
  // An option's value may come first, as in `node --import tsx check.ts`.
  const isPreloaded = (operand: string): boolean => /^--?(r|import)/.test(args[args.indexOf(operand) - 1] ?? "");
  const script = operands.findIndex((operand) => /[./]/.test(operand) && !isPreloaded(operand));
  return operands.slice(0, Math.max(script, 0) + 1);
}

function optionValue(args: string[], option: RegExp): string | undefined {
  const words = args.flatMap((arg) => /^(--[\w-]+)=(.*)$/s.exec(arg)?.slice(1) ?? [arg]);
  const at = words.findIndex((word) => option.test(word));
  return at < 0 ? undefined : words[at + 1];
}
