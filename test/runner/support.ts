import { call, type ModelRequest } from "../support/model.ts";
import { about, type Project } from "../support/project.ts";

export const submit = (summary = "Done.") => call("task_submit", { summary });
export const send = (to: string, text: string) => call("send_message", { to, text });
export const finish = (summary = "Finished.") => call("team_finish", { summary });

export const by = (requests: ModelRequest[], name: string) =>
  requests.filter((request) => about(request).member === name);

/** The first request of each of a member's turns. */
export const turnsOf = (p: Project, name: string) => by(p.model.requests, name).filter(({ step }) => step === 0);

export const profileFile = (name: string, fields = "") => ({
  [`.teamwright/profiles/${name}.md`]: `---\nname: ${name}\ndescription: Does ${name} work.\n${fields}\n---\nYou do ${name} work.\n`,
});

/** A point in a script at which the model holds its reply until the test lets it go. */
export function gate() {
  const [reached, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const pass = () => {
    reached.resolve();
    return opened.promise;
  };
  return { pass, reached: reached.promise, open: opened.resolve };
}

/** Keeps the standing team up until it is stopped or the test ends. */
export async function up(p: Project) {
  void p.run("t", { up: true, stay: true });
  await p.until(({ status }) => status === "running");
}

export async function standing(p: Project, ...names: string[]) {
  await p.call("team.create", { name: "t", standing: true });
  for (const name of names) await p.call("member.spawn", { name });
  await up(p);
}

export const handled = (p: Project, text: string) =>
  p.when(async () => (await p.call("mail.list", {})).some((mail) => mail.text === text && mail.status === "handled"));

/** Writes as the user, and waits until the turn that read it has ended. */
export async function tell(p: Project, to: string, text: string) {
  await p.call("mail.send", { to, text });
  await handled(p, text);
}

/** The verdict on a team that has no criteria but its goal. */
export const goalMet = (summary = "It is met.", risks: string[] = []) =>
  call("verdict_submit", { summary, risks, criteria: [{ id: "goal", met: true, evidence: "Seen." }] });
