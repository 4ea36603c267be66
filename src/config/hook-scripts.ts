import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import type { HookHandler, Hooks } from "../model/settings.ts";
import { quoted } from "../model/text.ts";
import { scriptWords } from "./script-words.ts";
import { holdsSecret } from "./secrets.ts";

/** What is never copied: files outside the repository, what `setup` installs, build wrappers, and files of secrets. */
const notCopied = /^\.\.(\/|$)|(^|\/)(node_modules|\.?venv|vendor|\.git)\/|(^|\/)(gradlew|mvnw|\.env[^/]*|[^/]*\.env)$/;

const extensions = ["sh", "bash", "js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl"];

/**
 * Copies the repository's scripts that a hook runs into `files`, and returns a handler that runs those copies. A member
 * then cannot get past the hook by editing its script. `place` is the `FILE:LINE` that declares the hook.
 */
export async function pinScripts(
  handler: HookHandler,
  { root, place, files }: { root: string; place: string; files: Hooks["files"] },
): Promise<HookHandler> {
  if (handler.type !== "command") return handler;
  const refuse = (message: string): never => {
    throw new Problem("invalid", `${place}: ${message}`);
  };

  async function pin(line: string, folder: string): Promise<string> {
    const words =
      (await scriptWords(line, root, folder)) ?? refuse("the hook's command is no valid shell line. Check its quotes.");
    let pinned = line;
    for (const { word, file, use } of words.sort((a, b) => b.word.pos - a.word.pos)) {
      const path = relative(root, file);
      let text: string;
      if (use === "line") {
        const inner = await pin(word.value, file);
        if (inner === word.value) continue;
        text = quoted(inner);
      } else {
        if (notCopied.test(path)) continue;
        if (!(await copy(path))) refuse(`the hook runs ${path}, which is no file of the repository. Check the path.`);
        if (use === "run" && !files[path]?.executable)
          refuse(`the hook runs ${path}, which is not executable. Run: chmod +x ${quoted(path)}`);
        text = `"$TEAMWRIGHT_HOOK_FILES"/${quoted(path)}`;
      }
      if (line.slice(word.pos, word.end) !== word.text) refuse("the hook runs a script inside backticks. Use $(…).");
      pinned = pinned.slice(0, word.pos) + text + pinned.slice(word.end);
    }
    return pinned;
  }

  /** Copies a script and the scripts that it loads. False if there is no such file. */
  async function copy(path: string): Promise<boolean> {
    if (Object.hasOwn(files, path)) return true;
    const file = join(root, path);
    const info = await stat(file).catch(() => null);
    if (!info?.isFile()) return false;
    if (notCopied.test(relative(await realpath(root), await realpath(file))))
      refuse(`${path} is a link to a file that is no script of the repository. Name that file itself.`);
    const used = Object.values(files).reduce((sum, { base64 }) => sum + Buffer.byteLength(base64, "base64"), 0);
    const limit = `${limits.hookBytes / 2 ** 20} MiB`;
    if (used + info.size > limits.hookBytes)
      refuse(`with ${path}, the hooks' scripts pass ${limit}. Install a large program outside the repository.`);
    const bytes = await readFile(file);
    files[path] = { base64: bytes.toString("base64"), executable: (info.mode & 0o100) !== 0 };
    const text = bytes.toString();
    refuseUnfit(file, text, dirname(path) === ".");
    for (const name of loadedNames(text)) {
      const other = join(dirname(path), name);
      if (!notCopied.test(other)) await copy(other);
    }
    return true;
  }

  const pinned = await pin(handler.command, root);
  return pinned === handler.command ? handler : { ...handler, pinned };
}

/** Refuses a script that holds a secret, or that finds the work by its own path, which for a copy leads elsewhere. */
function refuseUnfit(file: string, text: string, atRoot: boolean): void {
  for (const [index, line] of text.split("\n").entries()) {
    const refusal = (message: string): Problem => new Problem("invalid", `${file}:${index + 1}: ${message}`);
    if (holdsSecret(line))
      throw refusal("this seems to be a secret, and a hook's script is stored on the board. Read it from a variable.");
    const entersOwn = /\bcd\b.{0,20}(dirname|\$\{0%|SCRIPT_DIR)/.test(line) && !line.includes("CLAUDE_PROJECT_DIR");
    const way = 'Use cd "$CLAUDE_PROJECT_DIR".';
    if (entersOwn && (/\/\.\.["/]?(\s|\)|$|\.\.)/.test(line) || (atRoot && /^\s*cd\b/.test(line))))
      throw refusal(`a hook's script runs from a copy, so its own path does not lead to the work. ${way}`);
  }
}

/** The names of the files that a script may load, guessed from its lines with `source`, `import` and the like. */
function loadedNames(text: string): string[] {
  const lines = text
    .split("\n")
    .filter((line) => /^\s*\.\s|\b(source|import|require(_relative)?|from|dirname)\b|_DIR\b/.test(line));
  const words = lines.flatMap((line) => line.match(/[\p{L}\p{N}_./-]+/gu) ?? []).filter((word) => /[^./]/.test(word));
  // Python writes a path with dots.
  const names = new Set(words.flatMap((word) => [word, word.replace(/(?<=\w)\.(?=\w)/g, "/")]).slice(0, 2_000));
  return [...names].flatMap((name) =>
    extensions.some((ending) => name.endsWith(`.${ending}`)) ? name : extensions.map((ending) => `${name}.${ending}`),
  );
}
