import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { hostName, machineId, processStart } from "../../src/process/identity.ts";
import { markOf, marksVariable, unmarked } from "../../src/process/marks.ts";
import { endChildrenOf, guardChildren, startDetached } from "../../src/process/orphans.ts";
import { run } from "../../src/process/run.ts";
import { scratch } from "../support/repo.ts";
import { escaper, gone, place } from "./support.ts";

const leaveOne = async (env = place.env) => Number((await run(escaper(), { ...place, env })).output);

test("a killed, bundled runner leaves no descendant and no temporary folder, and a detached child goes on", async () => {
  const folder = scratch();
  const contents = `
    import { once } from "node:events";
    import { mkdtempSync, writeSync } from "node:fs";
    import { startChild } from "./child.ts";
    import { tempPrefix } from "./marks.ts";
    import { guardChildren, startDetached } from "./orphans.ts";
    import { run } from "./run.ts";
    const place = ${JSON.stringify(place)};
    await guardChildren("${randomUUID()}");
    const escaped = Number((await run(${JSON.stringify(escaper())}, place)).output);
    const stubborn = startChild(["sh", "-c", "trap '' TERM; env -i sleep 300 & echo $!; wait"], place);
    const bare = Number(await once(stubborn.stdout, "data"));
    const hidden = startChild(["env", "-i", "sh", "-c", "echo; sleep 300"], place);
    await once(hidden.stdout, "data");
    const detached = startDetached(["sleep", "300"], { ...place, logFile: "${folder}/log" });
    const temp = mkdtempSync(tempPrefix);
    writeSync(1, JSON.stringify({ ours: [escaped, stubborn.pid, bare, hidden.pid], detached, temp }));
    process.kill(process.pid, "SIGKILL");`;
  const outfile = join(folder, "runner.mjs");
  const stdin = { contents, resolveDir: join(import.meta.dirname, "../../src/process") };
  buildSync({ stdin, outfile, bundle: true, minify: true, platform: "node", format: "esm" });

  const { ours, detached, temp } = JSON.parse(await text(spawn(process.execPath, [outfile]).stdout));
  onTestFinished(() => void process.kill(detached));
  expect(ours.filter((pid) => pid > 0)).toHaveLength(4);
  await Promise.all(ours.map(gone));
  await expect.poll(() => existsSync(temp), { timeout: 20_000 }).toBe(false);
  expect(processStart(detached)).not.toBeNull();
});

test("a runner that ends spares the children of another in the same process, and unmarked ones", async () => {
  const releaseFirst = await guardChildren(randomUUID());
  const first = await leaveOne();
  const releaseSecond = await guardChildren(randomUUID());
  const second = await leaveOne();
  const nobodys = await leaveOne(unmarked(place.env));
  onTestFinished(() => void process.kill(nobodys));

  await releaseFirst();
  expect([first, second].map(processStart)).toEqual([null, expect.any(String)]);
  await releaseSecond();
  expect([second, nobodys].map(processStart)).toEqual([null, expect.any(String)]);
});

test("a later runner ends what a dead one left, and nothing else", async () => {
  const [dead, other] = [randomUUID(), randomUUID()];
  const left = await leaveOne({ ...place.env, [marksVariable]: markOf(dead) });
  const others = await leaveOne({ ...place.env, [marksVariable]: markOf(other), NOTE: markOf(dead) });
  onTestFinished(() => endChildrenOf(other));
  await endChildrenOf(dead);
  expect([left, others].map(processStart)).toEqual([null, expect.any(String)]);
});

test("a detached program writes to its log, and a missing one is a problem", async () => {
  const options = { ...place, logFile: join(scratch(), "logs", "runner.log") };
  await gone(startDetached(["sh", "-c", "echo out; echo err >&2"], options));
  expect(readFileSync(options.logFile, "utf8")).toBe("out\nerr\n");
  expect(() => startDetached(["no-such-program"], options)).toThrow("cannot run no-such-program");
});

test("a process keeps its start, and a machine's id depends on the home", () => {
  expect(processStart(process.pid)).toBe(processStart(process.pid));
  expect(processStart(process.pid)).not.toBe(processStart(1));
  const home = scratch();
  expect(machineId(home)).toBe(machineId(`${home}/.`));
  expect(machineId(home)).not.toBe(machineId(scratch()));
});

test("a machine stays the same when its host name changes, and takes no name from another's home", () => {
  const home = scratch();
  expect(hostName(home, "laptop.home")).toBe("laptop.home");
  expect(hostName(home, "dhcp-17.office")).toBe("laptop.home");
  const before = machineId(home);

  writeFileSync(join(home, "host"), "another machine\nlaptop.home\n");
  expect(hostName(home, "server")).toBe("server");
  expect(machineId(home)).not.toBe(before);
});
