import { z } from "zod";
import { limits } from "../../model/limits.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { quoted } from "../../model/text.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { ConversationOptions, Tool, ToolResult } from "../agent.ts";
import type { Lendable } from "./preset.ts";

const DEFAULT_SECONDS = 600;
const MOST_SECONDS = 4 * 60 * 60;

type Context = Pick<ConversationOptions, "shell" | "permit">;

interface Job {
  request: PermissionRequest;
  command: string;
  seconds: number;
}

/** Tools that stand in for an agent's own, so that the guard sees the exact command and the sandbox holds it. */
export function lentTool(name: Lendable, context: Context, onOutput: () => void): Tool {
  const confined = context.shell.confinement !== null;

  function tool<Input>(schema: z.ZodType<Input>, plan: (input: Input) => Job): Tool {
    return {
      name,
      description: prompt(`acp#${name}`, { seconds: DEFAULT_SECONDS, confined }),
      input: z.toJSONSchema(schema, { io: "input" }),
      async call(input, signal) {
        const parsed = schema.safeParse(input);
        if (!parsed.success) return { text: z.prettifyError(parsed.error), error: true };
        return perform(plan(parsed.data), signal);
      },
    };
  }

  async function perform({ request, command, seconds }: Job, signal: AbortSignal): Promise<ToolResult> {
    const permission = await context.permit(request);
    if (!permission.allowed)
      return { text: prompt("acp#refused", { what: name, reason: permission.reason }), error: true };
    const { code, ended, output } = await context.shell.run(command, { timeoutMs: seconds * 1000, signal, onOutput });
    const text = prompt("acp#ran", {
      output,
      code: code !== null && (code !== 0 || !output) && String(code),
      timeout: ended === "timeout" && seconds,
      stopped: ended === "killed" || ended === "aborted",
    });
    return { text, error: code !== 0 };
  }

  if (name === "bash") {
    const input = z.object({
      command: z.string().min(1).max(limits.textLength),
      timeout: z.number().min(1).default(DEFAULT_SECONDS),
    });
    return tool(input, ({ command, timeout }) => ({
      request: { kind: "command", command, confined },
      command,
      // Models that are used to milliseconds ask for days.
      seconds: Math.min(timeout, MOST_SECONDS),
    }));
  }
  return tool(z.object({ path: z.string().min(1), offset: z.int().min(1).default(1) }), ({ path, offset }) => {
    const word = quoted(path);
    const list = `if [ -d ${word} ]; then ls -Ap -- ${word}; else cat -n < ${word}; fi`;
    return {
      request: { kind: "read", paths: [path] },
      command: `${list} | tail -n +${offset} | head -c ${limits.outputTail}`,
      seconds: DEFAULT_SECONDS,
    };
  });
}
