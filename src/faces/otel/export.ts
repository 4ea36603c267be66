import { type Context, createTraceState, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  type Sampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Teamwright } from "../../app.ts";
import { messageOf, Problem } from "../../model/errors.ts";
import type { Event } from "../../model/events.ts";
import type { Env } from "../../process/marks.ts";
import { Spans } from "./spans.ts";

/** How long to wait for the collector, unless the user sets a timeout. */
const EXPORT_MS = 2_000;

export interface Trace {
  add(event: Event): void;
  close(): Promise<void>;
}

/** Sends the events that it is given as one trace. Trouble with tracing stops no work: `close` throws it at the end. */
export async function startTrace({ installation: { store, env } }: Teamwright, team: string): Promise<Trace> {
  const fault = faultOf(env);
  if (fault) return { add() {}, close: () => Promise.reject(new Problem("invalid", `no trace was sent: ${fault}`)) };
  const provider = providerOf(env);
  const now = (): Promise<number> => store.read(async (reader) => reader.now);
  const spans = new Spans(provider.getTracer("teamwright"), parentOf(env), team, await now());
  return {
    add: (event) => spans.add(event),
    async close() {
      spans.finish(await now());
      await provider.shutdown().catch((error) => {
        const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
        throw new Problem("unavailable", `the trace did not reach its collector (${cause}).`, { cause: error });
      });
    },
  };
}

/** An OTLP setting: the one for traces, or else the general one. */
function otlp(env: Env, name: string): string | undefined {
  return env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
}

function faultOf(env: Env): string | null {
  const endpoint = otlp(env, "ENDPOINT");
  // The exporter would silently ignore a bad address, and send to its default.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    return "the OTLP endpoint must be a URL that starts with http:// or https://.";
  if (otlp(env, "PROTOCOL")?.toLowerCase() === "grpc")
    return "Teamwright speaks OTLP over HTTP. Set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, with that endpoint.";
  return null;
}

/** The exporter and the detector read their variables from this process's own environment. */
function providerOf(env: Env): TracerProvider {
  const timeoutMillis = Number(otlp(env, "TIMEOUT")) > 0 ? Number(otlp(env, "TIMEOUT")) : EXPORT_MS;
  const exporter = new OTLPTraceExporter({ timeoutMillis });
  return new TracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "teamwright" }))
      .merge(detectResources({ detectors: [envDetector] })),
    sampler: samplerOf(env),
    spanProcessors: [new BatchSpanProcessor({ exporter, exportTimeoutMillis: timeoutMillis })],
  });
}

function samplerOf({ OTEL_TRACES_SAMPLER, OTEL_TRACES_SAMPLER_ARG }: Env): Sampler {
  const name = OTEL_TRACES_SAMPLER?.trim().toLowerCase() || "parentbased_always_on";
  let root: Sampler = name.endsWith("always_off") ? new AlwaysOffSampler() : new AlwaysOnSampler();
  if (name.endsWith("traceidratio")) root = new TraceIdRatioBasedSampler(Number(OTEL_TRACES_SAMPLER_ARG || 1));
  return name.startsWith("parentbased_") ? new ParentBasedSampler({ root }) : root;
}

/** The span of whatever started Teamwright, such as a CI job, in the form of W3C Trace Context. */
function parentOf({ TRACEPARENT = "", TRACESTATE }: Env): Context {
  const [, traceId, spanId, flags = ""] =
    /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/.exec(TRACEPARENT.trim()) ?? [];
  if (!traceId || !spanId) return ROOT_CONTEXT;
  const traceState = TRACESTATE ? createTraceState(TRACESTATE) : undefined;
  const traceFlags = Number.parseInt(flags, 16);
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags, traceState, isRemote: true });
}
