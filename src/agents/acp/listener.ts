import { type ClientApp, client } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { endOfOutage } from "./failure.ts";
import type { Subscription } from "./subscription.ts";
import { noAnswer, type Turn } from "./turn.ts";

const spent = z.object({ tokens: z.number(), costUsd: z.number() });
const outage = z.object({ message: z.string(), waitMs: z.number().optional(), login: z.boolean().optional() });

/** Passes what the agent sends to the running turn. What comes with none, such as replayed history, is dropped. */
export function listener(current: { turn?: Turn }, subscription: Subscription): ClientApp {
  return client({ name: "teamwright" })
    .onRequest("session/request_permission", ({ params }) => current.turn?.decide(params) ?? noAnswer)
    .onNotification("session/update", ({ params }) => current.turn?.update(params.update))
    .onNotification("_claude/sdkMessage", z.unknown(), ({ params }) => {
      const { turn } = current;
      turn?.emit(turn.meter.stream(params));
      if (subscription.note(params)) turn?.giveUpIf(() => subscription.unpaidOverage());
    })
    .onNotification("_teamwright/spent", spent, ({ params }) =>
      current.turn?.emit(current.turn.meter.request(params.tokens, params.costUsd)),
    )
    .onNotification("_teamwright/outage", outage, ({ params }) => current.turn?.giveUp(endOfOutage(params)));
}
