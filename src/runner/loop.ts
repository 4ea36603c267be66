import { pickAgent } from "../actions/members/agents.ts";
import { wakeDeferredMail } from "../board/mail/delivery.ts";
import { lastEventOf } from "../board/snapshot.ts";
import { closeRace } from "../board/tasks/advance.ts";
import { giveUpQueue, takeQueue } from "../board/tasks/landings.ts";
import { addIdleWorker, beginScheduled } from "../board/tasks/starts.ts";
import { releaseDue } from "../board/tasks/tasks.ts";
import { advanceTeamGoal } from "../board/teams/ending.ts";
import type { Departure } from "../board/teams/leases.ts";
import { liftBudgetPause, spendingOf } from "../board/teams/spending.ts";
import { confirmPlan } from "../board/teams/teams.ts";
import { messageOf } from "../model/errors.ts";
import { heldProfile } from "../model/rights.ts";
import type { Decision, Need, Outlook, Schedule } from "../model/scheduler/decisions.ts";
import { LookAhead } from "../model/scheduler/look-ahead.ts";
import { schedule } from "../model/scheduler/schedule.ts";
import { type AgentChoice, keyOf, type Snapshot } from "../model/snapshot.ts";
import { inWords } from "../model/transitions.ts";
import { WakeLock } from "../process/awake.ts";
import { awakeNow } from "../process/clock.ts";
import type { Runner } from "./context.ts";
import { runGivenCheck } from "./landing/checks.ts";
import { adoptLocalCommits, keepUp } from "./landing/outside-commits.ts";
import { land } from "./landing/queue.ts";
import { checkFinalResult } from "./landing/whole-check.ts";
import { recover } from "./lease/recovery.ts";
import type { Members } from "./members.ts";
import { notify } from "./notify.ts";
import { snapshotReader } from "./snapshot.ts";

/** Reads a snapshot, schedules, and carries out the result, again after each change, until the runner has to leave. */
export async function runLoop(runner: Runner, members: Members): Promise<Departure> {
  const lookAhead = new LookAhead();
  const wakeLock = new WakeLock(runner.installation.env);
  while (!runner.departure) {
    try {
      // The free worker slots are set aside meanwhile, so that nothing else takes one that the scheduler has counted on.
      const { waitMs, isIdle } = await runner.slots.reserveFree(() => runOnce(runner, members, lookAhead));
      wakeLock.hold(!isIdle);
      if (!runner.departure) await runner.sleep(waitMs);
    } catch (error) {
      runner.depart({ why: "crashed", error });
    }
  }
  wakeLock.hold(false);
  return runner.departure;
}

/** Returns how soon to run again if nothing changes, and whether only a person can move the team on. */
async function runOnce(
  runner: Runner,
  members: Members,
  lookAhead: LookAhead,
): Promise<{ waitMs: number; isIdle: boolean }> {
  const began = awakeNow();
  // A snapshot holds only the first few waiting tasks for each free worker, unless none of those could start last time.
  const depth = runner.slots.free * lookAhead.reach(began);
  const snapshot = await runner.read(snapshotReader(runner, members, depth));
  const workers = runner.slots.capacity;
  runner.follow(snapshot);
  if (runner.slots.capacity !== workers) return { waitMs: 0, isIdle: false };

  const { decisions, starts, outlook, readFurther, wakeAt } = schedule(snapshot, snapshot.readAt);
  for (const decision of decisions) await carryOut(runner, members, snapshot, decision);
  if (starts.length > 0) await startAttempts(runner, members, depth, { starts, lastEvent: snapshot.lastEvent });
  followOutlook(runner, outlook);
  const waitMs = Math.min((wakeAt ?? Infinity) - snapshot.readAt, lookAhead.record(readFurther, began, awakeNow()));
  return { waitMs, isIdle: outlook.kind === "needs-person" };
}

/** Starts what a decision calls for. Only changes to the board are waited for: all else goes on beside the loop. */
function carryOut(runner: Runner, members: Members, snapshot: Snapshot, decision: Decision): unknown {
  if (runner.departure) return;
  if ("member" in decision) return members.carryOut(decision);
  switch (decision.kind) {
    case "find-agent":
      return void findAgent(runner, decision.choice);
    case "warm-up":
      return runner
        .write((tx, team) => addIdleWorker(tx, team, runner, decision.name))
        .then((member) => members.warmUp(member, decision.commit));
    case "close-race":
      return runner.write((tx, team) => closeRace(tx, team, decision.task, decision.attempts));
    case "recover":
      return runner.job(`recover ${decision.lease.id}`, () => recover(runner, decision.lease, false));
    case "notify":
      return runner.job("notify", () => notify(runner, decision.command));
    case "land":
      return runner.job("landing", () => land(runner, () => members.submissionsUnderWay()));
    case "keep-up":
      return runner.job("keep-up", () => keepUp(runner));
    case "check":
      return runner.job(`check ${decision.id}`, () => runGivenCheck(runner, decision.id));
    case "take-queue":
      return runner.write((tx, team) => takeQueue(tx, team.name, runner.id));
    case "give-up-queue":
      return runner.write(giveUpQueue);
    case "release-due":
      return runner.write((tx, team) => releaseDue(tx, team.name));
    case "recheck-budget":
      return runner.write(liftBudgetPause);
    case "deliver-held-mail":
      return runner.write((tx, team) => wakeDeferredMail(tx, team.name));
    case "confirm-plan":
      return confirm(runner, snapshot);
  }
}

/** Claims the tasks. If the board has changed since the snapshot, they are scheduled again inside that transaction. */
async function startAttempts(
  runner: Runner,
  members: Members,
  depth: number,
  scheduled: Pick<Schedule, "starts"> & Pick<Snapshot, "lastEvent">,
): Promise<void> {
  const read = snapshotReader(runner, members, depth);
  const begun = await runner.write(async (tx, team) => {
    const isCurrent = (await lastEventOf(tx, team.name)) === scheduled.lastEvent;
    const { starts } = isCurrent ? scheduled : schedule(await read(tx), tx.now);
    return beginScheduled(tx, team, runner, starts);
  });
  for (const attempt of begun) members.startAttempt(attempt);
}

async function findAgent(runner: Runner, choice: AgentChoice): Promise<void> {
  const missing = await runner.agents.find(runner.installation, runner.settings, choice);
  if (!runner.departure) runner.warnOnce(`agent ${keyOf(choice)}`, missing);
  runner.wake();
}

/** Shows the plan to the user, unless the planning has failed and there is none. */
async function confirm(runner: Runner, { goal }: Snapshot): Promise<void> {
  runner.run.confirmed = (goal !== null && goal !== "done") || ((await runner.options.confirm?.()) ?? true);
  if (runner.run.confirmed) await runner.write(confirmPlan);
  else runner.depart({ why: "interrupted", reason: "its plan was not confirmed" });
  runner.wake();
}

const departures: Record<Extract<Outlook, { kind: "leave" }>["why"], Departure> = {
  "lease-lost": { why: "lost", reason: "it was given up for lost" },
  ended: { why: "ended" },
  stopped: { why: "interrupted", reason: "it was stopped" },
  "creator-stopped": { why: "interrupted", reason: "the team that made it has stopped" },
  drained: { why: "interrupted", reason: "its runner was drained" },
};

/** The outlook is what the scheduler says of the team as a whole. */
function followOutlook(runner: Runner, outlook: Outlook): void {
  if (outlook.kind === "leave") runner.depart(departures[outlook.why]);
  if (outlook.kind === "over" && !runner.departure) runner.job("ending", () => wrapUp(runner));
  if (outlook.kind === "needs-person" && !outlook.stay)
    runner.depart({ why: "paused", reason: needInWords(outlook.need) });
}

/** The last check. Then the runner leaves, unless the goal is still to be judged or has unmet criteria to work on. */
async function wrapUp(runner: Runner): Promise<void> {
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

function needInWords(need: Need): string {
  switch (need.kind) {
    case "paused":
    case "no-agent":
      return need.reason;
    case "asks":
      return need.ids.length > 1
        ? `${need.ids.length} asks wait for a decision`
        : `ask ${need.ids[0]} waits for a decision`;
    case "child-team":
      return `its lead waits for team "${need.team}", which waits for ask ${need.ask}`;
    case "task": {
      const { id, status, assignee } = need.task;
      return `task "${id}" ${inWords(status)}${assignee ? `, and waits for ${assignee}` : ""}`;
    }
    case "resume":
      return "the rest of its work waits for `teamwright resume`";
    case "work":
      return "it has nothing to do; `teamwright up` keeps it running";
    case "lead":
      return "it waits for its lead";
  }
}
