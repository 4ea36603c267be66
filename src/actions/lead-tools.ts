import * as z from "zod";
import type { Tool } from "../agents/agent.ts";
import { asMeant } from "../model/as-meant.ts";
import type { Profile } from "../model/settings.ts";
import { prompt } from "../prompts/prompt.ts";

/** What a lead needs in most teams. */
const everyday = [
  "task_create",
  "task_submit",
  "member_spawn",
  "send_message",
  "ask_respond",
  "ask_user",
  "team_wait",
  "team_finish",
];

const schema = {
  type: "object",
  properties: { tool: { type: "string" }, input: { type: "object" } },
  required: ["tool"],
};
const request = z.object({ tool: z.string(), input: z.unknown().optional() });

/**
 * Each of a lead's requests pays for every tool that it lists. So only the everyday ones are listed, with those that its
 * profile names, and one more tool describes and runs the rest.
 */
export function foldedForLead(tools: Tool[], profile: Profile | null): Tool[] {
  const listed = tools.filter(({ name }) => everyday.includes(name) || profile?.tools?.includes(name));
  const rest = tools.filter((tool) => !listed.includes(tool));
  const covers = rest.map(({ name }) => name);
  const names = covers.join(", ");
  const more: Tool = {
    name: "more_tools",
    description: prompt("tools#more_tools", { names }),
    input: schema,
    covers,
    async call(given, signal) {
      const { tool: name = "", input } = request.safeParse(asMeant(given, schema)).data ?? {};
      const tool = tools.find((one) => one.name === name);
      if (!tool) return { text: prompt("replies#which-tool", { name, names }), error: true };
      if (input !== undefined) return tool.call(input, signal);
      return { text: `${tool.description}\n${JSON.stringify(tool.input)}` };
    },
  };
  return rest.length > 0 ? [...listed, more] : listed;
}
