import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf, Problem } from "../../model/errors.ts";

/** Posts JSON to a runner on this machine. With no deadline, since an action may wait. Fails if the runner goes. */
export async function postToRunner(
  url: string,
  token: string,
  body: unknown,
): Promise<{ status: number; body: unknown }> {
  try {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const port = process.env.TEAMWRIGHT_PROXY_PORT;
    const socket = port && (await tunnel(port, new URL(url).host));
    // An agent of its own keeps the token away from any proxy that the user's environment names.
    const way = socket ? { createConnection: () => socket } : { agent: false };
    const sent = request(url, { method: "POST", headers, ...way }).end(JSON.stringify(body));
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    return { status: response.statusCode ?? 0, body: await json(response) };
  } catch (error) {
    const message = `the team's runner did not answer at ${url}: ${messageOf(error)}. It may have stopped.`;
    throw new Problem("unavailable", message, { cause: error });
  }
}

/** On Linux the sandbox has a loopback of its own, and only its proxy leads to the machine's. */
async function tunnel(port: string, host: string): Promise<Socket> {
  const asked = request({ host: "127.0.0.1", port, method: "CONNECT", path: host, agent: false }).end();
  const [{ statusCode }, socket] = (await once(asked, "connect")) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the sandbox's proxy answered ${statusCode}`);
}
