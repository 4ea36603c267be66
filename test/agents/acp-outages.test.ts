import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { endOf, endOfError } from "../../src/agents/acp/failure.ts";
import { claude } from "../../src/agents/programs/claude.ts";
import { codex } from "../../src/agents/programs/codex.ts";
import { gemini } from "../../src/agents/programs/gemini.ts";
import { serveHttp } from "../support/http.ts";
import { call } from "../support/model.ts";
import { setUp } from "./acp-setup.ts";

const HOUR = 3_600_000;
const about = (ms: number) => expect.toSatisfy((wait: number) => Math.abs(wait - ms) < 10 * 60_000);
const inHours = (hours: number) => Math.round((Date.now() + hours * HOUR) / 1000);

test.each([
  [codex, "service", ["retry"], "Selected model is at capacity. Please try a different model.", "network"],
  [codex, "service", ["retry"], "Words that nobody has seen before", "network"],
  [codex, "service", ["retry"], '{"error":{"message":"Unknown parameter"}}', "error"],
  [codex, "connection", ["retry", "new_session"], "unexpected status 404 Not Found: no such model", "error"],
  [codex, "connection", ["retry", "new_session"], "Connection to Codex was lost.", "died"],
  [codex, "access", ["login"], "Your access token could not be refreshed.", "login"],
  [claude, "service", ["retry"], "API Error: Connection lost mid-response.", "network"],
  [claude, "service", ["retry"], "API Error: Your computer went to sleep mid-response.", "network"],
  [claude, "service", ["retry"], "API Error: 400 Malformed", "error"],
  [claude, "service", ["retry"], "API Error: 400 You have reached your specified API usage limits.", "rate-limit"],
  [claude, "service", ["retry"], "Could not load credentials from any providers", "login"],
  [claude, "request", [], "The server is overloaded with your API key", "error"],
  [claude, "connection", ["new_session"], "The connection to Claude was lost.", "died"],
])("an adapter's mark decides what is retried (%#)", (preset, category, actions, title, expected) => {
  const _meta = { jetbrains: { air: { sessionFailure: { category, title, actions } } } };

  const end = endOf(preset, { stopReason: "end_turn", _meta }, "");

  expect(end.stop === "unavailable" ? end.cause : end.stop).toBe(expected);
});

test("an error's code is read as its program means it", () => {
  const error = (code: number, data?: object) => Object.assign(new Error("No."), { code, data });
  const resetsAt = new Date(Date.now() + HOUR).toISOString();

  expect(endOfError({}, error(-32003, { resetsAt }))).toMatchObject({ cause: "rate-limit", retryAfterMs: about(HOUR) });
  expect(endOfError(gemini, error(429))).toMatchObject({ cause: "rate-limit" });
  expect(endOfError(gemini, error(500))).toMatchObject({ stop: "error" });
});

test("Codex says when its usage limit resets", async () => {
  let hours = 0;
  const reach = () =>
    serveHttp((_, response) => {
      const error = { type: "usage_limit_reached", plan_type: "plus", resets_at: inHours(hours) };
      response.writeHead(429, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    });
  const { turn } = await (await setUp("codex", { reach })).open();

  for (hours of [0.5, 72]) {
    expect(await turn("Go.", [])).toMatchObject({ cause: "rate-limit", retryAfterMs: about(hours * HOUR) });
  }
});

test("Claude Code says when its subscription resets, and pays for no overage without the user's word", async () => {
  let overage = "rejected";
  let agreed = false;
  const reset = String(inHours(5));
  // Stands in for Anthropic, whose headers give the subscription's state.
  const reach = (model: string) =>
    serveHttp(async (request, response) => {
      const limit = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": reset,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-overage-status": overage,
      };
      if (overage === "rejected") {
        const body = { type: "error", error: { type: "rate_limit_error", message: "Limit reached" } };
        return void response.writeHead(429, { ...limit, "content-type": "application/json" }).end(JSON.stringify(body));
      }
      try {
        const reply = await fetch(model + request.url, { method: request.method, body: (await text(request)) || null });
        response.writeHead(reply.status, { ...limit, "content-type": "text/event-stream" }).end(await reply.text());
      } catch {
        // The scripted model drops a request that it does not serve, and so does this relay.
        response.destroy();
      }
    });
  // With a subscription it would also look up the account, so all but the model goes to a proxy that serves nothing.
  const nowhere = await serveHttp((_, response) => void response.writeHead(404).end());
  const variables = {
    ANTHROPIC_API_KEY: "",
    CLAUDE_CODE_OAUTH_TOKEN: "dummy-token",
    HTTPS_PROXY: nowhere,
    NO_PROXY: "127.0.0.1",
  };
  const { open, model } = await setUp("claude", { reach, variables });
  const { turn } = await open({ mayPayOverage: async () => agreed });
  const waits = { stop: "unavailable", cause: "rate-limit", retryAfterMs: about(5 * HOUR) };

  expect(await turn("Go.", [])).toMatchObject(waits);

  overage = "allowed";
  expect(await turn("Go.", [call("ping")])).toMatchObject({ ...waits, overage: true });
  const paidFor = model.requests.length;
  expect(await turn("Go.", [call("ping")])).toMatchObject({ ...waits, overage: true });
  expect(model.requests).toHaveLength(paidFor);
  expect(paidFor).toBeLessThanOrEqual(2);

  agreed = true;
  expect(await turn("Go.", [call("ping")])).toEqual({ stop: "finished", text: "Done." });
});
