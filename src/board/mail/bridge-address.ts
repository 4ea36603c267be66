import { resolve } from "node:path";
import { Problem } from "../../model/errors.ts";
import { suggest } from "../../model/names.ts";
import type { Peer, Settings } from "../../model/settings.ts";

/** `uds:PATH` or `bridge:PEER`, with `#name`, `#name@team` or `#@team` after it to name the recipient there. */
export interface RemoteAddress {
  scheme: "uds" | "bridge";
  /** The socket's path, or the peer's name. */
  place: string;
  name: string | null;
  team: string | null;
}

/** Whether an address is on another installation. */
export function isRemote(address: string): boolean {
  return /^(uds|bridge):/i.test(address);
}

export function parseAddress(address: string): RemoteAddress {
  const colon = address.indexOf(":");
  const mark = address.includes("#") ? address.lastIndexOf("#") : address.length;
  const [name, team] = address.slice(mark + 1).split(/@(.*)/s);
  return {
    scheme: address.slice(0, colon).toLowerCase() === "uds" ? "uds" : "bridge",
    place: address.slice(colon + 1, mark),
    name: name || null,
    team: team || null,
  };
}

export function formatAddress({ scheme, place, name, team }: RemoteAddress): string {
  const who = `${name ?? ""}${team === null ? "" : `@${team}`}`;
  return `${scheme}:${place}${who || place.includes("#") ? "#" : ""}${who}`;
}

/** The address as it is stored, with a socket's path taken from `folder`. Refuses one that could never be reached. */
export function checkAddress(settings: Settings, typed: string, folder: string): string {
  const address = parseAddress(typed);
  if (address.place === "" || /\p{Cc}/u.test(typed)) {
    throw new Problem("invalid", `${JSON.stringify(typed)} is not an address. Write uds:PATH or bridge:PEER.`);
  }
  if (address.scheme === "uds") return formatAddress({ ...address, place: resolve(folder, address.place) });
  peerOf(settings, address.place);
  return formatAddress(address);
}

/** The peer of this name. Refuses one whose URL would expose its token. */
export function peerOf({ peers }: Settings, name: string): Peer {
  const peer = Object.hasOwn(peers, name) ? peers[name] : undefined;
  if (!peer) {
    throw new Problem("unknown", `there is no peer "${name}" in teamwright.yaml.${suggest(name, Object.keys(peers))}`);
  }
  const { protocol, hostname } = new URL(peer.url);
  if (protocol === "https:" || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) return peer;
  throw new Problem(
    "refused",
    `peer "${name}" is at ${hostname} over plain HTTP, which would show its token and the mail to the network. ` +
      "Give it an https:// URL, or reach it through a tunnel on loopback.",
  );
}
