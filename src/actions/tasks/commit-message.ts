// The messages of the commits that Teamwright makes: how they are worded, and how they pass the repository's own hook.

import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readSettings } from "../../board/records.ts";
import { reportBrokenHook } from "../../board/tasks/commit-messages.ts";
import { wholeSummary } from "../../board/tasks/submissions.ts";
import type { UpkeepWords } from "../../board/tasks/upkeep.ts";
import { readPlain, removeAll } from "../../git/files.ts";
import { commitMessage, withoutOrders } from "../../git/result/messages.ts";
import type { Workspace } from "../../git/workspace/workspace.ts";
import { defaultMessage } from "../../model/commit-style.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import type { Settings } from "../../model/settings.ts";
import type { Refusal, Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { firstLine, quoted } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import { pick, type TeamContext } from "../action.ts";
import type { ResultContext } from "../context.ts";
import { teamPath } from "../places.ts";

/** A refusal by the repository's `commit-msg` hook. */
export class MessageRefused extends Problem {
  readonly refused: string;
  readonly output: string;

  constructor(refused: string, output: string) {
    super("refused", prompt("replies#message-refused", { message: refused, output }));
    this.refused = refused;
    this.output = output;
  }
}

/** Disarms phrases such as "Fixes #3" in an agent's words, since a git host acts on them. Those that the user wrote stay. */
function disarmed(team: Team, task: Task, words: string): string {
  return withoutOrders(words, task.createdBy === USER ? [team.goal, task.title, task.body].join("\n") : team.goal);
}

/** A task's title and `body`, as a message in the repository's style. */
export function titled(team: Team, { commitStyle }: Settings, task: Task, body: string): string {
  const title = task.createdBy === USER ? task.title : disarmed(team, task, task.title);
  return defaultMessage(commitStyle?.subjects ?? [], title, disarmed(team, task, body));
}

/** A message as it lands, with the trailers that name its team and its task. */
export function withTrailers(team: Team, task: Task, words: string): string {
  const [title = "", ...body] = words.trim().split(/\r\n?|\n/);
  return commitMessage({ title, summary: body.join("\n"), team: team.name, task: task.id });
}

/** A submission's message. Null if none was given and there is no hook, so that it is worded as the task lands. */
export async function submittedMessage(
  context: TeamContext,
  { result, folder }: Workspace,
  task: Task,
  { summary, commit }: { summary: string; commit?: string | undefined },
): Promise<string | null> {
  const { store, team, actor } = context;
  const settings = await readSettings(store, team);
  const isAgent = actor.role !== "person" && actor.role !== "command";
  const given = commit && (isAgent ? disarmed(team, task, commit) : commit);
  if (!settings.commitStyle?.hook) return given ?? null;
  const words = given ?? titled(team, settings, task, wholeSummary(task, summary));
  return throughHook({ ...context, result }, words, { folder, task });
}

/** Puts the words of a sync, an adoption or a drop through the hook. The queue asks a person about any that it refuses. */
export async function upkeepWords(
  context: ResultContext,
  title: string,
  summary: string,
): Promise<UpkeepWords & { refusal?: Refusal }> {
  const words = `${title}\n\n${summary}`;
  const passed = await orProblem(throughHook(context, words));
  if (passed instanceof MessageRefused) return { title, summary, refusal: pick(passed, "refused", "output") };
  if (isProblem(passed)) throw passed;
  return { title, summary, ...(passed !== words && { message: passed }) };
}

/** Puts a message through the hook for a person who waits for the outcome. `way` tells them how to go on if it refuses. */
export function hookedOrRefused(context: ResultContext, words: string, way: string): Promise<string> {
  return throughHook(context, words).catch((error: unknown) => {
    if (!(error instanceof MessageRefused)) throw error;
    const refusal = `your commit-msg hook refuses the message "${firstLine(error.refused)}". ${way}`;
    throw new Problem("refused", `nothing was changed: ${refusal}\nThe hook said:\n${error.output}`);
  });
}

/** What shells, Node, npx, Python and pre-commit print when the hook itself is missing something. */
const cannotRun =
  /command not found|: not found$|` not found|No such file or directory|Read-only file system|Cannot find (module|package)|canceled due to missing packages|No module named/m;

/**
 * Runs the team's copy of the `commit-msg` hook on a message, in the sandbox. For a `submission` it runs in that
 * workspace, and otherwise in the user's checkout, which it may only read. Returns the message as the hook leaves it,
 * since a hook may add to it. Throws `MessageRefused` if the hook fails.
 */
async function throughHook(
  context: ResultContext,
  words: string,
  submission?: { folder: string; task: Task },
): Promise<string> {
  const { store, team, result, signal } = context;
  const settings = await readSettings(store, team);
  const hook = settings.commitStyle?.hook;
  if (!hook) return words;
  await mkdir(teamPath(context, team, "state"), { recursive: true, mode: 0o700 });
  // Each run gets a new copy, so nothing that one run does to the hook's files reaches the next.
  const scratch = await mkdtemp(teamPath(context, team, "state", "_commit-"));
  try {
    for (const [path, base64] of Object.entries(hook.files)) {
      await mkdir(dirname(join(scratch, "hooks", path)), { recursive: true });
      await writeFile(join(scratch, "hooks", path), Buffer.from(base64, "base64"), { mode: 0o700 });
    }
    const file = join(scratch, "COMMIT_EDITMSG");
    await writeFile(file, submission ? withTrailers(team, submission.task, words) : `${words.trim()}\n`);
    const command = `${quoted(join(scratch, "hooks", hook.path))} ${quoted(file)}`;
    const place = { team, result, folder: submission?.folder, signal };
    const opened = { ...settings, writable: [...settings.writable, scratch] };
    const { code, output } = await context.runAsMember({ ...place, settings: opened, command });
    if (code === 0) {
      const left = (await readPlain(file)) ?? "";
      // A task's trailers are added again as it lands.
      return (submission ? left.replace(/^Teamwright-(Team|Task): .*\n?/gm, "") : left).trim() || words;
    }
    const said = output.trim().slice(-2_000);
    // A hook may quote the message, which may itself be about a missing file.
    const ownWords = said.split("\n").filter((line) => !words.includes(line.trim()));
    if (code !== null && code !== 126 && code !== 127 && !cannotRun.test(ownWords.join("\n")))
      throw new MessageRefused(words.trim(), said || `It exited with ${code}.`);
    const text = `Your commit-msg hook cannot run in the team's workspaces, so messages land without it: ${said}`;
    await store.write(team.name, (tx) => reportBrokenHook(tx, team.name, text));
    return words;
  } finally {
    await removeAll(scratch);
  }
}
