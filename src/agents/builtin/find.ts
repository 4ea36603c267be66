import type { Provider } from "../../model/settings.ts";
import type { Env } from "../../process/marks.ts";
import type { Agent } from "../agent.ts";
import { chooseModel } from "./models.ts";

interface BuiltinChoice {
  /** `PROVIDER/MODEL`. Null takes the default of the first provider whose key is set. */
  model: string | null;
  providers: Record<string, Provider>;
  env: Env;
}

/** Tools are called in process, where nothing times out. This only spares a waiting member some requests. */
const TOOL_WAIT_MS = 60 * 60_000;

/** The agent that runs in this process. Throws a Problem if the model is unknown or its key is missing. */
export async function findBuiltin({ model: name, providers, env }: BuiltinChoice): Promise<Agent> {
  const access = await chooseModel(name, providers, env);
  const { provider, id, baseUrl } = access.model;
  return {
    name: "builtin",
    description: `the built-in agent, on ${provider}/${id}, with ${access.login}`,
    model: `${provider}/${id}`,
    // Another repository may give the same name to another server.
    provider: Object.hasOwn(providers, provider) ? `${provider} at ${new URL(baseUrl).host}` : provider,
    keys: access.keys,
    toolWaitMs: TOOL_WAIT_MS,
    movable: true,
    async open(options) {
      const { openConversation } = await import("./conversation.ts");
      return openConversation(access, options);
    },
  };
}
