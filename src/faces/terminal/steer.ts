import { matchesKey } from "@earendil-works/pi-tui";
import { Problem } from "../../model/errors.ts";
import { oneLine } from "../text/layout.ts";
import type { Desk } from "./page.ts";
import type { Subject } from "./sections.ts";
import type { Hints } from "./style.ts";

/** Sends mail as the user, and says what became of it. */
export async function sendMail({ app, team }: Desk, to: string, text: string): Promise<string> {
  const { recipients, messages, running } = await app.call("mail.send", { team, to, text });
  const followUps = messages.flatMap(({ followUp }) => (followUp ? [` Task ${followUp} follows it up.`] : []));
  const waits = running ? "" : " It waits for `teamwright resume`.";
  return `Sent to ${recipients.join(", ")}.${followUps.join("")}${waits}`;
}

/** An address that cannot be mistaken, where a member and a task share a name. */
export function addressOf({ kind, id }: Subject, team: string): string {
  return kind === "member" ? `${id}@${team}` : kind === "task" ? `task:${id}` : "";
}

function writeTo(desk: Desk, to: string, shown = to): undefined {
  desk.footer.prompt({ label: `To ${oneLine(shown, 30)}:`, submit: (text) => sendMail(desk, to, text) });
}

/** What is typed stays if the drop is refused, so the user can read which tasks come after, and then drop all. */
function askToDrop({ app, team, footer }: Desk, id: string): void {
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

async function sync({ app, team }: Desk): Promise<string> {
  const { task, baseRef } = await app.call("team.sync", { team });
  return task ? `Task ${task} brings ${baseRef} in when the team runs.` : `The result has all of ${baseRef} already.`;
}

export function steeringHints(subject: Subject | undefined): Hints {
  const mail: Hints = [["m", "mail"]];
  if (subject?.kind === "task") return [...mail, ["D", "drop"]];
  return subject?.kind === "member" ? [...mail, ["c", "cancel turn"], ["x", "kill"]] : mail;
}

/** The keys that act on a member or a task, wherever it is shown. False if the key is none of them. */
export function steer(desk: Desk, subject: Subject | undefined, key: string): boolean {
  const { app, team, footer } = desk;
  const address = subject ? addressOf(subject, team) : "";
  const member = subject?.kind === "member" ? { team, name: subject.id } : undefined;
  if (matchesKey(key, "m") && address) writeTo(desk, address, subject?.id);
  else if (matchesKey(key, "m") || matchesKey(key, "shift+m")) {
    const placeholder = "a member, a task, name@team, or * for everyone";
    footer.prompt({ label: "Mail to:", placeholder, submit: (to) => writeTo(desk, to) });
  } else if (subject?.kind === "task" && matchesKey(key, "shift+d")) {
    askToDrop(desk, subject.id);
  } else if (matchesKey(key, "shift+u")) {
    footer.do(() => sync(desk));
  } else if (member && matchesKey(key, "c")) {
    footer.do(() => app.call("member.cancel", member).then(() => `The turn of ${member.name} is being cancelled.`));
  } else if (member && matchesKey(key, "x")) {
    footer.confirm(`Kill ${member.name}? Its work is kept, and its task goes back in line.`, () =>
      app.call("member.kill", member).then(() => `${member.name} is being killed.`),
    );
  } else return false;
  return true;
}
