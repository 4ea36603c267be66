import type { CustomAgent } from "../../model/settings.ts";
import type { Preset } from "../acp/preset.ts";

/** A program from `agents` in teamwright.yaml, of which only the protocol is known. */
export function custom(name: string, { acp: [program = "", ...args], keys = [] }: CustomAgent): Preset {
  return {
    name,
    title: name,
    provider: name,
    keys,
    program,
    // The MCP SDKs give up on a call after 60 s by default.
    toolWaitMs: 50_000,
    // Its own shell cannot be turned off, and needs an ask for each command. Ours is lent where a sandbox spares those asks.
    lent: ({ shell, abilities }) => (shell.confinement && abilities.includes("bash") ? ["bash"] : []),
    tokens: "at-end",
    login: (env) => (keys.length === 0 ? "its own login" : (keys.find((key) => env[key]) ?? null)),
    loginFix: keys.length > 0 ? `Set ${keys.join(" or ")}.` : `Log in to ${name}.`,
    launch: ({ env, model }) => ({ args, env, model }),
  };
}
