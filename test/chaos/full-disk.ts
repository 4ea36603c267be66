// Runs in a mount namespace of its own, where it can give the home and the repository a small disk each.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openArena } from "./arena.ts";
import { audit } from "./audit.ts";

const [folder = "", name = ""] = process.argv.slice(2);
const disk = join(folder, `disk-of-${name}`);
const ballast = join(disk, "ballast");
mkdirSync(disk);
execFileSync("mount", ["-t", "tmpfs", "-o", "size=64m", "tmpfs", disk]);

const arena = await openArena(folder, {
  workers: 1,
  verify: "off",
  notify: 'echo "$TEAMWRIGHT_TEXT" >> "$CHAOS/notified"',
});
const fill = `cat /dev/zero > "${ballast}" || :`;

async function stopsWithReason() {
  const { end, said } = await arena.resume().ended;
  assert.ok(end === 1 || end === 3, `it ended with ${end}:\n${said}`);
  assert.match(said, /disk .*is full.*Free some space/s);
  await arena.noOrphans();
}

try {
  const moments = [
    ["agent", "agent * at work", fill],
    ["command", "command * at work", `${fill}; exit 1`],
    ["command", "check", `${fill}; exit 1`],
    ["agent", "before git * update-ref */tip *", fill],
  ] as const;
  for (const [n, [by, moment, action]] of moments.entries()) {
    await arena.add({ id: `task-${n}`, by });
    arena.set([moment, action]);
    await stopsWithReason();
    if (n === 0) await stopsWithReason();
    rmSync(ballast);
    assert.equal((await arena.app.run("t")).status, "done", moment);
  }

  // A runner in a process that lives on must not pass for alive once it has failed.
  await arena.add({ id: "in-process", by: "agent" });
  arena.set(["agent * at work", fill]);
  await arena.app.run("t").catch((error) => assert.match(error.message, /is full/));
  rmSync(ballast);
  assert.equal((await arena.resume().ended).end, 0);

  // A disk that fills slowly is noticed while the board can still say so.
  await arena.add({ id: "slowly", by: "command" });
  rmSync(join(folder, "notified"), { force: true });
  const nearly = `${fill}; truncate --size=-4M "${ballast}"; until [ -s "$CHAOS/notified" ]; do sleep 0.1; done`;
  await arena.add({ id: "later", by: "command", after: ["slowly"] });
  arena.set(["command slowly at work", nearly]);
  await stopsWithReason();
  assert.equal((await arena.app.call("team.status", {})).status, "paused");
  rmSync(ballast);
  assert.equal((await arena.resume().ended).end, 0);

  await audit(arena);
} finally {
  await arena.close();
}
