import type { UseQueryResult } from "@tanstack/preact-query";
import type { ComponentChildren, VNode } from "preact";
import { plain } from "../../src/faces/text/layout.ts";
import { formatGauge, WARNING_SHARE } from "../../src/model/budget.ts";
import type { Gauge } from "../../src/model/status-schemas.ts";
import { UNREACHABLE } from "../data/access.ts";

const tones = Object.entries({
  busy: ["running", "working", "starting", "delivered", "new", "mail"],
  good: ["done", "handled", "passed", "verified", "live", "met", "accepted", "open", "merged"],
  warn: ["blocked", "paused", "interrupted", "waiting", "conflict", "rejected", "flaky", "away", "warning"],
  bad: ["failed", "undeliverable", "error", "not met", "not accepted"],
  near: ["review", "landing"],
});

/** The class that gives a status or an outcome its colour. */
export function toneOf(state: string | null): string {
  return `tone-${tones.find(([, states]) => states.includes(state ?? ""))?.[0] ?? "calm"}`;
}

export function Dot({ state }: { state: string }): VNode {
  return <i class={`dot ${toneOf(state)}`} />;
}

export function Chip({ state }: { state: string }): VNode {
  return <span class={`chip ${toneOf(state)}`}>{state}</span>;
}

export function Name({ name, color }: { name: string; color?: string | null | undefined }): VNode {
  return <span class={`name hue-${color ?? "none"}`}>{name}</span>;
}

export function Meter({ gauge }: { gauge: Gauge }): VNode {
  const share = gauge.used / gauge.limit;
  const tone = share >= 1 ? "tone-bad" : share >= WARNING_SHARE ? "tone-warn" : "tone-busy";
  return (
    <span class={`meter ${tone}`} role="img" aria-label={formatGauge(gauge)}>
      <i style={{ width: `${Math.min(1, share) * 100}%` }} />
    </span>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ error }: { error: string | undefined }): VNode | null {
  return error ? (
    <p class="failure" role="alert">
      {error}
    </p>
  ) : null;
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  children(data: T): ComponentChildren;
}

/** A query's data once it has come, and its error if it has one. */
export function Loaded<T>({ query, children }: LoadedProps<T>): VNode {
  const { data } = query;
  const error = query.error?.message;
  return (
    <>
      {/* The page says once, at its top, that the server is away. */}
      <Failure error={data !== undefined && error === UNREACHABLE ? undefined : error} />
      {data !== undefined ? children(data) : !error && <p class="loading">Loading…</p>}
    </>
  );
}

/** Labels with their values. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([label, value]) =>
          !!value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

interface SectionProps {
  title: string;
  beside?: ComponentChildren;
  children: ComponentChildren;
}

/** A part of a page under its heading. One with no content is left out. */
export function Section({ title, beside, children }: SectionProps): VNode | null {
  return children ? (
    <section class="part" aria-label={title}>
      <div class="row spread">
        <h3>{title}</h3>
        {beside}
      </div>
      {children}
    </section>
  ) : null;
}

/** Text in which backticks mark code. */
export function Words({ text }: { text: string }): VNode {
  const parts = plain(text).split(/`([^`\n]+)`/);
  return <span class="prose">{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</span>;
}
