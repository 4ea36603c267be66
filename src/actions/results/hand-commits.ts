import { Git } from "../../git/command.ts";
import { entryAt } from "../../git/files.ts";
import { commitByHand } from "../../git/result/branch.ts";
import { markRefOf } from "../../git/result/result.ts";
import type { Team } from "../../model/team.ts";
import type { TeamView } from "../../views/status.ts";
import type { Installation } from "../context.ts";
import { namespaceOf } from "../places.ts";

// The board knows that the check passed on the team's tip. Only git knows whether the user has committed on the result
// branch since, so every action that says "verified" asks here.

/** The head of a team's result branch, if it has commits that the team did not land. */
export async function handCommitOf(
  { cwd }: Pick<Installation, "cwd">,
  team: Pick<Team, "name" | "createdAt" | "branch" | "tip" | "folder">,
): Promise<string | null> {
  const { branch, tip, folder } = team;
  if (branch === null || tip === null) return null;
  const git = new Git((await entryAt(folder)) ? folder : cwd);
  return commitByHand(git, { branch, markRef: markRefOf(namespaceOf(team)), tip });
}

/** A view of a team, which calls it neither passing nor verified while its branch has commits that no check has seen. */
export async function withHandCommits<View extends TeamView>(
  installation: Pick<Installation, "cwd">,
  view: View,
): Promise<View> {
  if (!view.passing || !(await handCommitOf(installation, { ...view, name: view.team }))) return view;
  return { ...view, passing: false, verified: false, accepted: view.accepted ? null : view.accepted };
}
