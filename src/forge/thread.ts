import type { Account, Comment, Forge } from "./forge.ts";

/** Tells whether an account may give orders. */
export type IsMaintainer = (account: Account) => Promise<boolean>;

/** A maintainer is a person who may write to the repository. The answers are kept, so make a new one for each poll. */
export function maintainersOf(forge: Forge): IsMaintainer {
  const known = new Map<string, Promise<boolean>>();
  return async ({ login, bot }) => {
    if (bot) return false;
    const answer = known.get(login) ?? forge.mayWrite(login);
    known.set(login, answer);
    return answer;
  };
}

/** The comments on an issue or a pull request, as they were when it was read. */
export interface Thread {
  /** What maintainers have written themselves, oldest first. */
  orders: Comment[];
  /** Teamwright's own comments, by their marks' keys. */
  own: Map<string, Comment>;
  /** Posts a comment, unless one with this key is there already. That one is then edited, if its text differs. */
  put(key: string, text: string): Promise<Comment>;
}

/** `posted` has the ids of the comments that Teamwright remembers by their keys, whose marks someone may have removed. */
export async function readThread(
  forge: Forge,
  number: number,
  isMaintainer: IsMaintainer,
  posted: Record<string, number> = {},
): Promise<Thread> {
  const remembered = new Map(Object.entries(posted).map(([key, id]) => [id, key]));
  const orders: Comment[] = [];
  const own = new Map<string, Comment>();
  for (const comment of await forge.comments(number)) {
    const key = remembered.get(comment.id) ?? markOf(comment.body);
    if (key === null) {
      if (await isMaintainer(comment.author)) orders.push(comment);
    } else if (remembered.has(comment.id) || (!own.has(key) && (await mayBeOurs(comment.author)))) {
      own.set(key, comment);
    }
  }

  /** Anyone can type a mark. A token is that of an app, of a maintainer or, in a fork, of a mere contributor. */
  async function mayBeOurs(author: Account): Promise<boolean> {
    return author.bot || (await isMaintainer(author)) || author.login === (await forge.user().catch(() => null));
  }

  async function put(key: string, text: string): Promise<Comment> {
    const body = withMark(text, key);
    const known = own.get(key);
    if (known && known.body !== body) await forge.editComment(known.id, body);
    const comment = known ? { ...known, body } : await forge.addComment(number, body);
    own.set(key, comment);
    return comment;
  }

  return { orders, own, put };
}

const pleasantry =
  /\b(thanks?( you)?|thx|ty|cheers|lgtm|looks? (good|great)( to me)?|(great|nice|good) (work|job)|great|nice|perfect|awesome|approved?|ship it|ok(ay)?|a lot|(very|so) much|many)\b|:\+1:|:tada:|\+1/gi;

/** Whether a comment only thanks or agrees, and so needs no model to read it. */
export function asksNothing(text: string): boolean {
  return !/[\p{L}\p{N}?]/u.test(text.replace(pleasantry, ""));
}

// The token is often a person's own, so its user's name cannot tell Teamwright's comments from that person's. Each
// comment therefore ends with a mark, which a page does not show.

export function withMark(text: string, key: string): string {
  return `${text}\n\n<!-- teamwright ${key} -->`;
}

/** The key of a comment's mark. A comment that only quotes one of Teamwright's has none. */
export function markOf(body: string): string | null {
  return /(?:^|\n)<!-- teamwright (\S+) -->\s*$/.exec(body)?.[1] ?? null;
}
