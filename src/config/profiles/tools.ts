import { suggest } from "../../model/names.ts";
import type { Warn } from "../source.ts";
import { fault, type Source } from "../source.ts";

/** What a profile's `tools` may list, beside the tools of MCP servers. */
const toolNames = `read write edit bash web delegate send_message memory_read memory_write
  plan_submit proposal_submit ask_respond ask_user member_spawn member_shutdown shutdown_respond
  task_submit task_block task_show task_list task_create task_update task_comment task_heartbeat task_review
  team_create team_run team_status team_wait team_finish team_delete`.split(/\s+/);

/** Claude Code's names, in lower case, where they differ from ours. */
const claudeNames = new Map([
  ["multiedit", "edit"],
  ["webfetch", "web"],
  ["websearch", "web"],
  ["task", "delegate"],
  ["agent", "delegate"],
  ["sendmessage", "send_message"],
  ["taskcreate", "task_create"],
  ["taskupdate", "task_update"],
  ["tasklist", "task_list"],
  ["taskget", "task_show"],
]);

/** Claude Code's tools that are a small part of one of ours. Listing one gives ours, but disallowing it leaves ours. */
const claudeParts = new Map(
  Object.entries({ grep: "read", glob: "read", ls: "read", notebookread: "read", notebookedit: "edit" }),
);

/** Our names for the tools of a list. With `foreign`, a tool that we lack is a warning, and no error. */
export function mapTools(
  head: Source,
  field: "tools" | "disallowedTools",
  typed: string[],
  { foreign, warn }: { foreign: boolean; warn: Warn },
): string[] {
  const tools = new Set<string>();
  const ignored: string[] = [];
  for (const [index, entry] of typed.entries()) {
    const [name = "", pattern] = entry.split("(", 2);
    const key = name.trim().toLowerCase();
    const whole = field === "tools" ? claudeParts.get(key) : undefined;
    const server = key.startsWith("mcp__") ? `mcp__${name.slice(5).replace(/__\*$/, "")}` : undefined;
    const tool = toolNames.includes(key) ? key : (claudeNames.get(key) ?? whole ?? server);
    if (tool !== undefined) tools.add(tool);
    else if (foreign) ignored.push(entry);
    else {
      const hint = suggest(name, toolNames) || ` Known: ${toolNames.join(", ")}.`;
      throw fault(head, [field, index], `there is no tool "${entry}".${hint}`);
    }
    if (tool === undefined || pattern === undefined) continue;
    const message = `"${entry}" stands for all of "${tool}": a profile takes no patterns. Use "allow" and "deny" in teamwright.yaml.`;
    if (!foreign) throw fault(head, [field, index], message);
    warn(`${head.at([field, index])}: ${message}`);
  }
  if (ignored.length > 0) warn(`${head.at([field])}: ignored, as Teamwright has no such tool: ${ignored.join(", ")}.`);
  return [...tools];
}
