import type { TeamContext } from "../../actions/action.ts";
import type { Connection } from "../../actions/forge/site.ts";
import { namespaceOf } from "../../actions/places.ts";
import { teamSecrets } from "../../actions/secrets.ts";
import { readSettings } from "../../board/records.ts";
import { rememberComment } from "../../board/teams/forge.ts";
import type { Comment, Forge, Issue, LineComment } from "../../forge/forge.ts";
import { unlessRefused } from "../../forge/http.ts";
import { commentKey } from "../../forge/issue.ts";
import { asksNothing, type IsMaintainer, maintainersOf, readThread, type Thread } from "../../forge/thread.ts";
import { visibleText } from "../../forge/visible.ts";
import { forgeOf } from "../../model/forge.ts";

/** A maintainer's review or comment, with only what its page shows. */
export interface Feedback {
  key: string;
  author: string;
  text: string;
  comments: LineComment[];
}

/** What the forge shows of a team's issue and pull request at one moment. */
export interface Page {
  /** Only for a team that `up --issues` has made. */
  issue: { found: Issue; thread: Thread } | null;
  /** The team has such an issue, and the forge no longer does. */
  issueDeleted: boolean;
  pull: { found: Awaited<ReturnType<Forge["pull"]>>; thread: Thread } | null;
  isMaintainer: IsMaintainer;
}

/** One poll of the forge for a team: the team as it is now, its forge, and what that shows. */
export interface Poll extends TeamContext {
  site: Connection;
  page: Page;
}

export async function readPage({ team }: TeamContext, { forge }: Connection): Promise<Page> {
  const { issue, label, pull, posted } = forgeOf(team);
  const isMaintainer = maintainersOf(forge);
  const withThread = async <T extends { number: number }>(found: T): Promise<{ found: T; thread: Thread }> => ({
    found,
    thread: await readThread(forge, found.number, isMaintainer, posted),
  });
  // The issue is read first. A merge closes it too, and must not be taken for its withdrawal.
  const found = issue && label ? await unlessRefused([404, 410], forge.issue(issue.number)) : undefined;
  // A token that has lost its access also gets a 404. Listing the issues then fails too, and the team is left as it is.
  if (found === null) await forge.openIssues(label ?? "");
  return {
    issue: found ? await withThread(found) : null,
    issueDeleted: found === null,
    pull: pull && (await withThread(await forge.pull(pull.number))),
    isMaintainer,
  };
}

/** The reviews and comments that have not been dealt with, and that ask for something. */
export async function newFeedback({ team, site, page }: Poll): Promise<Feedback[]> {
  const { issue, pull, isMaintainer } = page;
  const { handled } = forgeOf(team);
  const comments = [issue, pull].flatMap((one) => one?.thread.orders ?? []);
  const reviews = pull ? await site.forge.reviews(pull.found.number) : [];
  const written = [
    ...comments.map((comment) => ({ ...comment, key: commentKey(comment), comments: [] })),
    ...reviews.map((review) => ({ ...review, key: `review:${review.id}` })),
  ];
  const feedback: Feedback[] = [];
  for (const { key, author, body, comments } of written) {
    if (handled.includes(key) || !(await isMaintainer(author))) continue;
    const text = visibleText(body);
    const onLines = comments
      .map((comment) => ({ ...comment, body: visibleText(comment.body) }))
      .filter(({ body }) => !asksNothing(body));
    if (onLines.length > 0 || !asksNothing(text)) feedback.push({ key, author: author.login, text, comments: onLines });
  }
  return feedback;
}

/** Posts one of the team's comments, or edits the one of that name. */
export async function post(context: TeamContext, thread: Thread, name: string, text: string): Promise<Comment> {
  const key = `${encodeURIComponent(namespaceOf(context.team))}/${name}`;
  const comment = await thread.put(key, text);
  if (forgeOf(context.team).posted[key] !== comment.id)
    await context.write((tx, team) => rememberComment(tx, team, key, comment.id));
  return comment;
}

/** Masks the token and the user's other secrets, in text from the forge that is to go on the board. */
export async function maskerOf(context: TeamContext, { login }: Connection): Promise<(text: string) => string> {
  const secrets = await teamSecrets(context, context.team, await readSettings(context.store, context.team)).findFiles();
  return (text) => secrets.mask(text.replaceAll(login.token, "[redacted]"));
}
