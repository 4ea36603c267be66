import { diffBetweenRounds } from "../../actions/tasks/reviewing.ts";
import type { Agent } from "../../agents/agent.ts";
import { choicesOf, lastRejected } from "../../board/tasks/advance.ts";
import type { Claim } from "../../board/tasks/claims.ts";
import { isRevision } from "../../board/tasks/revision-requests.ts";
import type { Member } from "../../model/member.ts";
import { isRacer } from "../../model/races.ts";
import { isBranchWork, type Task } from "../../model/task.ts";
import type { Executor } from "../commands/executor.ts";
import type { Runner } from "../context.ts";
import type { Ending } from "../member/ending.ts";
import type { Operation } from "../member/operation.ts";
import type { MemberSession } from "../member/session.ts";
import { takeTurn } from "../member/turn.ts";
import { type Preparation, reviewBrief, workBrief } from "./brief.ts";
import { planBrief, planContext, revisionBrief } from "./plan-briefs.ts";
import { verifyBrief } from "./verifier-brief.ts";

// An agent's turns in an attempt: which conversation they go on with, and what they are told.

export interface AttemptTurn {
  member: Member;
  claim: Claim;
  agent: Agent;
  executor: Executor;
  isFirst: boolean;
}

const briefs = { work: workBrief, plan: planBrief, review: reviewBrief, verify: verifyBrief };

/** The agent is briefed in the attempt's first turn, and again if it has lost its conversation. */
export async function takeAttemptTurn(
  session: MemberSession,
  operation: Operation,
  { member, claim, agent, executor, isFirst }: AttemptTurn,
  preparation: Preparation,
): Promise<Ending> {
  const { runner, pooled } = session;
  const { task, attempt } = claim;
  if (isFirst && isRacer(task, attempt)) preparation.racer = attempt.profile;
  if (isFirst && attempt.job === "review") Object.assign(preparation, await changesToReview(runner, task, preparation));
  const brief = isRevision(task) ? revisionBrief : briefs[attempt.job];
  // A judge must not share the author's conversation, and neither must a rival in a race.
  const goesOn = (attempt.job === "work" || attempt.job === "plan") && task.attempt === attempt.id;
  const ofTask = goesOn ? task.conversation : null;
  // A verifier is to judge the result by itself, without the views of those who planned it.
  const readsPlan = attempt.job === "work" || attempt.job === "review";
  const plan = readsPlan ? await runner.read((reader) => planContext(reader, task)) : "";
  return takeTurn(session, operation, {
    agent,
    executor,
    earlier: pooled && isFirst ? ofTask : member.conversation,
    // A named member's instructions outlast its tasks, so it reads the plan with each brief instead.
    shared: pooled ? plan : "",
    async brief(reader, fresh) {
      if (!isFirst && !fresh) return null;
      const text = await brief(reader, runner.settings, task, preparation);
      return pooled || !plan ? text : `${plan}\n\n${text}`;
    },
  });
}

/** The submission's diff, what has changed since a review last sent it back and, in a race, each submission's diff. */
async function changesToReview(runner: Runner, task: Task, { base, carried }: Preparation): Promise<Preparation> {
  const { result } = runner;
  const choices: Preparation["choices"] = [];
  for (const choice of await runner.read((reader) => choicesOf(reader, task))) {
    const { work } = choice;
    const isThere = result && work && (await result.fetchWork(work));
    choices.push({ ...choice, diff: isThere ? await result.repository.diffOfWork(work.commit) : "" });
  }
  if (!result || !carried) return { choices };
  const isBranch = isBranchWork(task, carried);
  const earlier = isBranch ? undefined : (await runner.read((reader) => lastRejected(reader, task)))?.commit;
  return {
    choices,
    diff: await result.repository.diffOfWork(carried, { since: isBranch ? base : undefined }),
    sinceReview: earlier ? await diffBetweenRounds(result, earlier, carried) : undefined,
  };
}
