import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { open as openFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { open } from "../../src/app.ts";
import { waitFor } from "../../src/board/waiting.ts";
import { selfCommand } from "../../src/process/self.ts";
import { eventsOf } from "../../src/views/events.ts";
import { startPostgres } from "../support/postgres.ts";
import { git } from "../support/repo.ts";
import { HUB, startHub, startMachine } from "./network.ts";

// A bad night for three machines. It runs in namespaces of its own, and writes down what happened for the test to judge.

const [folder = "", count = ""] = process.argv.slice(2);
const total = Number(count);
const LANES = 20;

/** Each task needs the landed file of the one before it in its lane. A file `hold` makes one task hang half done. */
const tasks = Array.from({ length: total }, (_, n) => {
  const after = n < LANES ? [] : [`t${n - LANES}`];
  const hold = `if rm ~/hold 2>/dev/null; then echo stale > t${n}; exec 3>~/held; echo t${n} >&3; exec sleep 1d; fi`;
  const run = [hold, `${after.map((id) => `test -s ${id} && `).join("")}hostname >> t${n}`].join("; ");
  return { id: `t${n}`, title: `Task ${n}`, after, run };
});

startHub();
process.env.TMPDIR = folder;
const postgres = await startPostgres({ listen: HUB });
const url = await postgres.newDatabase();

const remote = join(folder, "remote.git");
git(folder, "init", "--quiet", "--bare", "--initial-branch=main", remote);
const serving = ["--verbose", "--export-all", "--enable=receive-pack", `--listen=${HUB}`, `--base-path=${folder}`];
const daemon = spawn("git", ["daemon", ...serving], { stdio: ["ignore", "ignore", "pipe"] });
await once(daemon.stderr, "data");
daemon.stderr.resume();

const homeOf = (name: string) => join(folder, name);
const cloneOf = (name: string) => join(folder, name, "clone");
const envOf = (name: string) => ({ HOME: homeOf(name), TEAMWRIGHT_DB: url.replace("127.0.0.1", HUB) });
for (const name of ["first", "doomed", "cutoff"]) {
  mkdirSync(homeOf(name));
  git(folder, "clone", "--quiet", `git://${HUB}/remote.git`, cloneOf(name));
  execFileSync("mkfifo", [join(homeOf(name), "held")]);
  if (name !== "first") continue;
  git(cloneOf(name), "commit", "--quiet", "--allow-empty", "--message=Start");
  git(cloneOf(name), "push", "--quiet", "origin", "HEAD:main");
}

const app = await open({ cwd: cloneOf("first"), env: envOf("first") });
const { store } = app.installation;
const options = { check: "! grep -qs stale t[0-9]*", workers: 2, permissions: "bypass" } as const;
await app.call("team.create", { name: "t", tasks, options });

async function start(name: string, command: string) {
  const argv = [...selfCommand(), command, "--team", "t", "--json"];
  const machine = await startMachine(name, argv, { cwd: cloneOf(name), env: envOf(name) });
  const { child } = machine;
  child.stdout?.resume();
  const said = text(child.stderr as NodeJS.ReadableStream);
  const ended = once(child, "exit").then(async ([code]) => ({ code: code as number | null, stderr: await said }));
  return { ...machine, name, ended };
}

/** Waits for something that cannot happen once one of `needed` has ended. */
function until<T>(awaited: Promise<T>, ...needed: Awaited<ReturnType<typeof start>>[]): Promise<T> {
  const failures = needed.map(async ({ name, ended }) => {
    throw new Error(`${name} ended too soon: ${JSON.stringify(await ended)}`);
  });
  return Promise.race([awaited, ...failures]);
}

const onBoard = (look: () => Promise<boolean>) => waitFor(store, "t", new AbortController().signal, look);
const events = (type: Parameters<typeof eventsOf>[2][number]) => store.read((reader) => eventsOf(reader, "t", [type]));
const landed = (share: number) => onBoard(async () => (await events("task.landed")).length >= share * total);
const attemptsAt = async (id: string) => (await events("attempt.started")).filter(({ task }) => task === id).length;

/** Makes a machine's next task hang. The pipe ends when the task's process does. */
async function hold(name: string) {
  writeFileSync(join(homeOf(name), "hold"), "");
  const pipe = await openFile(join(homeOf(name), "held"));
  const { buffer, bytesRead } = await pipe.read();
  const task = buffer.toString("utf8", 0, bytesRead).trim();
  return { task, attempts: await attemptsAt(task), stopped: pipe.read().then(() => pipe.close()) };
}

// The first to join takes the landing queue.
const doomed = await start("doomed", "worker");
await until(landed(1 / total), doomed);
const first = await start("first", "resume");
const cutoff = await start("cutoff", "worker");

await until(landed(0.15), doomed, first, cutoff);
const lost = await until(hold("doomed"), doomed, first, cutoff);
doomed.kill();
// The machine that is cut off shows that a lease runs out by itself, so this one's is not waited for.
await store.write("t", (tx) =>
  tx.db.updateTable("runners").set({ expiresAt: tx.now }).where("host", "=", "doomed").execute(),
);

await until(
  onBoard(async () => (await attemptsAt(lost.task)) > lost.attempts),
  first,
  cutoff,
);
await until(landed(0.4), first, cutoff);
await postgres.restart("immediate");

await until(landed(0.5), first, cutoff);
const stale = await until(hold("cutoff"), first, cutoff);
cutoff.cut();
await stale.stopped;
const overlapped = (await attemptsAt(stale.task)) > stale.attempts;
await until(
  onBoard(async () => (await attemptsAt(stale.task)) > stale.attempts),
  cutoff,
);
cutoff.reconnect();

const night = {
  first: await first.ended,
  cutoff: await cutoff.ended,
  lostTask: lost.task,
  staleTask: stale.task,
  /** The stale task went to another machine while its command still ran. */
  overlapped,
  status: await app.call("team.status", { team: "t" }),
  report: await app.call("team.report", { team: "t" }),
  lost: await events("runner.lost"),
  joined: await events("runner.joined"),
  kept: await events("work.kept"),
};
export type Night = typeof night;
writeFileSync(join(folder, "night.json"), JSON.stringify(night));
await app.close();
await postgres.stop();
daemon.kill();
process.exit();
