import { outdate, unjudged } from "../../model/acceptance.ts";
import { dayScope } from "../../model/budget.ts";
import { Problem } from "../../model/errors.ts";
import { sameCommands } from "../../model/gates.ts";
import { nameKey, RUNTIME } from "../../model/names.ts";
import type { Settings } from "../../model/settings.ts";
import { upgradeSettings } from "../../model/stored-settings.ts";
import type { Team } from "../../model/team.ts";
import { assertMove, hasEnded, type TeamStatus } from "../../model/transitions.ts";
import { columns } from "../../store/columns.ts";
import type { Reader, Tx } from "../../store/store.ts";
import type { Tables } from "../../store/tables.ts";
import { openAsk, openAsks, type Question } from "../asks/asks.ts";
import { getTeam, updateTeam } from "../records.ts";
import { teamMemory } from "./notes.ts";

/** Settings, with the options that a person gave, so that they can be worked out again from newer files. */
export interface Setup {
  settings: Settings;
  options: Record<string, unknown>;
}

export type NewTeam = Pick<
  Team,
  "name" | "goal" | "folder" | "mode" | "branch" | "baseRef" | "base" | "remote" | "creator"
> &
  Partial<Pick<Team, "acceptance" | "notes" | "forge">>;

export async function isTeamName({ db }: Reader, name: string): Promise<boolean> {
  const teams = await db.selectFrom("teams").select("name").execute();
  return teams.some((team) => nameKey(team.name) === nameKey(name));
}

/** A team whose check has not run yet. */
const unchecked = {
  prepared: false,
  gated: false,
  verified: false,
  assumedBase: null,
  baseCheck: null,
  lastPassed: null,
  lastFailed: null,
};

export async function createTeam(tx: Tx, made: NewTeam, setup: Setup): Promise<Team> {
  await tx.lock("(team names)");
  if (await isTeamName(tx, made.name)) {
    throw new Problem("refused", `there is a team "${made.name}" already. Choose another name, or \`resume\` it.`);
  }
  // The branch was free when it was chosen, but another team may have taken it since.
  const sameFolder = tx.db.selectFrom("teams").select("name").where("folder", "=", made.folder);
  if (made.branch && (await sameFolder.where("branch", "=", made.branch).executeTakeFirst()))
    throw new Problem("refused", `another team lands on "${made.branch}". Name another branch with --branch.`);
  // A deleted team of the same name has left its `team.deleted` event, at which views of this team would close.
  await tx.db.deleteFrom("events").where("team", "=", made.name).execute();
  const row = tx.db.insertInto("teams").values({
    acceptance: unjudged,
    ...made,
    ...unchecked,
    status: "created",
    settingsId: await storeSettings(tx, made.name, setup),
    tip: made.base,
    greenKeys: [],
    checks: [],
    taskCount: 0,
    createdAt: tx.now,
  });
  const team = await row.returningAll().executeTakeFirstOrThrow();
  tx.emit({ team: team.name }, { type: "team.created", goal: team.goal });
  return team;
}

async function storeSettings({ db }: Tx, team: string, setup: Setup): Promise<number> {
  const row = db.insertInto("settings").values({ team, ...setup });
  return (await row.returning("id").executeTakeFirstOrThrow()).id;
}

export async function setupOf({ db }: Reader, team: Team): Promise<Setup> {
  const row = db.selectFrom("settings").select(["settings", "options"]).where("id", "=", team.settingsId);
  const { settings, options } = await row.executeTakeFirstOrThrow();
  return { settings: upgradeSettings(settings), options };
}

/** Stores new settings. If they change the check or `setup`, those must pass on the tip before more lands. */
export async function changeSettings(tx: Tx, team: Team, setup: Setup, what: string): Promise<Team> {
  const [old, next] = [(await setupOf(tx, team)).settings, setup.settings];
  const unproven = !sameCommands(old, next);
  const settingsId = await storeSettings(tx, team.name, setup);
  if (JSON.stringify(old.budget) !== JSON.stringify(next.budget)) {
    // A new budget is the whole of what may be spent, whatever was granted on top of the old one.
    const spending = tx.db.updateTable("spending").set({ grants: 0 }).where("team", "=", team.name);
    await spending.where("scope", "in", ["team", dayScope(tx.now)]).execute();
  }
  return changeTeam(tx, team, { settingsId, ...(unproven && unchecked) }, what);
}

export function changeTeam(tx: Tx, team: Team, patch: Partial<Team>, what: string): Promise<Team> {
  tx.emit({ team: team.name }, { type: "team.changed", what });
  return updateTeam(tx, team, patch);
}

/** Puts a warning in the team's event log. */
export function warn(tx: Tx, team: string, text: string, task?: string): void {
  tx.emit({ team, task }, { type: "notice", level: "warning", text });
}

export function moveTeam(tx: Tx, team: Team, to: TeamStatus, reason: string | null = null): Promise<Team> {
  assertMove("team", team.name, team.status, to);
  if (to !== team.status || reason !== team.reason) {
    tx.emit({ team: team.name }, { type: "team.moved", from: team.status, to, reason });
  }
  return updateTeam(tx, team, { status: to, reason, endedAt: hasEnded(to) ? tx.now : null });
}

/** Reopens a team that has ended, and outdates its report. A lead's report stays, as it may be the team's only output. */
export async function reopenTeam(tx: Tx, name: string): Promise<Team> {
  const team = await getTeam(tx, name);
  if (!hasEnded(team.status)) return team;
  const acceptance = { ...outdate(team.acceptance), fixRounds: 0 };
  const outdated = await updateTeam(tx, team, { acceptance, prose: team.lead ? team.prose : null });
  return moveTeam(tx, outdated, "created", "it has new work");
}

/** Lets every runner work on the plan. */
export async function confirmPlan(tx: Tx, team: Team): Promise<Team> {
  return team.wish === "confirm" ? changeTeam(tx, team, { wish: null }, "its plan was confirmed") : team;
}

/** Stops all turns until a person has decided. */
export async function pauseTeam(tx: Tx, name: string, question: Omit<Question, "from">): Promise<void> {
  const team = await getTeam(tx, name);
  if (hasEnded(team.status)) return;
  await openAsk(tx, team, { ...question, from: RUNTIME, pauses: true });
  if (team.status === "running") await moveTeam(tx, team, "paused", question.text);
}

/** Sets a paused team running again, if no open ask pauses it and it still has a runner. */
export async function unpauseTeam(tx: Tx, name: string): Promise<void> {
  const team = await getTeam(tx, name);
  if (team.status !== "paused" || (await openAsks(tx, name)).some((ask) => ask.pauses)) return;
  const runner = await tx.db.selectFrom("runners").select("id").where("team", "=", name).executeTakeFirst();
  await (runner ? moveTeam(tx, team, "running") : moveTeam(tx, team, "paused", "it goes on at `teamwright resume`"));
}

/** Deletes all of a team's rows but its tallies, which `stats` goes on showing. */
export async function deleteTeam(tx: Tx, team: Team): Promise<void> {
  const tables = (Object.keys(columns) as (keyof Tables)[]).filter(
    (name) => "team" in columns[name] && name !== "tallies",
  );
  for (const table of tables) await tx.db.deleteFrom(table).where("team", "=", team.name).execute();
  await tx.db.deleteFrom("notes").where("scope", "=", teamMemory(team.name)).execute();
  await tx.db.deleteFrom("teams").where("name", "=", team.name).execute();
  tx.emit({ team: team.name }, { type: "team.deleted" });
}

/** From now on the team goes on when its tasks have ended. */
export async function makeStanding(tx: Tx, team: Team): Promise<Team> {
  return team.mode === "standing" ? team : changeTeam(tx, team, { mode: "standing" }, "it stands now");
}
