import type { Teamwright } from "../../app.ts";
import { messageOf } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import type { RunOptions } from "../../runner/options.ts";
import type { Status } from "../../views/status.ts";
import { traceTeam, wantsTraces } from "../otel/trace.ts";
import type { Backend } from "../panes/backend.ts";
import type { Panes } from "../panes/panes.ts";
import { asksToGoOn } from "../text/asks.ts";
import { drawPlan } from "../text/plan.ts";
import { exit } from "./exit.ts";
import { keepHeapSmall } from "./heap.ts";
import { confirm, leave, printJson, say, warn } from "./output.ts";
import { followProgress } from "./progress.ts";
import { relayOnDemand } from "./relay.ts";
import { Screen } from "./screen.ts";
import { catchSignals } from "./signals.ts";

export interface Supervision extends Omit<RunOptions, "signal" | "drain" | "say" | "confirm" | "agreed"> {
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

export interface Supervised {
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
    await leave(exit.interrupted);
  }

  const companions: { close(): Promise<void> }[] = [];
  let failed = true;
  try {
    const relay = await relayOnDemand(app, team);
    companions.push(relay);
    const show = (event: Event, line: string | null): void => {
      relay.notice(event);
      // Skip the status changes that the final message reports, and all of them if the runner came only to plan.
      if (event.type === "team.moved" && (options.only || event.to === "interrupted")) return;
      if (event.type === "team.moved" && event.to === "paused" && !stay) return;
      if (line) screen.line(line, { lasting: event.type === "notice" && event.level === "warning" });
    };
    const progress = await followProgress(app, team, say, show, options.joins ? undefined : asksToGoOn);
    companions.unshift(progress);
    if (wantsTraces(app.installation.env)) companions.push(await traceTeam(app, team));
    if (backend !== "native") panes = await (await import("../panes/panes.ts")).openPanes(app, team, backend);
    if (panes?.attach) say(`Each member gets a pane: ${panes.attach}`);

    const begin = async (): Promise<boolean> => {
      if (plan) {
        await progress.catchUp();
        say(drawPlan(await app.call("team.status", { team })));
      }
      if (plan === "hold") return false;
      if (plan === "ask" && !(await screen.whileAsking(() => confirm("Start the work?", true, interrupted))))
        return false;
      if (terminal) screen.watch(app, team, signals.interrupt);
      return true;
    };
    if (!plan) await begin();
    const over = new AbortController();
    const besides = beside?.(AbortSignal.any([interrupted, over.signal]));
    besides?.catch(() => over.abort());
    const running = app.run(team, {
      ...options,
      stay,
      signal: AbortSignal.any([interrupted, over.signal]),
      drain: drained,
      confirm: plan && begin,
      agreed: plan === "show",
      say: (text) => screen.line(text, { lasting: true }),
    });
    const status = await running.finally(() => {
      over.abort();
      return besides;
    });
    failed = status.status === "failed" || (status.status === "done" && status.check !== null && !status.verified);
    return { status, interrupted: interrupted.aborted };
  } finally {
    await screen.close();
    const keep = failed && !interrupted.aborted;
    if (panes) companions.push({ close: async () => panes?.close(keep ? "keep" : "remove") });
    // A failure to close one of these is only a warning, so that it cannot hide how the team ended.
    for (const companion of companions) await companion.close().catch((error) => warn([messageOf(error)]));
    if (keep && panes?.attach) say(`The panes stay, to be looked at: ${panes.attach}`);
    signals.release();
  }
}
