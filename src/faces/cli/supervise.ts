import { flushCompileCache } from "node:module";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Teamwright } from "../../app.ts";
import { messageOf } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import { hasEnded } from "../../model/transitions.ts";
import type { RunOptions } from "../../runner/options.ts";
import { reportMarkdown } from "../../views/report-markdown.ts";
import type { Status } from "../../views/status.ts";
import type { TaskView } from "../../views/tasks.ts";
import { relayMail } from "../bridge/relay.ts";
import type { Trace } from "../otel/export.ts";
import { wantsTraces } from "../otel/wanted.ts";
import type { Backend } from "../panes/backend.ts";
import type { Panes } from "../panes/panes.ts";
import { asksToGoOn } from "../text/asks.ts";
import { drawPlan } from "../text/plan.ts";
import { drawUnfinished } from "../text/why.ts";
import { confirm, exit, flushAndExit, print, printJson, say, warn } from "./output.ts";
import { followProgress, type Progress } from "./progress.ts";
import { Screen } from "./screen.ts";
import { catchSignals } from "./signals.ts";

interface Supervision extends Omit<RunOptions, "signal" | "drain" | "say" | "confirm" | "agreed"> {
  /** Standard output is for one JSON value. */
  json: boolean;
  /** Shows the live view in place of plain lines, and waits for asks to be answered. */
  terminal: boolean;
  /** Shows the plan once it is known. With `ask`, a person may turn it down. `hold` leaves it unconfirmed. */
  plan?: "show" | "ask" | "hold" | undefined;
  /** As `chooseBackend` gives it. Default: `native`, which opens no panes. */
  backend?: Backend | undefined;
  /** Goes on beside the runner until its signal aborts. If it fails, the runner stops too. */
  beside?(signal: AbortSignal): Promise<void>;
}

interface Supervised {
  status: Status;
  /** This process was told to stop. */
  interrupted: boolean;
}

/** Runs a team in this process, with all that a person sees of it and can do to it meanwhile. */
export async function supervise(app: Teamwright, team: string, supervision: Supervision): Promise<Supervised> {
  const { json, terminal, plan, backend = "native", beside, ...options } = supervision;
  keepHeapSmall();
  const stay = options.stay || terminal;
  const screen = new Screen();
  const over = new AbortController();
  let progress: Progress | undefined;
  let trace: Trace | undefined;
  let panes: Panes | undefined;
  const signals = catchSignals({ drains: options.joins, insist: () => void leaveAtOnce() });
  const { interrupted, drained } = signals;
  interrupted.addEventListener("abort", () => screen.line("Saving all work. A second Ctrl+C leaves at once."));
  drained.addEventListener("abort", () => screen.line("Taking no new work, and leaving when the rest is finished."));

  async function leaveAtOnce(): Promise<void> {
    await Promise.allSettled([screen.close(), panes?.close("remove")]);
    const message = `left at once. \`teamwright resume --team ${team}\` saves what was under way, and goes on.`;
    say(`error: ${message}`);
    if (json) printJson({ error: { code: "interrupted", message } });
    await flushAndExit(exit.interrupted);
  }

  function show(line: string, event?: Event): void {
    if (event) trace?.add(event);
    // Skip the status changes that the final message reports, and all of them if the runner came for one task only.
    if (event?.type === "team.moved" && (options.only || event.to === "interrupted")) return;
    if (event?.type === "team.moved" && event.to === "paused" && !stay) return;
    screen.line(line, { lasting: event?.type === "notice" && event.level === "warning" });
  }

  const relaying = relayMail(app, team, over.signal).catch((error) =>
    warn([`mail to other installations stays queued: ${messageOf(error)}`]),
  );
  let failed = true;
  try {
    if (wantsTraces(app.installation.env)) trace = await (await import("../otel/export.ts")).startTrace(app, team);
    // The runner answers a question whether to go on by starting, so that ask is not shown. A worker answers none.
    progress = await followProgress(app, team, show, options.joins ? undefined : asksToGoOn);
    if (backend !== "native") panes = await (await import("../panes/panes.ts")).openPanes(app, team, backend);
    if (panes?.attach) say(`Each member gets a pane: ${panes.attach}`);

    /** Shows the plan, and then the live view. Returns whether the work may start. */
    const begin = async (): Promise<boolean> => {
      if (plan) {
        await progress?.catchUp();
        say(drawPlan(await app.call("team.status", { team })));
      }
      if (plan === "hold") return false;
      if (plan === "ask" && !(await screen.lend("question", () => confirm("Start the work?", true, interrupted))))
        return false;
      if (terminal) screen.watch(app, team, signals.interrupt);
      return true;
    };
    if (!plan) await begin();
    const stop = new AbortController();
    const signal = AbortSignal.any([interrupted, stop.signal]);
    const besides = beside?.(signal);
    besides?.catch(() => stop.abort());
    const running = app.run(team, {
      ...options,
      stay,
      signal,
      drain: drained,
      confirm: plan && begin,
      agreed: plan === "show",
      say: (text) => screen.line(text, { lasting: true }),
    });
    const status = await running.finally(() => {
      stop.abort();
      return besides;
    });
    failed = status.status === "failed" || (status.status === "done" && status.check !== null && !status.verified);
    return { status, interrupted: interrupted.aborted };
  } finally {
    over.abort();
    await screen.close();
    const keep = failed && !interrupted.aborted;
    // A failure to close one of these is only a warning, so that it cannot hide how the team ended.
    const onlyWarn = (error: unknown): void => warn([messageOf(error)]);
    await progress?.close().catch(onlyWarn);
    await relaying;
    await trace?.close().catch(onlyWarn);
    await panes?.close(keep ? "keep" : "remove").catch(onlyWarn);
    if (keep && panes?.attach) say(`The panes stay, to be looked at: ${panes.attach}`);
    signals.release();
  }
}

/** Has V8 collect garbage sooner. A runner keeps little, and by default its garbage grows to some 50 MB. */
export function keepHeapSmall(): void {
  // V8 refuses cached code that was compiled under other flags. So the code that is loaded by now, which every command
  // needs, goes into the cache before the flag changes.
  flushCompileCache();
  setFlagsFromString("--optimize-for-size --expose-gc");
  // The heap has grown while the code loaded, and only a full collection shrinks it. Only a new context gets `gc`.
  runInNewContext("gc()");
}

/** Supervises a team, prints its report or what it still waits for, and returns the exit status. */
export async function runAndReport(app: Teamwright, team: string, supervision: Supervision): Promise<number> {
  const { status, interrupted } = await supervise(app, team, supervision);
  const { json } = supervision;
  if (json) printJson(status);
  if (!hasEnded(status.status)) (json ? say : print)(drawUnfinished(status, await app.call("team.why", { team })));
  else if (!json) print(reportMarkdown(await app.call("team.report", { team })));
  return interrupted && status.status !== "done" ? exit.interrupted : exitStatusOf(status);
}

export function exitStatusOf({ status, check, verified, accepted }: Status): number {
  if (status === "done") return (check === null || verified) && accepted !== false ? exit.success : exit.failure;
  return exitStatusOfUnfinished(status);
}

/** The exit status for a task or team that is not done. */
export function exitStatusOfUnfinished(status: TaskView["status"] | Status["status"]): number {
  if (status === "failed" || status === "cancelled") return exit.failure;
  return status === "interrupted" ? exit.interrupted : exit.paused;
}
