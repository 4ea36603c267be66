/** How a repository writes its commits, as found when a team's settings were read. */
export interface CommitStyle {
  /** The subjects of its latest commits, for an agent to imitate. */
  subjects: string[];
  /** A copy of its `commit-msg` hook: the path to run, and the files by their paths, in base64. */
  hook: { path: string; files: Record<string, string> } | null;
}

const conventional = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: /;
const WIDTH = 72;

/** The message for a task whose worker gave none. It follows Conventional Commits where most commits do. */
export function defaultMessage(subjects: readonly string[], title: string, body: string): string {
  const isUsual = subjects.filter((subject) => conventional.test(subject)).length > subjects.length / 2;
  const subject = title.replace(/\s+/g, " ").trim();
  // The tools that check this convention pass over merges and reverts.
  if (!isUsual || conventional.test(subject) || /^(Merge|Revert) /.test(subject)) return `${subject}\n\n${body}`;
  const type = /^fix/i.test(subject) ? "fix" : "chore";
  const lowered = subject.replace(/^\p{Lu}(?!\p{Lu})/u, (first) => first.toLowerCase()).replace(/\.$/, "");
  return `${type}: ${lowered}\n\n${body.replace(new RegExp(`(?=.{${WIDTH + 1}})(.{1,${WIDTH}}) `, "g"), "$1\n")}`;
}
