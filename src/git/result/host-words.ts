// GitHub, GitLab and CI services take orders from commit messages and from the bodies of pull requests.

const closing = /\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)(:?\s+(?:issues?\s+)?)/;
const issue = /((?:[\w./-]{1,200})?#\d+|GH-\d+|https?:\/\/\S{1,500}\/(?:issues|work_items|pull)\/\d+)/;
const closesIssue = new RegExp(closing.source + issue.source, "gi");
const skipsCi = /\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]/gi;

/** Puts such orders in round brackets, where they only read as words. An issue that `wanted` names may be closed. */
export function withoutOrders(text: string, wanted: string): string {
  const named = new Set(wanted.match(new RegExp(issue.source, "gi")));
  return text
    .replace(closesIssue, (order, verb, gap, which) => (named.has(which) ? order : `${verb}${gap}(${which})`))
    .replace(skipsCi, "($1)");
}
