import type { Shell } from "../guard/shell.ts";
import { limits } from "../model/limits.ts";
import type { Agent, Conversation, ConversationOptions, Secrets, Tool } from "./agent.ts";

/**
 * Opens a conversation whose model is told no known secret. Whatever the agent is, its instructions, prompts, tools and
 * shell are masked here. What it reads by itself, it must mask or do without: `options.secrets` is for that.
 */
export async function openMasked(agent: Agent, secrets: Secrets, options: ConversationOptions): Promise<Conversation> {
  const { mask } = secrets;
  const conversation = await agent.open({
    ...options,
    secrets,
    instructions: mask(options.instructions),
    tools: options.tools.map((tool) => maskedTool(tool, secrets)),
    shell: maskedShell(options.shell, secrets),
    async permit(request) {
      const permission = await options.permit(request);
      return permission.allowed ? permission : { ...permission, reason: mask(permission.reason) };
    },
  });
  const steer = conversation.steer?.bind(conversation);
  return {
    get id() {
      return conversation.id;
    },
    resumed: conversation.resumed,
    prompt: (text, ...rest) => conversation.prompt(mask(text), ...rest),
    ...(steer && { steer: (text) => steer(mask(text)) }),
    close: () => conversation.close(),
  };
}

/** Masks the end of a command's output. If its start was cut off, its first word may be the end of a key. */
export function maskTail(output: string, mask: Secrets["mask"]): string {
  return mask(output.length < limits.outputTail ? output : output.replace(/^\S{1,500}/, "").toWellFormed());
}

function maskedTool(tool: Tool, { mask }: Secrets): Tool {
  return {
    ...tool,
    async call(input, signal) {
      const result = await tool.call(input, signal);
      return { ...result, text: mask(result.text) };
    },
  };
}

function maskedShell(shell: Shell, { mask }: Secrets): Shell {
  return {
    ...shell,
    async run(command, options) {
      const result = await shell.run(command, options);
      return { ...result, output: maskTail(result.output, mask) };
    },
  };
}
