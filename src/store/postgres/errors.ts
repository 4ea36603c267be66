import pg from "pg";
import { messageOf, Problem } from "../../model/errors.ts";
import { Disconnected } from "../disconnected.ts";
import { NoChannelBinding } from "./channel-binding.ts";

// https://www.postgresql.org/docs/current/errcodes-appendix.html

function sqlState(error: unknown): string | undefined {
  return error instanceof pg.DatabaseError ? error.code : undefined;
}

/**
 * Whether a query's error calls for a new connection: the network failed, the server is stopping or ran out of time
 * (class 57), it ended a slow transaction (25P03, 25P04), or it has become a standby (25006).
 */
export function endsConnection(error: unknown): boolean {
  const state = sqlState(error);
  return state === undefined || state.startsWith("57") || ["25P03", "25P04", "25006"].includes(state);
}

export function isDeadlock(error: unknown): boolean {
  return sqlState(error) === "40P01";
}

/** Whether the server may take the same client with TLS if it came without, or the other way round. */
export function refusesTlsChoice(error: unknown): boolean {
  return sqlState(error) === "28000" || messageOf(error).includes("does not support SSL");
}

/** Turns trouble with the database into a Problem, and leaves any other error as it is. */
export function explain(error: unknown, location: string): unknown {
  const advice = adviceFor(error);
  if (!advice) return error;
  return new Problem("unavailable", `Cannot use the database at ${location}: ${messageOf(error)}. ${advice}`, {
    cause: error,
  });
}

function adviceFor(error: unknown): string | undefined {
  const cause = error instanceof Disconnected ? error.cause : error;
  const state = sqlState(cause);
  if (cause instanceof NoChannelBinding) return "That takes TLS and a SCRAM password, with no proxy in between.";
  if (state?.startsWith("28")) return "Check the user, the password and sslmode in TEAMWRIGHT_DB.";
  if (messageOf(error).includes("password must be a"))
    return "It wants a password. Put it in TEAMWRIGHT_DB or PGPASSWORD.";
  if (state === "3D000") return "Make it with `createdb`, or name another in TEAMWRIGHT_DB.";
  if (state === "42501") return "Make the user the owner of the database.";
  if (state === "42P07") return "It holds another program's tables. Give Teamwright a database of its own.";
  if (state === "53100") return "Free some space on the server's disk and try again.";
  if (state?.startsWith("53")) return "The server is short of resources. Raise its limits, or run fewer runners.";
  if (state === "XX001" || state === "XX002") return "It is damaged. Restore it from a backup.";
  if (isDeadlock(error)) return "Try again.";
  if (error instanceof Disconnected) return "Check that the server is running, and that TEAMWRIGHT_DB is right.";
  return undefined;
}
