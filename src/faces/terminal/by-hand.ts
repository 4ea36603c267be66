// The keys with which a person tries the result, takes a task over, and submits it or hands it back.

import { matchesKey } from "@earendil-works/pi-tui";
import type { SetUp } from "../../actions/results/open.ts";
import { shellWord } from "../../model/text.ts";
import { BY_HAND, drawOpened, drawTaken } from "../text/takeover.ts";
import { drawTaskState } from "../text/tasks.ts";
import type { Desk } from "./page.ts";
import type { Hints } from "./style.ts";

/** The task that the keys are about, and whether the user has taken it over. */
export type Target = { id: string; isTaken: boolean } | undefined;

export function byHandHints(task: Target): Hints {
  const open: Hints = [["o", "try"]];
  if (!task) return open;
  return task.isTaken
    ? [
        ["T", "folder"],
        ["S", "submit"],
        ["R", "release"],
      ]
    : [...open, ["T", "take over"]];
}

/** False if the key is none of these. `show` puts a text on the screen, whose first line is its title. */
export function workByHand(desk: Desk, task: Target, key: string, show: (text: string) => void): boolean {
  const { app, team, footer } = desk;
  const ready = ({ setupFailure }: SetUp): string =>
    `Your folder is ready${setupFailure === null ? "." : ", but setup failed."}`;
  const take = async (id: string): Promise<string> => {
    footer.say("Making your folder…");
    const taken = await app.call("task.take", { team, id });
    show(`Task "${id}" is yours\n${drawTaken(taken)}`);
    return ready(taken);
  };
  if (matchesKey(key, "o") || matchesKey(key, "shift+o")) {
    footer.say("Making your folder…");
    footer.do(async () => {
      const opened = await app.call("team.open", { team, task: matchesKey(key, "o") ? task?.id : undefined });
      show(`Try it\n${drawOpened(opened)}\n\ncd ${shellWord(opened.path)}`);
      return ready(opened);
    });
  } else if (task && matchesKey(key, "shift+t")) {
    if (task.isTaken) footer.do(() => take(task.id));
    else footer.confirm(`Take ${task.id} over? Its agent is stopped, and you get its work.`, () => take(task.id));
  } else if (task?.isTaken && matchesKey(key, "shift+s")) {
    const submit = (summary: string, commit: string): Promise<string> =>
      app.call("task.submit", { team, id: task.id, summary, commit: commit || undefined }).then(drawTaskState);
    footer.prompt({
      label: "Submit:",
      placeholder: "what you did (optional)",
      optional: true,
      submit(summary) {
        const about = { label: "Commit message:", placeholder: "default: the task's title", optional: true };
        footer.prompt({ ...about, submit: (commit) => submit(summary || BY_HAND, commit) });
        return undefined;
      },
    });
  } else if (task?.isTaken && matchesKey(key, "shift+r")) {
    footer.prompt({
      label: "Hand back:",
      placeholder: "a note for the agent (optional)",
      optional: true,
      submit: (note) => app.call("task.release", { team, id: task.id, note }).then(drawTaskState),
    });
  } else return false;
  return true;
}
