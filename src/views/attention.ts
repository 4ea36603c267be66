import * as z from "zod";
import { unreadMail } from "../board/mail/delivery.ts";
import { tasksIn } from "../board/records.ts";
import { USER } from "../model/names.ts";
import { narrowTo } from "../model/schemas.ts";
import type { Team } from "../model/team.ts";
import { taskStatuses } from "../model/transitions.ts";
import type { Reader } from "../store/store.ts";
import { eventsOf } from "./events.ts";
import { isServed } from "./liveness.ts";

const StuckTask = z.object({
  id: z.string(),
  title: z.string(),
  status: z.enum(taskStatuses),
  reason: z.string().nullable(),
});
const WARNINGS = 3;

/** What a person should look at in a team, besides its asks. */
export const Attention = z.object({
  team: z.string(),
  /** The tasks that have failed and are not archived. */
  failed: z.array(StuckTask),
  /** How many messages wait for the user. */
  unread: z.number(),
  /** The latest warnings of the runner that serves it now, such as that an agent has no key. */
  warnings: z.array(z.string()),
});
export type Attention = z.infer<typeof Attention>;

export async function attentionOf(reader: Reader, { name: team }: Team, home: string): Promise<Attention> {
  const failed = (await tasksIn(reader, team, ["failed"])).filter(({ archived }) => !archived);
  return {
    team,
    failed: failed.map((task) => narrowTo(StuckTask, task)),
    unread: (await unreadMail(reader, { team, name: USER, task: null })).length,
    warnings: (await isServed(reader, team, home)) ? await warningsOf(reader, team) : [],
  };
}

async function warningsOf(reader: Reader, team: string): Promise<string[]> {
  const events = await eventsOf(reader, team, ["runner.joined", "notice"]);
  const texts = events
    .slice(events.findLastIndex(({ type }) => type === "runner.joined") + 1)
    .flatMap((event) => (event.type === "notice" && event.level === "warning" ? event.text : []));
  return [...new Set(texts)].slice(-WARNINGS);
}
