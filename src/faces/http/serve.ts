import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { Teamwright } from "../../app.ts";
import { Problem } from "../../model/errors.ts";
import { peerRoutes } from "../bridge/routes.ts";
import { announceSocket } from "../bridge/socket.ts";
import { greet, lastingToken, requireLocalHost, requireOwnOrigin } from "./access.ts";
import { apiRoutes } from "./api.ts";
import { failure, failureOf } from "./failure.ts";
import { listenOnPort, listenOnSocket } from "./listen.ts";
import { pageRoutes, strictHeaders } from "./page.ts";
import type { Start } from "./pass.ts";

/** Fixed, so that a page left open finds the server again. */
const DEFAULT_PORT = 7420;

export interface ServeOptions {
  /** 0 takes any that is free. */
  port?: number | undefined;
  /** The path of a Unix socket, in place of a port. */
  socket?: string | undefined;
}

export interface Served {
  /** The board's address, with the token. */
  link: string;
  /** The server's address, with no slash at its end. */
  url: string;
  token: string;
  close(): Promise<void>;
}

/** Serves the web board and the HTTP API until it is closed. */
export async function serve(app: Teamwright, { port, socket }: ServeOptions = {}): Promise<Served> {
  if (port !== undefined && socket !== undefined) throw new Problem("invalid", "give --port or --socket, not both.");
  const { home, cwd } = app.installation;
  const token = lastingToken(home);
  const path = socket === undefined ? undefined : resolve(cwd, socket);
  const server = createServer();
  const url = await (path === undefined ? listenOnPort(server, port ?? DEFAULT_PORT) : listenOnSocket(server, path));
  const site = siteOf(app, token, { url, id: randomUUID() }, path);
  // Agents may share this process, and need `Request` and `Response` as Node made them.
  const listener = getRequestListener((request) => site.fetch(genuine(request)), { overrideGlobalObjects: false });
  server.on("request", listener);
  if (path !== undefined) await announceSocket(home, path);
  return {
    link: `${url}/?token=${token}`,
    url,
    token,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function siteOf(app: Teamwright, token: string, start: Start, socket: string | undefined): Hono {
  const site = new Hono().use(strictHeaders, requireOwnOrigin);
  // Peers have their own authentication, and may come through a proxy, so their routes come before the `Host` check.
  site.route("/peer", peerRoutes(app, socket));
  // A browser cannot reach a Unix socket, and its clients send any `Host`, so only a port needs the check.
  if (socket === undefined) site.use(requireLocalHost);
  return site
    .get("/hello", greet(token, start))
    .route("/api", apiRoutes(app, token, start))
    .route("/", pageRoutes())
    .notFound(({ req }) =>
      failure("unknown", `there is no ${req.method} ${req.path}. /api/openapi.json lists the API.`),
    )
    .onError(failureOf);
}

/**
 * Makes a real `Request` of the adapter's stand-in. Hono's body limit copies a chunked request, which Node allows only
 * for a real one.
 */
function genuine({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: "half" });
}
