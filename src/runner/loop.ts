import { wakeDeferredMail } from "../board/mail/delivery.ts";
import { lastEventOf } from "../board/snapshot.ts";
import { closeRace } from "../board/tasks/advance.ts";
import { giveUpQueue, takeQueue } from "../board/tasks/landings.ts";
import { addIdleWorker, beginScheduled } from "../board/tasks/starts.ts";
import { releaseDue } from "../board/tasks/tasks.ts";
import type { Departure } from "../board/teams/leases.ts";
import { liftBudgetPause } from "../board/teams/spending.ts";
import { confirmPlan } from "../board/teams/teams.ts";
import type { Decision, Need, Outlook, Schedule } from "../model/scheduler/decisions.ts";
import { LookAhead } from "../model/scheduler/look-ahead.ts";
import { schedule } from "../model/scheduler/schedule.ts";
import type { AgentChoice, Snapshot } from "../model/snapshot.ts";
import { inWords } from "../model/transitions.ts";
import { WakeLock } from "../process/awake.ts";
import { awakeNow } from "../process/clock.ts";
import type { Runner } from "./context.ts";
import { wrapUp } from "./ending.ts";
import { runGivenCheck } from "./landing/checks.ts";
import { keepUp } from "./landing/keep-up.ts";
import { land } from "./landing/queue.ts";
import { recover } from "./lease/recovery.ts";
import type { Members } from "./members.ts";
import { notify } from "./notify.ts";
import { snapshotReader } from "./snapshot.ts";

/** The longest that a timer can be set for. */
const LONGEST_MS = 2 ** 31 - 1;

/** Reads a snapshot, schedules, and carries out the result, again after each change, until the runner has to leave. */
export async function runLoop(runner: Runner, members: Members): Promise<Departure> {
  const lookAhead = new LookAhead();
  const wakeLock = new WakeLock(runner.installation.env);
  while (!runner.departure) {
    try {
      const began = awakeNow();
      const { readFurther, waitMs, isIdle } = await runner.slots.offer(() =>
        runOnce(runner, members, lookAhead.reach(began)),
      );
      wakeLock.hold(!isIdle);
      const delayMs = Math.min(waitMs, lookAhead.record(readFurther, began, awakeNow()), LONGEST_MS);
      const timer = setTimeout(() => runner.wake(), Math.max(delayMs, 1));
      if (!runner.departure) await runner.nextNews();
      clearTimeout(timer);
    } catch (error) {
      runner.depart({ why: "crashed", error });
    }
  }
  wakeLock.hold(false);
  return runner.departure;
}

async function runOnce(
  runner: Runner,
  members: Members,
  reach: number,
): Promise<{ readFurther: boolean; waitMs: number; isIdle?: boolean }> {
  const depth = runner.slots.free * reach;
  const snapshot = await runner.read(snapshotReader(runner, members, depth));
  if (!runner.follow(snapshot)) return { readFurther: false, waitMs: 0 };
  const { decisions, starts, outlook, readFurther, wakeAt } = schedule(snapshot, snapshot.readAt);
  for (const decision of decisions) await carryOut(runner, members, snapshot, decision);
  if (starts.length > 0) await startAttempts(runner, members, depth, { starts, lastEvent: snapshot.lastEvent });
  followOutlook(runner, outlook);
  return { readFurther, waitMs: (wakeAt ?? Infinity) - snapshot.readAt, isIdle: outlook.kind === "needs-person" };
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
  const missing = await runner.agents.find(runner.settings, choice);
  if (missing && !runner.departure) runner.warn(missing);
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

function followOutlook(runner: Runner, outlook: Outlook): void {
  if (outlook.kind === "leave") runner.depart(departures[outlook.why]);
  if (outlook.kind === "over" && !runner.departure) runner.job("ending", () => wrapUp(runner));
  if (outlook.kind === "needs-person" && !outlook.stay)
    runner.depart({ why: "paused", reason: needInWords(outlook.need) });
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
