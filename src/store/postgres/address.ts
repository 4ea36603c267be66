import { existsSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import { Problem } from "../../model/errors.ts";

export interface Address {
  /** Fit to be shown: no password. */
  location: string;
  /** Connection strings for `pg`. The second is for a server that refuses the first's choice of TLS. */
  ways: [string, string?];
  channelBinding: "disable" | "prefer" | "require";
  /** For PostgreSQL's own programs: the URL without its password, and that password. */
  forLibpq: { url: string; password: string };
}

/** What each of libpq's modes tries, in `pg`'s terms: its `prefer` is TLS that verifies nothing, with no second try. */
const sslModes = new Map<string, [string, string?]>([
  ["disable", ["disable"]],
  ["allow", ["disable", "prefer"]],
  ["prefer", ["prefer", "disable"]],
  ["require", ["require"]],
  ["verify-ca", ["verify-ca"]],
  ["verify-full", ["verify-full"]],
]);

/** Where Debian's and Red Hat's PostgreSQL has its socket, and where others have. */
const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"];
/** Stands in for a host that was left out: libpq allows that after a user or before a port, and `URL` does not. */
const NO_HOST = "no-host.invalid";

/** Reads a URL as libpq does. */
export function parseAddress(text: string): Address {
  const url = URL.parse(text.replace(/^(\w+:\/\/(?:[^/?#]*@)?)(?=(?::\d+)?(?:[/?]|$))/, `$1${NO_HOST}`));
  if (!url || !/^postgres(ql)?:\/\//.test(url.href)) throw invalid("is not a PostgreSQL URL");
  // Such a URL parses, with a piece of the password as its host or database.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@")) throw invalid("has a stray @, /, ? or #");

  const parameters = url.searchParams;
  const host = hostOf(url);
  const isSocket = host.startsWith("/");
  if (isSocket || url.hostname === NO_HOST) {
    url.hostname = "localhost";
    parameters.set("host", host);
  }
  const channelBinding = parameters.get("channel_binding") ?? (process.env.PGCHANNELBINDING || "disable");
  if (channelBinding !== "disable" && channelBinding !== "prefer" && channelBinding !== "require")
    throw new Problem("invalid", "TEAMWRIGHT_DB's channel_binding must be one of disable, prefer, require.");

  const systemRoots = parameters.get("sslrootcert") === "system";
  const askedForTls = ["true", "1"].includes(parameters.get("ssl") ?? "") ? "require" : undefined;
  const mode =
    parameters.get("sslmode") ?? askedForTls ?? (systemRoots ? "verify-full" : process.env.PGSSLMODE || "prefer");
  const tries = sslModes.get(mode);
  if (!tries)
    throw new Problem("invalid", `TEAMWRIGHT_DB's sslmode must be one of ${[...sslModes.keys()].join(", ")}.`);
  if (systemRoots && mode !== "verify-full") {
    throw new Problem("invalid", "TEAMWRIGHT_DB has sslrootcert=system, which needs sslmode=verify-full.");
  }
  if (mode === "verify-ca" && !parameters.has("sslrootcert")) {
    throw new Problem("invalid", "TEAMWRIGHT_DB has sslmode=verify-ca, which needs sslrootcert=FILE.");
  }

  const bare = new URL(url);
  bare.password = "";
  for (const name of ["password", "ssl", "uselibpqcompat"]) bare.searchParams.delete(name);
  bare.searchParams.set("sslmode", mode);
  // libpq does not read a plus as a space.
  bare.search = bare.search.replaceAll("+", "%20");
  const forLibpq = { url: bare.href, password: parameters.get("password") ?? percentDecode(url.password) };

  if (systemRoots) parameters.delete("sslrootcert");
  parameters.set("uselibpqcompat", "true");
  const way = (sslmode: string): string => {
    parameters.set("sslmode", sslmode);
    return url.href;
  };
  const shownHost = isSocket ? encodeURIComponent(host) : host;
  return {
    location: `postgres://${url.username && `${url.username}@`}${shownHost}${url.port && `:${url.port}`}${url.pathname}`,
    channelBinding,
    forLibpq,
    // A socket never has TLS, whatever `sslmode` says.
    ways: isSocket ? [way("disable")] : [way(tries[0]), tries[1] && way(tries[1])],
  };
}

/** A host name, or the folder of a socket. */
function hostOf({ searchParams, hostname, port }: URL): string {
  const named = searchParams.get("host") || (hostname === NO_HOST ? process.env.PGHOST : percentDecode(hostname));
  const socket = `.s.PGSQL.${searchParams.get("port") || port || process.env.PGPORT || 5432}`;
  return named || (SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/${socket}`)) ?? "localhost");
}

/** The URL is never quoted: where it does not parse, there is no telling which part is the password. */
function invalid(why: string): Problem {
  return new Problem(
    "invalid",
    `TEAMWRIGHT_DB ${why}. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode special characters in the password.`,
  );
}
