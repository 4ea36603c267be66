import type { Shell } from "../../guard/shell.ts";
import { limits } from "../../model/limits.ts";
import { prompt } from "../../prompts/prompt.ts";
import { type Callable, objectSchema, ownTool } from "./tool.ts";

const DEFAULT_SECONDS = 600;

export function bashTool(shell: Shell): Callable {
  return ownTool<{ command: string; timeout?: number }>(
    {
      name: "bash",
      description: prompt("builtin#bash", { seconds: DEFAULT_SECONDS }),
      parameters: objectSchema({ command: { type: "string" } }, { timeout: { type: "number" } }),
    },
    async ({ command, timeout }, turn) => {
      await turn.permit({ kind: "command", command, confined: shell.confinement !== null });
      const seconds = timeout && timeout > 0 ? Math.min(timeout, limits.toolSeconds) : DEFAULT_SECONDS;
      let printed = 0;
      const { code, ended, output } = await shell.run(command, {
        timeoutMs: seconds * 1000,
        signal: turn.signal,
        onOutput(text) {
          printed += text.length;
          turn.alive();
        },
      });
      const values = { [ended]: true, code, seconds, output: output.trimEnd(), cut: printed > limits.outputTail };
      return { text: prompt("builtin#command-result", values).trim(), error: code !== 0 };
    },
  );
}
