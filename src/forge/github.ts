import { request } from "@octokit/request";
import type { Endpoints } from "@octokit/types";
import { type Access, type Forge, type Job, ownerAndRepo, sameName } from "./forge.ts";
import { allPages, endOfLog, ForgeError, forgeFetch, unlessRefused } from "./http.ts";
import { accountOf, commentOf, issueOf, jobOfStatus, pullOf, type Reply, repositoryOf } from "./replies.ts";

type ParametersOf<Route extends keyof Endpoints> = Omit<Endpoints[Route]["parameters"], "owner" | "repo">;

const PAGE = 100;

/** The addresses of the REST and GraphQL APIs. Enterprise Server has them below its own address. */
export function apiAddresses(site: string): { rest: string; graphql: string } {
  const { hostname } = new URL(site);
  if (hostname !== "github.com" && !hostname.endsWith(".ghe.com"))
    return { rest: `${site}/api/v3`, graphql: `${site}/api/graphql` };
  return { rest: `https://api.${hostname}`, graphql: `https://api.${hostname}/graphql` };
}

export function github(access: Access): Forge {
  const addresses = apiAddresses(access.url);
  const here = ownerAndRepo(access.repository);
  const send = request.defaults({
    baseUrl: addresses.rest,
    headers: { authorization: `token ${access.token}`, "user-agent": "teamwright" },
    request: { fetch: forgeFetch(access) },
  });

  /** Octokit wraps what its `fetch` throws in an error of its own. */
  async function dataOf<T>(pending: Promise<{ data: T }>): Promise<T> {
    return (await pending.catch((error: Error) => Promise.reject(error.cause ?? error))).data;
  }

  function call<Route extends keyof Endpoints>(route: Route, parameters: ParametersOf<Route>): Promise<Reply<Route>> {
    return dataOf(send(route as string, { ...(route.includes("{repo}") && here), ...parameters }));
  }

  /** All pages of a route that answers with a list. */
  function list<Route extends keyof Endpoints>(route: Route, parameters: ParametersOf<Route>): Promise<Reply<Route>> {
    const read = (page: number): Promise<unknown> => call(route, { ...parameters, page, per_page: PAGE });
    return allPages(PAGE, (page) => read(page) as Promise<unknown[]>) as Promise<Reply<Route>>;
  }

  async function graphql<T>(query: string, variables: object): Promise<T> {
    const reply = await dataOf(send(`POST ${addresses.graphql}`, { query, variables }));
    if (reply.errors) throw new ForgeError(`${access.url} refused a query: ${reply.errors[0]?.message}`, 200);
    return reply.data;
  }

  return {
    user: async () => (await call("GET /user", {})).login,

    repository: async () => repositoryOf(await call("GET /repos/{owner}/{repo}", {})),

    async mayWrite(username) {
      if (sameName(username, here.owner)) return true;
      // GitHub tells this only to those who may push themselves.
      const asked = call("GET /repos/{owner}/{repo}/collaborators/{username}/permission", { username });
      const permission = (await unlessRefused([403, 404], asked))?.permission;
      return permission === "admin" || permission === "write";
    },

    issue: async (issue_number) =>
      issueOf(await call("GET /repos/{owner}/{repo}/issues/{issue_number}", { issue_number })),

    openIssues: async (labels) => (await list("GET /repos/{owner}/{repo}/issues", { labels })).map(issueOf),

    async labelling({ number }, label) {
      const events = await list("GET /repos/{owner}/{repo}/issues/{issue_number}/events", { issue_number: number });
      const index = events.findLastIndex(
        (event) => event.event === "labeled" && "label" in event && sameName(event.label.name, label),
      );
      const labelled = events[index];
      if (!labelled) return null;
      const at = Date.parse(labelled.created_at);
      // The REST API has no record of edits to an issue's body.
      const { repository } = await graphql<{ repository: { issue: { lastEditedAt: string | null } } }>(
        `query ($owner: String!, $repo: String!, $number: Int!) {
          repository(owner: $owner, name: $repo) { issue(number: $number) { lastEditedAt } }
        }`,
        { ...here, number },
      );
      const { lastEditedAt } = repository.issue;
      const renamed = events.slice(index).some(({ event }) => event === "renamed");
      const edited = lastEditedAt !== null && Date.parse(lastEditedAt) >= at;
      return { by: accountOf(labelled.actor), at, untouched: !renamed && !edited };
    },

    async comments(issue_number) {
      const found = await list("GET /repos/{owner}/{repo}/issues/{issue_number}/comments", { issue_number });
      return found.map(commentOf);
    },

    addComment: async (issue_number, body) =>
      commentOf(await call("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", { issue_number, body })),

    async editComment(comment_id, body) {
      await call("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", { comment_id, body });
    },

    async pullsFrom({ repository, branch }) {
      const head = `${ownerAndRepo(repository).owner}:${branch}`;
      return (await call("GET /repos/{owner}/{repo}/pulls", { head, state: "all", per_page: PAGE })).map(pullOf);
    },

    async pull(pull_number) {
      const found = await call("GET /repos/{owner}/{repo}/pulls/{pull_number}", { pull_number });
      return { ...pullOf(found), mayConflict: found.mergeable === false };
    },

    async openPull({ repository, branch }, base, text) {
      const { owner, repo } = ownerAndRepo(repository);
      const fork = !sameName(repository, access.repository);
      const from = { head: `${owner}:${branch}`, ...(fork && sameName(owner, here.owner) && { head_repo: repo }) };
      return pullOf(await call("POST /repos/{owner}/{repo}/pulls", { ...from, base, ...text }));
    },

    async editPull({ number: pull_number, draft: wasDraft }, { title, body, draft }) {
      const { node_id } = await call("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", { pull_number, title, body });
      if (draft === wasDraft) return;
      const change = draft ? "convertPullRequestToDraft" : "markPullRequestReadyForReview";
      await graphql(`mutation ($id: ID!) { ${change}(input: { pullRequestId: $id }) { clientMutationId } }`, {
        id: node_id,
      });
    },

    async reviews(pull_number) {
      // The reviews are read first, so that each of them has all its comments.
      const reviews = await list("GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews", { pull_number });
      const comments = await list("GET /repos/{owner}/{repo}/pulls/{pull_number}/comments", { pull_number });
      return reviews
        .filter(({ state }) => state !== "PENDING" && state !== "DISMISSED")
        .map(({ id, user, body }) => ({
          id: Number(id),
          author: accountOf(user),
          body,
          comments: comments
            .filter((comment) => comment.pull_request_review_id === id)
            .map(({ path, line, original_line, diff_hunk, body }) => ({
              path,
              line: line ?? original_line ?? null,
              code: diff_hunk,
              body,
            })),
        }));
    },

    async jobs(ref) {
      const statuses = await allPages(PAGE, async (page) => {
        const found = await call("GET /repos/{owner}/{repo}/commits/{ref}/status", { ref, page, per_page: PAGE });
        return found.statuses.map((status) => jobOfStatus(status, status.state, found.sha));
      });
      const runs = await allPages(PAGE, async (page) => {
        const found = await call("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", { ref, page, per_page: PAGE });
        return found.check_runs.map(jobOfRun);
      });
      return [...statuses, ...runs];
    },

    async logOf({ logId }) {
      if (logId === undefined) return null;
      const asStream = { request: { parseSuccessResponseBody: false } };
      const asked = call("GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs", { job_id: logId, ...asStream });
      const log = await unlessRefused([403, 404, 410], asked);
      return log instanceof ReadableStream ? endOfLog(log) : null;
    },
  };
}

/** A run that was cancelled, or that waits for someone's approval, says nothing of the code yet. */
const stateByConclusion: Record<string, Job["state"]> = {
  success: "passed",
  neutral: "passed",
  skipped: "passed",
  failure: "failed",
  timed_out: "failed",
};

function jobOfRun(run: Reply<"GET /repos/{owner}/{repo}/commits/{ref}/check-runs">["check_runs"][number]): Job {
  return {
    id: `run-${run.id}`,
    name: run.name,
    commit: run.head_sha,
    state: stateByConclusion[run.conclusion ?? ""] ?? "pending",
    description: [run.output.title, run.output.summary].filter(Boolean).join("\n"),
    url: run.html_url,
    // A job of GitHub Actions has the id of its check run.
    logId: run.app?.slug === "github-actions" ? Number(run.id) : undefined,
  };
}
