import * as z from "zod";
import type { Tool, ToolResult } from "../agents/agent.ts";
import { asMeant } from "../model/as-meant.ts";
import { isProblem } from "../model/errors.ts";
import type { Profile } from "../model/settings.ts";
import { prompt, quote, quoteJson } from "../prompts/prompt.ts";
import { type Action, leads, type ToolFace } from "./action.ts";
import type { Role } from "./context.ts";
import { type ActionName, loadAllActions } from "./index.ts";

interface Audience {
  role: Role;
  profile: Profile | null;
  proposing: boolean;
  /** The profiles that the model may hand work to. */
  profiles: Profile[];
}

/** The actions that an audience may use, as tools. A Problem comes back as the tool's error. */
export async function toolsFor(
  audience: Audience,
  call: (name: ActionName, input: unknown, signal: AbortSignal) => Promise<unknown>,
): Promise<Tool[]> {
  const profiles = audience.profiles.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  // An MCP client may parse a result, so what it gets stays JSON.
  const asText = audience.role === "assistant" ? quoteJson : quote;
  const tools = (await loadAllActions()).flatMap(([name, declared]) => {
    const { tool, input } = declared;
    if (!tool || !isOffered(declared, audience.role) || isWithheld(declared, audience)) return [];
    if (name === "member.propose" && !audience.proposing) return [];
    const schema = schemaOf(input, fieldsOf(tool, input, audience));
    async function use(given: unknown, signal: AbortSignal): Promise<ToolResult> {
      try {
        const output = await call(name, asMeant(given ?? {}, schema), signal);
        const text = tool?.say?.(output) ?? JSON.stringify(output);
        // JSON holds other people's words, which must not pass for the runtime's own tags.
        return { text: text.replace(/^[[{].*/s, asText), last: tool?.last };
      } catch (error) {
        if (!isProblem(error)) throw error;
        return { text: error.message, error: true, last: error.code === "stale" };
      }
    }
    const description = prompt(`tools#${name}`, { profiles });
    return { name: tool.name, description, input: schema, last: tool.last, call: use };
  });
  return audience.role === "lead" ? foldedForLead(tools, audience.profile) : tools;
}

function isOffered({ tool, who }: Action, role: Role): boolean {
  return (tool?.shownTo ?? who).includes(role);
}

/** Whether a member's profile keeps one of its role's tools from it. A task's command is no agent, and has no tools. */
export function isWithheld(declared: Action, { role, profile }: Pick<Audience, "role" | "profile">): boolean {
  const { tool } = declared;
  if (!tool || tool.kept || role === "command" || !isOffered(declared, role)) return false;
  if (profile?.disallowedTools?.includes(tool.name)) return true;
  if (leads.includes(role)) return false;
  // A pool worker cannot delegate, unless its profile lists that tool.
  return profile?.tools ? !profile.tools.includes(tool.name) : tool.name === "delegate" && role === "worker";
}

function fieldsOf({ fields, leadFields = [] }: ToolFace<unknown>, input: z.ZodType, { role }: Audience): string[] {
  const shown = leads.includes(role) ? [...fields, ...leadFields] : fields;
  // The user's own agent may lead several teams.
  return role === "assistant" && "team" in (input as z.ZodObject).shape ? [...shown, "team"] : shown;
}

/** Keywords that are left out of a tool's schema. They cost tokens in every request, and the action still enforces them. */
const unsaid = new Set([
  "$schema",
  "maxLength",
  "minLength",
  "maxItems",
  "maximum",
  "minimum",
  "exclusiveMinimum",
  "pattern",
  "propertyNames",
  "additionalProperties",
  "default",
]);

/** The JSON Schema that a model is shown, of all the input or only of `fields`. */
export function schemaOf(input: z.ZodType, fields?: string[]): Record<string, unknown> {
  const mask: Record<string, true> = Object.fromEntries((fields ?? []).map((field) => [field, true]));
  const shown = fields ? (input as z.ZodObject).pick(mask) : input;
  const schema = z.toJSONSchema(shown, { io: "input" });
  return JSON.parse(JSON.stringify(schema, (key, value) => (unsaid.has(key) ? undefined : value)));
}

/** The tools that a lead needs in most teams. */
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

/**
 * Each of a lead's requests pays for every tool that it lists. So only the everyday ones are listed, with those that its
 * profile names, and one more tool describes and runs the rest.
 */
function foldedForLead(tools: Tool[], profile: Profile | null): Tool[] {
  const listed = tools.filter(({ name }) => everyday.includes(name) || profile?.tools?.includes(name));
  const covers = tools.filter((tool) => !listed.includes(tool)).map(({ name }) => name);
  const names = covers.join(", ");
  const schema = {
    type: "object",
    properties: { tool: { type: "string" }, input: { type: "object" } },
    required: ["tool"],
  };
  const request = z.object({ tool: z.string(), input: z.unknown().optional() });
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
  return covers.length > 0 ? [...listed, more] : listed;
}
