import { pickAgent } from "../actions/members/agents.ts";
import { advanceTeamGoal } from "../board/teams/ending.ts";
import { spendingOf } from "../board/teams/spending.ts";
import { messageOf } from "../model/errors.ts";
import { heldProfile } from "../model/rights.ts";
import type { Runner } from "./context.ts";
import { adoptLocalCommits } from "./landing/keep-up.ts";
import { checkFinalResult } from "./landing/result.ts";

/** The last check. Then the runner leaves, unless the goal is still to be judged or has unmet criteria to work on. */
export async function wrapUp(runner: Runner): Promise<void> {
  if (await adoptLocalCommits(runner, runner.team)) return;
  await checkFinalResult(runner);
  if (!runner.options.only) {
    const obstacle = await whyNoVerifier(runner);
    if (await runner.write((tx, team) => advanceTeamGoal(tx, team.name, obstacle))) return;
  }
  runner.depart({ why: "finished" });
}

/** Each task may have had a profile with an agent of its own. Such a team still ends if the verifier has none. */
async function whyNoVerifier(runner: Runner): Promise<string | null> {
  const { installation, settings, team } = runner;
  const { turns } = await runner.read((reader) => spendingOf(reader, team.name, "team"));
  if (settings.verify === null || turns === 0) return null;
  return pickAgent(installation, settings, heldProfile(settings, settings.verify)).then(
    () => null,
    (error) => `the verifier has no agent: ${messageOf(error)}`,
  );
}
