import { once } from "node:events";
import { chmodSync, lstatSync, rmSync, statSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { dirname } from "node:path";
import { messageOf, Problem } from "../../model/errors.ts";

/** The longest path that the system takes for a socket: the size of `sun_path`, less the zero at its end. */
const SOCKET_PATH_BYTES = process.platform === "linux" ? 107 : 103;

/** The errors of a machine that has no ::1, where nobody else can listen on it either. */
const NO_IPV6 = ["EADDRNOTAVAIL", "EAFNOSUPPORT"];

interface Listening {
  url: string;
  servers: Server[];
}

/**
 * Listens on both loopback addresses. Browsers try ::1 first for the link's host name, so another user who listened
 * there would be sent the link.
 */
export async function listenOnPort(listener: RequestListener, port: number): Promise<Listening> {
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new Problem("invalid", `${port} is not a port. Use 1 to 65535, or 0 for any that is free.`);
  const [v4, v6] = [createServer(listener), createServer(listener)];
  try {
    await once(v4.listen(port, "127.0.0.1"), "listening");
    const bound = (v4.address() as AddressInfo).port;
    await once(v6.listen(bound, "::1"), "listening").catch((error) => {
      if (!NO_IPV6.includes(error.code)) throw error;
    });
    return { url: `http://127.0.0.1:${bound}`, servers: v6.listening ? [v4, v6] : [v4] };
  } catch (error) {
    v4.close().closeAllConnections();
    const { code, address } = error as { code?: string; address?: string };
    const taken = code === "EADDRINUSE";
    // The system chose a port that is free for IPv4 only.
    if (taken && port === 0 && address === "::1") return listenOnPort(listener, 0);
    const cause = taken ? "is in use, perhaps by another `teamwright serve`" : `cannot be used: ${messageOf(error)}`;
    throw new Problem("unavailable", `port ${port} ${cause}. Choose another with --port; 0 takes any that is free.`);
  }
}

/** Listens on a Unix socket that only the user can open. */
export async function listenOnSocket(listener: RequestListener, path: string): Promise<Listening> {
  if (Buffer.byteLength(path) > SOCKET_PATH_BYTES)
    throw new Problem("invalid", `${path} is too long for a socket. Use at most ${SOCKET_PATH_BYTES} bytes.`);
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
    throw new Problem("invalid", `there is no folder ${dirname(path)} for the socket. Make it first.`);
  await removeStale(path);
  // The file is made within the call to `listen`, so there is no moment at which others could open it.
  const umask = process.umask(0o077);
  const server = createServer(listener).listen(path);
  process.umask(umask);
  await once(server, "listening").catch((error) => {
    throw new Problem("unavailable", `the socket ${path} cannot be made: ${messageOf(error)}. Choose another path.`);
  });
  chmodSync(path, 0o600);
  return { url: `http+unix://${encodeURIComponent(path)}`, servers: [server] };
}

async function removeStale(path: string): Promise<void> {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return;
  if (!found.isSocket()) throw new Problem("invalid", `${path} exists and is not a socket. Choose another path.`);
  const probe = connect(path);
  const stale = await once(probe, "connect").then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === "ECONNREFUSED",
  );
  probe.destroy();
  if (!stale)
    throw new Problem("unavailable", `the socket ${path} is in use. Stop its server, or choose another path.`);
  rmSync(path);
}
