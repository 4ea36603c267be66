import { type UseQueryResult, useQuery } from "@tanstack/preact-query";
import type { LogEntry } from "../../src/model/events.ts";
import { call } from "./api.ts";

export const PAGE = 1_000;
const POLL_MS = 700;

/** A transcript's last page, or all of it, and then whatever is added. Writing a log emits no event, so this polls. */
export function useLogs(team: string, of: string, whole: boolean): UseQueryResult<LogEntry[]> {
  return useQuery({
    queryKey: ["logs", team, of, whole],
    async queryFn({ client, queryKey }) {
      let entries = client.getQueryData<LogEntry[]>(queryKey);
      for (;;) {
        const after = entries?.at(-1)?.id ?? (whole || entries ? 0 : undefined);
        const fresh = await call("log.list", { team, of, after, limit: PAGE });
        if (!entries || fresh.length > 0) entries = [...(entries ?? []), ...fresh];
        if (fresh.length < PAGE) return entries;
      }
    },
    structuralSharing: false,
    refetchInterval: POLL_MS,
  });
}
