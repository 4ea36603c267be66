import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { filesRead } from "../../guard/permissions/command.ts";
import type { PermissionRequest } from "../../model/rights.ts";
import { prompt } from "../../prompts/prompt.ts";
import type { ConversationOptions } from "../agent.ts";

/**
 * What a program reads with its own tools goes straight to its model, where Teamwright cannot mask it. So it may not
 * read, search or edit a file that holds a known secret. Teamwright's `bash` still can, since its output is masked.
 */
export function withoutSecretFiles({ permit, secrets, folder }: ConversationOptions): ConversationOptions["permit"] {
  return async (request) => {
    const file = pathsOpened(request, folder)
      .map((path) => secrets?.fileWithSecret(path, folder))
      .find(Boolean);
    return file ? { allowed: false, reason: prompt("acp#holds-secret", { file }) } : permit(request);
  };
}

function pathsOpened(request: PermissionRequest, folder: string): string[] {
  if (request.kind === "command") return filesRead(request.command, resolve(folder, request.cwd ?? "."));
  if (request.kind !== "read" && request.kind !== "edit") return [];
  const searches = request.kind === "read" && request.searches;
  const paths = request.paths.map((path) => resolve(folder, path.replace(/^~(?=\/|$)/, homedir)));
  return paths.filter((path) => searches || !existsSync(`${path}/.`));
}
