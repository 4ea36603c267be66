import { checkoutOf } from "../../actions/places.ts";
import { askPermission, closePermission, getAsk } from "../../board/asks/asks.ts";
import { waitFor } from "../../board/waiting.ts";
import type { Policy, Verdict } from "../../guard/permissions/policy.ts";
import type { Ask } from "../../model/ask.ts";
import { limits } from "../../model/limits.ts";
import { type Permission, type PermissionRequest, strictest } from "../../model/rights.ts";
import type { PermissionMode } from "../../model/settings.ts";
import { jobOf } from "../../model/task.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Executor } from "../commands/executor.ts";
import type { Operation } from "./operation.ts";
import type { MemberSession, Rights } from "./session.ts";

const turnOver = (): Permission => ({ allowed: false, reason: prompt("replies#turn-over") });

/** Judges what a member wants to do, and asks a person where the guard says so. A `mode` replaces the member's own. */
export async function permit(
  session: MemberSession,
  request: PermissionRequest,
  mode: PermissionMode | null = null,
): Promise<Permission> {
  const { operation } = session;
  const { executor } = session.folder;
  if (!executor || !operation || operation.signal.aborted) return turnOver();
  const { decide } = await import("../../guard/permissions/decide.ts");
  const judge = async (): Promise<Verdict> => decide(request, await policyOf(session, executor, mode));
  const verdict = await judge();
  const permission =
    verdict.kind === "ask"
      ? await operation.track(askPerson(session, operation, verdict, judge))
      : permissionOf(verdict);
  if (permission.allowed && (request.kind === "edit" || request.kind === "command")) session.hops = 0;
  return permission;
}

/** Judges a command that the runner is to run for an agent. Throws if `signal` has ended the wait for a person. */
export async function permitCommand(
  session: MemberSession,
  command: string,
  mode: PermissionMode | null,
  signal: AbortSignal,
): Promise<Permission> {
  const permission = await permit(session, { kind: "command", command, confined: session.folder.isSandboxed }, mode);
  signal.throwIfAborted();
  return permission;
}

/** Whether a member only plans or judges, in a sandboxed copy of its own, in a team whose workers may do as much. */
export function mayExperiment({ folder }: MemberSession, { settings, member, task }: Rights): boolean {
  const isSandboxedCopy = folder.workspace !== null && !!folder.executor?.shell.confinement;
  if (!task || jobOf(task) === "work" || !isSandboxedCopy) return false;
  return strictest(settings.permissions, member.permissions, member.ceiling, task.ceiling) === "sandbox";
}

async function policyOf(
  session: MemberSession,
  { folder, access, borrowed }: Executor,
  mode: PermissionMode | null,
): Promise<Policy> {
  const rights = await session.rights();
  const { settings, task, mode: own } = rights;
  // These need no permission, since a person wrote or allowed them. But they may change a folder that is only to be read.
  const commands =
    own === "read-only" && borrowed ? [] : [settings.setup, settings.check, task?.commandsAllowed && task.check];
  const { allow, deny, hosts } = settings;
  const trusted = commands.filter((command) => typeof command === "string");
  const checkout = checkoutOf(session.runner.installation, session.runner.team);
  const freedom = { mode: mode ?? own, mayExperiment: mayExperiment(session, rights) };
  return { ...access, ...freedom, workspace: folder, checkout, allow, deny, hosts, trusted };
}

/** Waits for a person's decision. It may have been given while no runner was there, or take the form of a new rule or mode. */
async function askPerson(
  session: MemberSession,
  operation: Operation,
  verdict: Verdict & { kind: "ask" },
  judge: () => Promise<Verdict>,
): Promise<Permission> {
  const { runner, name, team } = session;
  const task = session.folder.executor?.task ?? null;
  const text = runner.redact(verdict.text).slice(0, 2 * limits.textLength);
  // A rule that holds a secret must not be offered, since it would be stored.
  const rules = verdict.rules.filter((rule) => runner.redact(rule) === rule);
  // A task may go on in another workspace, and what was allowed for it still holds there.
  const subject = JSON.stringify([task ?? name, text]);
  const question = { kind: "permission", from: name, task, text, subject, rules } as const;
  const ask = await session.write((tx, current) => askPermission(tx, current, question));
  if (ask.status !== "open") return answerTo(ask);

  const { store } = runner.installation;
  async function decided(): Promise<Permission | false> {
    const current = await store.read((reader) => getAsk(reader, ask.id));
    if (current.status !== "open") return answerTo(current);
    const anew = await judge();
    return anew.kind !== "ask" && permissionOf(anew);
  }
  operation.asks.add(ask.id);
  try {
    const permission = await session.wait(`for ask ${ask.id}`, () => waitFor(store, team, operation.signal, decided));
    // A turn that will be taken again leaves its ask, or the decision on it, for then.
    if (operation.halted && operation.halted.stop !== "cancelled") return turnOver();
    await session.write((tx) => closePermission(tx, ask));
    return permission && !operation.signal.aborted ? permission : turnOver();
  } finally {
    operation.asks.delete(ask.id);
  }
}

function answerTo({ status, response }: Ask): Permission {
  if (status === "withdrawn") return turnOver();
  return status === "approved"
    ? { allowed: true }
    : { allowed: false, reason: prompt("replies#denied", { text: response }) };
}

/** A verdict as it stands if nobody is asked. */
export function permissionOf(verdict: Verdict): Permission {
  if (verdict.kind === "allow") return { allowed: true };
  return { allowed: false, reason: verdict.kind === "deny" ? verdict.reason : verdict.text };
}
