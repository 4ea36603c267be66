import { awaitedInWords, forgeOf } from "../model/forge.ts";
import { commandLine } from "./command-line.ts";
import { because, type Situation, type Wait } from "./why-wait.ts";

/** What a team that has ended still waits for on the forge. Null if nothing. */
export function pullWait({ team, asks }: Situation): Wait | null {
  const { pull, watcher, trouble, label, issue } = forgeOf(team);
  const wait = (text: string, command: string | null): Wait => ({ task: null, cause: "pull-request", text, command });
  const [ask] = asks;
  const subject = pull ? `Pull request ${pull.url}` : `The pull request of team "${team.name}"`;
  if (ask && watcher)
    return wait(
      because(`${subject} waits for you (ask ${ask.id})`, ask.text),
      commandLine(team.name, "approve", `${ask.id}`),
    );
  if (watcher && trouble) return wait(because(`${subject} is held up`, trouble), null);
  if (pull?.state !== "open" || issue?.withdrawn) return null;
  if (watcher) return wait(`${subject} waits for ${awaitedInWords(pull.waitsFor ?? { kind: "ci" })}.`, null);
  const command = label && team.creator ? commandLine(team.creator.team, "up") : commandLine(team.name, "pr --watch");
  return wait(`${subject} was open when it was last seen, and nothing watches it.`, command);
}
