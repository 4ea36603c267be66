import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { isFolder, withHome } from "../../guard/paths.ts";
import { filesRead } from "../../guard/permissions/command.ts";
import { Problem } from "../../model/errors.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { Ability, ConversationOptions } from "../agent.ts";
import type { Preset } from "./preset.ts";

// What an agent program is refused beyond the guard's rules, because it acts outside Teamwright's sight.

const abilitiesNeeded: Partial<Record<PermissionRequest["kind"], Ability[]>> = {
  read: ["read"],
  edit: ["write", "edit"],
  command: ["bash"],
  fetch: ["web"],
};

/** The `permit` for a program's own tools. */
export function permitOwnTools(options: ConversationOptions): ConversationOptions["permit"] {
  const { abilities, secrets, folder } = options;
  return async (request) => {
    // Not every program lets us turn off a tool that the profile leaves out.
    const isAble = abilitiesNeeded[request.kind]?.some((ability) => abilities.includes(ability)) ?? true;
    if (!isAble) return { allowed: false, reason: prompt("acp#unable") };
    // What its own tools read goes straight to its model, where Teamwright cannot mask a secret.
    const file = pathsOpened(request, folder)
      .map((path) => secrets?.fileWithSecret(path, folder))
      .find(Boolean);
    return file ? { allowed: false, reason: prompt("acp#holds-secret", { file }) } : options.permit(request);
  };
}

function pathsOpened(request: PermissionRequest, folder: string): string[] {
  if (request.kind === "command") return filesRead(request.command, resolve(folder, request.cwd ?? "."));
  if (request.kind !== "read" && request.kind !== "edit") return [];
  const searches = request.kind === "read" && request.searches;
  return request.paths.map((path) => resolve(folder, withHome(path))).filter((path) => searches || !isFolder(path));
}

/** Throws unless the guard lets the program load each of the workspace's settings files that it cannot be kept from. */
export async function permitProjectSettings(preset: Preset, { folder, permit }: ConversationOptions): Promise<void> {
  for (const file of preset.projectSettings?.filter((name) => existsSync(join(folder, name))) ?? []) {
    const permission = await permit({ kind: "tool", name: "ProjectSettings", input: { file } });
    if (permission.allowed) continue;
    throw new Problem(
      "refused",
      `${preset.title} would load ${file}, which can start programs outside the sandbox. ${permission.reason} ` +
        'If you trust the file, add "ProjectSettings" to `allow` in teamwright.yaml.',
    );
  }
}
