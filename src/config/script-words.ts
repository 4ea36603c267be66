import { basename, resolve } from "node:path";
import type { Command, Word } from "unbash";

/** A word of a command line that names a program or a script to run. */
interface ScriptWord {
  word: Word;
  /** Absolute. */
  file: string;
  /** `run` starts the file itself, `read` hands it to an interpreter, and `line` is a command line for `sh -c`. */
  use: "run" | "read" | "line";
}

const shells = /^((ba|z|da|k)?sh)$/;
const interpreters = /^(\.|source|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|uv|pwsh)$/;
const wrappers = /^(env|exec|command|time|timeout|nice|nohup|npx|bunx|pnpm|yarn|poetry|pipenv|bundle)$/;
/** What may stand between a launcher and its script. */
const filler = /^(-.*|\w+=.*|[\d.]+[smh]?|run|pipefail)$/s;
/** After these, an interpreter's operands are code or the files under test, and no script. */
const noScript = /^(-[cemp]|--(eval|print|test|check)|test|lint|fmt|check|build)$/;

/**
 * The scripts that a command line runs from `folder`. A file that it only reads, as in `eslint src/a.js`, is the work
 * under test, and is not among them. Null if the line cannot be parsed.
 */
export async function scriptWords(line: string, root: string, folder: string): Promise<ScriptWord[] | null> {
  const { parse } = await import("unbash");
  const commands: Command[] = [];
  let broken = false;
  // Serialising visits the lazily parsed parts too.
  JSON.stringify(parse(line), (key, node) => {
    if (key === "errors" && node?.length > 0) broken = true;
    if (node?.type === "Command") commands.push(node);
    return node;
  });
  if (broken) return null;

  const found: ScriptWord[] = [];
  let cwd = folder;
  /** The file that a word names, or null if only the shell could tell. NUL stands for the root, which may hold `$`. */
  const pathOf = ({ value }: Word): string | null => {
    const path = value
      .replace(
        /^(\$CLAUDE_PROJECT_DIR|\$TEAMWRIGHT_WORKSPACE|\$\{(CLAUDE_PROJECT_DIR|TEAMWRIGHT_WORKSPACE)(:?-[^}]*)?\}|\$\(git rev-parse --show-toplevel\))/,
        "\0",
      )
      .replace(/^(\$PWD|\$\{PWD\}|\$\(pwd\))/, ".");
    if (/^~|[$`*?]/.test(path)) return null;
    return resolve(cwd, path.split("\0").join(root));
  };
  for (const { name, suffix } of commands) {
    const words = [name, ...suffix].filter((word) => word?.type === "Word");
    if (name?.value === "cd") cwd = (words[1] && pathOf(words[1])) ?? "/";
    let launcher = "";
    for (const [index, word] of words.entries()) {
      const program = basename(word.value);
      const next = words[index + 1];
      if (shells.test(launcher) && /^-[a-z]*c$/.test(word.value) && next) {
        found.push({ word: next, file: cwd, use: "line" });
        break;
      }
      if (interpreters.test(launcher) && noScript.test(word.value)) break;
      if (launcher && filler.test(word.value)) continue;
      if ([shells, interpreters, wrappers].some((kind) => kind.test(program))) {
        launcher = program;
        continue;
      }
      const use = shells.test(launcher) || interpreters.test(launcher) ? "read" : "run";
      const file = pathOf(word);
      const isPath = word.value.includes("/") || (use === "read" && (shells.test(launcher) || program.includes(".")));
      if (file && isPath) found.push({ word, file, use });
      // A bare word after an option is that option's value.
      if (isPath || !words[index - 1]?.value.startsWith("--")) break;
    }
  }
  return found;
}
