import type { SetUp } from "../../actions/results/open.ts";
import { Problem } from "../../model/errors.ts";
import { shellWord } from "../../model/text.ts";
import { oneLine } from "../text/layout.ts";
import { BY_HAND, drawOpened, drawTaken } from "../text/takeover.ts";
import { drawTaskState } from "../text/tasks.ts";
import type { Keys } from "./keys.ts";
import type { Controls } from "./page.ts";
import type { Subject } from "./sections.ts";

// The keys that act on a team, and on the member or task that is selected or open.

/** Sends mail as the user, and says what became of it. */
export async function sendMail({ app, team }: Controls, to: string, text: string): Promise<string> {
  const { recipients, messages, running } = await app.call("mail.send", { team, to, text });
  const followUps = messages.flatMap(({ followUp }) => (followUp ? [` Task ${followUp} follows it up.`] : []));
  const waits = running ? "" : " It waits for `teamwright resume`.";
  return `Sent to ${recipients.join(", ")}.${followUps.join("")}${waits}`;
}

/** An address that cannot be mistaken, where a member and a task share a name. */
export function addressOf({ kind, id }: Subject, team: string): string {
  return kind === "member" ? `${id}@${team}` : kind === "task" ? `task:${id}` : "";
}

function writeTo(controls: Controls, to: string, shown = to): undefined {
  controls.footer.prompt({ label: `To ${oneLine(shown, 30)}:`, submit: (text) => sendMail(controls, to, text) });
}

/** A refusal names the tasks that come after this one, and the prompt stays open, so the user can then type "all". */
function askToDrop({ app, team, footer }: Controls, id: string): void {
  footer.prompt({
    label: `Drop ${oneLine(id, 30)}?`,
    placeholder: '"yes", or "all" with the tasks that come after it',
    async submit(text) {
      const answer = text.toLowerCase();
      if (!["y", "yes", "all"].includes(answer)) throw new Problem("invalid", 'type "yes" or "all", or press Esc.');
      const { task, drops } = await app.call("task.drop", { team, id, withDependants: answer === "all" });
      return `Task ${task} takes out ${drops.join(", ")} when the team runs.`;
    },
  });
}

async function sync({ app, team }: Controls): Promise<string> {
  const { task, baseRef } = await app.call("team.sync", { team });
  return task ? `Task ${task} brings ${baseRef} in when the team runs.` : `The result has all of ${baseRef} already.`;
}

export function steeringKeys(controls: Controls, subject: Subject | undefined): Keys {
  const { app, team, footer } = controls;
  const { kind, id = "" } = subject ?? {};
  const address = subject && addressOf(subject, team);
  const placeholder = "a member, a task, name@team, or * for everyone";
  const askToWhom = (): void =>
    footer.prompt({ label: "Mail to:", placeholder, submit: (to) => writeTo(controls, to) });
  const cancel = (): Promise<string> =>
    app.call("member.cancel", { team, name: id }).then(() => `The turn of ${id} is being cancelled.`);
  const kill = (): Promise<string> => app.call("member.kill", { team, name: id }).then(() => `${id} is being killed.`);
  const killQuestion = `Kill ${id}? Its work is kept, and its task goes back in line.`;
  return [
    { key: "m", hint: "mail", run: () => (address ? writeTo(controls, address, id) : askToWhom()) },
    { key: "M", run: askToWhom },
    { key: "U", run: () => footer.report(sync(controls)) },
    kind === "task" && { key: "D", hint: "drop", run: () => askToDrop(controls, id) },
    kind === "member" && { key: "c", hint: "cancel turn", run: () => footer.report(cancel()) },
    kind === "member" && { key: "x", hint: "kill", run: () => footer.confirm(killQuestion, kill) },
  ];
}

/**
 * The keys with which a person tries the result, takes a task over, and submits it or hands it back. `show` puts a text
 * on the screen, whose first line is its title.
 */
export function byHandKeys(
  controls: Controls,
  task: { id: string; isTaken: boolean } | undefined,
  show: (text: string) => void,
): Keys {
  const { app, team, footer } = controls;
  const { id = "", isTaken = false } = task ?? {};

  async function makeFolder<T extends SetUp>(making: Promise<T>, draw: (made: T) => string): Promise<string> {
    footer.say("Making your folder…");
    const made = await making;
    show(draw(made));
    return `Your folder is ready${made.setupFailure === null ? "." : ", but setup failed."}`;
  }
  const open = (task?: string): Promise<string> =>
    makeFolder(
      app.call("team.open", { team, task }),
      (one) => `Try it\n${drawOpened(one)}\n\ncd ${shellWord(one.path)}`,
    );
  const take = (): Promise<string> =>
    makeFolder(app.call("task.take", { team, id }), (taken) => `Task "${id}" is yours\n${drawTaken(taken)}`);
  const takeQuestion = `Take ${id} over? Its agent is stopped, and you get its work.`;
  return [
    { key: "o", hint: !isTaken && "try", run: () => footer.report(open(task?.id)) },
    { key: "O", run: () => footer.report(open()) },
    task && !isTaken && { key: "T", hint: "take over", run: () => footer.confirm(takeQuestion, take) },
    isTaken && { key: "T", hint: "folder", run: () => footer.report(take()) },
    isTaken && { key: "S", hint: "submit", run: () => askToSubmit(controls, id) },
    isTaken && { key: "R", hint: "release", run: () => askToRelease(controls, id) },
  ];
}

function askToSubmit({ app, team, footer }: Controls, id: string): void {
  function askForMessage(summary: string): undefined {
    footer.prompt({
      label: "Commit message:",
      placeholder: "default: the task's title",
      optional: true,
      submit: (commit) =>
        app
          .call("task.submit", { team, id, summary: summary || BY_HAND, commit: commit || undefined })
          .then(drawTaskState),
    });
  }
  footer.prompt({ label: "Submit:", placeholder: "what you did (optional)", optional: true, submit: askForMessage });
}

function askToRelease({ app, team, footer }: Controls, id: string): void {
  footer.prompt({
    label: "Hand back:",
    placeholder: "a note for the agent (optional)",
    optional: true,
    submit: (note) => app.call("task.release", { team, id, note }).then(drawTaskState),
  });
}
