import { inTeam, type TeamContext } from "../../actions/action.ts";
import { takeIssue } from "../../actions/forge/issue.ts";
import { type Connection, fetchBase } from "../../actions/forge/site.ts";
import { onBranch } from "../../actions/teams/new-team.ts";
import { allTeams, getTeam, readSettings } from "../../board/records.ts";
import { createIssueTeam, takeUpAgain } from "../../board/teams/forge.ts";
import { isTeamName, warn } from "../../board/teams/teams.ts";
import { nameOf } from "../../forge/address.ts";
import { type Issue, sameName } from "../../forge/forge.ts";
import { isOrdered, issuesLabelled } from "../../forge/issue.ts";
import { maintainersOf, readThread, type Thread } from "../../forge/thread.ts";
import { criteriaFrom, unjudged } from "../../model/acceptance.ts";
import { isProblem, messageOf, orProblem } from "../../model/errors.ts";
import { forgeOf } from "../../model/forge.ts";
import { freeName, USER } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { RunOptions } from "../options.ts";
import { Slots } from "../slots.ts";
import { maskerOf } from "./page.ts";
import { watchTeam } from "./watch.ts";
import { Watcher } from "./watcher.ts";

interface IssueOptions {
  /** Runs a team in this process. */
  run(team: string, options: RunOptions): Promise<unknown>;
  /** Runs `work` for an issue's team, and shows what happens in that team meanwhile. */
  showing(team: string, work: () => Promise<void>): Promise<void>;
}

/** Works each issue that has the label of a standing team, as a team of its own, until the context's signal aborts. */
export async function workIssues(outer: TeamContext, options: IssueOptions): Promise<void> {
  const leaving = new AbortController();
  const context = { ...outer, signal: AbortSignal.any([outer.signal, leaving.signal]) };
  await Watcher.of(context, async (watcher) => {
    const site = await watcher.connect();
    if (!site) return;
    const teams = new IssueTeams(site, (await readSettings(context.store, context.team)).workers, options);
    try {
      while (await watcher.goesOn()) {
        await watcher.tryPoll(async () => teams.poll(await watcher.current()));
        await watcher.pause();
      }
    } finally {
      leaving.abort();
      await teams.ended();
    }
  });
}

const refusals = {
  "labelled-by-stranger": "is left alone, since no one with write access has set its label",
  unconfirmed: "may have been edited since it was labelled, and waits for a maintainer's answer there",
};

/** The teams of one label's issues. */
class IssueTeams {
  readonly #site: Connection;
  readonly #options: IssueOptions;
  readonly #slots = new Slots();
  readonly #workers: number;
  /** The teams that this process has taken up. One that a person has stopped stays here, and so stays stopped. */
  readonly #watched = new Map<string, Promise<void>>();
  readonly #running = new Set<string>();
  /** The warnings that have been given, each of which is given once. */
  readonly #told = new Set<string>();

  constructor(site: Connection, workers: number, options: IssueOptions) {
    this.#site = site;
    this.#workers = workers;
    this.#options = options;
  }

  /** Watches the teams that are still open, and makes teams for new issues while there are workers for them. */
  async poll(context: TeamContext): Promise<void> {
    const { store, team: parent } = context;
    const label = forgeOf(parent).label ?? "";
    const ofIssues = (await store.read(allTeams)).filter(
      (team) => team.folder === parent.folder && sameName(forgeOf(team).issue?.repository, nameOf(this.#site.into)),
    );
    const isOwn = (team: Team): boolean => team.creator?.team === parent.name;
    for (const team of ofIssues.toReversed()) if (isOwn(team) && isOpen(team)) this.#watch(context, team);

    const labelled = await issuesLabelled(this.#site.forge, label);
    let room = this.#workers - this.#running.size;
    for (const issue of labelled) {
      const earlier = ofIssues.find((team) => forgeOf(team).issue?.number === issue.number);
      if (earlier && !(isOwn(earlier) && forgeOf(earlier).issue?.withdrawn)) continue;
      if (room <= 0 || context.signal.aborted) return;
      const taken = await orProblem(this.#take(context, issue, earlier));
      if (taken === true) room--;
      else await this.#tellOnce(context, `${issue.url} ${isProblem(taken) ? `waits: ${taken.message}` : `${taken}.`}`);
    }
  }

  /** Makes an issue's team, or takes its `earlier` one up again. Otherwise it says why not. */
  async #take(context: TeamContext, issue: Issue, earlier: Team | undefined): Promise<true | string> {
    const { forge } = this.#site;
    const isMaintainer = maintainersOf(forge);
    const thread = await readThread(forge, issue.number, isMaintainer);
    const ordered = await isOrdered(forge, issue, { label: forgeOf(context.team).label ?? "", thread, isMaintainer });
    if (ordered !== "yes") return refusals[ordered];
    const name = earlier?.name ?? (await this.#create(context, issue, thread));
    if (earlier) {
      await this.#watched.get(name);
      this.#watched.delete(name);
      await inTeam(context, earlier).write(takeUpAgain);
    }
    this.#watch(context, await context.store.read((reader) => getTeam(reader, name)));
    return true;
  }

  async #create(context: TeamContext, issue: Issue, thread: Thread): Promise<string> {
    const { store, team: parent } = context;
    const site = this.#site;
    const { label, choices } = forgeOf(parent);
    const branch = choices.base ?? "";
    await fetchBase(site, branch);
    const name = await freeName(`issue-${issue.number}`, (name) => store.read((reader) => isTeamName(reader, name)));
    const base = `${site.tracking.replace("refs/remotes/", "")}/${branch}`;
    const place = await onBranch(context, site.repository, name, { base, remote: parent.remote ?? undefined }, []);
    const { goal, criteria, forge } = takeIssue(nameOf(site.into), issue, thread);
    const mask = await maskerOf(context, site);
    const acceptance = { ...unjudged, criteria: criteriaFrom(criteria.map(mask), USER) };
    const made = { ...place, name, goal: mask(goal), acceptance, forge: { ...forge, label, choices } };
    await store.write(name, (tx) => createIssueTeam(tx, parent, made));
    return name;
  }

  #watch(context: TeamContext, team: Team): void {
    const { name } = team;
    if (this.#watched.has(name)) return;
    // A team's runner also runs its checks, which take no worker. So no more teams run than there are workers.
    const run = (signal: AbortSignal): Promise<unknown> | null => {
      if (this.#running.size >= this.#workers) return null;
      this.#running.add(name);
      return this.#options
        .run(name, { signal, slots: this.#slots, workers: this.#workers })
        .finally(() => this.#running.delete(name));
    };
    const watching = this.#options
      .showing(name, () => watchTeam(inTeam(context, team), { run, connection: this.#site }))
      .catch(async (error: unknown) => {
        this.#watched.delete(name);
        await orProblem(this.#tellOnce(context, `Team "${name}" is not being tended: ${messageOf(error)}`));
      });
    this.#watched.set(name, watching);
  }

  async #tellOnce({ write }: TeamContext, text: string): Promise<void> {
    if (!this.#told.has(text)) await write(async (tx, team) => warn(tx, team.name, text));
    this.#told.add(text);
  }

  async ended(): Promise<void> {
    await Promise.all(this.#watched.values());
  }
}

function isOpen(team: Team): boolean {
  const { pull, issue } = forgeOf(team);
  return !issue?.withdrawn && (pull?.state ?? "open") === "open";
}
