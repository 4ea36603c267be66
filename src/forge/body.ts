import type { Repository } from "../git/repository.ts";

// A pull request's body is the repository's template, or whatever people have made of it, with Teamwright's own parts
// in it. Each part lies between two marks, and only the parts are ever rewritten.

export interface BodyParts {
  report: string;
  /** Which check has passed. A template's section on testing gets it. */
  checks: string;
}

const headings: Record<keyof BodyParts, RegExp> = {
  report: /descri|summary|overview|what|changes/i,
  checks: /test|verif/i,
};

const templateFile = /^(\.(github|gitea|forgejo)\/|docs\/)?pull_request_template(\.md|\.txt)?$/i;

/** The repository's template for pull requests in a commit, or an empty text. */
export async function templateIn(repository: Repository, commit: string): Promise<string> {
  const folders = [".", ".github/", ".gitea/", ".forgejo/", "docs/"];
  const paths = await repository.git.fields(["ls-tree", "-z", "--name-only", commit, "--", ...folders]);
  const path = paths.find((name) => templateFile.test(name));
  return ((path && (await repository.read(commit, path))) || "").replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** `owner` tells one team's parts from those of any other. */
export function newBody(template: string, parts: BodyParts, owner: string): string {
  const withChecks = underHeading(template, headings.checks, part("checks", parts, owner)) ?? template;
  const report = part("report", parts, owner);
  return (underHeading(withChecks, headings.report, report) ?? `${report}\n\n${withChecks}`).trim();
}

/** Brings the parts up to date. A body that has no report, because someone else wrote it, gets one at its end. */
export function updatedBody(body: string, parts: BodyParts, owner: string): string {
  if (!body.includes("<!-- teamwright report ")) return `${body}\n\n${part("report", parts, owner)}`.trim();
  const marked = /<!-- teamwright (report|checks) \S+ -->[\s\S]*?<!-- teamwright end -->/g;
  return body.replace(marked, (_, name: keyof BodyParts) => part(name, parts, owner));
}

export function isWrittenBy(body: string, owner: string): boolean {
  return body.includes(`<!-- teamwright report ${owner} -->`);
}

function part(name: keyof BodyParts, parts: BodyParts, owner: string): string {
  return `<!-- teamwright ${name} ${owner} -->\n\n${parts[name].trim()}\n\n<!-- teamwright end -->`;
}

/** Puts text below the first heading that matches, and that is neither in a comment nor in code. */
function underHeading(template: string, wanted: RegExp, text: string): string | null {
  for (const match of template.matchAll(/<!--[\s\S]*?-->|^```[\s\S]*?^```|^(#{1,6} (?:(?!<!--).)*)$/gm)) {
    if (!wanted.test(match[1] ?? "")) continue;
    const end = match.index + match[0].length;
    return `${template.slice(0, end)}\n\n${text}\n${template.slice(end)}`;
  }
  return null;
}
