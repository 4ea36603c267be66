import type * as z from "zod";
import { type HookEvent, type HookHandler, type Hooks, hookEvents } from "../model/settings.ts";
import { pinScripts } from "./hook-scripts.ts";
import type { hookGroups } from "./schema.ts";
import { fault, refuseLongValue, type Source } from "./source.ts";

/** A handler, and the `FILE:LINE` that declares it. */
export interface DeclaredHook {
  handler: HookHandler;
  place: string;
}

/** The handlers of one event. Claude Code gives the team events no matcher, so every group applies. */
export function declaredHooks(source: Source, groups: z.infer<typeof hookGroups> = []): DeclaredHook[] {
  return groups.flatMap((group, groupIndex) =>
    group.hooks.map(({ statusMessage: _unused, ...handler }, index): DeclaredHook => {
      const path = [groupIndex, "hooks", index];
      const place = source.at(path);
      const unlisted = handler.type === "http" && unlistedVariable(handler);
      const way = 'which would be sent empty. List it in "allowedEnvVars".';
      if (unlisted) throw fault(source, [...path, "headers"], `a header names $${unlisted}, ${way}`);
      if (handler.type !== "command") return { handler, place };
      const { args, shell: _alwaysBash, ...rest } = handler;
      const command = args ? [rest.command, ...args].map(quoteArgument).join(" ") : rest.command;
      refuseLongValue(source, [...path, "command"], command);
      return { handler: { ...rest, command }, place };
    }),
  );
}

function unlistedVariable({ headers = {}, allowedEnvVars = [] }: HookHandler & { type: "http" }): string | undefined {
  const named = Object.values(headers).flatMap((value) => value.match(/(?<=\$\{?)[A-Za-z_]\w*/g) ?? []);
  return named.find((name) => !allowedEnvVars.includes(name));
}

/** One argument as a shell word, in which only the project's folder is expanded. */
function quoteArgument(argument: string): string {
  return `"${argument.replace(/["\\`]|\$(?!\{CLAUDE_PROJECT_DIR\})/g, "\\$&")}"`;
}

/** The hooks as a team stores them: each event's handlers, with copies of the scripts that they run. */
export async function collectHooks(root: string, declared: (event: HookEvent) => DeclaredHook[]): Promise<Hooks> {
  const hooks: Hooks = { handlers: {}, files: {} };
  for (const event of hookEvents) {
    // A handler that two files declare runs once, as in Claude Code.
    for (const hook of new Map(declared(event).map((hook) => [JSON.stringify(hook.handler), hook])).values()) {
      hooks.handlers[event] ??= [];
      hooks.handlers[event].push(await pinScripts(hook.handler, { root, place: hook.place, files: hooks.files }));
    }
  }
  return hooks;
}
