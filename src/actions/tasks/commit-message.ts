// The message of the commit that lands a task: how it is worded, and how it is put through the repository's own hook.

import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { reportBrokenHook } from "../../board/tasks/commit-messages.ts";
import { readPlain, removeAll } from "../../git/files.ts";
import { withoutOrders } from "../../git/result/host-words.ts";
import { commitMessage, type Result } from "../../git/result/result.ts";
import { defaultMessage } from "../../model/commit-style.ts";
import { Problem } from "../../model/errors.ts";
import { USER } from "../../model/names.ts";
import type { Settings } from "../../model/settings.ts";
import type { Task } from "../../model/task.ts";
import type { Team } from "../../model/team.ts";
import { quoted } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { TeamContext } from "../action.ts";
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

/** Takes out of an agent's words the orders that a git host would act on, but for those that the user gave. */
export function harmless(team: Team, task: Task, words: string): string {
  return withoutOrders(words, task.createdBy === USER ? [team.goal, task.title, task.body].join("\n") : team.goal);
}

/** A task's title and `body`, as a message in the repository's style. */
export function titled(team: Team, { commitStyle }: Settings, task: Task, body: string): string {
  const title = task.createdBy === USER ? task.title : harmless(team, task, task.title);
  return defaultMessage(commitStyle?.subjects ?? [], title, harmless(team, task, body));
}

/** A message as it lands, with the trailers that name its team and its task. */
export function withTrailers(team: Team, task: Task, words: string): string {
  const [title = "", ...body] = words.trim().split(/\r\n?|\n/);
  return commitMessage({ title, summary: body.join("\n"), team: team.name, task: task.id });
}

/** What shells, Node, npx, Python and pre-commit print when the hook itself is missing something. */
const cannotRun =
  /command not found|: not found$|` not found|No such file or directory|Read-only file system|Cannot find (module|package)|canceled due to missing packages|No module named/m;

/**
 * Runs the team's copy of the `commit-msg` hook in a workspace, on the message as it would land. Returns the message as
 * the hook leaves it, since a hook may add to it. Throws `MessageRefused` if the hook fails.
 */
export async function throughHook(
  context: TeamContext,
  place: { settings: Settings; result: Result; folder: string; task: Task },
  words: string,
): Promise<string> {
  const { team, signal } = context;
  const { settings, task } = place;
  const hook = settings.commitStyle?.hook;
  if (!hook) return words;
  await mkdir(teamPath(context, team, "state"), { recursive: true });
  // Each run gets a new copy, so nothing that one run does to the hook's files reaches the next.
  const scratch = await mkdtemp(teamPath(context, team, "state", "_commit-"));
  try {
    for (const [path, base64] of Object.entries(hook.files)) {
      await mkdir(dirname(join(scratch, "hooks", path)), { recursive: true });
      await writeFile(join(scratch, "hooks", path), Buffer.from(base64, "base64"), { mode: 0o700 });
    }
    const file = join(scratch, "COMMIT_EDITMSG");
    await writeFile(file, withTrailers(team, task, words));
    const command = `${quoted(join(scratch, "hooks", hook.path))} ${quoted(file)}`;
    const opened = { ...settings, writable: [...settings.writable, scratch] };
    const { code, output } = await context.runAsMember({ ...place, team, settings: opened, command, signal });
    if (code === 0) return (await readPlain(file))?.replace(/^Teamwright-(Team|Task): .*\n?/gm, "").trim() || words;
    const said = output.trim().slice(-2_000);
    // A hook may quote the message, which may itself be about a missing file.
    const ownWords = said.split("\n").filter((line) => !words.includes(line.trim()));
    if (code !== null && code !== 126 && code !== 127 && !cannotRun.test(ownWords.join("\n")))
      throw new MessageRefused(words.trim(), said || `It exited with ${code}.`);
    const text = `Your commit-msg hook cannot run in the team's workspaces, so messages land without it: ${said}`;
    await context.write((tx) => reportBrokenHook(tx, team.name, text));
    return words;
  } finally {
    await removeAll(scratch);
  }
}
