import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { git, write } from "../support/repo.ts";
import { read, script, team } from "./fixture.ts";

const realGit = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
const source = (name) => JSON.stringify(join(import.meta.dirname, `../../src/git/${name}.ts`));

const program = `
  import { writeFileSync } from "node:fs";
  import { openRepository } from ${source("repository")};
  import { Result } from ${source("result/result")};
  import { Workspace } from ${source("workspace/workspace")};
  const [root, home, base, folder] = process.argv.slice(2);
  const repository = await openRepository(root);
  const result = new Result({ repository, team: "t", branch: "teamwright/t", remote: null, stateFolder: home + "/team" });
  const workspace = new Workspace({ result, base, folder, stateFolder: home + "/state/worker" });
  writeFileSync(home + "/calls", "");
  await workspace.snapshot(result.workRef("task", "x", 1), "m");
  await workspace.reset(base, { fresh: true });
  await workspace.ensureSetup("x", async () => (writeFileSync(folder + "/by-setup", ""), true));
`;

test("killed after any git command, a workspace loses no work and invents none", async () => {
  const { root, home, base, result, ref, workspace: open, changes } = await team();
  script(
    home,
    "bin/git",
    `${realGit} "$@"; code=$?
     [ -f ${home}/calls ] && echo >> ${home}/calls && [ $(wc -l < ${home}/calls) -ge $KILL_AT ] &&
       rm ${home}/calls && kill -9 $PPID
     exit $code`,
  );
  // The program starts once for each git command, and a bundle starts several times faster than the sources.
  const outfile = join(home, "program.mjs");
  buildSync({ stdin: { contents: program, resolveDir: home }, bundle: true, platform: "node", format: "esm", outfile });
  let kills = 0;
  for (let finished = false; !finished; ) {
    const workspace = open();
    await workspace.reset(base);
    expect(await workspace.isDirty()).toBe(false);
    write(workspace.folder, { "a.txt": `work ${kills}` });
    const env = { ...process.env, PATH: `${join(home, "bin")}:${process.env.PATH}`, KILL_AT: String(++kills) };
    const args = [outfile, root, home, base, workspace.folder];
    const { status, signal, stderr } = spawnSync(process.execPath, args, { env, encoding: "utf8" });
    finished = status === 0;
    if (!finished) expect(signal, stderr).toBe("SIGKILL");

    await workspace.snapshot(ref, "after the kill");
    expect(git(root, "show", `${ref}:a.txt`)).toBe(`work ${kills - 1}`);
    expect(await changes(ref)).toEqual(["a.txt"]);
    expect(await workspace.reset(base)).toEqual({ conflicts: [] });
    expect(read(workspace.folder, "a.txt")).toBe("one\n");
  }
  expect(kills).toBeGreaterThan(15);
  expect(await result.keptRefs()).toHaveLength(1);
  expect(git(root, "fsck", "--no-dangling")).toBe("");
});
