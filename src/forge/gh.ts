import { cleanEnvironment, wordsOf } from "../git/command.ts";
import { isProblem, orProblem, Problem } from "../model/errors.ts";
import { limits } from "../model/limits.ts";
import type { Env } from "../process/marks.ts";
import { capture } from "../process/run.ts";
import type { PullText } from "./forge.ts";

// GitHub's own command, `gh`.

const TOKEN_MS = 30_000;

/** The token that `gh auth login` has stored for a host. Null if there is none, or no `gh`. */
export async function tokenFromGh(host: string, cwd: string, env: Env): Promise<string | null> {
  // `gh` would give these for any host, also one that is not GitHub's.
  const stored = { ...env, GH_ENTERPRISE_TOKEN: undefined, GITHUB_ENTERPRISE_TOKEN: undefined };
  const argv = ["gh", "auth", "token", "--hostname", host];
  const outcome = await orProblem(capture(argv, { cwd, env: stored, timeoutMs: TOKEN_MS }));
  return isProblem(outcome) || outcome.code !== 0 ? null : (/^(\w{20,})\n?$/.exec(outcome.stdout)?.[1] ?? null);
}

interface GhRequest extends PullText {
  head: string;
  base: string;
  /** The page of the repository that is to get it. Null leaves that to `gh`. */
  page: string | null;
}

/** Has `gh` open a pull request, where Teamwright has no token of its own. Returns its address. */
export async function openWithGh(cwd: string, request: GhRequest, withheld: string[]): Promise<string | null> {
  const options = [
    `--head=${request.head}`,
    `--base=${request.base}`,
    `--title=${request.title}`,
    "--body-file=-",
    ...(request.page ? [`--repo=${request.page}`] : []),
    ...(request.draft ? ["--draft"] : []),
  ];
  const outcome = await capture(["gh", "pr", "create", ...options], {
    cwd,
    env: { ...cleanEnvironment(withheld), GH_PROMPT_DISABLED: "1" },
    timeoutMs: limits.gitMs,
    input: request.body,
  });
  if (outcome.code === 0) return /^https?:\S+/m.exec(outcome.stdout)?.[0] ?? null;
  // The push has brought an open pull request up to date.
  const existing = /already exists:\s+(https?:\S+)/.exec(outcome.stderr)?.[1];
  if (existing) return existing;
  throw new Problem("unavailable", `gh failed: ${wordsOf(outcome)}`);
}
