import { markHandled, recordPush } from "../../board/teams/forge.ts";
import { compareLink, headName, nameOf, pageOf } from "../../forge/address.ts";
import { isWrittenBy, newBody, templateIn, updatedBody } from "../../forge/body.ts";
import { type PullText, sameName } from "../../forge/forge.ts";
import { openWithGh } from "../../forge/gh.ts";
import { commitToPush, pushBranch } from "../../git/result/push.ts";
import { plain } from "../../model/controls.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import { forgeOf, type PullChoices } from "../../model/forge.ts";
import { commitKey } from "../../model/pull-steps.ts";
import type { PullRecord } from "../../model/status-schemas.ts";
import type { Team } from "../../model/team.ts";
import { clip, firstLine } from "../../model/text.ts";
import { acceptanceView } from "../../views/criteria.ts";
import { bodyParts } from "../../views/forge-texts.ts";
import type { Report } from "../../views/report.ts";
import type { TeamContext } from "../action.ts";
import { namespaceOf } from "../places.ts";
import { branchFor, carriedOver, type Landed } from "../results/carry-over.ts";
import { landedResult } from "../results/handover.ts";
import { providerKeysOf, refuseSecrets } from "../withheld.ts";
import type { Proposed } from "./proposed.ts";
import type { Connection, Site } from "./site.ts";

/** Gitea cuts a title at 255 characters, its mark for a draft included. */
const TITLE_LENGTH = 250;

interface Publication {
  choices: PullChoices;
  title?: string | undefined;
  /** For a push that no one has typed: the tip that may be pushed, if it has passed the check. */
  only?: string;
}

/** A site whose API cannot be used, and what is tried in its place. */
interface Unconnected extends Site {
  tryGh: boolean;
  /** Why the API cannot be used. Null on a host that is not known to have one. */
  fault: string | null;
}

interface Proposal extends Landed {
  baseBranch: string;
  title: string | undefined;
  draft: boolean;
}

/** Pushes the team's result, and opens its pull request or brings that up to date. Doing it twice does no harm. */
export async function publish(
  context: TeamContext,
  site: Connection | Unconnected,
  { choices, title, only }: Publication,
): Promise<Proposed> {
  const { team } = context;
  const { repository, remote } = site;
  const whole = await landedResult(context);
  const baseBranch = choices.base ?? (await baseBranchOf(site, team));
  if (baseBranch === whole.branch)
    throw new Problem("invalid", `${baseBranch} cannot be merged into itself. Name another branch with --base.`);
  const tracking = `${site.tracking}/${baseBranch}`;
  const landed = await carriedOver(whole, team, await repository.resolve(tracking), tracking);
  const { report, base, tip, partial, warnings } = landed;
  if (tip === base)
    throw new Problem("refused", `nothing was pushed, since ${baseBranch} has all of the result already.`);
  if (only && (tip !== only || !report.passing))
    throw new Problem(
      "refused",
      `nothing was pushed, since ${whole.branch} has commits that have not passed the check.`,
    );
  await refuseSecrets(context, repository, { branch: whole.branch, base, tip });
  const draft = partial || choices.draft === true;
  if (partial && !choices.draft) warnings.push("It is proposed as a draft.");

  const commit = await commitToPush(repository, tip, [base, `refs/heads/${baseBranch}`, tracking]);
  const branch = await branchFor(context, landed, { remote, commit });
  if (branch !== whole.branch)
    warnings.push(`It is pushed as ${branch}, since what was pushed before cannot be built upon.`);
  // If this process dies right after the push, the next must not take the commit for someone else's.
  await context.write((tx, team) => markHandled(tx, team, [commitKey(commit)]));
  await pushBranch(repository, { remote, branch, commit, withheld: await providerKeysOf(context) });

  const proposal = { ...landed, branch, baseBranch, title, draft };
  const pull = await orProblem(
    "forge" in site ? throughApi(context, site, proposal, only !== undefined) : throughGh(context, site, proposal),
  );
  const proposed = { team: team.name, branch, remote, base: baseBranch, draft, warnings };
  if (isProblem(pull)) {
    if (only) throw pull;
    const url = compareLink(site.into, baseBranch, site.from, branch);
    return { ...proposed, url, number: null, opened: false, reason: ("fault" in site && site.fault) || pull.message };
  }
  const pushed = { tip: whole.tip, commit, draft, outcome: outcomeKey(team) };
  const kept = { ...choices, remote, base: baseBranch };
  await context.write((tx, team) => recordPush(tx, team, { pull, choices: kept, pushed }));
  return { ...proposed, url: pull?.url ?? null, number: pull?.number ?? null, opened: true };
}

/** A key that changes when the team's verdict does, so that the pull request's text is then written again. */
export function outcomeKey({ status, mode, acceptance, goal, tip }: Team): string {
  return JSON.stringify([mode === "standing" || status, acceptanceView(acceptance, goal, tip).accepted]);
}

/** Looks for the pull request before it opens one, since an earlier try may have died before it could record it. */
async function throughApi(
  { team }: TeamContext,
  site: Connection,
  proposal: Proposal,
  byWatcher: boolean,
): Promise<PullRecord> {
  const { forge } = site;
  const { branch, baseBranch, draft, report } = proposal;
  const { pull: known, pushed } = forgeOf(team);
  const head = { repository: site.pushedTo.name, branch };
  const found = await forge.pullsFrom(head);
  const owner = namespaceOf(team);
  const pull =
    found.find(({ state }) => state === "open") ??
    found.find(({ number, body }) => (!known || number > known.number) && isWrittenBy(body, owner));
  // It may have been closed or merged since the watcher's last poll. Only a person may then ask for another.
  if (!pull && byWatcher && known && (await forge.pull(known.number)).state !== "open")
    throw new Problem("refused", `pull request #${known.number} is no longer open, so no other was opened.`);
  if (!pull) return recordOf(await forge.openPull(head, baseBranch, await firstText(team, site, proposal)));
  const text = {
    title: proposal.title === undefined ? pull.title : titleOf(proposal.title, report),
    body: updatedBody(pull.body, bodyParts(report, closedIssue(team, site)), owner),
    // If a person has marked it ready, or as a draft, that stands until the team's own verdict changes.
    draft: pushed?.draft === draft ? pull.draft : draft,
  };
  if (text.title !== pull.title || text.body !== pull.body || text.draft !== pull.draft)
    await forge.editPull(pull, text);
  return recordOf({ ...pull, ...text });
}

async function throughGh(context: TeamContext, site: Unconnected, proposal: Proposal): Promise<PullRecord | null> {
  if (!site.tryGh) throw new Problem("unavailable", site.fault ?? "");
  const { branch, baseBranch: base, draft } = proposal;
  const place = { head: headName(site.into, site.from, branch), base, page: pageOf(site.into) };
  const request = { ...place, ...(await firstText(context.team, site, proposal)) };
  const url = await openWithGh(site.repository.root, request, await providerKeysOf(context));
  const number = Number(/\/(\d+)$/.exec(url ?? "")?.[1]);
  return url && number ? recordOf({ number, url, state: "open", draft, base }) : null;
}

function recordOf({ number, url, state, draft, base }: Omit<PullRecord, "ci" | "waitsFor">): PullRecord {
  return { number, url, state, draft, base, ci: null, waitsFor: null };
}

async function firstText(team: Team, site: Site, { title, report, base, draft }: Proposal): Promise<PullText> {
  const template = clip(await templateIn(site.repository, base), 15_000);
  const body = newBody(template, bodyParts(report, closedIssue(team, site)), namespaceOf(team));
  return { title: titleOf(title, report), body, draft };
}

function titleOf(given: string | undefined, { goal, team }: Report): string {
  return firstLine(plain(given ?? goal), TITLE_LENGTH) || `The result of team ${team}`;
}

/** How the pull request names the issue that it closes. */
function closedIssue(team: Team, { into }: Site): string | null {
  const { issue } = forgeOf(team);
  return issue && `${sameName(issue.repository, nameOf(into)) ? "" : issue.repository}#${issue.number}`;
}

/** The branch that the team started from or, if it started from none, the remote's default. */
async function baseBranchOf({ repository, tracking, remote }: Site, team: Team): Promise<string> {
  // `HEAD` has moved on since, and says nothing of where the team started.
  for (const name of [
    team.baseRef === "HEAD" ? null : team.baseRef,
    `${tracking}/HEAD`,
    `refs/remotes/${remote}/HEAD`,
  ]) {
    const args = ["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name ?? ""];
    const branch = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec((await repository.git.answer(args)) ?? "")?.[1];
    if (branch) return branch;
  }
  throw new Problem("invalid", `team "${team.name}" started from no branch. Name the one to merge into with --base.`);
}
