import type { ComponentChildren, VNode } from "preact";
import { formatGauge, WARNING_SHARE } from "../../src/model/budget.ts";
import type { Gauge } from "../../src/model/usage.ts";
import { UNREACHABLE } from "../data/access.ts";
import type { Query } from "../data/query.ts";

const tones = {
  busy: "running working starting delivered",
  good: "done handled passed verified live",
  warn: "blocked paused interrupted waiting conflict rejected flaky away",
  bad: "failed undeliverable error",
  near: "review landing",
};
const toneByState = new Map(
  Object.entries(tones).flatMap(([tone, states]) => states.split(" ").map((state) => [state, tone])),
);

/** The class that gives a status or an outcome its colour. */
export function toneOf(state: string | null): string {
  return `tone-${toneByState.get(state ?? "") ?? "calm"}`;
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

export function Loaded<T>({ query, children }: { query: Query<T>; children(data: T): ComponentChildren }): VNode {
  const { data, error } = query;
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
