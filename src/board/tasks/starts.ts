import type { Member } from "../../model/member.ts";
import { RUNTIME } from "../../model/names.ts";
import type { Start } from "../../model/scheduler/decisions.ts";
import type { AgentChoice } from "../../model/snapshot.ts";
import { jobOf } from "../../model/task.ts";
import type { RunnerLease, Team } from "../../model/team.ts";
import type { Tx } from "../../store/store.ts";
import { addMember } from "../members/members.ts";
import { getMember } from "../records.ts";
import { beginAttempt, type Claim } from "./claims.ts";
import { beginRacer } from "./racers.ts";
import { guessesOf } from "./submissions.ts";
import { moveTask } from "./tasks.ts";

export interface Begun {
  member: Member;
  claim: Claim;
  /** The commit to start from. */
  base: string | null;
  /** The prerequisites' submissions to merge onto `base`, in this order, because they have not landed yet. */
  guesses: Claim[];
  /** Null for a command. */
  choice: AgentChoice | null;
}

/** Adds a member to the pool before it has a task. Its runner holds it from the start. */
export function addIdleWorker(
  tx: Tx,
  team: Team,
  { id, host }: Pick<RunnerLease, "id" | "host">,
  name: string,
): Promise<Member> {
  return addMember(tx, team, { name, role: "worker", createdBy: RUNTIME, status: "idle", runner: id, host });
}

/** Begins the attempts that the scheduler has chosen in this same transaction. A pool worker takes on its task's profile. */
export async function beginScheduled(
  tx: Tx,
  team: Team,
  { id, host }: Pick<RunnerLease, "id" | "host">,
  starts: Start[],
): Promise<Begun[]> {
  const begun: Begun[] = [];
  for (const { task, member: name, isNew, profile, agent } of starts) {
    const chosen = await (isNew
      ? addMember(tx, team, { name, role: "worker", createdBy: RUNTIME })
      : getMember(tx, team.name, name));
    const patch = {
      host,
      ...(chosen.role === "worker" && {
        profile,
        agent: agent?.name ?? null,
        model: agent?.model ?? null,
        fallback: null,
      }),
    };
    const ready =
      task.status === "todo" ? await moveTask(tx, task, "ready", "its prerequisites are being checked") : task;
    const begin = task.race && jobOf(task) === "work" ? beginRacer : beginAttempt;
    const claim = await begin(tx, ready, chosen, { runner: id }, patch);
    const member = await getMember(tx, team.name, chosen.name);
    begun.push({ member, claim, base: team.tip, guesses: await guessesOf(tx, task), choice: agent?.choice ?? null });
  }
  return begun;
}
