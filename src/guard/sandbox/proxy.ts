import { once } from "node:events";
import type { Server as HttpServer } from "node:http";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Env } from "../../process/marks.ts";
import { matchesHost } from "../permissions/matching.ts";

/** The proxy through which a sandbox reaches the network. */
interface NetworkProxy {
  /** The path of its socket, or its port. */
  address: string | number;
  close(): Promise<void>;
}

/** Lets through only what is bound for `hosts`. It listens at `socketPath` or, without one, on a loopback port. */
export async function startProxy(
  socketPath: string | null,
  hosts: string[],
  env: Env,
  onRefused?: (host: string) => void,
): Promise<NetworkProxy> {
  const sockets = new Set<Socket>();
  // Most commands never use the network, and the library's proxy takes memory.
  let proxy: Promise<HttpServer> | undefined;
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
    proxy ??= filteringProxy(hosts, env, onRefused);
    proxy.then(
      (http) => http.emit("connection", socket) && socket.resume(),
      (error) => socket.end(`HTTP/1.1 502 Bad Gateway\r\n\r\nThe sandbox's proxy did not start: ${error}\n`),
    );
  });
  server.listen(socketPath === null ? { host: "127.0.0.1", port: 0 } : { path: socketPath }).unref();
  await once(server, "listening");
  return {
    address: socketPath ?? (server.address() as AddressInfo).port,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

async function filteringProxy(hosts: string[], env: Env, onRefused?: (host: string) => void): Promise<HttpServer> {
  const [{ createHttpProxyServer }, { resolveParentProxy }, { createResolvedAddressGuard }] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
  ]);
  // An allowed name must not lead to this machine or to a cloud's metadata address.
  const addresses = createResolvedAddressGuard({ allowedDomains: hosts });
  return createHttpProxyServer({
    filter(port, host, _socket, _command, explain) {
      if (hosts.some((pattern) => matchesHost(pattern, host, port))) return true;
      onRefused?.(`${host}:${port}`);
      explain?.(`${host}:${port} is not a package registry or one of the team's hosts`);
      return false;
    },
    lookupFor: (port) => addresses.lookupFor(port),
    parentProxy: resolveParentProxy({
      http: env.HTTP_PROXY ?? env.http_proxy,
      https: env.HTTPS_PROXY ?? env.https_proxy,
      noProxy: env.NO_PROXY ?? env.no_proxy,
    }),
  });
}

/** The variables that send a sandboxed program's requests to the proxy at this loopback port. */
export function proxyEnv(port: number, env: Env): Record<string, string> {
  const names = ["http_proxy", "https_proxy", "all_proxy", "grpc_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  const direct = "localhost,127.0.0.1,::1";
  // Java reads none of those variables.
  const java = ["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`);
  return {
    ...Object.fromEntries(names.map((name) => [name, `http://127.0.0.1:${port}`])),
    NO_PROXY: direct,
    no_proxy: direct,
    JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS, ...java].filter(Boolean).join(" "),
  };
}
