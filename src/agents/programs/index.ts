import type { KnownProgram } from "../acp/preset.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

/** The agent programs that Teamwright knows, in order of preference. To add one, write its file and list it here. */
export const programs: readonly KnownProgram[] = [claude, codex, gemini, opencode];

export const programNames = programs.map(({ name }) => name);

/** What `agent` may be, beside the user's own agents. */
export const agentNames = ["builtin", ...programNames];
