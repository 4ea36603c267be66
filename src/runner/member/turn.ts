import { membersOf } from "../../board/records.ts";
import { notesIn, profileMemory, teamMemory } from "../../board/teams/notes.ts";
import { type BegunTurn, beginTurn, chargeMember, recordTurn } from "../../board/turns/turns.ts";
import { renderIndex } from "../../memory/notes.ts";
import { prompt, quote } from "../../prompts/prompt.ts";
import type { Reader } from "../../store/store.ts";
import { type Opened, type Opening, openConversation } from "./conversation.ts";
import type { Ending } from "./ending.ts";
import { sendPrompt, type TurnOutcome } from "./exchange.ts";
import { steeringFor } from "./mail.ts";
import type { Operation } from "./operation.ts";
import { mayExperiment } from "./permit.ts";
import type { MemberSession } from "./session.ts";

interface TurnRequest extends Opening {
  /** What the turn is about, besides its mail. `fresh` says that the model knows nothing yet. */
  brief(reader: Reader, fresh: boolean): Promise<string | null>;
}

/** One turn of a member: opens its conversation, takes its mail, sends one prompt, and says how that ended. */
export async function takeTurn(session: MemberSession, operation: Operation, request: TurnRequest): Promise<Ending> {
  const { runner } = session;
  const { agent, executor } = request;
  const opened = await openConversation(session, request, operation.signal);
  operation.signal.throwIfAborted();
  const task = session.attempt?.ticket.task ?? null;
  const start = {
    mailbox: session.mailbox,
    task,
    conversation: opened.ref,
    fresh: opened.fresh,
    host: runner.host,
    model: agent.model ?? null,
    fallback: agent.fallback ?? null,
  };
  // This charges the turn to the budgets, and takes the member's mail.
  const begun = await session.write((tx, team, member) => beginTurn(tx, team, member, start));
  if ("overrun" in begun) return operation.halted ?? { stop: "overrun", overrun: begun.overrun };
  const text = await writePrompt(session, request, opened, begun);

  const transcript = runner.transcript(session.name, executor.task);
  const { conversation } = opened.open;
  const steering = steeringFor(session, operation, conversation, transcript);
  operation.steering = steering;
  // Mail may have come since the turn began, and the loop can pass it in now.
  runner.wake();
  let outcome: TurnOutcome = { stop: "cancelled", tokens: 0, costUsd: 0, toolCalls: 0 };
  try {
    outcome = await sendPrompt({
      conversation,
      text,
      transcript,
      operation,
      signal: operation.signal,
      watchdog: session.watchdog,
      silenceMs: runner.settings.timeouts.silence * 60_000,
      charge: (cost) => runner.write((tx, team) => chargeMember(tx, team, session.name, cost)),
      allowsToolCall: () => session.attempt?.allowsToolCall() ?? true,
    });
    if ("message" in outcome) {
      outcome.message = runner.redact(outcome.message);
      transcript.add("note", outcome.message);
    }
  } finally {
    operation.steering = null;
    // This ends the tool calls that the agent has left hanging.
    operation.halt(null);
    await Promise.allSettled([...operation.calls, steering.underWay, transcript.close()]);
    const record = { ...outcome, task, provider: agent.provider, activeMs: operation.takeTime() };
    await runner.write((tx, team) => recordTurn(tx, team, session.name, record));
  }
  session.watchdog.sawTurnEnd(outcome.stop);
  if (outcome.stop === "died") await session.closeConversation();
  return endingOf(session, operation, outcome, { provider: agent.provider, text });
}

/** Weighs how the agent says that its turn ended against what the runner knows. `sent` is the turn's prompt. */
function endingOf(
  { runner, attempt }: MemberSession,
  operation: Operation,
  outcome: TurnOutcome,
  sent: { provider: string; text: string },
): Ending {
  // Once the attempt is handed in, nothing that befalls the rest of the turn can undo that.
  const handedIn = attempt?.handingIn;
  if (operation.halted?.stop === "trouble" && !handedIn) return operation.halted;
  if (outcome.stop === "finished" || handedIn) {
    runner.faultsInRow = 0;
    return { stop: "finished", text: outcome.stop === "finished" ? runner.redact(outcome.text) : "" };
  }
  if (operation.halted) return operation.halted;
  // Some agents end their turn as "cancelled" when they are refused something.
  if (outcome.stop === "cancelled") return { stop: "finished", text: "" };
  if (outcome.stop !== "unavailable") return outcome;
  // If the provider answered none of the turn, the model has not seen its prompt, which is then sent again.
  return { ...outcome, provider: sent.provider, retryWith: outcome.tokens > 0 ? prompt("notices#go-on") : sent.text };
}

/** This notes what the model has been told, so it must not run inside a transaction, which may be tried again. */
async function writePrompt(
  session: MemberSession,
  { brief, earlier }: TurnRequest,
  { open, fresh, ref }: Opened,
  begun: BegunTurn,
): Promise<string> {
  const { runner, reminder } = session;
  const { member, mail, delegates, report } = begun;
  const rights = await session.rights();
  const readOnly = !member.proposing && rights.mode === "read-only";
  const limit = mayExperiment(session, rights) ? "notices#experiments" : "notices#read-only";
  // Not every agent takes new instructions for a conversation that it loads, so a new role is told in the prompt too.
  const hasNewRole = !fresh && (earlier?.role ?? ref.role) !== ref.role;
  const hasMoved = !fresh && earlier && earlier.folder !== ref.folder;
  // Null if unknown: the conversation has just been loaded, and a person may have changed the member's mode.
  const toldReadOnly = fresh || hasNewRole ? false : (open.toldReadOnly ?? (member.permissions ? null : false));
  const [intro, task] = await runner.read(async (reader) => [
    (fresh || hasNewRole || hasMoved) && (await introduction(reader, session, begun)),
    await brief(reader, fresh),
  ]);
  const parts = [
    hasNewRole &&
      prompt("notices#new-role", {
        role: prompt(`roles#${ref.role}`),
        profile: session.identity.profile?.prompt.trim(),
      }),
    hasMoved && prompt("notices#moved", { folder: ref.folder, earlier: earlier.folder }),
    intro,
    toldReadOnly !== readOnly && !member.proposing && prompt(readOnly ? limit : "notices#may-write"),
    task,
    fresh && earlier && earlier.agent !== ref.agent && prompt("notices#taken-over"),
    !fresh && reminder?.state === "due" && reminder.text,
    // The call that delegated may have been cut short, and the agent would then take the job for lost.
    delegates.length > 0 && prompt("notices#delegated", { names: delegates.join(", ") }),
    session.readMail(mail),
    report && prompt(report === "stands" ? "notices#finished-already" : "notices#unfinished"),
  ];
  open.toldReadOnly = readOnly;
  session.reminder = null;
  return parts.filter(Boolean).join("\n\n");
}

/** What opens a conversation: who the member is, and what its team knows. */
async function introduction(reader: Reader, session: MemberSession, { member, mail }: BegunTurn): Promise<string> {
  const { team, settings } = session.runner;
  const { role, profile } = session.identity;
  const named = (await membersOf(reader, team.name)).filter(
    ({ name, role, status }) =>
      name !== member.name && (role === "lead" || role === "teammate") && status !== "stopped",
  );
  const index = async (scope: string): Promise<string> => quote(renderIndex(await notesIn(reader, scope)));
  return prompt("briefs#you", {
    name: member.name,
    role,
    team: team.name,
    proposing: member.proposing,
    goal: member.role === "lead" || member.role === "subordinate" || role === "planner" ? "" : quote(team.goal),
    members: named
      .map(({ name, role, profile }) => `${name} (${role === "lead" ? role : (profile ?? role)})`)
      .join(", "),
    mandate: !mail.some(({ text }) => text === member.prompt) && quote(member.prompt ?? ""),
    check: role !== "worker" && quote(settings.check ?? ""),
    teamMemory: await index(teamMemory(team.name)),
    profileMemory: profile && (await index(profileMemory(profile.name))),
  });
}
