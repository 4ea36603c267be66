import * as z from "zod";
import { findMember, findTask, getMember } from "../../board/records.ts";
import { Event, LogEntry } from "../../model/events.ts";
import { readEvents, readLogs } from "../../views/events.ts";
import { everyone, teamAction } from "../action.ts";

const page = {
  after: z.number().int().min(0).optional().describe("Only what came after this id"),
  limit: z.number().int().positive().max(100_000).default(1_000),
};

export const eventList = teamAction({
  summary: "List a team's events, oldest first",
  route: "GET /teams/:team/events",
  who: everyone,
  input: page,
  output: z.array(Event),
  handle: ({ store, team }, { after, limit }): Promise<Event[]> => readEvents(store, { team: team.name, after, limit }),
});

export const logList = teamAction({
  summary: "Show the transcript of a member, a task or the whole team",
  route: "GET /teams/:team/logs",
  who: ["person", "assistant", "lead"],
  input: { of: z.string().optional().describe('A member, a task\'s id, or "_check"'), ...page },
  output: z.array(LogEntry),
  async handle({ store, team }, { of, after, limit }) {
    const subject = await store.read(async (reader) => {
      if (of === undefined) return {};
      if (of.startsWith("task:")) return { task: of.slice(5) };
      if (!(await findMember(reader, team.name, of)) && (await findTask(reader, team.name, of))) return { task: of };
      return { member: of.startsWith("_") ? of : (await getMember(reader, team.name, of)).name };
    });
    return readLogs(store, { team: team.name, ...subject, after, limit });
  },
});
