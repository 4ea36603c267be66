import { once } from "node:events";
import { realpath } from "node:fs/promises";
import { request as httpRequest, type IncomingMessage, type RequestOptions } from "node:http";
import { request as httpsRequest } from "node:https";
import { urlToHttpOptions } from "node:url";
import type { Installation } from "../../actions/context.ts";
import { type Delivery, foreignKey, type Outgoing, ownKey } from "../../board/mail/bridge.ts";
import { parseAddress, peerOf } from "../../board/mail/bridge-address.ts";
import { getTeam, settingsOf } from "../../board/records.ts";
import { isProblem, messageOf, Problem } from "../../model/errors.ts";
import {
  asQuotation,
  BODY_BYTES,
  deliveryOf,
  isPrivateSocket,
  receiptSchema,
  refusalSchema,
  returnSocket,
  type WireMail,
  type WireReceipt,
} from "./wire.ts";

const ANSWER_MS = 10_000;

/** Posts a message or a receipt once. `retry` says why it did not get through, where a later try may. */
export async function post(
  installation: Installation,
  item: Outgoing,
  signal: AbortSignal,
): Promise<Delivery | { retry: string }> {
  const deadline = AbortSignal.timeout(ANSWER_MS);
  try {
    const options = { ...(await targetOf(installation, item)), signal: AbortSignal.any([signal, deadline]) };
    const { status, body } = await exchange(options, bodyOf(item, installation.home));
    const receipt = receiptSchema.safeParse(body);
    if (status === 200 && receipt.success) return deliveryOf(receipt.data);
    // Only an error in Teamwright's own format is passed on, so that mail cannot be used to read some other service.
    const refusal = refusalSchema.safeParse(body).data?.error.message;
    const reason = refusal ? asQuotation(refusal) : `what answered (HTTP ${status}) is not a \`teamwright serve\``;
    const isTemporary = status >= 500 || status === 408 || status === 429;
    return isTemporary && (refusal || !options.socketPath) ? { retry: reason } : { status: "undeliverable", reason };
  } catch (error) {
    const reason = messageOf(error).replace(/\.$/, "");
    if (isProblem(error)) return error.code === "unavailable" ? { retry: reason } : { status: "undeliverable", reason };
    const { code = reason } = error as NodeJS.ErrnoException;
    if (code.startsWith("HPE_")) return { status: "undeliverable", reason: "what answered does not speak HTTP" };
    return { retry: `no \`teamwright serve\` answered there (${deadline.aborted ? "timed out" : code})` };
  }
}

async function targetOf({ store, env }: Installation, { kind, address, message }: Outgoing): Promise<RequestOptions> {
  const { scheme, place } = parseAddress(address);
  const path = `/peer/${kind}`;
  if (scheme === "uds") {
    const socketPath = await realpath(place);
    if (await isPrivateSocket(socketPath)) return { socketPath, path };
    throw new Problem("refused", `${place} is not a socket that only you can open, as \`serve --socket\` makes one.`);
  }
  const settings = await store.read(async (reader) => settingsOf(reader, await getTeam(reader, message.team)));
  const { url, tokenEnv } = peerOf(settings, place);
  const token = env[tokenEnv]?.trim();
  if (!token) throw new Problem("unavailable", `${tokenEnv}, which holds the token of peer "${place}", is not set.`);
  const base = new URL(url);
  const headers = { authorization: `Bearer ${token}` };
  return { ...urlToHttpOptions(base), path: base.pathname.replace(/\/$/, "") + path, headers };
}

function bodyOf({ kind, address, message }: Outgoing, home: string): WireMail | WireReceipt {
  const { from, team, text, summary, hops, status, reason } = message;
  if (kind === "receipt")
    return { key: foreignKey(message), status: status === "handled" ? status : "undeliverable", reason };
  const to = parseAddress(address);
  return {
    key: ownKey(message),
    from: { name: from, team },
    to: { name: to.name, team: to.team },
    socket: to.scheme === "uds" ? returnSocket(home) : undefined,
    text,
    summary,
    hops,
  };
}

/** The token goes nowhere else: `node:http` follows no redirect, and `agent: false` bypasses any proxy. */
async function exchange(target: RequestOptions, json: unknown): Promise<{ status: number; body: unknown }> {
  const headers = { ...target.headers, "content-type": "application/json" };
  const request = target.protocol === "https:" ? httpsRequest : httpRequest;
  const sent = request({ ...target, method: "POST", headers, agent: false }).end(JSON.stringify(json));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  // From here on, a broken connection shows in the response.
  sent.on("error", () => {});
  const status = response.statusCode ?? 0;
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk;
    if (text.length > BODY_BYTES) return { status, body: null };
  }
  try {
    return { status, body: JSON.parse(text) };
  } catch {
    return { status, body: null };
  }
}
