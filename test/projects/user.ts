import { execFile, execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { needProgram } from "../../src/guard/programs.ts";
import { packageFile } from "../../src/prompts/prompt.ts";
import { scratch, write } from "../support/repo.ts";

const idOfNobody = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
const account = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;

/**
 * Installs Node, npm, tsx and the built Teamwright into one prefix, as a version manager would. They are copies, since
 * another user may have no way into this checkout. Returns a function that gives the prefix.
 */
export function installTools() {
  let prefix = "";
  beforeAll(() => {
    prefix = realpathSync(mkdtempSync(join(tmpdir(), "tw-tools-")));
    chmodSync(prefix, 0o755);
    const modules = join(prefix, "lib/node_modules");
    const copy = (from: string, to: string) => cpSync(from, to, { recursive: true, dereference: true });
    copy(process.execPath, join(prefix, "bin/node"));
    copy(dirname(dirname(realpathSync(needProgram("npm")))), join(modules, "npm"));
    for (const part of ["package.json", "bin", "dist", "src"])
      copy(packageFile(part), join(modules, "teamwright", part));
    for (const name of ["tsx", "esbuild", "@esbuild"]) copy(packageFile("node_modules", name), join(modules, name));
    const programs = { npm: "npm/bin/npm-cli.js", tsx: "tsx/dist/cli.mjs", teamwright: "teamwright/bin/teamwright.js" };
    for (const [name, path] of Object.entries(programs))
      symlinkSync(`../lib/node_modules/${path}`, join(prefix, "bin", name));
  });
  afterAll(() => rmSync(prefix, { recursive: true, force: true }));
  return () => prefix;
}

/** A user who is not root, with `files` in their home and no setting of Teamwright's. Their shell starts in `folder`. */
export function userWith(tools: string, files: Record<string, string>, folder: string, copies: Record<string, string>) {
  const home = scratch();
  write(home, {
    ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
    ...files,
  });
  mkdirSync(join(home, folder), { recursive: true });
  for (const [path, source] of Object.entries(copies)) cpSync(source, join(home, path), { recursive: true });
  if (account) execFileSync("chown", ["-R", `${account.uid}:${account.gid}`, home]);
  const env = { HOME: home, PATH: `${tools}/bin:/usr/bin:/bin`, LANG: "C.UTF-8", LOCAL_KEY: "dummy-key-for-tests" };

  /** Gives what the line printed, and rejects if it fails. */
  function sh(line: string) {
    return new Promise<string>((resolve, reject) => {
      const options = { ...account, cwd: join(home, folder), env };
      const child = execFile("bash", ["--norc", "-ec", line], options, (error, stdout, stderr) =>
        error ? reject(new Error(`${line}\n${stdout}${stderr}`)) : resolve(stdout),
      );
      child.stdin?.end();
    });
  }
  return { home, sh };
}
