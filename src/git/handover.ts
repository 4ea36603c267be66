import { join } from "node:path";
import * as z from "zod";
import { messageOf, Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import { capture } from "../process/run.ts";
import { cleanEnvironment, wordsOf } from "./command.ts";
import { commitIncluded } from "./dirty.ts";
import { entryAt } from "./files.ts";
import { updateRefs } from "./refs.ts";
import { Remote } from "./remote.ts";
import type { Repository } from "./repository.ts";
import { signedCopy, userSigns } from "./signing.ts";

export interface PullRequest {
  tip: string;
  /** The commit that the team started from. */
  base: string;
  branch: string;
  baseBranch: string;
  remote: string;
  title: string;
  body: string;
  draft: boolean;
  /** Variables that the user's hooks and `gh` do not get. */
  withheld?: string[];
}

export const Pushed = z.object({
  /** The pull request, or the page that opens one. Null if the remote has no web address. */
  url: z.string().nullable(),
  opened: z.boolean(),
  /** Why `gh` opened none. */
  reason: z.string().optional(),
});
export type Pushed = z.infer<typeof Pushed>;

const unfinished = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** GitHub refuses a longer title or body. */
const github = { titleLength: 256, bodyLength: 65_536 };

/** Merges the result, which the user knows as `branch`, into their checkout. A refusal changes nothing. */
export async function mergeIntoCurrent(
  repository: Repository,
  { tip, branch, message, withheld }: Pick<PullRequest, "tip" | "branch" | "withheld"> & { message: string },
): Promise<{ commit: string; fastForward: boolean }> {
  const refuse = (cause: string): Problem =>
    new Problem("refused", `${branch} was not merged, and nothing was changed: ${cause}`);
  for (const [note, operation] of Object.entries(unfinished)) {
    if (await entryAt(join(repository.gitFolder, note))) throw refuse(`a ${operation} is under way. Finish it first.`);
  }
  const head = await repository.resolve("HEAD");
  if (!head) throw refuse("the current branch has no commit. Switch to the branch that should get the result.");

  const sign = await userSigns(repository);
  const theirs = sign ? await signedCopy(repository, [head], tip) : tip;
  if (await repository.isAncestor(theirs, head)) return { commit: head, fastForward: true };
  const fastForward = await repository.isAncestor(head, theirs);
  let commit = theirs;
  if (!fastForward) {
    const { tree, clean, text } = await repository.merge(head, theirs);
    if (!clean) throw refuse(`it conflicts with the current branch. Run \`teamwright sync\` first.\n${text}`);
    commit = await repository.commit(tree, [head, theirs], message, { sign });
  }

  // The merge exists by now. Git moves to it only if no uncommitted or ignored file is in the way.
  const args = ["merge", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit];
  const undo = fastForward ? await commitIncluded(repository, head, commit) : null;
  const moved = await repository.git.attempt(args, {
    asUser: true,
    withheld,
    env: { GIT_REFLOG_ACTION: `merge ${branch}` },
  });
  if (moved.code === 0) return { commit, fastForward };
  await undo?.();
  if (!/would be (overwritten|removed)|would lose/.test(moved.stderr)) throw repository.git.failure(args, moved);
  const inTheWay = moved.stderr.match(/^\t.*/gm) ?? [wordsOf(moved)];
  throw refuse(`uncommitted files are in the way. Commit or stash them first.\n${inTheWay.join("\n")}`);
}

/** Pushes the result as `branch`, never by force, and opens a pull request if `gh` can. */
export async function openPullRequest(repository: Repository, request: PullRequest): Promise<Pushed> {
  const { base, tip, branch, baseBranch, withheld } = request;
  if (!(await repository.hasRemote(request.remote))) {
    const way = "Add it with `git remote add`, or take the result with `teamwright merge`.";
    throw new Problem("unknown", `${repository.root} has no remote ${JSON.stringify(request.remote)}. ${way}`);
  }
  const remote = new Remote(repository, request.remote);
  const ref = `refs/heads/${branch}`;
  const pushedRef = `refs/remotes/${remote.name}/${branch}`;
  // What the base branch has is published, and keeps its id.
  const heads = await Promise.all(
    [`heads/${baseBranch}`, `remotes/${remote.name}/${baseBranch}`].map((name) => repository.resolve(`refs/${name}`)),
  );
  const bases = [base, ...heads.filter((head) => head !== null)];
  const commit = (await userSigns(repository)) ? await signedCopy(repository, bases, tip) : tip;
  await remote.uploadLargeFiles(commit);
  await repository.git.text(["push", "--no-follow-tags", "--", remote.name, `${commit}:${ref}`], {
    asUser: true,
    withheld,
  });
  // A push sets this by itself, except in a clone of a single branch.
  await updateRefs(repository.git, [`update ${pushedRef} ${commit}`]);

  const site = webAddress(await repository.git.line(["remote", "get-url", "--", remote.name]));
  const link = site && compareLink(site, baseBranch, branch);
  return createWithGh(repository, request, site).catch((error: unknown) => ({
    url: link,
    opened: false,
    reason: messageOf(error),
  }));
}

async function createWithGh(repository: Repository, request: PullRequest, site: string | null): Promise<Pushed> {
  const options = [
    `--head=${request.branch}`,
    `--base=${request.baseBranch}`,
    `--title=${request.title.slice(0, github.titleLength).toWellFormed()}`,
    "--body-file=-",
    ...(site ? [`--repo=${site}`] : []),
    ...(request.draft ? ["--draft"] : []),
  ];
  const outcome = await capture(["gh", "pr", "create", ...options], {
    cwd: repository.root,
    env: { ...cleanEnvironment(request.withheld), GH_PROMPT_DISABLED: "1" },
    timeoutMs: limits.gitMs,
    input: request.body.slice(0, github.bodyLength).toWellFormed(),
  });
  if (outcome.code === 0) return { url: /^https?:\S+/m.exec(outcome.stdout)?.[0] ?? null, opened: true };
  // The push has brought an open pull request up to date.
  const existing = /already exists:\s+(https?:\S+)/.exec(outcome.stderr)?.[1];
  if (existing) return { url: existing, opened: true };
  throw new Problem("unavailable", `gh failed: ${wordsOf(outcome)}`);
}

/** The repository's page, without the login that its URL may hold. */
function webAddress(url: string): string | null {
  const parsed = URL.parse(url.includes("://") ? url : url.replace(/^([^/:]+):\/?/, "ssh://$1/"));
  if (!parsed?.hostname) return null;
  const origin = parsed.protocol.startsWith("http") ? parsed.origin : `https://${parsed.hostname}`;
  return origin + parsed.pathname.replace(/(\.git)?\/?$/, "");
}

function compareLink(site: string, baseBranch: string, branch: string): string {
  const range = [baseBranch, branch].map((name) => name.split("/").map(encodeURIComponent).join("/")).join("...");
  return `${site}/compare/${range}?expand=1`;
}
