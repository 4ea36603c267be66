import type { Env } from "../../process/marks.ts";

/** Whether OpenTelemetry's standard variables ask for traces over OTLP. */
export function wantsTraces(env: Env): boolean {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? "";
  if (read("SDK_DISABLED") === "true") return false;
  const exporters = read("TRACES_EXPORTER");
  if (exporters) return exporters.split(/\s*,\s*/).includes("otlp");
  return !!(read("EXPORTER_OTLP_TRACES_ENDPOINT") || read("EXPORTER_OTLP_ENDPOINT"));
}
