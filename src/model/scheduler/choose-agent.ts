import type { Member } from "../member.ts";
import { memberProfile } from "../rights.ts";
import { type AgentChoice, keyOf, type Snapshot } from "../snapshot.ts";
import type { ChosenAgent, Reason } from "./decisions.ts";

/** The agent that new work gets: the one that is wanted or, while its provider is out for long, the first fallback. */
export function chooseAgent(snapshot: Snapshot, wanted: AgentChoice): ChosenAgent | Reason {
  const own = tryAgent(snapshot, wanted);
  if (!isOutForLong(own)) return own;
  for (const profile of snapshot.settings.fallback) {
    const spare = tryAgent(snapshot, { profile, isFallback: true });
    if (isWorthWaitingFor(spare)) return spare;
  }
  return own;
}

/**
 * The agent for a member's next turn. A member that has gone over to a fallback stays with it for the rest of its
 * attempt, or until it rests, because each change of agent may cost it its conversation.
 */
export function agentForTurn(snapshot: Snapshot, member: Member): ChosenAgent | Reason {
  const { settings, attempts, active, runner } = snapshot;
  const { name, fallback } = member;
  if (fallback && runner.sessions.has(name) && settings.fallback.includes(fallback)) {
    const spare = tryAgent(snapshot, { profile: fallback, isFallback: true });
    if (isWorthWaitingFor(spare)) return spare;
  }
  const held = attempts.find((attempt) => attempt.member === name && attempt.job === "work");
  const override = held && active.find(({ id }) => id === held.task)?.override;
  return chooseAgent(snapshot, { profile: memberProfile(settings, member).name, ...override });
}

function tryAgent({ runner, outages }: Snapshot, choice: AgentChoice): ChosenAgent | Reason {
  const search = runner.agents.get(keyOf(choice));
  if (!search || search.state === "looking") return { kind: "finding-agent", choice };
  if (search.state === "missing") return { kind: "no-agent", reason: search.reason };
  const outage = outages.find(({ provider }) => provider === search.agent.provider);
  return outage ? { kind: "outage", outage } : { choice, name: search.agent.name, model: search.agent.model ?? null };
}

function isOutForLong(tried: ChosenAgent | Reason): boolean {
  return "kind" in tried && tried.kind === "outage" && tried.outage.lasting;
}

/** Whether an agent can take a turn now, or will be able to in a few minutes at most. */
export function isWorthWaitingFor(tried: ChosenAgent | Reason): boolean {
  return !isOutForLong(tried) && !("kind" in tried && tried.kind === "no-agent");
}
