import type {
  Api,
  AssistantMessageEventStream,
  Context,
  Model,
  ProviderStreams,
  SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import { Problem } from "../../model/errors.ts";
import { suggest } from "../../model/names.ts";
import type { Provider } from "../../model/settings.ts";
import type { Env } from "../../process/marks.ts";

/** A model, and the means to call it. */
export interface ModelAccess {
  model: Model<Api>;
  /** Whether its price is known. If it is not, pi's costs are 0. */
  priced: boolean;
  keys: string[];
  /** For people: where the key comes from. */
  login: string;
  stream(context: Context, options: SimpleStreamOptions): Promise<AssistantMessageEventStream>;
}

/** The model to use with each provider's key, in order of preference. */
const defaults = {
  ANTHROPIC_API_KEY: "anthropic/claude-sonnet-5-6",
  OPENAI_API_KEY: "openai/gpt-6.2-sol",
  GEMINI_API_KEY: "google/gemini-4-argon",
  OPENROUTER_API_KEY: "openrouter/anthropic/claude-sonnet-5.6",
  DEEPSEEK_API_KEY: "deepseek/deepseek-v4-pro",
  XAI_API_KEY: "xai/grok-4.7",
  MISTRAL_API_KEY: "mistral/mistral-medium-latest",
  GROQ_API_KEY: "groq/openai/gpt-oss-120b",
};

/** The vendors' own programs honour these and pi does not. A gateway's key must go to the gateway. */
const gateways: Record<string, { variable: string; path: string }> = {
  anthropic: { variable: "ANTHROPIC_BASE_URL", path: "" },
  openai: { variable: "OPENAI_BASE_URL", path: "" },
  google: { variable: "GOOGLE_GEMINI_BASE_URL", path: "/v1beta" },
};

const ADD_PROVIDER = "To use any other, add it under providers in teamwright.yaml.";

const apis = {
  anthropic: { id: "anthropic-messages", load: () => import("@earendil-works/pi-ai/api/anthropic-messages") },
  "openai-chat": { id: "openai-completions", load: () => import("@earendil-works/pi-ai/api/openai-completions") },
  "openai-responses": { id: "openai-responses", load: () => import("@earendil-works/pi-ai/api/openai-responses") },
  gemini: { id: "google-generative-ai", load: () => import("@earendil-works/pi-ai/api/google-generative-ai") },
} satisfies Record<Provider["api"], { id: Api; load(): Promise<unknown> }>;

export async function chooseModel(
  wanted: string | null,
  providers: Record<string, Provider>,
  env: Env,
): Promise<ModelAccess> {
  const name = wanted ?? defaultModel(providers, env);
  const [, provider, id] = /^([^/]+)\/(.+)$/.exec(name.trim()) ?? [];
  if (!provider || !id) {
    const example = defaults.ANTHROPIC_API_KEY;
    throw new Problem("invalid", `the model "${name}" names no provider. Write PROVIDER/MODEL, such as ${example}.`);
  }
  const own = Object.entries(providers).find(([name]) => name.toLowerCase() === provider.toLowerCase());
  return own ? configuredModel(...own, id, env) : knownModel(provider.toLowerCase(), id, Object.keys(providers), env);
}

function defaultModel(providers: Record<string, Provider>, env: Env): string {
  const found = Object.entries(defaults).find(([key]) => env[key]?.trim());
  const [own] = Object.keys(providers);
  if (found) return found[1];
  throw new Problem(
    "invalid",
    `the built-in agent has no model and no key. Set one of ${Object.keys(defaults).join(", ")}, ` +
      `or name a model with --model ${own ?? "PROVIDER"}/MODEL.`,
  );
}

function configuredModel(name: string, provider: Provider, id: string, env: Env): ModelAccess {
  const { apiKeyEnv, price, contextWindow = 128_000, maxTokens = 16_384 } = provider;
  // The clients insist on a key even for a server that wants none.
  const apiKey = apiKeyEnv ? env[apiKeyEnv]?.trim() : "none";
  if (!apiKey) {
    throw new Problem(
      "invalid",
      `the provider "${name}" takes its key from ${apiKeyEnv}, which is not set. ` +
        "Set it, or remove apiKeyEnv from teamwright.yaml if the server needs no key.",
    );
  }
  const { input = 0, output = 0, cacheRead = input, cacheWrite = input } = price ?? {};
  const api = apis[provider.api];
  const model: Model<Api> = {
    id,
    name: id,
    api: api.id,
    provider: name,
    // Anthropic's client adds the version itself.
    baseUrl: provider.api === "anthropic" ? provider.baseUrl.replace(/\/v1\/?$/, "") : provider.baseUrl,
    reasoning: false,
    input: ["text"],
    cost: { input, output, cacheRead, cacheWrite },
    contextWindow,
    maxTokens,
  };
  return {
    model,
    priced: price !== undefined,
    keys: apiKeyEnv ? [apiKeyEnv] : [],
    login: apiKeyEnv ? `the key in ${apiKeyEnv}` : "no key",
    async stream(context, options) {
      const { normalizeContext } = await import("@earendil-works/pi-ai/utils/transcript");
      const { streamSimple } = (await api.load()) as Pick<ProviderStreams, "streamSimple">;
      const headers = ownHeadersOnly(provider.api, apiKey);
      return streamSimple(withRoomToReply(model), normalizeContext(context), { ...options, apiKey, headers });
    },
  };
}

/**
 * pi shortens a reply so that 4,096 tokens of the window stay free. In a small window, that would cut every reply to
 * one token before the conversation is full enough to be compacted. This makes the margin an eighth of such a window.
 */
function withRoomToReply(model: Model<Api>): Model<Api> {
  return { ...model, contextWindow: model.contextWindow + Math.max(0, 4_096 - Math.ceil(model.contextWindow / 8)) };
}

/**
 * The vendors' clients add headers from the process's environment, whichever server they call. Those are meant for the
 * vendor or a gateway, and may hold a secret. Null takes a header off.
 */
function ownHeadersOnly(api: Provider["api"], apiKey: string): Record<string, string | null> {
  if (api === "gemini") return {};
  const custom = process.env[api === "anthropic" ? "ANTHROPIC_CUSTOM_HEADERS" : "OPENAI_CUSTOM_HEADERS"] ?? "";
  const names = ["openai-organization", "openai-project", ...(custom.match(/^[^:\n]+(?=:)/gm) ?? [])];
  const key = api === "anthropic" ? ["x-api-key", apiKey] : ["authorization", `Bearer ${apiKey}`];
  return Object.fromEntries([...names.map((name) => [name.trim().toLowerCase(), null]), key]);
}

async function knownModel(provider: string, id: string, configured: string[], env: Env): Promise<ModelAccess> {
  const { builtinModels } = await import("@earendil-works/pi-ai/providers/all");
  // pi does not list a provider's variables, but it asks for each of them.
  const asked = new Set<string>();
  const models = builtinModels({
    authContext: {
      async env(name) {
        asked.add(name);
        return env[name]?.trim() || undefined;
      },
      fileExists: async () => false,
    },
  });
  if (!models.getProvider(provider)) {
    const hint = suggest(provider, [...configured, ...models.getProviders().map(({ id }) => id)]);
    throw new Problem("unknown", `there is no provider "${provider}".${hint} ${ADD_PROVIDER}`);
  }
  const all = models.getModels(provider);
  const listed = all.find((model) => model.id.toLowerCase() === id.toLowerCase());
  if (!listed) {
    const ids = all.map((model) => model.id);
    throw new Problem("unknown", `no model "${id}" of ${provider} is known.${suggest(id, ids)} ${ADD_PROVIDER}`);
  }
  const auth = await models.getAuth(listed);
  if (!auth) {
    const keys = [...asked].filter((name) => name.endsWith("_API_KEY"));
    const variables = (keys.length > 0 ? keys : [...asked]).join(" or ");
    const wayOn = variables ? `Set ${variables}, or choose` : "It takes only a login, so choose";
    throw new Problem("invalid", `there is no key for ${provider}/${id}. ${wayOn} another model with --model.`);
  }
  const gateway = gateways[provider];
  const url = gateway && env[gateway.variable]?.trim().replace(/\/$/, "");
  const model = url ? { ...listed, baseUrl: url + gateway.path } : listed;
  return {
    model,
    priced: model.cost.input > 0 || model.cost.output > 0,
    keys: [...asked].filter((name) => /KEY|TOKEN/.test(name)),
    login: `the key in ${auth.source}`,
    stream: async (context, options) => models.streamSimple(withRoomToReply(model), context, options),
  };
}
