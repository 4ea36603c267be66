import type * as Gitea from "gitea-js";
import { giteaApi } from "gitea-js";
import type { Access, Forge, Job, Pull, PullText, Review } from "./forge.ts";
import { ownerAndRepo, sameName } from "./forge.ts";
import { allPages, endOfLog, ForgeError, forgeFetch, unlessRefused } from "./http.ts";
import { accountOf, commentOf, issueOf, jobOfStatus, pullOf, repositoryOf } from "./replies.ts";

// Gitea, and Forgejo, which has the same API.

const PAGE = 50;
/** A pull request is a draft if its title starts so. */
const draftPrefix = /^(WIP:|\[WIP\])\s*/i;

export function gitea(access: Access): Forge {
  const { owner, repo } = ownerAndRepo(access.repository);
  const customFetch = forgeFetch(access);
  const api = giteaApi(access.url, { token: access.token, customFetch });
  const { repos } = api;
  /** Each review needs a request of its own for its comments, so they are kept until the review changes. */
  const reviewComments = new Map<string, Review["comments"]>();

  async function dataOf<T>(pending: Promise<{ data: T }>): Promise<T> {
    const { data } = await pending;
    if (data === null) throw new ForgeError(`${access.url} does not answer as Gitea's API does.`, 200);
    return data;
  }

  /** A server may be set to send shorter pages than are asked for, so only an empty page ends a list. */
  function pages<T>(read: (paging: { page: number; limit: number }) => Promise<{ data: T[] | null }>): Promise<T[]> {
    return allPages(1, async (page) => (await read({ page, limit: PAGE })).data ?? []);
  }

  /**
   * The API has no record of edits to an issue's body. The issue's web page has one, which can be read only where the
   * repository is public.
   */
  async function wasNeverEdited(number: number): Promise<boolean> {
    const address = `${access.url}/${owner}/${repo}/issues/${number}/content-history/overview`;
    const reply = await unlessRefused([401, 403, 404], customFetch(address));
    const history = (await reply?.json().catch(() => null)) as { editedHistoryCountMap?: object } | null;
    // The map has an entry for each comment that was edited, and the body counts as comment 0.
    return !!history?.editedHistoryCountMap && !("0" in history.editedHistoryCountMap);
  }

  /** Only an administrator of the repository may ask for another user's rights. Others must work them out. */
  async function mayWrite(login: string): Promise<boolean> {
    const rights = await unlessRefused([403, 404], repos.repoGetRepoPermissions(owner, repo, login));
    // That answer leaves out a team whose rights are set for code, issues and so on one by one.
    if (grantsWriting(rights?.data.permission)) return true;
    const assignees = await unlessRefused([403], repos.repoGetAssignees(owner, repo));
    if (!assignees?.data.some((user) => sameName(user.login, login))) return sameName(owner, login);
    // The assignees are the writers and, in an organization, also the members of teams that may only read.
    const teams = await unlessRefused([403, 404], teamsOfRepository());
    const writers = teams?.filter((team) => grantsWriting(team.units_map?.["repo.code"])) ?? [];
    if (writers.length === teams?.length) return true;
    // Otherwise only writers that the token can see count: those in its own user's teams, and the organization's owners.
    for (const { id = 0 } of writers)
      if (await unlessRefused([403, 404], api.teams.orgListTeamMember(id, login))) return true;
    return (await unlessRefused([403, 404], api.users.orgGetUserPermissions(login, owner)))?.data.is_owner === true;
  }

  /** Gitea answers 405 for a repository that belongs to a person, and so has no teams. */
  async function teamsOfRepository(): Promise<Gitea.Team[]> {
    return (await unlessRefused([405], dataOf(repos.repoListTeams(owner, repo)))) ?? [];
  }

  async function commentsOfReview(number: number, review: Gitea.PullReview): Promise<Review["comments"]> {
    const version = `${review.id}/${review.updated_at}/${review.comments_count}`;
    const known = review.comments_count ? reviewComments.get(version) : [];
    if (known) return known;
    const found = await dataOf(repos.repoGetPullReviewComments(owner, repo, number, review.id ?? 0));
    const comments = found.map(({ path = "", position, original_position, diff_hunk = "", body = "" }) => ({
      path,
      // Unlike GitHub's, these are the numbers of lines: in the new file, or else in the old one.
      line: position || original_position || null,
      code: diff_hunk,
      body,
    }));
    reviewComments.set(version, comments);
    return comments;
  }

  /** Gitea has had an API for its Actions' jobs since 1.25. A status links to the run, and names the job. */
  async function logOf({ url, name, commit }: Job): Promise<string | null> {
    if (!url?.includes(`/${owner}/${repo}/actions/runs/`)) return null;
    const get = <T>(path: string, format?: "json"): Promise<Gitea.HttpResponse<T> | null> => {
      const request = { path: `/repos/${owner}/${repo}/actions/${path}`, method: "GET", secure: true, format };
      return unlessRefused([403, 404], api.request<T>(request));
    };
    type Jobs = { jobs?: { id: number; name: string; head_sha: string }[] };
    const runs = await get<{ workflow_runs?: { id: number }[] }>(`runs?head_sha=${commit}`, "json");
    for (const run of runs?.data.workflow_runs ?? []) {
      const jobs = (await get<Jobs>(`runs/${run.id}/jobs?status=failure`, "json"))?.data.jobs ?? [];
      const job = jobs.find((one) => one.head_sha === commit && name.endsWith(` / ${one.name}`));
      const log = job && (await get(`jobs/${job.id}/logs`));
      if (log?.body) return endOfLog(log.body);
    }
    return null;
  }

  return {
    user: async () => (await dataOf(api.user.userGetCurrent())).login ?? "",

    repository: async () => repositoryOf(await dataOf(repos.repoGet(owner, repo))),

    mayWrite,

    issue: async (number) => issueOf(await dataOf(repos.issueGetIssue(owner, repo, number))),

    async openIssues(labels) {
      const query = { state: "open", type: "issues", labels } as const;
      return (await pages((paging) => repos.issueListIssues(owner, repo, { ...query, ...paging }))).map(issueOf);
    },

    async labelling({ number }, label) {
      const events = await pages((paging) => repos.issueGetCommentsAndTimeline(owner, repo, number, paging));
      // The body of a label's event is "1" if it was added, and empty if it was removed.
      const index = events.findLastIndex(
        (event) => event.type === "label" && event.body === "1" && sameName(event.label?.name, label),
      );
      const labelled = events[index];
      if (!labelled) return null;
      const renamed = events.slice(index).some(({ type }) => type === "change_title");
      const at = Date.parse(labelled.created_at ?? "");
      return { by: accountOf(labelled.user), at, untouched: !renamed && (await wasNeverEdited(number)) };
    },

    comments: async (number) => (await dataOf(repos.issueGetComments(owner, repo, number))).map(commentOf),

    addComment: async (number, body) =>
      commentOf(await dataOf(repos.issueCreateComment(owner, repo, number, { body }))),

    async editComment(id, body) {
      await repos.issueEditComment(owner, repo, id, { body });
    },

    async pullsFrom({ repository, branch }) {
      const open = await pages((paging) => repos.repoListPullRequests(owner, repo, { state: "open", ...paging }));
      const lately = { state: "closed", sort: "recentupdate", limit: PAGE } as const;
      const closed = await dataOf(repos.repoListPullRequests(owner, repo, lately));
      return [...open, ...closed]
        .filter(({ head }) => head?.label === branch && sameName(head.repo?.full_name, repository))
        .map(withoutPrefix);
    },

    async pull(number) {
      const found = await dataOf(repos.repoGetPullRequest(owner, repo, number));
      return { ...withoutPrefix(found), mayConflict: !found.mergeable };
    },

    async openPull({ repository, branch }, base, text) {
      const head = sameName(repository, access.repository) ? branch : `${ownerAndRepo(repository).owner}:${branch}`;
      return withoutPrefix(await dataOf(repos.repoCreatePullRequest(owner, repo, { head, base, ...withPrefix(text) })));
    },

    async editPull({ number }, text) {
      await repos.repoEditPullRequest(owner, repo, number, withPrefix(text));
    },

    async reviews(number) {
      const reviews: Review[] = [];
      for (const review of await pages((paging) => repos.repoListPullReviews(owner, repo, number, paging))) {
        const { id = 0, user, body = "", state, dismissed } = review;
        if (dismissed || state === "PENDING" || state === "REQUEST_REVIEW") continue;
        reviews.push({ id, author: accountOf(user), body, comments: await commentsOfReview(number, review) });
      }
      return reviews;
    },

    jobs: (ref) =>
      allPages(1, async (page) => {
        const asked = repos.repoGetCombinedStatusByRef(owner, repo, encodeURIComponent(ref), { page, limit: PAGE });
        const { sha = "", statuses } = await dataOf(asked);
        return (statuses ?? []).map((status) => jobOf(status, sha));
      }),

    logOf,
  };
}

function grantsWriting(permission = ""): boolean {
  return ["write", "admin", "owner"].includes(permission);
}

function withoutPrefix(found: Gitea.PullRequest): Pull {
  const pull = pullOf(found);
  return { ...pull, draft: draftPrefix.test(pull.title), title: pull.title.replace(draftPrefix, "") };
}

function withPrefix({ title, body, draft }: PullText): { title: string; body: string } {
  return { title: draft ? `WIP: ${title}` : title, body };
}

/** Actions add the event to a job's name, so one job would have different names on a pull request and on its base. */
function jobOf(status: Gitea.CommitStatus, commit: string): Job {
  const job = jobOfStatus(status, status.status, commit);
  return { ...job, name: job.name.replace(/ \((push|pull_request\w*)\)$/, "") };
}
