import type { QueryCreator, QueryExecutorProvider } from "kysely";
import type { EventData, EventSubject } from "../model/events.ts";
import type { RunnerLease } from "../model/team.ts";
import type { Tables } from "./tables.ts";

/**
 * Kysely's query builder, without its driver and schema modules, which would only add to start-up. Rows go in and come
 * out as the model's own types: the connections convert JSON, booleans and big integers.
 */
export type Db = QueryCreator<Tables> & QueryExecutorProvider;

export interface Reader {
  readonly db: Db;
  /** The database's clock when the transaction began. */
  readonly now: number;
}

export interface Tx extends Reader {
  /** Adds a line to the event log. A commit that has any wakes every listener. */
  emit(subject: EventSubject, data: EventData): void;
  /** Takes one more lock until the commit. `key` is another team's name, or a name in parentheses for shared rows. */
  lock(key: string): Promise<void>;
}

export interface Store {
  readonly kind: "sqlite" | "postgres";
  /** Where it is, fit to be shown: no password. */
  readonly location: string;
  /** One consistent view of the board. */
  read<T>(work: (reader: Reader) => Promise<T>): Promise<T>;
  /**
   * One durable transaction, as the only writer of `team`. It may be run again after a deadlock, so `work` must
   * touch nothing but the database.
   */
  write<T>(team: string, work: (tx: Tx) => Promise<T>): Promise<T>;
  /** An id up to which all events have committed. A reader that never passes it cannot skip one that commits late. */
  horizon(): Promise<number>;
  /** Calls `listener` after any process commits an event (of `team`, where the store can tell), and on a slow poll. */
  watch(team: string | null, listener: () => void): () => void;
  /** Reads the whole board, and fails with what is wrong if it is damaged. */
  verify(): Promise<void>;
  /** Writes one consistent view of the board into an empty file. */
  copyTo(file: string): Promise<void>;
  close(): Promise<void>;
}

export interface StoreOptions {
  /** Whether the holder of a lease still runs. Default: whether the lease has time left. */
  isAlive?(lease: RunnerLease): boolean;
  /** Tells the user why a write is taking long. */
  say?(text: string): void;
}
