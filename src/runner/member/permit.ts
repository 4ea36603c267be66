import { getAsk, openAsk, takeDecision, withdrawAsks } from "../../board/asks/asks.ts";
import { waitFor } from "../../board/waiting.ts";
import type { Policy, Verdict } from "../../guard/policy.ts";
import { limits } from "../../model/limits.ts";
import type { Permission, PermissionRequest } from "../../model/request.ts";
import type { PermissionMode } from "../../model/settings.ts";
import type { Ask } from "../../model/state.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Executor } from "../commands/executor.ts";
import type { Activity } from "./activity.ts";
import { rightsOf } from "./rights.ts";
import type { MemberSession } from "./session.ts";

type Asking = Extract<Verdict, { kind: "ask" }>;
type Ruling = Exclude<Verdict, Asking>;

const turnOver = (): Extract<Ruling, { kind: "deny" }> => ({ kind: "deny", reason: prompt("replies#turn-over") });

/** Judges what a member wants to do, and asks a person where the guard says so. `mode` stands in for the member's. */
export async function permit(
  session: MemberSession,
  request: PermissionRequest,
  mode?: PermissionMode,
): Promise<Permission> {
  const { executor, activity } = session;
  if (!executor || !activity || activity.signal.aborted) return { allowed: false, reason: turnOver().reason };
  const { decide } = await import("../../guard/decide.ts");
  const judge = async (): Promise<Verdict> => decide(request, await policyOf(session, executor, mode));
  const verdict = await judge();
  const ruling = verdict.kind === "ask" ? await activity.track(askPerson(session, activity, verdict, judge)) : verdict;
  if (ruling.kind === "deny") return { allowed: false, reason: ruling.reason };
  if (request.kind === "edit" || request.kind === "command") session.hops = 0;
  return { allowed: true };
}

async function policyOf(
  session: MemberSession,
  { folder, fence, borrowed }: Executor,
  mode?: PermissionMode,
): Promise<Policy> {
  const { settings, task, mode: own } = await session.runner.read((reader) => rightsOf(reader, session));
  const commands = own === "read-only" && borrowed ? [] : [settings.setup, settings.check, task?.vetted && task.check];
  const { allow, deny, hosts } = settings;
  const trusted = commands.filter((command) => typeof command === "string");
  return { ...fence, mode: mode ?? own, workspace: folder, allow, deny, hosts, trusted };
}

/** A person's decision, which may have been given while no runner was there, or be a new rule or mode. */
async function askPerson(
  session: MemberSession,
  activity: Activity,
  verdict: Asking,
  judge: () => Promise<Verdict>,
): Promise<Ruling> {
  const { runner, name, team } = session;
  const task = session.executor?.task ?? null;
  const text = runner.redact(verdict.text).slice(0, 2 * limits.textLength);
  const rules = verdict.rules.filter((rule) => runner.redact(rule) === rule);
  // A task may go on in another workspace, and what was allowed for it still holds there.
  const subject = JSON.stringify([task ?? name, text]);
  const question = { kind: "permission", from: name, task, text, subject, rules } as const;
  const ask = await session.write(
    async (tx, current) => (await takeDecision(tx, team, subject)) ?? openAsk(tx, current, question),
  );
  if (ask.status !== "open") return rulingOf(ask);

  const { store } = runner.installation;
  async function decided(): Promise<Ruling | false> {
    const current = await store.read((reader) => getAsk(reader, ask.id));
    if (current.status !== "open") return rulingOf(current);
    const anew = await judge();
    return anew.kind !== "ask" && anew;
  }
  activity.asks.add(ask.id);
  try {
    const ruling = await session.wait(`for ask ${ask.id}`, () => waitFor(store, team, activity.signal, decided));
    // A turn that will be taken again leaves its ask, or the decision on it, for then.
    if (activity.halted && activity.halted.why !== "cancelled") return turnOver();
    await session.write(async (tx) => {
      await takeDecision(tx, team, subject);
      await withdrawAsks(tx, team, ({ id }) => id === ask.id);
    });
    return ruling && !activity.signal.aborted ? ruling : turnOver();
  } finally {
    activity.asks.delete(ask.id);
  }
}

function rulingOf({ status, response }: Ask): Ruling {
  if (status === "withdrawn") return turnOver();
  return status === "approved"
    ? { kind: "allow" }
    : { kind: "deny", reason: prompt("replies#denied", { text: response }) };
}
