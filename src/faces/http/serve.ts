import { once } from "node:events";
import { resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { Teamwright } from "../../app.ts";
import { Problem } from "../../model/errors.ts";
import { peerRoutes } from "../bridge/routes.ts";
import { announceSocket } from "../bridge/socket.ts";
import {
  type Credentials,
  lastingToken,
  newCredentials,
  requireLocalHost,
  requireOwnOrigin,
  sessionRoutes,
} from "./access.ts";
import { apiRoutes } from "./api.ts";
import { failure, failureOf } from "./failure.ts";
import { listenOnPort, listenOnSocket } from "./listen.ts";
import { pageRoutes, strictHeaders } from "./page.ts";
import { hostOf } from "./pass.ts";

/** Fixed, so that a page left open finds the server again. */
const DEFAULT_PORT = 7420;

export interface ServeOptions {
  /** 0 takes any that is free. */
  port?: number | undefined;
  /** The path of a Unix socket, in place of a port. */
  socket?: string | undefined;
}

export interface Served {
  /** The board's address, with a token that is good until this server is closed. */
  link: string;
  /** The server's address, with no slash at its end. */
  url: string;
  /** The API's lasting token, for scripts. */
  token: string;
  close(): Promise<void>;
}

/** Serves the web board and the HTTP API until it is closed. */
export async function serve(app: Teamwright, { port, socket }: ServeOptions = {}): Promise<Served> {
  if (port !== undefined && socket !== undefined) throw new Problem("invalid", "give --port or --socket, not both.");
  const { home, cwd } = app.installation;
  const token = lastingToken(home);
  const path = socket === undefined ? undefined : resolve(cwd, socket);
  // The routes depend on the address, which is known only after listening. An early request waits for them.
  const site = Promise.withResolvers<Hono>();
  // Agents may share this process, and need `Request` and `Response` as Node made them.
  const listener = getRequestListener(async (request) => (await site.promise).fetch(genuine(request)), {
    overrideGlobalObjects: false,
  });
  const { url, servers } = await (path === undefined
    ? listenOnPort(listener, port ?? DEFAULT_PORT)
    : listenOnSocket(listener, path));
  const credentials = await newCredentials(home, token, url);
  site.resolve(await siteOf(app, credentials, path));
  if (path !== undefined) await announceSocket(home, path);
  const origin = path === undefined ? url.replace("127.0.0.1", hostOf(credentials.start)) : url;
  return {
    link: `${origin}/?token=${credentials.pass}`,
    url,
    token,
    async close() {
      for (const server of servers) server.close().closeAllConnections();
      await Promise.all(servers.map((server) => once(server, "close")));
    },
  };
}

async function siteOf(app: Teamwright, credentials: Credentials, socket: string | undefined): Promise<Hono> {
  const site = new Hono().use(strictHeaders, requireOwnOrigin);
  // Peers have their own authentication, and may come through a proxy, so their routes come before the `Host` check.
  site.route("/peer", peerRoutes(app, socket));
  // A browser cannot reach a Unix socket, and its clients send any `Host`, so only a port needs the check.
  if (socket === undefined) site.use(requireLocalHost);
  return site
    .route("/", sessionRoutes(credentials))
    .route("/api", await apiRoutes(app, credentials))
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
