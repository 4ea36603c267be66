import type { Attention } from "../../src/views/attention.ts";
import type { TeamView } from "../../src/views/status.ts";
import { useDraft } from "./drafts.ts";
import { useQuery } from "./query.ts";

/** Why a team that has no runner needs a person, if it does. */
type Blocker = "plan" | "halted" | "failed" | "unmet";

export interface Needs extends Omit<Attention, "team"> {
  view: TeamView;
  blocker: Blocker | null;
  /** How many entries it has under "Needs you". */
  count: number;
}

/** The plan has been made, and no work starts until a person confirms it. */
export function awaitsConfirmation({ unconfirmed, runners }: TeamView): boolean {
  return unconfirmed === "planned" && runners.length === 0;
}

function blockerOf(view: TeamView, hasFailedTasks: boolean): Blocker | null {
  const { status, runners, asks, accepted, taskCount, reason } = view;
  if (runners.length > 0) return null;
  if (awaitsConfirmation(view)) return "plan";
  if (status === "failed") return hasFailedTasks ? null : "failed";
  if (status === "done") return accepted === false ? "unmet" : null;
  const hasNewWork = status === "created" && (taskCount > 0 || reason !== null);
  return hasNewWork || status === "interrupted" || (status === "paused" && asks.length === 0) ? "halted" : null;
}

const NOTHING = { failed: [], unread: 0, warnings: [] };

/** The warnings that the user has put away in this tab. Each stands for one text in one team. */
export function useDismissed(): { has(team: string, text: string): boolean; add(team: string, text: string): void } {
  const [dismissed = [], setDismissed] = useDraft<string[]>("dismissed");
  return {
    has: (team, text) => dismissed.includes(`${team} ${text}`),
    add: (team, text) => setDismissed([...dismissed, `${team} ${text}`]),
  };
}

export function useNeeds(teams: TeamView[]): Needs[] {
  const dismissed = useDismissed();
  const attention = new Map(useQuery("board.attention", {}).data?.map((one) => [one.team, one]));
  return teams.map((view) => {
    const { failed, unread, warnings: all } = attention.get(view.team) ?? NOTHING;
    const warnings = all.filter((text) => !dismissed.has(view.team, text));
    const blocker = blockerOf(view, failed.length > 0);
    const count = view.asks.length + failed.length + [blocker, unread, warnings.length].filter(Boolean).length;
    return { view, failed, unread, warnings, blocker, count };
  });
}
