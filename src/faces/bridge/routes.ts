import { createHash, timingSafeEqual } from "node:crypto";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import type * as z from "zod";
import type { Installation } from "../../actions/context.ts";
import { teamsHere } from "../../actions/team-of.ts";
import type { Teamwright } from "../../app.ts";
import { acceptMail, recordReceipt, sentMail } from "../../board/mail/bridge.ts";
import { parseAddress } from "../../board/mail/bridge-address.ts";
import { allTeams, getTeam, settingsOf } from "../../board/records.ts";
import { isProblem, Problem } from "../../model/errors.ts";
import { nameKey, suggest, validName } from "../../model/names.ts";
import type { Team } from "../../model/team.ts";
import type { Store } from "../../store/store.ts";
import { failure } from "../http/failure.ts";
import {
  BODY_BYTES,
  deliveryOf,
  isPrivateSocket,
  mailSchema,
  receiptSchema,
  type WireMail,
  type WireReceipt,
} from "./wire.ts";

type Routes = { Variables: { caller: Caller } };

/**
 * All that another installation can do here: hand in mail, and say what became of ours. `socket` is the path on which
 * the server listens, if it listens on no port.
 */
export function peerRoutes({ installation }: Teamwright, socket?: string): Hono<Routes> {
  const { store } = installation;
  return new Hono<Routes>()
    .use(async (c, next) => {
      const caller = await identify(installation, c.req.raw.headers, socket);
      if (!caller) return failure("unauthorized", "no team here has a peer with this token.");
      c.set("caller", caller);
      return next();
    })
    .use(
      bodyLimit({
        maxSize: BODY_BYTES,
        onError: () => failure("too-large", `the request has more than ${BODY_BYTES} bytes.`),
      }),
    )
    .post("/mail", async (c) => c.json(await takeMail(store, c.var.caller, await read(c, mailSchema))))
    .post("/receipt", async (c) => c.json(await takeReceipt(store, c.var.caller, await read(c, receiptSchema))))
    .onError((error) =>
      // A peer must not learn the board's address, or what is wrong with it.
      isProblem(error) && error.code !== "unavailable"
        ? failure(error.code, error.message)
        : failure("unavailable", "the board cannot take mail now."),
    );
}

async function read<T>(c: Context<Routes>, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => undefined));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Problem("invalid", `${issue?.path.join(".") || "the body"}: ${issue?.message}`);
}

async function takeMail(store: Store, { scheme, teams }: Caller, mail: WireMail): Promise<WireReceipt> {
  const wanted = mail.to.team;
  const found = wanted === null ? teams[0] : teams.find(({ team }) => nameKey(team.name) === nameKey(wanted));
  if (!found) {
    const names = teams.map(({ team }) => team.name);
    throw new Problem(
      "unknown",
      wanted ? `there is no team "${wanted}".${suggest(wanted, names)}` : "there is no team.",
    );
  }
  const place = scheme === "uds" ? mail.socket : found.peers[0];
  if (place === undefined) throw new Problem("invalid", "socket: mail by a socket must say where replies go.");
  const from = { scheme, place, name: validName("sender", mail.from.name), team: validName("team", mail.from.team) };
  const { name } = found.team;
  const { status, reason } = await store.write(name, async (tx) =>
    acceptMail(tx, await getTeam(tx, name), { ...mail, from, to: mail.to.name }),
  );
  if (status === "undeliverable") return { key: mail.key, status, reason };
  return { key: mail.key, status: status === "handled" ? status : "delivered", reason: null };
}

async function takeReceipt(store: Store, caller: Caller, receipt: WireReceipt): Promise<WireReceipt> {
  const message = await store.read((reader) => sentMail(reader, receipt.key));
  const { scheme, place } = parseAddress(message?.to ?? "");
  const own = caller.teams.find(({ team }) => team.name === message?.team);
  if (!own || scheme !== caller.scheme || (scheme === "bridge" && !own.peers.includes(place))) {
    throw new Problem("unknown", "no such message was sent to you.");
  }
  await store.write(own.team.name, (tx) => recordReceipt(tx, receipt.key, deliveryOf(receipt)));
  return receipt;
}

/** An installation that has proved who it is. */
interface Caller {
  scheme: "uds" | "bridge";
  /** The teams that it may write to, the default first, each with the names that its `peers` have for the caller. */
  teams: { team: Team; peers: string[] }[];
}

/** A caller with a token may write to the teams that list it. One without must come through a private socket. */
async function identify({ store, env, cwd }: Installation, headers: Headers, socket?: string): Promise<Caller | null> {
  const token = /^Bearer +(.+)/i.exec(headers.get("authorization") ?? "")?.[1];
  if (token === undefined && !(await cameByPrivateSocket(headers, socket))) return null;
  return store.read(async (reader): Promise<Caller | null> => {
    const all = await allTeams(reader);
    const here = new Set((await teamsHere(reader, cwd)).map(({ name }) => name));
    all.sort((a, b) => Number(here.has(b.name)) - Number(here.has(a.name)));
    if (token === undefined) return { scheme: "uds", teams: all.map((team) => ({ team, peers: [] })) };
    const teams: Caller["teams"] = [];
    for (const team of all) {
      const listed = Object.entries((await settingsOf(reader, team)).peers);
      const peers = listed.filter(([, { tokenEnv }]) => isSame(token, env[tokenEnv])).map(([name]) => name);
      if (peers.length > 0) teams.push({ team, peers });
    }
    return teams.length > 0 ? { scheme: "bridge", teams } : null;
  });
}

async function cameByPrivateSocket(headers: Headers, socket?: string): Promise<boolean> {
  // The request came through a proxy that can open the socket, so it could be from anyone.
  if (headers.has("forwarded") || headers.has("x-forwarded-for")) return false;
  return socket !== undefined && isPrivateSocket(socket).catch(() => false);
}

function isSame(given: string, known = ""): boolean {
  const digest = (token: string): Buffer => createHash("sha256").update(token.trim()).digest();
  return known.trim() !== "" && timingSafeEqual(digest(given), digest(known));
}
