import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { git, scratch } from "../support/repo.ts";
import { answerQuery, operation } from "./github-api.ts";
import { LABEL, listen, type Person, type World } from "./world.ts";

const REPO = "/repos/{owner}/{repo}";

class Refusal extends Error {
  status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** A stand-in for GitHub Enterprise Server, with one repository and its fork. Their git data is in plain folders. */
export async function githubWorld(): Promise<World> {
  const folder = scratch();
  const pathOf = (owner: string) => join(folder, owner, "app.git");
  const origin = pathOf("ada");
  git(folder, "init", "--quiet", "--bare", "--initial-branch=main", origin);
  const tokenOf = (who: Person) => `ghp_madeUpTokenFor${who}0123456789`;
  const writers = new Set(["ada", "mia"]);
  const [issues, comments, reviews, lineComments, runs] = [[], [], [], [], []];
  const faults: unknown[] = [];
  let ids = 100;
  // Each event gets a second of its own, as it would with people.
  const now = () => new Date(Date.UTC(2026, 0, 1) + ++ids * 1_000).toISOString();
  const user = (login: string) => ({ login, type: "User" });

  function numbered(number: unknown) {
    const found = issues[Number(number) - 1];
    if (!found) throw new Refusal(404, "Not Found");
    return found;
  }
  function addIssue(who: string, title: string, body: string, more = {}) {
    const number = issues.length + 1;
    issues.push({ number, who, title, body, state: "open", labels: [], events: [], lastEditedAt: null, ...more });
    return numbered(number);
  }
  function addComment(who: string, number: unknown, body: string) {
    comments.push({ on: Number(number), reply: { id: ++ids, user: user(who), body, created_at: now() } });
    return comments.at(-1).reply;
  }
  function headOf({ number, pull, state }) {
    if (state === "open")
      git(origin, "fetch", "--quiet", pathOf(pull.owner), `+${pull.branch}:refs/pull/${number}/head`);
    return git(origin, "rev-parse", `refs/pull/${number}/head`);
  }
  const mergeTree = (issue) =>
    spawnSync("git", ["merge-tree", "--write-tree", issue.pull.base, headOf(issue)], { cwd: origin, encoding: "utf8" });

  const repoReply = (owner: string) => ({
    full_name: `${owner}/app`,
    clone_url: `file://${pathOf(owner)}`,
    default_branch: "main",
  });
  const textReply = ({ number, who, title, body, state, pull }) => ({
    ...{ number, title, body, state, user: user(who) },
    html_url: `${url}/ada/app/${pull ? "pull" : "issues"}/${number}`,
  });
  const issueReply = (issue) => ({
    ...textReply(issue),
    labels: issue.labels.map((name) => ({ name })),
    ...(issue.pull && { pull_request: {} }),
  });
  const pullReply = (issue) => ({
    ...textReply(issue),
    ...{ node_id: `PR_${issue.number}`, draft: issue.pull.draft, merged_at: issue.pull.mergedAt },
    ...{ base: { ref: issue.pull.base }, head: { sha: headOf(issue) } },
  });
  const openFrom = (head: string) => issues.filter(({ pull }) => pull && `${pull.owner}:${pull.branch}` === head);
  const latestRuns = (ref: string) => {
    const commit = git(origin, "rev-parse", ref);
    return [...new Map(runs.filter((run) => run.head_sha === commit).map((run) => [run.name, run])).values()];
  };

  const routes = {
    "GET /user": ({ who }) => user(who),
    [`GET ${REPO}`]: ({ owner, who }) => ({
      ...repoReply(owner),
      permissions: { push: owner === who || (owner === "ada" && writers.has(who)) },
      ...(owner === "sam" && { parent: repoReply("ada") }),
    }),
    [`GET ${REPO}/collaborators/{username}/permission`]: ({ username, who }) => {
      if (!writers.has(who)) throw new Refusal(403, "Must have push access to view collaborator permission.");
      return { permission: writers.has(username) ? "write" : "read" };
    },
    [`GET ${REPO}/issues`]: ({ labels }) =>
      issues.filter((one) => one.state === "open" && one.labels.includes(labels)).map(issueReply),
    [`GET ${REPO}/issues/{issue_number}`]: ({ issue_number }) => issueReply(numbered(issue_number)),
    [`GET ${REPO}/issues/{issue_number}/events`]: ({ issue_number }) => numbered(issue_number).events,
    [`GET ${REPO}/issues/{issue_number}/comments`]: ({ issue_number }) =>
      comments.filter(({ on }) => on === Number(issue_number)).map(({ reply }) => reply),
    [`POST ${REPO}/issues/{issue_number}/comments`]: ({ who, issue_number, body }) =>
      addComment(who, issue_number, body),
    [`PATCH ${REPO}/issues/comments/{comment_id}`]: ({ comment_id, body }) =>
      Object.assign(comments.find(({ reply }) => reply.id === Number(comment_id)).reply, { body }),
    [`GET ${REPO}/pulls`]: ({ head }) => openFrom(head).map(pullReply),
    [`POST ${REPO}/pulls`]: ({ who, owner: into, title, body, head, base, draft }) => {
      if (into !== "ada" || openFrom(head).some(({ state }) => state === "open"))
        throw new Refusal(422, "Validation Failed");
      const [owner, branch] = head.split(":");
      return pullReply(addIssue(who, title, body, { pull: { owner, branch, base, draft, mergedAt: null } }));
    },
    [`GET ${REPO}/pulls/{pull_number}`]: ({ pull_number }) => ({
      ...pullReply(numbered(pull_number)),
      mergeable: mergeTree(numbered(pull_number)).status === 0,
    }),
    [`PATCH ${REPO}/pulls/{pull_number}`]: ({ pull_number, title, body }) =>
      pullReply(Object.assign(numbered(pull_number), { title, body })),
    [`GET ${REPO}/pulls/{pull_number}/reviews`]: ({ pull_number }) =>
      reviews.filter(({ on }) => on === Number(pull_number)).map(({ reply }) => reply),
    [`GET ${REPO}/pulls/{pull_number}/comments`]: ({ pull_number }) =>
      lineComments.filter(({ on }) => on === Number(pull_number)).map(({ reply }) => reply),
    [`GET ${REPO}/commits/{ref}/status`]: ({ ref }) => ({ sha: git(origin, "rev-parse", ref), statuses: [] }),
    [`GET ${REPO}/commits/{ref}/check-runs`]: ({ ref }) => ({
      check_runs: latestRuns(ref).map(({ log, ...run }) => run),
    }),
  };

  const setDraft = (draft: boolean) => (args) =>
    Object.assign(numbered(args.input.pullRequestId.slice(3)).pull, { draft });
  const graph = {
    repository: () => ({ issue: ({ number }) => numbered(number) }),
    convertPullRequestToDraft: setDraft(true),
    markPullRequestReadyForReview: setDraft(false),
  };

  async function answer(method: string, { pathname, searchParams }: URL, who: string, body) {
    if (pathname === "/api/graphql") return { status: 200, body: await answerQuery(body, graph) };
    for (const [route, handle] of Object.entries(routes)) {
      const pattern = route.replace(" ", " /api/v3").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
      const match = new RegExp(`^${pattern}$`).exec(`${method} ${pathname}`);
      if (!match) continue;
      operation(route).checkRequest(searchParams, body);
      const { page = 1, per_page = 30, ...query } = Object.fromEntries(searchParams);
      const whole = handle({ ...match.groups, ...query, ...body, who });
      return operation(route).reply(Array.isArray(whole) ? whole.slice((page - 1) * per_page, page * per_page) : whole);
    }
    throw new Error(`The stand-in has no route for ${method} ${pathname}.`);
  }

  // GitHub sends those who ask for a log to another host, which must not get the token.
  const logs = await listen((incoming, outgoing) => {
    if (incoming.headers.authorization) faults.push(new Error("The token was sent to the host of the logs."));
    outgoing.writeHead(200, { "content-type": "text/plain" }).end(runs.find(({ id }) => `/${id}` === incoming.url).log);
  });

  const url = await listen(async (incoming, outgoing) => {
    const send = (status: number, body: unknown) => {
      const json = JSON.stringify(body);
      const etag = `"${hash("sha1", json)}"`;
      if (incoming.headers["if-none-match"] === etag) return outgoing.writeHead(304).end();
      return outgoing.writeHead(status, { "content-type": "application/json", etag }).end(json);
    };
    const who = (["ada", "mia", "sam"] as const).find(
      (one) => incoming.headers.authorization === `token ${tokenOf(one)}`,
    );
    if (!who) return send(401, { message: "Bad credentials" });
    const job = /\/actions\/jobs\/(\d+)\/logs$/.exec(incoming.url ?? "")?.[1];
    if (job) return outgoing.writeHead(302, { location: `${logs}/${job}` }).end();
    try {
      const sent = await text(incoming);
      const { status, body } = await answer(incoming.method, new URL(incoming.url, url), who, sent && JSON.parse(sent));
      return send(status, body);
    } catch (error) {
      if (!(error instanceof Refusal) && !incoming.errored) faults.push(error);
      return send(error.status ?? 500, { message: error.message });
    }
  });
  onTestFinished(() => expect(faults).toEqual([]));

  return {
    kind: "github",
    url,
    name: "ada/app",
    tokenOf,
    remote: (owner = "ada") => pathOf(owner),
    fork: async () => void git(folder, "clone", "--quiet", "--bare", origin, pathOf("sam")),
    openIssue: async (who, title, body) => addIssue(who, title, body).number,
    async editIssue(who, number, change) {
      const issue = numbered(number);
      const rename = { from: issue.title, to: change.title };
      if (change.title) issue.events.push({ event: "renamed", actor: user(who), created_at: now(), rename });
      Object.assign(issue, change, change.body && { lastEditedAt: now() });
    },
    async setLabel(who, number, on) {
      const issue = Object.assign(numbered(number), { labels: on ? [LABEL] : [] });
      const event = on ? "labeled" : "unlabeled";
      issue.events.push({ event, actor: user(who), created_at: now(), label: { name: LABEL } });
    },
    demoteMia: async () => void writers.delete("mia"),
    comment: async (who, number, body) => void addComment(who, number, body),
    async review(who, number, body, on) {
      const id = ++ids;
      reviews.push({ on: number, reply: { id, user: user(who), body, state: "COMMENTED" } });
      if (!on) return;
      const diff = git(origin, "diff", `main...${headOf(numbered(number))}`, "--", on.path);
      const diff_hunk = diff.slice(diff.indexOf("@@"));
      lineComments.push({ on: number, reply: { ...on, id: ++ids, pull_request_review_id: id, diff_hunk } });
    },
    async ci(head_sha, name, state, output = "") {
      const lines = [
        "Set up job",
        output,
        "##[error]Process completed with exit code 1.",
        "Cleaning up orphan processes",
      ];
      runs.push({
        ...{ id: ++ids, head_sha, name, app: { slug: "github-actions" } },
        ...(state === "pending" ? { status: "in_progress" } : { status: "completed", conclusion: state }),
        log: lines.map((line) => `2026-01-01T00:00:00.0000000Z ${line}\n`).join(""),
      });
    },
    async merge(number) {
      const issue = numbered(number);
      const parents = ["-p", issue.pull.base, "-p", headOf(issue)];
      const merged = git(origin, "commit-tree", ...parents, "-m", "Merge", mergeTree(issue).stdout.trim());
      git(origin, "update-ref", `refs/heads/${issue.pull.base}`, merged);
      Object.assign(issue, { state: "closed" }).pull.mergedAt = now();
      for (const [, closed] of issue.body.matchAll(/\bCloses #(\d+)/g)) numbered(closed).state = "closed";
    },
  };
}
