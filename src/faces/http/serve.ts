import { once } from "node:events";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono, type MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { Teamwright } from "../../app.ts";
import { Problem } from "../../model/errors.ts";
import { packageFile } from "../../prompts/prompt.ts";
import { peerRoutes } from "../bridge/routes.ts";
import { announceSocket } from "../bridge/wire.ts";
import {
  type Credentials,
  newCredentials,
  requireLocalHost,
  requireOwnOrigin,
  scriptToken,
  sessionRoutes,
} from "./access.ts";
import { apiRoutes } from "./api.ts";
import { endpoints } from "./endpoints.ts";
import { failure, failureOf } from "./failure.ts";
import { hostOf } from "./handshake.ts";
import { listenOnPort, listenOnSocket } from "./listen.ts";

/** The default is always the same port, so that a page that was left open finds the server again. */
const DEFAULT_PORT = 7420;

interface ServeOptions {
  /** 0 takes any that is free. */
  port?: number | undefined;
  /** The path of a Unix socket, in place of a port. */
  socket?: string | undefined;
}

interface Served {
  /** The board's address, with a token that is good until this server is closed. */
  link: string;
  /** The server's address, with no slash at its end. */
  url: string;
  /** The token for scripts, which is the same at each start. */
  token: string;
  close(): Promise<void>;
}

/** Serves the web board and the HTTP API until it is closed. */
export async function serve(app: Teamwright, { port, socket }: ServeOptions = {}): Promise<Served> {
  if (port !== undefined && socket !== undefined) throw new Problem("invalid", "give --port or --socket, not both.");
  const { home, cwd } = app.installation;
  const token = scriptToken(home);
  const path = socket === undefined ? undefined : resolve(cwd, socket);
  // The routes depend on the address, which is known only after listening. An early request waits for them.
  const site = Promise.withResolvers<Hono>();
  // Agents may share this process, and need `Request` and `Response` as Node made them.
  const listener = getRequestListener(async (request) => (await site.promise).fetch(nativeRequest(request)), {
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
    link: `${origin}/?token=${credentials.linkToken}`,
    url,
    token,
    async close() {
      for (const server of servers) server.close().closeAllConnections();
      await Promise.all(servers.map((server) => once(server, "close")));
    },
  };
}

async function siteOf(app: Teamwright, credentials: Credentials, socket: string | undefined): Promise<Hono> {
  const all = await endpoints();
  const site = new Hono().use(strictHeaders, requireOwnOrigin);
  // Peers have their own authentication, and may come through a proxy, so their routes come before the `Host` check.
  site.route("/peer", peerRoutes(app, socket));
  // A browser cannot reach a Unix socket, and its clients send any `Host`, so only a port needs the check.
  if (socket === undefined) site.use(requireLocalHost);
  return site
    .route("/", sessionRoutes(credentials, all))
    .route("/api", apiRoutes(app, credentials, all))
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
function nativeRequest({ url, method, headers, body, signal }: Request): Request {
  return new Request(url, { method, headers, body, signal, duplex: "half" });
}

/** The content security policy: no inline code, nothing from other origins, and no markup made from strings. */
const strictHeaders: MiddlewareHandler = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: "DENY",
  strictTransportSecurity: false,
});

/** The board's files. They hold no data, so they need no token. */
function pageRoutes(): Hono {
  const root = packageFile("dist", "web");
  if (!existsSync(join(root, "index.html")))
    return new Hono().get("/", () => failure("unavailable", "the web board is not built. Run `npm run build`."));
  return new Hono().use((context, next) => {
    // Vite puts a hash of its content into each asset's name.
    const isAsset = context.req.path.startsWith("/assets/");
    context.header("cache-control", isAsset ? "max-age=31536000, immutable" : "no-store");
    return next();
  }, serveStatic({ root }));
}
