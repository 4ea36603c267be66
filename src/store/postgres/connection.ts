import { hash, randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import pg from "pg";
import { Disconnected } from "../disconnected.ts";
import type { Pooled } from "../pool.ts";
import type { Address } from "./address.ts";
import { requireChannelBinding } from "./channel-binding.ts";
import { endsConnection, refusesTlsChoice } from "./errors.ts";

const CONNECT_MS = 5_000;
/** The server ends a transaction whose client has been silent for this long, and so frees its locks. */
const SILENT_CLIENT_MS = 10_000;
/**
 * The server drops all the connections of a machine that has not answered its keepalives for this long. Otherwise each
 * of them that waits for a lock would get it in turn, and hold it for `SILENT_CLIENT_MS`.
 */
const LOST_CLIENT_MS = 5_000;
/** Long enough to outwait the lock of a silent client. */
const STATEMENT_MS = 13_000;
/** The client gives up on a server that has been silent for this long. */
const SILENT_SERVER_MS = 15_000;
const IDLE_MS = 30_000;
const GOODBYE_MS = 1_000;
/** A longer statement is a bulk insert or a long list, which seldom comes twice. */
const PREPARED_LENGTH = 1_500;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

const setUp = `
  set idle_in_transaction_session_timeout = ${SILENT_CLIENT_MS};
  -- Writers queue for their team's lock, so a shorter limit that the server or the role has would fail them.
  set lock_timeout = 0;
  set statement_timeout = ${STATEMENT_MS};
  set tcp_user_timeout = ${LOST_CLIENT_MS};
  set tcp_keepalives_idle = 2;
  set tcp_keepalives_interval = 1;
  -- A prepared statement keeps its plan, and one made while a table was small would scan it when it is large.
  set enable_seqscan = off;
  -- A scan that cannot be avoided then looks so costly that the server would spend time compiling it.
  set jit = off`;

/** One connection. While it is idle it holds no process open, and after a while it closes. */
export class Connection implements Pooled {
  readonly id = randomUUID();
  /** Resolves when the connection has ended, for any reason. */
  readonly ended: Promise<void>;
  usable = true;
  readonly #client: pg.Client;
  readonly #socket: Socket;
  readonly #idle = setTimeout(() => this.close(), IDLE_MS).unref();
  #pending = 0;

  static async open({ ways: [first, second], channelBinding }: Address): Promise<Connection> {
    const client = await connect(first, channelBinding)
      .catch((error) => {
        if (!second || !refusesTlsChoice(error)) throw error;
        return connect(second, channelBinding);
      })
      .catch((error) => {
        throw new Disconnected(error);
      });
    const connection = new Connection(client);
    try {
      await connection.query(setUp);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(client: pg.Client) {
    this.#client = client;
    this.#socket = client.connection.stream as Socket;
    this.ended = new Promise((resolve) => client.once("end", resolve));
    client.on("error", () => this.#drop()).on("end", () => this.#drop());
  }

  /** The id of the server's process, as the server gave it at login. */
  get announcedPid(): unknown {
    return Reflect.get(this.#client, "processID");
  }

  /** Without `values`, `sql` may be several statements. A connection that has failed throws `Disconnected`. */
  async query(sql: string, values?: unknown[]): Promise<pg.QueryResult> {
    if (this.#pending++ === 0) this.#socket.ref();
    this.#idle.refresh();
    try {
      // The server keeps the plan of a statement that has a name, and planning is half of its work.
      const name = values && sql.length <= PREPARED_LENGTH ? hash("sha256", sql, "base64url") : undefined;
      return await this.#client.query({ name, text: sql, values });
    } catch (error) {
      if (!endsConnection(error)) throw error;
      this.#drop();
      throw new Disconnected(error);
    } finally {
      if (--this.#pending === 0) this.#socket.unref();
    }
  }

  /** The first column of the first row. Of several statements, the last one counts. */
  async value(sql: string, values?: unknown[]): Promise<unknown> {
    const last = [await this.query(sql, values)].flat().at(-1);
    return Object.values(last?.rows[0] ?? {})[0];
  }

  /** Never fails: if the rollback does, the connection is dropped, which ends its transaction too. */
  async rollBack(): Promise<void> {
    if (this.usable) await this.query("rollback").catch(() => this.#drop());
  }

  onNotification(listener: (payload: string | undefined) => void): void {
    this.#client.on("notification", ({ payload }) => listener(payload));
  }

  async close(): Promise<void> {
    this.usable = false;
    const deadline = setTimeout(() => this.#drop(), GOODBYE_MS);
    await this.#client.end();
    clearTimeout(deadline);
  }

  #drop(): void {
    this.usable = false;
    clearTimeout(this.#idle);
    this.#socket.destroy();
  }
}

async function connect(connectionString: string, channelBinding: Address["channelBinding"]): Promise<pg.Client> {
  const client = new pg.Client({
    connectionString,
    types,
    enableChannelBinding: channelBinding !== "disable",
    // The queries of a `Promise.all` then share one round trip.
    pipeline: true,
    fallback_application_name: "teamwright",
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: SILENT_SERVER_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: SILENT_CLIENT_MS,
  });
  if (channelBinding === "require") requireChannelBinding(client);
  try {
    await client.connect();
    return client;
  } catch (error) {
    // After an error of its own, such as a missing password, `pg` leaves the socket open.
    client.connection.stream.destroy();
    throw error;
  }
}
