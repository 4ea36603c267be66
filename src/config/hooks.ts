import type * as z from "zod";
import type { HookHandler } from "../model/settings.ts";
import { refuseLongValue } from "./long-values.ts";
import type { hookGroups } from "./schema.ts";
import { fault, type Source } from "./source.ts";

/** A handler, and the `FILE:LINE` that declares it. */
export interface DeclaredHook {
  handler: HookHandler;
  place: string;
}

/** The handlers of one event. Claude Code gives the team events no matcher, so every group applies. */
export function declaredHooks(source: Source, groups: z.infer<typeof hookGroups> = []): DeclaredHook[] {
  return groups.flatMap((group, groupIndex) =>
    group.hooks.map(({ statusMessage: _shown, ...handler }, index): DeclaredHook => {
      const path = [groupIndex, "hooks", index];
      const place = source.at(path);
      if (handler.type === "http") {
        const named = Object.values(handler.headers ?? {}).flatMap((value) => [
          ...value.matchAll(/\$\{?([A-Za-z_]\w*)/g),
        ]);
        const unlisted = named.find(([, name = ""]) => !handler.allowedEnvVars?.includes(name))?.[1];
        if (unlisted)
          throw fault(
            source,
            [...path, "headers"],
            `a header names $${unlisted}, which would be sent empty. List it in "allowedEnvVars".`,
          );
      }
      if (handler.type !== "command") return { handler, place };
      const { args, shell: _bash, ...rest } = handler;
      const command = args ? [rest.command, ...args].map(quoteArgument).join(" ") : rest.command;
      refuseLongValue(source, [...path, "command"], command);
      return { handler: { ...rest, command }, place };
    }),
  );
}

/** One argument as a shell word, in which only the project's folder is expanded. */
function quoteArgument(argument: string): string {
  return `"${argument.replace(/["\\`]|\$(?!\{CLAUDE_PROJECT_DIR\})/g, "\\$&")}"`;
}
