import { isUtf8 } from "node:buffer";
import { mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { MASK } from "../../guard/secrets/known.ts";
import type { Shell } from "../../guard/shell.ts";
import { Problem } from "../../model/errors.ts";
import { limits } from "../../model/limits.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { ConversationOptions } from "../agent.ts";
import { type Callable, clipMiddle, objectSchema, ownTool } from "./tool.ts";
import type { Turn } from "./turn.ts";

interface Edit {
  oldText: string;
  newText: string;
}

const string = { type: "string" };
const count = { type: "integer" };

/** The agent's own tools that its abilities allow. */
export function ownTools(options: ConversationOptions): Callable[] {
  const all = [...fileTools(options), bashTool(options.shell)];
  return all.filter(({ name }) => options.abilities.some((ability) => ability === name));
}

/** pi's coding agent has such tools too, but exports them only with all of itself, which takes 100 MB and a second to load. */
function fileTools({ folder, env, secrets }: ConversationOptions): Callable[] {
  const home = env.HOME;

  /** The guard judges the very path that is then opened. */
  async function permitted(kind: "read" | "edit", path: string, turn: Turn): Promise<string> {
    const file = resolve(folder, home && path.startsWith("~/") ? home + path.slice(1) : path);
    await turn.permit({ kind, paths: [file] });
    return file;
  }

  return [
    ownTool<{ path: string; offset?: number; limit?: number }>({
      name: "read",
      description: prompt("builtin#read"),
      parameters: objectSchema({ path: string }, { offset: count, limit: count }),
      async run({ path, offset, limit }, turn) {
        const file = await permitted("read", path, turn);
        const text = (await stat(file)).isDirectory() ? await list(file) : (await readText(file)).toString();
        return { text: page(secrets?.mask(text) ?? text, Math.max(1, offset ?? 1), Math.max(1, limit || Infinity)) };
      },
    }),
    ownTool<{ path: string; content: string }>({
      name: "write",
      description: prompt("builtin#write"),
      parameters: objectSchema({ path: string, content: string }),
      async run({ path, content }, turn) {
        const file = await permitted("edit", path, turn);
        // Opening a named pipe would wait for ever.
        if ((await stat(file).catch(() => null))?.isFile() === false) throw notAFile(file);
        if (content.includes(MASK) && secrets?.fileWithSecret(file, folder))
          throw new Problem("refused", prompt("builtin#would-lose-secret", { path }));
        await mkdir(dirname(file), { recursive: true });
        await writeFile(file, content);
        return { text: prompt("builtin#saved", { path }) };
      },
    }),
    ownTool<{ path: string; edits: Edit[] }>({
      name: "edit",
      description: prompt("builtin#edit"),
      parameters: objectSchema({
        path: string,
        edits: { type: "array", items: objectSchema({ oldText: string, newText: string }) },
      }),
      async run({ path, edits }, turn) {
        const file = await permitted("edit", path, turn);
        const bytes = await readText(file);
        if (!isUtf8(bytes)) throw new Problem("refused", prompt("builtin#not-utf8", { path }));
        await writeFile(file, edits.reduce(applyEdit, bytes.toString()));
        return { text: prompt("builtin#saved", { path }) };
      },
    }),
  ];
}

export async function readText(file: string): Promise<Buffer> {
  const stats = await stat(file);
  if (!stats.isFile()) throw notAFile(file);
  if (stats.size > limits.fileBytes) {
    throw new Problem("refused", prompt("builtin#too-large", { file, size: stats.size, limit: limits.fileBytes }));
  }
  const bytes = await readFile(file);
  if (bytes.includes(0)) throw new Problem("refused", prompt("builtin#binary", { file }));
  return bytes;
}

function notAFile(file: string): Problem {
  return new Problem("refused", prompt("builtin#not-a-file", { file }));
}

async function list(folder: string): Promise<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .sort()
    .join("\n");
}

function page(text: string, first: number, limit: number): string {
  const lines = text.split(/(?<=\n)/);
  if (first > lines.length) throw new Problem("invalid", prompt("builtin#past-the-end", { total: lines.length }));
  let shown = "";
  let last = first - 1;
  for (const line of lines.slice(last, last + limit)) {
    if (shown && shown.length + line.length > limits.toolResult) break;
    shown += clipMiddle(line, limits.toolResult);
    last++;
  }
  if (last === lines.length) return shown;
  return `${shown}\n${prompt("builtin#more-lines", { first, last, total: lines.length, next: last + 1 })}`;
}

function applyEdit(text: string, edit: Edit, index: number): string {
  // Models write \n whatever the file has.
  const crlf = text.includes("\r\n") && (!/(?<!\r)\n/.test(text) || !text.includes(edit.oldText));
  const adapt = (part: string): string => (crlf ? part.replace(/\r?\n/g, "\r\n") : part);
  const oldText = adapt(edit.oldText);
  const at = text.indexOf(oldText);
  if (at < 0 || at !== text.lastIndexOf(oldText)) {
    throw new Problem("invalid", prompt(at < 0 ? "builtin#no-match" : "builtin#many-matches", { edit: index + 1 }));
  }
  return text.slice(0, at) + adapt(edit.newText) + text.slice(at + oldText.length);
}

const DEFAULT_SECONDS = 600;

function bashTool(shell: Shell): Callable {
  return ownTool<{ command: string; timeout?: number }>({
    name: "bash",
    description: prompt("builtin#bash", { seconds: DEFAULT_SECONDS }),
    parameters: objectSchema({ command: string }, { timeout: { type: "number" } }),
    async run({ command, timeout }, turn) {
      await turn.permit({ kind: "command", command, confined: shell.confinement !== null });
      const seconds = timeout && timeout > 0 ? Math.min(timeout, limits.toolSeconds) : DEFAULT_SECONDS;
      let printed = 0;
      const { code, ended, output } = await shell.run(command, {
        timeoutMs: seconds * 1000,
        signal: turn.signal,
        onOutput(text) {
          printed += text.length;
          turn.alive();
        },
      });
      const values = { [ended]: true, code, seconds, output: output.trimEnd(), cut: printed > limits.outputTail };
      return { text: prompt("builtin#command-result", values).trim(), error: code !== 0 };
    },
  });
}
