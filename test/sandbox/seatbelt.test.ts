import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { enterSeatbelt } from "../../src/guard/sandbox/seatbelt.ts";
import { scratch, write } from "../support/repo.ts";

// Seatbelt itself exists only on macOS. This runs all that surrounds it, with a program in its place that prints the profile.
test("on macOS a command gets a private home with the user's toolchains, and mktemp and swift are adapted", async () => {
  const [userHome, folder, tmp] = [scratch(), scratch(), scratch()];
  const privateHome = join(folder, "home");
  mkdirSync(privateHome);
  write(userHome, { ".rustup/settings": "rust\n", "bin/swift": '#!/bin/sh\necho swift "$@"\n' });
  write(folder, { "sandbox-exec": `#!/bin/sh\necho "$2" > ${folder}/profile; shift 2; exec "$@"\n` });
  for (const path of [join(userHome, "bin/swift"), join(folder, "sandbox-exec")]) chmodSync(path, 0o755);
  const lists = { writable: [], sockets: [], hidden: [], keys: [], fixed: [], ports: [], replaced: {}, env: {} };
  const readable = [join(userHome, ".rustup")];
  const plan = { ...lists, folder, userHome, privateHome, readable, proxy: 1, start: ['exec bash --norc "$@"'] };
  const script = (await enterSeatbelt(plan, {}, tmp)).replace("/usr/bin/sandbox-exec", join(folder, "sandbox-exec"));

  const command =
    'echo ~; cat ~/.rustup/settings; swift test -v; made=$(mktemp -d -t a); test -d "$made" && dirname "$made"';
  const env = { HOME: userHome, PATH: `${userHome}/bin:/usr/bin:/bin` };
  const run = (line: string) =>
    execFileSync("bash", ["--norc", "-c", script, "bash", "-c", line], { env, encoding: "utf8" });
  expect(run(command)).toBe(`${privateHome}\nrust\nswift test --disable-sandbox -v\n${tmp}\n`);
  const profile = run(`cat ${folder}/profile`);
  expect(profile).toContain("com.apple.trustd.agent");
  expect(profile).toMatch(new RegExp(`\\(deny file-read\\*\\s+\\(subpath "${userHome}"\\)`));
});
