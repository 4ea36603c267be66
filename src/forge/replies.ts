import type { Endpoints } from "@octokit/types";
import type * as Gitea from "gitea-js";
import type { Account, Comment, Issue, Job, Pull, RepositoryInfo } from "./forge.ts";

// Gitea's API is modelled on GitHub's, so the same functions read most replies of both.

/** What GitHub answers on a route. */
export type Reply<Route extends keyof Endpoints> = Endpoints[Route]["response"]["data"];

/** An account that has been deleted may be missing. GitHub marks a bot by its type, and Gitea by an id below 0. */
export function accountOf(user?: { login?: string; id?: number | bigint; type?: string } | null): Account {
  return { login: user?.login ?? "ghost", bot: user?.type === "Bot" || (user?.id ?? 0) < 0 };
}

export function repositoryOf(found: Gitea.Repository | Reply<"GET /repos/{owner}/{repo}">): RepositoryInfo {
  return {
    name: found.full_name ?? "",
    cloneUrl: found.clone_url ?? "",
    defaultBranch: found.default_branch ?? "",
    writable: found.permissions?.push ?? false,
    parent: found.parent ? { name: found.parent.full_name ?? "", cloneUrl: found.parent.clone_url ?? "" } : null,
  };
}

export function issueOf(issue: Gitea.Issue | Reply<"GET /repos/{owner}/{repo}/issues/{issue_number}">): Issue {
  return {
    number: issue.number ?? 0,
    url: issue.html_url ?? "",
    title: issue.title ?? "",
    body: issue.body ?? "",
    author: accountOf(issue.user),
    open: issue.state === "open",
    labels: issue.labels?.map((label) => (typeof label === "string" ? label : (label.name ?? ""))) ?? [],
    isPull: !!issue.pull_request,
  };
}

type GitHubComment = Reply<"GET /repos/{owner}/{repo}/issues/comments/{comment_id}">;

export function commentOf({ id = 0, user, body = "", created_at = "" }: Gitea.Comment | GitHubComment): Comment {
  return { id: Number(id), author: accountOf(user), body, createdAt: Date.parse(created_at) };
}

type GitHubPull =
  Reply<"GET /repos/{owner}/{repo}/pulls">[number] | Reply<"GET /repos/{owner}/{repo}/pulls/{pull_number}">;

export function pullOf(pull: Gitea.PullRequest | GitHubPull): Pull {
  return {
    number: pull.number ?? 0,
    url: pull.html_url ?? "",
    state: pull.merged_at ? "merged" : pull.state === "open" ? "open" : "closed",
    draft: "draft" in pull && pull.draft === true,
    title: pull.title ?? "",
    body: pull.body ?? "",
    base: pull.base?.ref ?? "",
    head: pull.head?.sha ?? "",
  };
}

type Status = Gitea.CommitStatus | Reply<"GET /repos/{owner}/{repo}/commits/{ref}/status">["statuses"][number];

/** A commit's status as a job. The two forges have `state` under different names. */
export function jobOfStatus(status: Status, state: string | undefined, commit: string): Job {
  return {
    id: `status-${status.id}`,
    name: status.context ?? "",
    commit,
    state: state === "pending" ? "pending" : state === "failure" || state === "error" ? "failed" : "passed",
    description: status.description ?? "",
    url: status.target_url || null,
  };
}
