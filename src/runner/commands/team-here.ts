import type { Installation } from "../../actions/context.ts";
import type { Repository } from "../../git/repository.ts";
import type { Settings } from "../../model/settings.ts";
import type { Team } from "../../model/team.ts";

/** A team on this machine. */
export interface TeamHere {
  installation: Pick<Installation, "home" | "env">;
  team: Pick<Team, "name" | "folder" | "base">;
  settings: Settings;
  /** Null if the team works in its folder as it is. */
  result: { repository: Repository } | null;
  /** Set for a command in a workspace that is in use. The path dependencies beside it are then not copied again. */
  keepsCopies?: boolean;
}
