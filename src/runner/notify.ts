import type { Installation } from "../actions/context.ts";
import { takeUnnotified } from "../board/asks/asks.ts";
import { mailInHand, unreadMail } from "../board/mail/delivery.ts";
import { findMember } from "../board/records.ts";
import { userCommandEnv } from "../guard/secrets/environment.ts";
import type { Ask } from "../model/ask.ts";
import { messageOf } from "../model/errors.ts";
import type { Settings } from "../model/settings.ts";
import type { Team } from "../model/team.ts";
import { run } from "../process/run.ts";
import type { Tx } from "../store/store.ts";
import { askView } from "../views/status.ts";
import type { Runner } from "./context.ts";

const NOTIFY_MS = 30_000;
/** Well below what a system allows for one variable. */
const TEXT_LENGTH = 2_000;

/** Runs the user's `notify` command once for each ask that needs a person. What the ask says reaches it only as data. */
export async function notify(runner: Runner, command: string): Promise<void> {
  // More asks may come while the command runs, and the runner may be about to leave.
  for (;;) {
    const { asks, withLead } = await runner.write(async (tx, team) => ({
      asks: await takeUnnotified(tx, team.name),
      withLead: await asksWithLead(tx, team),
    }));
    if (asks.length === 0) return;
    for (const ask of asks.filter(({ id }) => !withLead.includes(id))) {
      const failure = await notifyOf(ask, command, runner.installation, runner.settings);
      if (failure) runner.warn(failure);
    }
  }
}

/** Runs the command for one ask. Returns a warning if it has failed. */
export async function notifyOf(
  ask: Ask,
  command: string,
  installation: Installation,
  settings: Settings,
): Promise<string | null> {
  const add = {
    TEAMWRIGHT_TEAM: ask.team,
    TEAMWRIGHT_ASK: String(ask.id),
    TEAMWRIGHT_TEXT: ask.text.slice(0, TEXT_LENGTH).replaceAll("\0", ""),
  };
  const env = userCommandEnv(installation.env, settings, add);
  const place = { cwd: installation.cwd, env, timeoutMs: NOTIFY_MS, input: `${JSON.stringify(askView(ask))}\n` };
  const failure = await run(["/bin/sh", "-c", command], place).then(
    ({ code, ended, output }) =>
      code !== 0 && (output.trim() || `it ${ended === "exited" ? `exited with ${code}` : "did not end"}`),
    messageOf,
  );
  return failure ? `The notify command failed: ${failure}` : null;
}

/** The asks that the lead has yet to read, or is reading. It may answer them itself, so the user is not told yet. */
async function asksWithLead(tx: Tx, team: Team): Promise<unknown[]> {
  const lead = team.lead === null ? undefined : await findMember(tx, team.name, team.lead);
  if (!lead || lead.status === "stopped") return [];
  const unread = await unreadMail(tx, { team: team.name, name: lead.name, task: null });
  return [...unread, ...(await mailInHand(tx, team.name, lead.name))].map(({ data }) => data?.ask);
}
