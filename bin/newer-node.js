// @ts-check
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { relay } from "./relay.js";

/** The Node 24 that a checkout has among its development dependencies. */
export const checkoutNode = fileURLToPath(new URL("../node_modules/node/bin/node", import.meta.url));

/** @returns {void} */
export function runOnNewerNode() {
  console.error(`Teamwright needs Node 22.19 or later and this is ${process.version}, so it runs on Node 24 from npm.`);
  relay(existsSync(checkoutNode) ? checkoutNode : nodeFromNpx(), process.argv.slice(1));
}

/**
 * npx is only asked where its Node is. To run under it would put that Node first on the PATH of the user's checks, and
 * cost a second at every start.
 *
 * @returns {string}
 */
function nodeFromNpx() {
  const note = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "teamwright", "node");
  const noted = () => (existsSync(note) ? readFileSync(note, "utf8") : "");
  if (existsSync(noted())) return noted();

  mkdirSync(dirname(note), { recursive: true });
  const writeNote = "fs.writeFileSync(process.argv[1], process.execPath)";
  // Away from the current folder, whose .npmrc may be a stranger's. On a terminal npx asks before it installs.
  spawnSync("npx", ["node@24", "--eval", writeNote, note], {
    cwd: dirname(note),
    stdio: [process.stderr.isTTY ? "inherit" : "ignore", 2, 2],
  });
  if (existsSync(noted())) return noted();
  // Running npx alone would not help: under `yes=false`, npm 11 may refuse even a Node that is in its cache.
  const self = [process.execPath, process.argv[1] ?? ""].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const once = `env npm_config_yes=true ${self} --version`;
  console.error(`error: npx did not provide Node 24. Install a newer Node, or run this once: ${once}`);
  process.exit(1);
}
