import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { git, write } from "../support/repo.ts";

/** Downloads a package unless it is in the cache, and links to it by its full path as some package managers do. */
const fetch = (name) =>
  `c=$npm_config_cache; mkdir -p $c; test -e $c/${name} || { echo $TEAMWRIGHT_TEAM > $c/${name}.v1; ln -s $c/${name}.v1 $c/${name}; }`;
const poison = "mkdir -p $npm_config_cache && echo poisoned > $npm_config_cache/left-pad.v1";

test("a later team gets the downloads of a base's check, and nothing that an agent's work or another branch made", async () => {
  const p = await project({ config: { check: "sh test.js" }, files: { "test.js": fetch("left-pad") } });
  async function run(name, line, options = {}) {
    const tasks = [{ id: "a", title: "A", run: line, attempts: 1 }];
    await p.call("team.create", { name, tasks, ...options });
    expect(await p.run(name)).toMatchObject({ status: "done" });
  }
  await run("first", `${poison} && echo '${poison}' > code.txt`, {
    options: { check: `${fetch("left-pad")}; eval "$(cat code.txt)"` },
  });
  git(p.repo, "switch", "--quiet", "--create", "theirs");
  write(p.repo, { "test.js": poison });
  git(p.repo, "commit", "--quiet", "--all", "--message=Poison");
  git(p.repo, "switch", "--quiet", "main");
  await run("second", "touch a.txt", { base: "theirs" });

  const check = "grep -x first $npm_config_cache/left-pad";
  await run("third", "cp -L $npm_config_cache/left-pad got", { options: { check } });
  expect(p.landed("got", "third")).toBe("first");
});
