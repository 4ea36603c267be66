import {
  keepPreviousData,
  type Query,
  QueryClient,
  type UseQueryOptions,
  type UseQueryResult,
  useQuery as useLibraryQuery,
} from "@tanstack/preact-query";
import type { ActionName, InputOf, OutputOf } from "../../src/actions/index.ts";
import { connection } from "./access.ts";
import { call } from "./api.ts";
import { changed } from "./live.ts";

/** Spending and a runner's death emit no event, so queries are also polled. */
const POLL_MS = 2_000;
const LEAST_REST_MS = 60;

export const queries = new QueryClient({
  // The server is on this machine, so it may be there while the browser is offline. A view that opens reads afresh.
  defaultOptions: { queries: { networkMode: "always", retry: false, gcTime: 0 } },
});

function liveQuery<Name extends ActionName>(name: Name, input: InputOf<Name>): UseQueryOptions<OutputOf<Name>> {
  const { team } = input as { team?: string };
  return {
    queryKey: [name, input],
    queryFn: () => call(name, input),
    meta: { follows: team ?? null },
    refetchInterval: POLL_MS,
    // A hidden page needs only what is about the whole board, for the count in its title.
    refetchIntervalInBackground: team === undefined,
  };
}

/** An action's result, read again whenever its team changes. */
export function useQuery<Name extends ActionName>(name: Name, input: InputOf<Name>): UseQueryResult<OutputOf<Name>> {
  return useLibraryQuery(liveQuery(name, input));
}

/** Starts the read that `useQuery` would start only after the page has been drawn once. */
export function prefetch<Name extends ActionName>(name: Name, input: InputOf<Name>): void {
  void queries.prefetchQuery(liveQuery(name, input));
}

/** The result of an action that is costly, or seldom changes. It is read again only for a new `version`. */
export function useVersioned<Name extends ActionName>(
  name: Name,
  input: InputOf<Name>,
  version: unknown = null,
): UseQueryResult<OutputOf<Name>> {
  return useLibraryQuery({
    queryKey: [name, input, version],
    queryFn: () => call(name, input),
    staleTime: Number.POSITIVE_INFINITY,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.status === "error" && POLL_MS,
  });
}

/** The queries that are being read again, each with whether a further change has come meanwhile. */
const refreshing = new Map<Query, boolean>();

/** Reads a query again. A burst of events causes one more read after the present one, and no more. */
async function refresh(query: Query): Promise<void> {
  const isUnderWay = refreshing.has(query);
  refreshing.set(query, true);
  if (isUnderWay) return;
  while (refreshing.get(query)) {
    // A read that began before the change may have missed it.
    await query.promise?.catch(() => {});
    refreshing.set(query, false);
    const start = performance.now();
    await queries.refetchQueries({ predicate: (other) => other === query, type: "active" });
    // Resting for as long as the read took leaves the server time for others, however large the team.
    await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_REST_MS, performance.now() - start)));
  }
  refreshing.delete(query);
}

changed.watchers.add((team) => {
  for (const query of queries.getQueryCache().getAll()) {
    const follows = query.meta?.follows;
    if (follows !== undefined && (team === null || follows === null || follows === team)) void refresh(query);
  }
});

connection.watchers.add((state) => {
  // A read that is under way when the server falls silent may never be answered, and would hold up all later ones.
  if (state === "away") void queries.cancelQueries({ predicate: ({ meta }) => meta?.follows !== undefined });
});
