import { existsSync } from "node:fs";
import { join } from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono, type MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { packageFile } from "../../prompts/prompt.ts";
import { failure } from "./failure.ts";

/** The content security policy: no inline code, nothing from other origins, and no markup made from strings. */
export const strictHeaders: MiddlewareHandler = secureHeaders({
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
export function pageRoutes(): Hono {
  const root = packageFile("dist", "web");
  if (!existsSync(join(root, "index.html")))
    return new Hono().get("/", () => failure("unavailable", "the web board is not built. Run `npm run build`."));
  return new Hono().use((context, next) => {
    // Vite puts a hash of its content into each asset's name.
    const lasting = context.req.path.startsWith("/assets/");
    context.header("cache-control", lasting ? "max-age=31536000, immutable" : "no-store");
    return next();
  }, serveStatic({ root }));
}
