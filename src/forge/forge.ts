import type { CiJob } from "../model/pull-steps.ts";

// All that Teamwright asks of a forge. Times are milliseconds since 1970. No method merges, deletes or pushes.

export interface Account {
  login: string;
  bot: boolean;
}

export interface RepositoryInfo {
  /** `owner/name`. */
  name: string;
  cloneUrl: string;
  defaultBranch: string;
  /** Whether the token's user may push to it. */
  writable: boolean;
  /** The repository that it is a fork of. */
  parent: { name: string; cloneUrl: string } | null;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  body: string;
  author: Account;
  open: boolean;
  labels: string[];
  isPull: boolean;
}

/** The last time that an issue was given a label. */
interface Labelling {
  by: Account;
  at: number;
  /** Whether the forge shows that the title and the body have not changed since. */
  untouched: boolean;
}

export interface Comment {
  id: number;
  author: Account;
  body: string;
  createdAt: number;
}

export interface LineComment {
  path: string;
  line: number | null;
  /** The part of the diff that ends with that line. */
  code: string;
  body: string;
}

/** A review that has been submitted, and has not been dismissed. */
export interface Review {
  id: number;
  author: Account;
  body: string;
  comments: LineComment[];
}

export interface Pull {
  number: number;
  url: string;
  state: "open" | "merged" | "closed";
  draft: boolean;
  /** Without the prefix by which some forges mark a draft. */
  title: string;
  body: string;
  base: string;
  head: string;
}

/** A branch, in this repository or in a fork of it. */
interface Head {
  repository: string;
  branch: string;
}

export type PullText = Pick<Pull, "title" | "body" | "draft">;

export interface Job extends CiJob {
  description: string;
  url: string | null;
  /** The id by which its log is asked for, where the list of jobs gives one. */
  logId?: number | undefined;
}

/** One repository on a forge. A request that fails throws a `ForgeError`. */
export interface Forge {
  /** The login of the token's user. */
  user(): Promise<string>;
  repository(): Promise<RepositoryInfo>;
  mayWrite(login: string): Promise<boolean>;

  issue(number: number): Promise<Issue>;
  /** Open issues, which may include pull requests and issues that lack the label. */
  openIssues(label: string): Promise<Issue[]>;
  labelling(issue: Issue, label: string): Promise<Labelling | null>;

  /** Those of an issue or a pull request, oldest first. */
  comments(number: number): Promise<Comment[]>;
  addComment(number: number, body: string): Promise<Comment>;
  editComment(id: number, body: string): Promise<void>;

  /** The open pull requests from a branch, and those that were closed lately. */
  pullsFrom(head: Head): Promise<Pull[]>;
  /** `mayConflict` is a hint, which can also be set for other reasons. */
  pull(number: number): Promise<Pull & { mayConflict: boolean }>;
  openPull(head: Head, base: string, text: PullText): Promise<Pull>;
  editPull(pull: Pull, text: PullText): Promise<void>;
  reviews(number: number): Promise<Review[]>;

  /** The latest run of each CI job on a commit or a branch. */
  jobs(ref: string): Promise<Job[]>;
  /** The end of a job's log, where the forge has one. */
  logOf(job: Job): Promise<string | null>;
}

/** How to reach one repository. */
export interface Access {
  /** The forge's web address, with no slash at its end. */
  url: string;
  token: string;
  /** `owner/name`. */
  repository: string;
  signal: AbortSignal;
}

export function ownerAndRepo(repository: string): { owner: string; repo: string } {
  const [owner = "", repo = ""] = repository.split("/");
  return { owner, repo };
}

/** Forges ignore letter case in logins, labels and the names of repositories. */
export function sameName(one: string | undefined, other: string): boolean {
  return one?.toLowerCase() === other.toLowerCase();
}

export function hasLabel({ labels }: Issue, label: string): boolean {
  return labels.some((name) => sameName(name, label));
}
