import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WakeLock } from "../../src/process/awake.ts";
import { scratch, write } from "../support/repo.ts";

test("a desktop is kept awake by one lock, until that is given up", async () => {
  const bin = scratch();
  // The real programs would change the power settings of the machine that runs the tests.
  for (const name of ["systemd-inhibit", "caffeinate"]) {
    write(bin, { log: "", [name]: `#!/bin/sh\necho held >> ${bin}/log; cat; echo freed >> ${bin}/log\n` });
    chmodSync(join(bin, name), 0o755);
  }
  const log = () => readFileSync(join(bin, "log"), "utf8");
  const lock = new WakeLock({ PATH: `${bin}:/usr/bin:/bin`, XDG_CURRENT_DESKTOP: "GNOME" });

  lock.hold(true);
  lock.hold(true);
  await expect.poll(log, { timeout: 30_000 }).toBe("held\n");
  lock.hold(false);
  await expect.poll(log, { timeout: 30_000 }).toBe("held\nfreed\n");
});
