import type { Attempt } from "../attempt.ts";
import type { Snapshot } from "../snapshot.ts";
import { agentForTurn, chooseAgent, isWorthWaitingFor } from "./choose-agent.ts";
import type { Decision } from "./decisions.ts";

/** A race's review waits for every profile, but not for those that have no agent, or whose provider is out for long. */
export function racesToClose(snapshot: Snapshot): Decision[] {
  const { waitingRaces, attempts, members, runner } = snapshot;
  const getsOn = ({ member: name }: Attempt): boolean => {
    const member = members.find((one) => one.name === name);
    // Only the runner that holds a member knows whether it is between two turns, and which agent it would get.
    const isPaused = member?.status === "waiting" && runner.sessions.get(name)?.busy === false;
    return !isPaused || isWorthWaitingFor(agentForTurn(snapshot, member));
  };
  return waitingRaces.flatMap(({ id, entrants }) => {
    const begun = attempts.filter(({ task }) => task === id);
    const mayJoin = entrants?.some((profile) => isWorthWaitingFor(chooseAgent(snapshot, { profile })));
    if (mayJoin || begun.some(getsOn)) return [];
    return { kind: "close-race", task: id, attempts: begun.map((attempt) => attempt.id) };
  });
}
