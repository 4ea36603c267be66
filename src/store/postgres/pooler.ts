import { Problem } from "../../model/errors.ts";
import type { Pool } from "../pool.ts";
import type { Connection } from "./connection.ts";

/**
 * Refuses a pooler that lends out its server connections a transaction at a time. `LISTEN` and the timeouts that free a
 * lost runner's locks belong to one server connection, and would be lost without a sign. Such a pooler gives itself
 * away by serving one client from two server processes, or two clients from one.
 */
export async function refuseSharedSessions(pool: Pool<Connection>, location: string): Promise<void> {
  const servedBy = (connection: Connection): Promise<unknown> => connection.value("select pg_backend_pid()");
  await pool.use(async (one) => {
    const own = await servedBy(one);
    // PostgreSQL tells a client its real process id, and a pooler makes one up.
    if (own === one.announcedPid) return;
    await pool.use(async (other) => {
      for (let round = 0; round < 3; round++) {
        if ((await servedBy(one)) === own && (await servedBy(other)) !== own) continue;
        throw new Problem(
          "refused",
          `The database at ${location} is behind a pooler in transaction mode, which drops the notifications and session settings that Teamwright needs. Connect to PostgreSQL directly, or to a pool in session mode (in PgBouncer, pool_mode=session).`,
        );
      }
    });
  });
}
