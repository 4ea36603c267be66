import { type Attributes, type Context, type Span, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import type { Event } from "../../model/events.ts";

/**
 * Makes spans of a team's events. Only names, numbers and fixed words go into them: a reason, a title or a command
 * could hold a prompt or a key.
 */
export class Spans {
  readonly #tracer: Tracer;
  readonly #outer: Context;
  readonly #root: Span;
  readonly #open = new Map<string, Span>();
  /** The attempt that each member works on. */
  readonly #attempts = new Map<string | null, { task: string | null; span: Span }>();

  constructor(tracer: Tracer, outer: Context, team: string, startTime: number) {
    this.#tracer = tracer;
    this.#outer = outer;
    this.#root = tracer.startSpan("team", { startTime, attributes: { "teamwright.team": team } }, outer);
  }

  add(event: Event): void {
    switch (event.type) {
      case "team.moved":
        this.#root.setAttribute("teamwright.status", event.to);
        this.#root.setStatus({ code: event.to === "failed" ? SpanStatusCode.ERROR : SpanStatusCode.UNSET });
        break;
      case "attempt.started": {
        const span = this.#start("attempt", event.attempt, event, { "teamwright.job": event.job });
        this.#attempts.set(event.member, { task: event.task, span });
        break;
      }
      case "attempt.ended":
        this.#end("attempt", event.attempt, event, { "teamwright.outcome": event.outcome }, event.outcome === "failed");
        break;
      case "turn.started": {
        const attempt = this.#attempts.get(event.member);
        const parent = attempt?.task === event.task && attempt.span.isRecording() ? attempt.span : undefined;
        this.#start("turn", event.member, event, { "teamwright.agent": event.agent }, parent);
        break;
      }
      case "turn.ended": {
        const { stop, tokens, costUsd } = event;
        const spent = { "teamwright.tokens": tokens, "teamwright.cost_usd": costUsd ?? undefined };
        const failed = ["error", "died", "unavailable"].includes(stop);
        this.#end("turn", event.member, event, { "teamwright.stop": stop, ...spent }, failed);
        break;
      }
      case "check.ended": {
        // Checks may overlap and have no id, so a check's span is made at its end, from its duration.
        const { tasks, passed, flaky } = event;
        this.#start("check", null, { ...event, at: event.at - event.ms }, { "teamwright.tasks": tasks });
        const outcome = { "teamwright.passed": passed, "teamwright.flaky": flaky };
        this.#end("check", null, event, outcome, !passed && !event.cancelled);
        break;
      }
    }
  }

  /** Ends the team's span, and any whose end this process will not see. */
  finish(at: number): void {
    for (const span of [...this.#open.values(), this.#root]) span.end(at);
    this.#open.clear();
  }

  #start(name: string, id: unknown, event: Event, own: Attributes, parent = this.#root): Span {
    const attributes = {
      "teamwright.team": event.team,
      "teamwright.task": event.task ?? undefined,
      "teamwright.member": event.member ?? undefined,
      ...own,
    };
    // If a runner died, the member's last turn has had no event that ends it.
    this.#open.get(`${name} ${id}`)?.end(event.at);
    const span = this.#tracer.startSpan(name, { startTime: event.at, attributes }, trace.setSpan(this.#outer, parent));
    this.#open.set(`${name} ${id}`, span);
    return span;
  }

  #end(name: string, id: unknown, { at }: Event, attributes: Attributes, failed: boolean): void {
    const span = this.#open.get(`${name} ${id}`)?.setAttributes(attributes);
    if (failed) span?.setStatus({ code: SpanStatusCode.ERROR });
    span?.end(at);
    this.#open.delete(`${name} ${id}`);
  }
}
