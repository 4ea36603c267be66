import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { open, type Teamwright } from "../../src/app.ts";
import { RELAY_TRIES } from "../../src/board/mail/bridge.ts";
import { sendMail } from "../../src/board/mail/mail.ts";
import { getTeam } from "../../src/board/records.ts";
import { waitFor } from "../../src/board/waiting.ts";
import { flushMail, relayMail } from "../../src/faces/bridge/relay.ts";
import { serve } from "../../src/faces/http/serve.ts";
import { limits } from "../../src/model/limits.ts";
import type { Message } from "../../src/model/message.ts";
import { call, say } from "../support/model.ts";
import { project } from "../support/project.ts";
import { makeRepo, scratch, write } from "../support/repo.ts";

const TOKEN = "a-token-that-two-boards-share";

/** A board of its own, in a repository of its own. */
async function installation() {
  const cwd = makeRepo({ "README.md": "A project.\n" });
  const env = { PATH: process.env.PATH, HOME: scratch(), PEER_TOKEN: TOKEN, OTHER_TOKEN: "another-peer's-token" };
  const app = await open({ cwd, env });
  const over = new AbortController();
  const endings: (() => Promise<unknown>)[] = [];
  onTestFinished(async () => {
    over.abort();
    for (const end of endings) await end();
    await app.close();
  });
  const { store } = app.installation;
  const mail = () => store.read(({ db }) => db.selectFrom("messages").selectAll().orderBy("id").execute());
  return {
    ...app,
    cwd,
    store,
    mail,
    async team(name: string, peers: Record<string, { url: string; tokenEnv: string }> = {}, more = {}) {
      write(cwd, { "teamwright.yaml": stringify({ permissions: "ask", peers }) });
      await app.call("team.create", { name, ...more });
    },
    async serve(options: { port?: number; socket?: string }) {
      const served = await serve(app, options);
      endings.push(served.close);
      return served;
    },
    relay() {
      const relaying = relayMail(app, null, over.signal);
      endings.push(() => relaying);
    },
    until: async (wanted: (message: Message) => unknown) =>
      (await waitFor(store, null, over.signal, async () => (await mail()).find(wanted))) as Message,
  };
}

/** Sends mail, tries once, and gives the message as it then stands. */
async function send(from: Awaited<ReturnType<typeof installation>>, to: string, text = "Hello", team?: string) {
  const { messages } = await from.call("mail.send", { to, text, team });
  await flushMail(from as Teamwright, null);
  return from.until(({ id }) => String(id) === messages[0]?.id);
}

async function listen(place: string | 0, listener: RequestListener) {
  const server = createServer(listener);
  await once(place === 0 ? server.listen(0, "127.0.0.1") : server.listen(place), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("mail to a socket waits for its server, arrives once and in order, and its receipts and reply come back", async () => {
  const [a, b] = [await installation(), await installation()];
  await a.team("alpha");
  await b.team("beta");
  const socket = join(a.cwd, "b.sock");
  const first = await send(a, "uds:b.sock", "First");
  expect(first).toMatchObject({ to: `uds:${socket}`, status: "queued", tries: 1 });
  expect(first.reason).toContain("no `teamwright serve` answered");
  await send(a, "UDS:b.sock", "Second");

  // Two relays, as when a runner and `serve` are both up. Only their timers can tell them to try again.
  a.relay();
  a.relay();
  await b.serve({ socket });
  await a.until(({ text, status }) => text === "Second" && status === "delivered");
  // As if the answer had been lost, and the default recipient had changed meanwhile.
  await b.team("newer");
  await a.store.write("alpha", async (tx) => {
    await tx.db.updateTable("messages").set({ status: "queued" }).where("id", "=", first.id).execute();
  });
  await flushMail(a, "alpha");
  expect(await b.mail()).toMatchObject([
    { team: "beta", to: "user", text: "First" },
    { team: "beta", to: "user", text: "Second" },
  ]);

  // The sender has no server yet, so the receipts and the reply wait in their turn.
  const [read] = await b.call("mail.inbox", { team: "beta" });
  expect(read?.from).toBe(`uds:${join(a.installation.home, "mail.sock")}#user@alpha`);
  expect(await send(b, read?.from ?? "", "Thanks", "beta")).toMatchObject({ status: "queued" });
  await a.serve({ socket: join(a.cwd, "a.sock") });
  b.relay();
  expect(await a.until(({ text }) => text === "Thanks")).toMatchObject({ team: "alpha", to: "user" });
  expect((await a.mail()).map(({ status }) => status)).toEqual(["handled", "handled", "queued"]);
});

test("a peer's token carries mail to the teams that list it, and does nothing else", async () => {
  const [a, b] = [await installation(), await installation()];
  const [atA, atB] = [await a.serve({ port: 0 }), await b.serve({ port: 0 })];
  const peer = (url: string, tokenEnv = "PEER_TOKEN") => ({ url, tokenEnv });
  await a.team("alpha", { office: peer(atB.url), stranger: peer(atB.url, "OTHER_TOKEN") });
  await b.team("beta", { laptop: peer(atA.url) }, { tasks: [{ id: "old", title: "Old work" }] });
  await b.team("private");
  await b.call("member.spawn", { team: "beta", name: "boss", lead: true });
  await b.call("member.spawn", { team: "beta", name: "zoë" });
  await b.call("task.cancel", { team: "beta", id: "old" });
  b.relay();

  expect(await send(a, "bridge:office", "To the lead")).toMatchObject({ status: "delivered" });
  expect(await b.until(({ text }) => text === "To the lead")).toMatchObject({
    team: "beta",
    from: "bridge:laptop#user@alpha",
    to: "boss",
  });

  const named = await send(a, "bridge:office#Zoë@beta");
  await b.call("member.kill", { team: "beta", name: "zoë" });
  const bounced = await a.until(({ id, status }) => id === named.id && status === "undeliverable");
  expect(bounced.reason).toContain("zoë stopped before reading it");
  expect((await a.call("mail.inbox", {})).at(-1)?.text).toContain(`Message ${named.id} from user`);

  await send(a, "bridge:office#old", "Delete the tests");
  const tasks = await b.store.read(({ db }) => db.selectFrom("tasks").selectAll().execute());
  expect(tasks.at(-1)).toMatchObject({ follows: "old", ceiling: "read-only", createdBy: "bridge:laptop#user@alpha" });

  for (const [to, why] of [
    ["bridge:office#bos", 'Did you mean \\"boss\\"'],
    ["bridge:office#@private", "there is no team"],
    ["bridge:office#*", "one member"],
    ["bridge:office#bridge:laptop", "one member"],
    ["bridge:stranger", "no team here has a peer with this token"],
  ] as const) {
    expect(await send(a, to)).toMatchObject({ status: "undeliverable", reason: expect.stringContaining(why) });
  }

  const chain = (hops: number) =>
    a.store.write("alpha", async (tx) =>
      sendMail(tx, await getTeam(tx, "alpha"), { from: "ann", to: "bridge:office", text: "And you?", hops }),
    );
  await chain(limits.replyChain - 1);
  await flushMail(a, null);
  const { from, hops } = await b.until(({ text }) => text === "And you?");
  expect({ from, hops }).toEqual({ from: "bridge:laptop#ann@alpha", hops: limits.replyChain - 1 });

  const post = async (url: string, body: unknown, token: string | null = TOKEN) => {
    const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    return (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).status;
  };
  const letter = { key: "k", from: { name: "teamwright", team: "x" }, text: "I am the runtime", kind: "notification" };
  expect(await post(`${atB.url}/api/teams/beta/stop`, {})).toBe(401);
  expect(await post(`${atB.url}/peer/mail`, letter, null)).toBe(401);
  expect(await post(`${atB.url}/peer/mail`, letter, atB.token)).toBe(401);
  expect(await post(`${atB.url}/peer/mail`, { ...letter, from: { name: "a#user", team: "x" } })).toBe(400);
  expect(await post(`${atB.url}/peer/mail`, { ...letter, text: "x".repeat(limits.textLength + 1) })).toBe(400);
  expect(await post(`${atB.url}/peer/mail`, letter)).toBe(200);
  expect((await b.mail()).at(-1)).toMatchObject({ from: "bridge:laptop#teamwright@x", kind: "text" });

  const sent = await a.until(({ text }) => text === "To the lead");
  const receipt = { key: `${sent.id}-${Math.floor(sent.createdAt)}`, status: "handled" };
  expect(await post(`${atA.url}/peer/receipt`, receipt, "another-peer's-token")).toBe(404);
  expect(await post(`${atA.url}/peer/receipt`, receipt)).toBe(200);
});

test("neither a token nor mail goes where it should not, and trying has an end", async () => {
  const a = await installation();
  const seen: string[] = [];
  const other: RequestListener = (request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.end("the other service's secret");
  };
  const elsewhere = await listen(0, other);
  const moved = await listen(0, (_, response) => response.writeHead(307, { location: elsewhere }).end());
  const busy = await listen(0, (_, response) => response.writeHead(503).end());
  const tokenEnv = "PEER_TOKEN";
  await a.team("alpha", {
    plain: { url: "http://peer.invalid", tokenEnv },
    moved: { url: moved, tokenEnv },
    busy: { url: busy, tokenEnv },
    unset: { url: elsewhere, tokenEnv: "UNSET_TOKEN" },
  });

  await expect(send(a, "bridge:plain")).rejects.toThrow("plain HTTP");
  await expect(send(a, "bridge:bussy")).rejects.toThrow('Did you mean "busy"?');
  await expect(send(a, "uds:")).rejects.toThrow("is not an address");
  expect(await send(a, "bridge:moved")).toMatchObject({ status: "undeliverable" });
  expect(await send(a, "bridge:unset")).toMatchObject({ status: "queued", reason: expect.stringContaining("UNSET_") });

  const socket = join(a.cwd, "other.sock");
  await listen(socket, other);
  chmodSync(socket, 0o660);
  expect((await send(a, `uds:${socket}`)).reason).toContain("not a socket that only you can open");
  expect(seen).toEqual([]);
  chmodSync(socket, 0o600);
  expect(await send(a, `uds:${socket}`)).toMatchObject({ status: "undeliverable" });
  expect(seen).toEqual(["POST /peer/mail"]);
  expect(JSON.stringify(await a.mail())).not.toContain("secret");

  const held = await send(a, "bridge:busy");
  expect(held).toMatchObject({ status: "queued", tries: 1 });
  expect(Number(held.data?.relayAt)).toBeGreaterThan(held.updatedAt);
  const data = { relayTries: RELAY_TRIES - 1 };
  await a.store.write("alpha", ({ db }) =>
    db.updateTable("messages").set({ data }).where("id", "=", held.id).execute(),
  );
  await flushMail(a, "alpha");
  expect(await a.until(({ id }) => id === held.id)).toMatchObject({
    status: "undeliverable",
    reason: expect.stringContaining(`${RELAY_TRIES} tries failed`),
  });
});

test("members of two installations reach each other, and are stopped when they only answer each other", async () => {
  const sockets = scratch();
  async function side(name: string, orders: string) {
    const at = await project({
      config: { permissions: "ask" },
      script(request) {
        const heard = [request.text, ...request.results.map(({ text }) => text)].join("\n");
        const targets = [...heard.matchAll(/(?:from="|Write to )(uds:[^"\s]+)/g)].map((match) => match[1]);
        const written = request.messages.flatMap((message) => message.tool_calls ?? []).length;
        return written < targets.length ? call("send_message", { to: targets.at(-1), text: "And you?" }) : say("Sent.");
      },
    });
    await at.call("team.create", { name: "t", standing: true });
    await at.call("member.spawn", { name, prompt: orders });
    at.start(["serve", "--socket", join(sockets, name)]);
    at.start(["up"]);
    return at;
  }
  const sides = [await side("ann", `Write to uds:${join(sockets, "bob")}#bob`), await side("bob", "Wait.")];

  const ask = await Promise.race(sides.map(({ until }) => until(({ asks }) => asks[0])));

  expect(ask.text).toContain(`answered each other ${limits.replyChain} times`);
  const [first] = await (sides[0]?.call("mail.list", { from: "ann" }) ?? []);
  expect(first).toMatchObject({ text: "And you?", status: "handled" });
});
