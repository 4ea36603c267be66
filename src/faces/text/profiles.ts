import type { Profile } from "../../model/settings.ts";
import { fields, oneLine, paragraphs, table } from "./layout.ts";

export function drawProfiles(profiles: readonly Profile[]): string {
  const rows = profiles.map(({ name, source, agent, model, description }) => [
    name,
    source,
    agent,
    model,
    oneLine(description, 90),
  ]);
  return table(["PROFILE", "FROM", "AGENT", "MODEL", "DESCRIPTION"], rows);
}

export function drawProfile(profile: Profile): string {
  const head = fields({
    Profile: profile.name,
    Description: profile.description,
    File: profile.file,
    Agent: profile.agent,
    Model: profile.model,
    Tools: profile.tools?.join(", "),
    "Not these": profile.disallowedTools?.join(", "),
    Permissions: profile.permissions,
    Environment: Object.keys(profile.env).join(", "),
    Skills: profile.skills.join(", "),
    "MCP servers": Object.keys(profile.mcpServers).join(", "),
    "At once": profile.maxMembers,
  });
  return paragraphs(head, profile.prompt.trim());
}
