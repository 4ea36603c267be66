import { createHash, timingSafeEqual } from "node:crypto";
import type { Installation } from "../../actions/context.ts";
import { teamsHere } from "../../actions/team-of.ts";
import { allTeams, settingsOf } from "../../board/records.ts";
import type { Team } from "../../model/team.ts";
import { isPrivateSocket } from "./socket.ts";

/** An installation that has proved who it is. */
export interface Caller {
  scheme: "uds" | "bridge";
  /** The teams that it may write to, the default first, each with the names that its `peers` have for the caller. */
  teams: { team: Team; peers: string[] }[];
}

/** A token opens the teams that list it. With none, only a socket that no other user can open is proof. */
export async function identify(
  { store, env, cwd }: Installation,
  headers: Headers,
  socket?: string,
): Promise<Caller | null> {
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
  // A proxy that may open the socket speaks for anyone.
  if (headers.has("forwarded") || headers.has("x-forwarded-for")) return false;
  return socket !== undefined && isPrivateSocket(socket).catch(() => false);
}

function isSame(given: string, known = ""): boolean {
  const digest = (token: string): Buffer => createHash("sha256").update(token.trim()).digest();
  return known.trim() !== "" && timingSafeEqual(digest(given), digest(known));
}
