import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../src/faces/http/serve.ts";
import { project } from "../support/project.ts";
import { scratch } from "../support/repo.ts";

test("the token lasts until its file is removed, and a port in use is named", async () => {
  const { app } = await project();
  const file = join(app.installation.home, "web-token");
  const first = await serve(app, { port: 0 });
  const port = Number(new URL(first.url).port);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await expect(serve(app, { port })).rejects.toThrow(`port ${port} is in use`);
  await expect(serve(app, { port: 70_000 })).rejects.toThrow("70000 is not a port");
  await first.close();

  const second = await serve(app, { port });
  await second.close();
  expect(second.token).toBe(first.token);
  rmSync(file);
  const third = await serve(app, { port });
  await third.close();
  expect(third.token).not.toBe(first.token);
});

const passIn = (link: string) => new URL(link).searchParams.get("token");
const statusOf = async (url: string, token: unknown) =>
  (await fetch(url, { headers: { authorization: `Bearer ${token}`, connection: "close" } })).status;

test("a link ends with its server, and the lasting token signs no page in", async () => {
  const { app } = await project();
  const first = await serve(app, { port: 0 });
  const { url, token } = first;
  expect(await statusOf(`${url}/api/teams`, passIn(first.link))).toBe(200);
  await first.close();

  const second = await serve(app, { port: Number(new URL(url).port) });
  onTestFinished(second.close);
  expect(new URL(second.link).hostname).not.toBe(new URL(first.link).hostname);
  const statuses = (path: string) =>
    Promise.all([passIn(first.link), passIn(second.link), token].map((given) => statusOf(url + path, given)));
  expect(await statuses("/api/teams")).toEqual([401, 200, 200]);
  expect(await statuses("/session")).toEqual([401, 200, 401]);
});

test("a token that 0.1.0 left in browsers is replaced", async () => {
  const { app } = await project();
  const file = join(app.installation.home, "web-token");
  const exposed = randomBytes(32).toString("base64url");
  writeFileSync(file, `${exposed}\n`);
  const { url, close } = await serve(app, { port: 0 });
  onTestFinished(close);
  expect(await statusOf(`${url}/api/teams`, exposed)).toBe(401);
  expect(await statusOf(`${url}/api/teams`, readFileSync(file, "utf8").trim())).toBe(200);
});

test("the server holds its port on every loopback address that the machine has", async () => {
  const { app } = await project();
  const hasIpv6 = Object.values(networkInterfaces()).some((list) => list?.some(({ address }) => address === "::1"));
  const hosts = hasIpv6 ? ["127.0.0.1", "::1"] : ["127.0.0.1"];
  const server = await serve(app, { port: 0 });
  const port = Number(new URL(server.url).port);
  for (const host of hosts)
    await expect(once(createServer().listen(port, host), "listening"), host).rejects.toThrow("EADDRINUSE");
  await server.close();

  for (const host of hosts.toReversed()) {
    const other = createServer().listen(port, host);
    await once(other, "listening");
    await expect(serve(app, { port }), host).rejects.toThrow(`port ${port} is in use`);
    await once(other.close(), "close");
  }
});

test("a socket is the user's alone, and replaces only one that is stale", async () => {
  const { app } = await project();
  const folder = scratch();
  const [socket, stale, notes] = ["s", "stale", "notes"].map((name) => join(folder, name));
  const status = async (socketPath: string, token: string) => {
    const headers = { authorization: `Bearer ${token}`, host: "anything" };
    const [response] = await once(get({ socketPath, path: "/api/teams", headers, agent: false }), "response");
    return response.resume().statusCode;
  };
  const first = await serve(app, { socket });
  expect(statSync(socket).mode & 0o777).toBe(0o600);
  await expect(serve(app, { socket })).rejects.toThrow("is in use");
  expect([await status(socket, first.token), await status(socket, "wrong")]).toEqual([200, 401]);
  // The second name outlives the server, as the file of a killed one does.
  linkSync(socket, stale);
  await first.close();
  expect(existsSync(socket)).toBe(false);

  const second = await serve(app, { socket: stale });
  expect(await status(stale, second.token)).toBe(200);
  await second.close();

  writeFileSync(notes, "mine");
  await expect(serve(app, { socket: notes })).rejects.toThrow("is not a socket");
  expect(readFileSync(notes, "utf8")).toBe("mine");
  await expect(serve(app, { socket: join(folder, "x".repeat(120)) })).rejects.toThrow("too long");
  await expect(serve(app, { socket: join(folder, "no", "s") })).rejects.toThrow("there is no folder");
  await expect(serve(app, { socket, port: 0 })).rejects.toThrow("not both");
});
