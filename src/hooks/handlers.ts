import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import * as z from "zod";
import { messageOf } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import type { HookHandler, Hooks } from "../model/settings.ts";
import { awakeTimeout } from "../process/clock.ts";
import { capture } from "../process/run.ts";
import { prompt, quoteJson } from "../prompts/prompt.ts";

// Runs one handler of a hook: a command, an HTTP request or a question to a model. Each gets the hook's input as JSON.

export interface HookContext {
  /** The member's workspace, in which a command runs. */
  folder: string;
  /** A private folder, for the copies of the repository's scripts. */
  copyFolder: string;
  env: Record<string, string>;
  /** Asks a model for a verdict. With `tools` it may read the workspace first. */
  consult(question: {
    prompt: string;
    model?: string;
    tools: boolean;
    signal: AbortSignal;
  }): Promise<{ ok: boolean; reason?: string }>;
  /** Aborting it ends the handlers, and `runHooks` rejects with its reason. */
  signal: AbortSignal;
}

/** How one handler ended. */
export type Outcome =
  | { kind: "passed"; notice?: string }
  | { kind: "refused"; reason: string; notice?: string }
  /** It answered `"continue": false`. */
  | { kind: "stopped"; reason: string; notice?: string }
  /** It ran to its end with a status that is neither a yes nor a no. */
  | { kind: "failed"; cause: string }
  /** It could not run, ran out of time, or gave an answer that cannot be read. */
  | { kind: "broken"; cause: string };

/** In seconds, as in Claude Code. */
const defaultTimeouts = { command: 600, http: 600, prompt: 30, agent: 60 };

export async function runHandler(
  handler: HookHandler,
  { files }: Hooks,
  input: string,
  outer: HookContext,
): Promise<Outcome> {
  const seconds = handler.timeout ?? defaultTimeouts[handler.type];
  const deadline = new AbortController();
  const cancel = awakeTimeout(Math.ceil(seconds * 1_000), () => deadline.abort());
  const context = { ...outer, signal: AbortSignal.any([outer.signal, deadline.signal]) };
  let outcome: Outcome;
  try {
    if (handler.type === "command")
      outcome = await runCommand(handler.pinned ?? handler.command, files, input, context);
    else if (handler.type === "http") outcome = await post(handler, input, context);
    else outcome = await askModel(handler, input, context);
  } catch (error) {
    const detail = error instanceof TypeError && error.cause ? error.cause : error;
    outcome = { kind: "broken", cause: `could not run: ${messageOf(detail)}` };
  } finally {
    cancel();
  }
  const late = outcome.kind === "broken" && deadline.signal.aborted;
  return late ? { kind: "broken", cause: `ran out of time after ${seconds} s` } : outcome;
}

/** Runs a command with the team's own copies of the scripts that it names, which no agent can have edited. */
async function runCommand(
  command: string,
  files: Hooks["files"],
  input: string,
  context: HookContext,
): Promise<Outcome> {
  const { folder, copyFolder, env, signal } = context;
  await mkdir(copyFolder, { recursive: true, mode: 0o700 });
  // Written anew for each run, so that nothing which ran before can have changed them.
  const copies = await mkdtemp(join(copyFolder, "hook-"));
  try {
    for (const [path, { base64, executable }] of Object.entries(files)) {
      await mkdir(dirname(join(copies, path)), { recursive: true });
      await writeFile(join(copies, path), Buffer.from(base64, "base64"), { mode: executable ? 0o700 : 0o600 });
    }
    // Node looks for a script's packages above the script, not in the working folder.
    await symlink(join(folder, "node_modules"), join(copies, "node_modules"));
    // Node's pipes are sockets, and with a socket for input bash would read ~/.bashrc.
    const argv = ["bash", "--norc", "-c", command];
    const { code, stdout, stderr, output } = await capture(argv, {
      input,
      signal,
      timeoutMs: Number.POSITIVE_INFINITY,
      cwd: folder,
      env: { ...env, CLAUDE_PROJECT_DIR: folder, TEAMWRIGHT_HOOK_FILES: copies },
    });
    const shown = (text: string): string => text.slice(-limits.outputTail).replaceAll(`${copies}/`, "").trim();
    if (code === 0) return readAnswer(stdout);
    if (code === 2) return { kind: "refused", reason: shown(stderr) || shown(stdout) };
    if (code === null) return { kind: "broken", cause: "was killed" };
    const cause = [`exited with status ${code}`, shown(output)].filter(Boolean).join(": ");
    // From 126 up, the shell reports a program that it could not start, or that a signal ended.
    const neverRan =
      code >= 126 || /Cannot find (module|package)|ModuleNotFoundError|SyntaxError|LoadError/.test(stderr);
    return { kind: neverRan ? "broken" : "failed", cause };
  } finally {
    await rm(copies, { recursive: true, force: true });
  }
}

/** Posts the hook's input. Only a 2xx response is an answer. */
async function post(
  { url, headers: declared = {}, allowedEnvVars = [] }: Extract<HookHandler, { type: "http" }>,
  input: string,
  { env, signal }: HookContext,
): Promise<Outcome> {
  const headers = new Headers({ "content-type": "application/json" });
  for (const [header, template] of Object.entries(declared)) {
    if (/^(content-length|transfer-encoding)$/i.test(header)) continue;
    const value = template.replace(/\$\{(\w+)\}|\$([A-Za-z_]\w*)/g, (_, braced, bare) =>
      allowedEnvVars.includes(braced ?? bare) ? (env[braced ?? bare] ?? "").trim() : "",
    );
    // The error that `Headers` would throw repeats the value, which may be a secret.
    if (/[^\t -~]/.test(value))
      return { kind: "broken", cause: `has a character in "${header}" that no header may hold` };
    headers.set(header, value);
  }
  // A redirect would carry the headers to a host that the user never named.
  const response = await fetch(url, { method: "POST", headers, body: input, redirect: "manual", signal });
  if (!response.ok) {
    await response.body?.cancel();
    return { kind: "broken", cause: `answered with HTTP status ${response.status}` };
  }
  let body = "";
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    body += text;
    if (body.length > limits.logLength)
      return { kind: "broken", cause: `answered with more than ${limits.logLength} characters` };
  }
  return readAnswer(body);
}

async function askModel(
  { type, prompt: condition, model }: Extract<HookHandler, { prompt: string }>,
  input: string,
  { consult, signal }: HookContext,
): Promise<Outcome> {
  // Agents wrote the task's fields, so their text is escaped, and cannot close this tag.
  const data = `<hook-input>${quoteJson(input)}</hook-input>`;
  const filled = condition.includes("$ARGUMENTS")
    ? condition.split("$ARGUMENTS").join(data)
    : `${condition}\n\n${data}`;
  const tools = type === "agent";
  const { promise: cutShort, reject } = Promise.withResolvers<never>();
  signal.addEventListener("abort", () => reject(signal.reason), { once: true });
  const asked = consult({ prompt: prompt("hooks#judge", { condition: filled, tools }), model, tools, signal });
  const { ok, reason = "" } = await Promise.race([asked, cutShort]);
  return ok ? { kind: "passed" } : { kind: "refused", reason };
}

const answerSchema = z.object({
  continue: z.boolean().optional(),
  stopReason: z.string().optional(),
  decision: z.enum(["approve", "block"]).optional(),
  reason: z.string().optional(),
  systemMessage: z.string().optional(),
});

/** Reads what a handler that succeeded has printed: Claude Code's JSON output, or any other text, which is a yes. */
function readAnswer(output: string): Outcome {
  const text = output.trim();
  // A script may print its progress before its answer.
  const start = text.search(
    /^\{\s*"(continue|stopReason|decision|reason|systemMessage|suppressOutput|hookSpecificOutput)"/m,
  );
  const json = parseJson(text) ?? (start < 0 ? {} : parseJson(text.slice(start)));
  const { data: answer, error } = answerSchema.safeParse(json);
  if (!answer) {
    const field = error.issues[0]?.path[0];
    return { kind: "broken", cause: field ? `answered with a wrong "${String(field)}"` : "answered with broken JSON" };
  }
  const notice = answer.systemMessage;
  if (answer.continue === false) return { kind: "stopped", reason: answer.stopReason ?? answer.reason ?? "", notice };
  if (answer.decision === "block") return { kind: "refused", reason: answer.reason ?? "", notice };
  return { kind: "passed", notice };
}

function parseJson(text: string): unknown {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
