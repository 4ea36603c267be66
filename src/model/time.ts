import { Problem } from "./errors.ts";

const unitMs: Record<string, number> = { s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** `30m`, `1h30m`, `2 d`: in milliseconds, or null if the text is no such thing. */
export function parseDuration(text: string): number | null {
  const plain = text
    .trim()
    .toLowerCase()
    .replace(/(?<=[a-z]) +|(?<=\d) +(?=[a-z])/g, "");
  if (plain.length > 100 || !/^(\d+(\.\d+)?[smhdw])+$/.test(plain)) return null;
  const parts = [...plain.matchAll(/([\d.]+)([smhdw])/g)];
  return parts.reduce((sum, [, count, unit]) => sum + Math.round(Number(count) * (unitMs[unit ?? ""] ?? 0)), 0);
}

/** An ISO time, which is local unless it has an offset, or a delay from `now`. */
export function parseTime(text: string, now: number): number {
  const delay = parseDuration(text);
  if (delay !== null && delay <= 3_650 * 86_400_000) return now + delay;
  const [, day, clock] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?))?$/.exec(
      text.trim().toUpperCase(),
    ) ?? [];
  const time = Date.parse(`${day}T${clock ?? "00:00"}`);
  // Date.parse rolls 30 February over into March.
  if (day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return time;
  throw new Problem(
    "invalid",
    `${JSON.stringify(text.slice(0, 100))} is not a time. Use an ISO time such as 2027-01-31T09:00, or a delay such as 30m.`,
  );
}

/** `45s`, `12m`, `3h 20m`. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1_000));
  if (seconds < 90) return `${seconds}s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes}m` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** `2027-01-31`, in local time. */
export function localDay(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
