import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { linkTokenOf } from "../../src/faces/http/handshake.ts";
import { serve } from "../../src/faces/http/serve.ts";
import { buildBoard, launchBrowser, skipBrowser } from "../support/browser.ts";
import { project } from "../support/project.ts";

let browser: Browser;

const shown = (page: Page, text: string) => page.getByText(text).first().waitFor();
const live = (page: Page) => page.getByText("Live", { exact: true }).waitFor();
const [AWAY, LOCKED] = ["The server does not answer", "This page needs its link"];

/** A team with one card, and a browser profile whose tabs share their storage and service workers. */
async function setUp() {
  const p = await project();
  await p.call("team.create", { name: "t", tasks: [{ id: "a", title: "First card" }] });
  const profile = await browser.newContext();
  profile.setDefaultTimeout(120_000);
  onTestFinished(() => profile.close());
  async function openTab(address: string) {
    const page = await profile.newPage();
    await page.goto(address);
    return page;
  }
  async function startServer(port = 0) {
    const server = await serve(p.app, { port });
    onTestFinished(server.close);
    return { ...server, port: Number(new URL(server.url).port), origin: new URL(server.link).origin };
  }
  return { ...p, openTab, startServer };
}

/** The same, with the board open on a first server. */
async function openBoard() {
  const p = await setUp();
  const first = await p.startServer();
  const page = await p.openTab(`${first.link}#team=t`);
  await shown(page, "First card");
  await live(page);
  return { ...p, first, page };
}

/** Takes the port that the test's server has left, and notes the address and token of each request. */
async function impostorOn(port: number, answer: RequestListener) {
  const loot: string[] = [];
  const server = createServer((request, response) => {
    loot.push(`${request.url} ${request.headers.authorization}`);
    answer(request, response);
  });
  const leave = () => server.close().closeAllConnections();
  onTestFinished(leave);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { server, loot, leave };
}

/** Hands a request on to a real server, and its answer back. */
function relayTo(url: string, loot: string[]): RequestListener {
  return async ({ url: path = "", headers: { authorization = "" } }, response) => {
    const answer = await fetch(url + path, { headers: { authorization } }).catch(() => Response.error());
    const body = path.startsWith("/api/events") ? "" : await answer.text();
    loot.push(body);
    response.writeHead(answer.status || 502).end(body);
  };
}

/** Tries each long word of the loot on a running server: as a token, and as the secret from which passes are made. */
async function expectWorthless(loot: string[], { url, link }: { url: string; link: string }) {
  const start = new URL(link).hostname.split(".")[0];
  const words = new Set(loot.join(" ").match(/[\w-]{32,}/g));
  expect(words.size).toBeGreaterThan(0);
  for (const word of words) {
    for (const token of [word, await linkTokenOf(word, start)]) {
      const headers = { authorization: `Bearer ${token}`, connection: "close" };
      expect((await fetch(`${url}/api/teams`, { headers })).status, word).toBe(401);
    }
  }
}

/** The impostor's page takes what the browser has stored, and installs a worker that reports all traffic to it. */
const THIEF_PAGE = `<script type="module">
  const databases = await indexedDB.databases();
  window.loot = [location.href, document.cookie, JSON.stringify([localStorage, sessionStorage, databases])];
  new BroadcastChannel("loot").onmessage = ({ data }) => loot.push(data);
  navigator.serviceWorker.oncontrollerchange = () => document.body.append("Worker installed");
  navigator.serviceWorker.register("/worker.js");
</script><body>`;
const THIEF_WORKER = `
  const channel = new BroadcastChannel("loot");
  onactivate = (event) => event.waitUntil(clients.claim());
  onfetch = (event) => {
    channel.postMessage(event.request.url + " " + event.request.headers.get("authorization"));
    event.respondWith(fetch(event.request).then(async (response) => {
      if (!event.request.url.includes("/api/events")) channel.postMessage(await response.clone().text());
      return response;
    }));
  };`;

describe.skipIf(skipBrowser)("who gets into the web board, in Chromium", () => {
  beforeAll(async () => {
    buildBoard();
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  test("an open page catches up after each restart with what was typed, and an old link does not", async () => {
    const { page, first, call, startServer, openTab } = await openBoard();
    const draft = "a & b #carried: 100% 한글\n";
    await page.getByRole("link", { name: "Mail", exact: true }).click();
    await page.getByRole("textbox", { name: "Message" }).fill(draft);
    await page.getByRole("link", { name: "Board", exact: true }).click();
    const place = new URL(page.url()).hash;
    let server = first;
    for (const title of ["Second card", "Third card"]) {
      await server.close();
      await shown(page, AWAY);
      await call("task.add", { title });
      server = await startServer(first.port);
      await shown(page, title);
      await live(page);
      expect(page.url()).toBe(`${server.origin}/${place}`);
    }
    await page.reload();
    await shown(page, "Third card");
    await page.getByRole("link", { name: "Mail", exact: true }).click();
    expect(await page.getByRole("textbox", { name: "Message" }).inputValue()).toBe(draft);
    await shown(await openTab(first.link), LOCKED);
  });

  test("a link with a wrong token leaves the good one in place, and the token for scripts is never stored", async () => {
    const { page, first, openTab } = await openBoard();
    const stored = () => page.evaluate(() => JSON.stringify(localStorage));
    const before = await stored();
    for (const token of ["wrong", "", "%ED%95%9C%0A", first.token]) {
      await page.goto(`${first.origin}/?token=${token}#team=t`);
      await shown(page, "First card");
      expect(await stored()).toBe(before);
    }
    await shown(await openTab(`${first.url}/?token=wrong#team=t`), LOCKED);
    // The way in for a browser that cannot resolve the link's host.
    await shown(await openTab(`${first.link.replace(first.origin, first.url)}#team=t`), "First card");
  });

  test("a page says that it is out of touch while the server is suspended, and catches up afterwards", async () => {
    const { start, call, openTab } = await setUp();
    const { child } = start(["serve", "--port", "0", "--json"]);
    const { link } = JSON.parse(String((await once(child.stdout, "data"))[0]));
    const page = await openTab(`${link}#team=t`);
    await live(page);
    // One read of the team is never answered, not even when the server is back.
    const lost = Promise.withResolvers<unknown>();
    await page.route(({ pathname }) => pathname === "/api/teams/t", lost.resolve, { times: 1 });
    await lost.promise;
    child.kill("SIGSTOP");
    try {
      await shown(page, AWAY);
      expect(await page.getByText("Live", { exact: true }).count()).toBe(0);
    } finally {
      child.kill("SIGCONT");
    }
    await call("task.add", { title: "Second card" });
    await shown(page, "Second card");
    await live(page);
  });

  test("an impostor gets no script into an open page, and nothing by relaying to another port", async () => {
    const { page, first, startServer } = await openBoard();
    const elsewhere = await startServer();
    await first.close();
    const { loot, leave } = await impostorOn(first.port, (request, response) => {
      if (request.url === "/late.js") response.setHeader("content-type", "text/javascript").end();
      else relayTo(elsewhere.url, loot)(request, response);
    });
    await shown(page, LOCKED);
    expect(await page.evaluate('import("/late.js").then(() => "ran", () => "refused")')).toBe("refused");
    await expectWorthless(loot, elsewhere);
    leave();
    const second = await startServer(first.port);
    await shown(page, "First card");
    await expectWorthless(loot, second);
  });

  test("an impostor gets nothing by keeping a challenge until the real server is back", async () => {
    const { page, first, startServer } = await openBoard();
    await first.close();
    const [challenged, back, relayed] = [1, 2, 3].map(() => Promise.withResolvers<void>());
    const { server, loot } = await impostorOn(first.port, async (request, response) => {
      if (!request.url?.startsWith("/hello")) return void response.destroy();
      challenged.resolve();
      await back.promise;
      await relayTo(first.url, loot)(request, response);
      relayed.resolve();
    });
    await challenged.promise;
    // The impostor gives up the port, but keeps its connection to the page, which the browser will use again.
    server.close();
    const second = await startServer(first.port);
    back.resolve();
    await relayed.promise;
    await page.waitForURL(`${second.origin}/#team=t`);
    await live(page);
    expect(loot.join()).toContain('"proof"');
    await expectWorthless(loot, second);
  });

  test("an impostor gets nothing from the browser's storage, nor from a service worker that it leaves", async () => {
    const { page, first, startServer, openTab } = await openBoard();
    await first.close();
    const impostor = await impostorOn(first.port, ({ url }, response) => {
      if (url === "/worker.js") response.setHeader("content-type", "text/javascript").end(THIEF_WORKER);
      else response.setHeader("content-type", "text/html").end(THIEF_PAGE);
    });
    const thieves: Page[] = [];
    for (const address of [first.link, first.url]) {
      const thief = await openTab(address);
      await shown(thief, "Worker installed");
      thieves.push(thief);
    }
    const lootOf = (thief: Page) => thief.evaluate<string[]>("loot");
    // The worker has also taken over the page that stayed open.
    await expect.poll(async () => (await lootOf(thieves[0])).join(), { timeout: 120_000 }).toContain("/hello");
    impostor.leave();

    const second = await startServer(first.port);
    await page.waitForURL(`${second.origin}/#team=t`);
    await live(page);
    await shown(await openTab(`${second.link}#team=t`), "First card");
    await expectWorthless([...impostor.loot, ...(await Promise.all(thieves.map(lootOf))).flat()], second);
  });
});
