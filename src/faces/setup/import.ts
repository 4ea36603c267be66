import type { Imported } from "../../actions/teams/import.ts";
import { counted } from "../../model/text.ts";
import type { Invocation } from "../cli/command.ts";
import { say, warn } from "../cli/output.ts";
import { type PlaceFlags, type SettingFlags, settingsOf } from "../cli/team-options.ts";
import { paragraphs } from "../text/layout.ts";
import { drawStatus } from "../text/status.ts";

export type ImportOptions = SettingFlags & Pick<PlaceFlags, "base" | "branch" | "includeDirty">;

export async function importClaude(
  { call, show, team, options }: Invocation<ImportOptions>,
  from: string,
): Promise<void> {
  const { base, branch, includeDirty } = options;
  const imported = await call("team.import", {
    from,
    name: team,
    base,
    branch,
    includeDirty,
    options: settingsOf(options),
  });
  warn(imported.warnings);
  for (const note of imported.notes) say(note);
  show(imported, drawImported);
}

function drawImported(imported: Imported): string {
  const { members, tasks, messages } = imported.added;
  if (members + tasks + messages === 0 && !imported.created) return `Nothing is new for team "${imported.team}".`;
  return paragraphs(
    `Imported ${counted(members, "member")}, ${counted(tasks, "task")} and ${counted(messages, "message")}.`,
    drawStatus(imported),
    `To run it: teamwright resume --team ${imported.team}`,
  );
}
