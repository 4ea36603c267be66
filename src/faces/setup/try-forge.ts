import { connect, siteOf } from "../../actions/forge/site.ts";
import { nameOf } from "../../forge/address.ts";
import { unlessRefused } from "../../forge/http.ts";
import { kindOf } from "../../forge/login.ts";
import type { Repository } from "../../git/repository.ts";
import { isProblem, orProblem, Problem } from "../../model/errors.ts";
import type { ForgeSettings } from "../../model/settings.ts";
import { type Finding, tryPiece } from "./finding.ts";

/** Tries the login to the repository's forge, and its rights. A repository that is on no known forge has no finding. */
export async function tryForge(settings: ForgeSettings, repository: Repository | null): Promise<Finding[]> {
  const caller = { env: process.env, signal: new AbortController().signal };
  const site = repository && (await orProblem(siteOf(caller, repository, {}, await repository.currentBranch())));
  if (!site || isProblem(site) || !kindOf(settings, site.from)) return [];
  const finding = await tryPiece("forge", false, async () => {
    const { forge, login, pushedTo, into } = await connect(caller, site, settings);
    // The token of an app has no user.
    const user = (await unlessRefused([403], forge.user())) ?? "an app";
    const who = `${user}, by ${login.tokenEnv ?? "gh's login"},`;
    if (!pushedTo.writable) throw new Problem("refused", `${who} may not push to ${pushedTo.name} on ${login.url}.`);
    // These fail if the token's scopes leave out issues or pull requests.
    await forge.pullsFrom({ repository: pushedTo.name, branch: pushedTo.defaultBranch });
    await forge.openIssues("teamwright");
    const upstream = await forge.repository();
    if (!upstream.writable && login.kind === "github") {
      const effect = "GitHub then does not tell who its maintainers are, so only its owner's comments are acted on.";
      throw new Problem(
        "refused",
        `${who} may open pull requests in ${upstream.name}, and may not push to it. ${effect}`,
      );
    }
    return `${who} may push to ${pushedTo.name} on ${login.url}. Pull requests go to ${nameOf(into)}`;
  });
  return [finding];
}
