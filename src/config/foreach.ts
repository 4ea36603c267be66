import { glob, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import { Git, splitFields } from "../git/command.ts";
import { quoted } from "../model/text.ts";

export type FileFinder = (globs: string[]) => Promise<string[]>;

/**
 * Finds the files that match some globs, less those that a glob with a leading `!` matches. They are those of the
 * commit `base` or, without one, those below `root` as it is.
 */
export function fileFinder(root: string, base?: string): FileFinder {
  let inBase: Promise<string[] | null> | undefined;
  let inFolder: Promise<string[] | null> | undefined;
  return async (globs) => {
    const wanted = globs.filter((pattern) => !pattern.startsWith("!"));
    const ignore = globs.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
    const matches = picomatch(wanted, { ignore });
    const matching = (paths: string[]): string[] => [...new Set(paths)].filter((path) => matches(path)).sort();
    if (base) inBase ??= gitList(root, ["ls-tree", "-r", "-z", "--end-of-options", base]);
    const entries = await inBase;
    if (entries) return matching(entries.flatMap((entry) => /^100\d+ blob \w+\t(.*)/s.exec(entry)?.[1] ?? []));
    // What git ignores is in no workspace, so it makes no task.
    inFolder ??= gitList(root, ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    const files = matching((await inFolder) ?? (await folderFiles(root, wanted)));
    const infos = await Promise.all(files.map((path) => stat(join(root, path)).catch(() => null)));
    return files.filter((_, index) => infos[index]?.isFile());
  };
}

/** Null outside a repository, or for a commit that it lacks. `team create` reports those itself. */
async function gitList(root: string, args: string[]): Promise<string[] | null> {
  const { code, stdout } = await new Git(root).run(args);
  return code === 0 ? splitFields(stdout) : null;
}

async function folderFiles(root: string, globs: string[]): Promise<string[]> {
  const found = glob(globs, { cwd: root, withFileTypes: true, exclude: ({ name }) => name === "node_modules" });
  return (await Array.fromAsync(found)).map(({ parentPath, name }) => relative(root, join(parentPath, name)));
}

/** `{file}`, but not the shell's own `${file}`. */
export const placeholder = /(?<!\$)\{file\}/g;

/** Commands in which no quoting is safe, since a second shell reads the text or other rules of quoting apply. */
const unquotable = /<<|`|\$'|\$\{[^}]{0,200}\{file\}|\$\(\(|\beval\b|\b(ba|z|da)?sh\s+-\w*c\b/;

/**
 * Puts a path in the place of each `{file}` of a shell command, quoted to suit where it stands. Null if the path needs
 * quoting and the command is one in which no quoting would be safe.
 */
export function fillCommand(command: string, file: string): string | null {
  const path = file.startsWith("-") ? `./${file}` : file;
  if (/^[\p{L}\p{M}\p{N}_./@%+,-]+$/u.test(path)) return command.replace(placeholder, () => path);
  if (command.search(placeholder) < 0) return command;
  if (unquotable.test(command)) return null;
  const word = quoted(path);
  // The quotes, parentheses and comments that are open at this point of the command, innermost last.
  const open: string[] = [];
  return command.replace(/(?<!\$)\{file\}|\\["\\$]|\\'|\$\(|(?<!\S)#|["'()\n]/g, (token) => {
    const inside = open.at(-1);
    if (token === "{file}") {
      if (inside === "#") return token;
      return inside === "'" || inside === '"' ? `${inside}${word}${inside}` : word;
    }
    if (inside === "'" ? token.endsWith("'") : token === closers[inside ?? ""]) open.pop();
    else if (inside === '"') token === "$(" && open.push("(");
    else if (inside !== "'" && inside !== "#" && /^(["'#]|\$?\()$/.test(token)) open.push(token.slice(-1));
    return token;
  });
}

const closers: Record<string, string> = { '"': '"', "(": ")", "#": "\n" };
