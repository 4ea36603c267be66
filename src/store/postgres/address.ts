import { unescape as percentDecode } from "node:querystring";
import { Problem } from "../../model/errors.ts";

export interface Address {
  /** Fit to be shown: no password. */
  location: string;
  /** Connection strings for `pg`. The second is for a server that refuses the first's choice of TLS. */
  ways: [string, string?];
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

export function parseAddress(text: string): Address {
  const url = URL.parse(text);
  if (!url || !/^postgres(ql)?:\/\//.test(url.href)) throw invalid("is not a PostgreSQL URL");
  // Such a URL parses, with a piece of the password as its host or database.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@")) throw invalid("has a stray @, /, ? or #");

  const parameters = url.searchParams;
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
  return {
    location: `postgres://${url.username && `${url.username}@`}${url.host}${url.pathname}`,
    forLibpq,
    ways: [way(tries[0]), tries[1] && way(tries[1])],
  };
}

/** The URL is never quoted: where it does not parse, there is no telling which part is the password. */
function invalid(why: string): Problem {
  return new Problem(
    "invalid",
    `TEAMWRIGHT_DB ${why}. Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode special characters in the password.`,
  );
}
