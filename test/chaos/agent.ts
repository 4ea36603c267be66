// An ACP program that does the tasks of `arena.ts`. It is started hundreds of times, so it loads no library.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const { CHAOS = "", TEAMWRIGHT_MEMBER, RACER } = process.env;
let server: { url: string; headers: { name: string; value: string }[] };
let sessionId = "";
const cancelled = Promise.withResolvers<void>();
let held: { id: string; orders: string } | undefined;

const journal = (name: string, line: string) => appendFileSync(join(CHAOS, name), `${line}\n`);
const read = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

function spring(moment: string) {
  const script = join(import.meta.dirname, "bin", "spring.sh");
  execFileSync("sh", ["-c", '. "$0"; spring "$1"', script, moment], { stdio: "ignore" });
}

/** A kill leaves the old content or the new. */
function writeWhole(path: string, text: string) {
  writeFileSync(".git/draft", text);
  renameSync(".git/draft", path);
}

function hear(text: string) {
  for (const [letter] of text.matchAll(/letter:[\w-]+/g)) journal("heard", letter);
}

async function send(message: object) {
  if (!process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)) await once(process.stdout, "drain");
}

/** Whether the tool did as it was asked. */
async function use(name: string, input: object) {
  const response = await fetch(server.url, {
    method: "POST",
    headers: {
      ...Object.fromEntries(server.headers.map(({ name, value }) => [name, value])),
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } }),
  });
  const answer = await response.text();
  hear(answer);
  return answer.includes('"isError":false');
}

/** Does only what an earlier attempt has not done. The mark in its file tells which attempt's work has landed. */
async function work(id: string, orders: string) {
  const [shared, reader, megabytes] = ["Share", "Tell", "Print"].map(
    (word) => new RegExp(`^${word} (\\S+)$`, "m").exec(orders)?.[1],
  );
  if (orders.includes(`${id}.broken`)) rmSync(`${id}.broken`, { force: true });
  if (!read(`done/${id}`)) {
    if (/^Break the check$/m.test(orders)) writeFileSync(`${id}.broken`, "");
    const mark = [id, randomUUID(), ...(RACER ? [RACER] : [])].join(" ");
    writeWhole(`done/${id}`, `${mark}\n`);
    journal("written", mark);
  }
  if (shared) {
    const merged = read(shared).replace(/^[<=>]{7}.*\n/gm, "");
    writeWhole(shared, merged.split("\n").includes(id) ? merged : `${merged}${id}\n`);
  }
  if (reader && reader !== TEAMWRIGHT_MEMBER) {
    const letter = `letter:${randomUUID()}`;
    if (await use("send_message", { to: reader, text: letter })) journal("sent", letter);
  }
  const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${"x".repeat(9_999)}\n` } };
  for (let n = 0; n < 100 * Number(megabytes ?? 0); n++) {
    await send({ method: "session/update", params: { sessionId, update } });
    // One endless reply would be cut, so a tool call starts a new one after each half megabyte.
    const call = { sessionUpdate: "tool_call", toolCallId: `call-${n}`, title: `Step ${n}`, status: "completed" };
    if (n % 50 === 49) await send({ method: "session/update", params: { sessionId, update: call } });
  }
  spring(`agent ${id} at work`);
}

async function takeTurn(text: string) {
  hear(text);
  const id = /<task id="([^"]*)"/.exec(text)?.[1];
  if (id) held = { id, orders: text };
  if (!held) return;
  // A follow-up only carries mail that its task ended without reading.
  if (!held.id.includes("follow-up")) await work(held.id, held.orders);
  // While a test keeps this file there, the agent does not submit.
  if (existsSync(join(CHAOS, "wait-for-cancel"))) return cancelled.promise;
  if (!(await use("task_submit", { summary: "Done." }))) return;
  spring(`agent ${held.id} has submitted`);
  held = undefined;
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "session/cancel") cancelled.resolve();
  if (id === undefined) return;
  let result = {};
  if (method === "initialize") {
    result = { protocolVersion: 1, agentCapabilities: { loadSession: true, mcpCapabilities: { http: true } } };
  } else if (method === "session/prompt") {
    await takeTurn(params.prompt.map(({ text }) => text).join("\n"));
    result = { stopReason: existsSync(join(CHAOS, "wait-for-cancel")) ? "cancelled" : "end_turn" };
  } else {
    [server] = params.mcpServers;
    sessionId = params.sessionId ?? randomUUID();
    result = { sessionId };
  }
  await send({ id, result });
});
