import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openRepository } from "../../src/git/repository.ts";
import { commitMessage } from "../../src/git/result/messages.ts";
import { Result } from "../../src/git/result/result.ts";
import { Workspace } from "../../src/git/workspace/workspace.ts";
import { git, makeRepo, scratch, write } from "../support/repo.ts";

/** Gives the product a HOME of its own, whose git knows no identity. */
export function isolate() {
  const home = scratch();
  write(home, { ".gitconfig": "[user]\nuseConfigOnly = true\n" });
  vi.stubEnv("HOME", home);
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(home, ".gitconfig"));
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  for (const name of ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"]) {
    vi.stubEnv(`GIT_${name}`, undefined);
  }
  onTestFinished(() => void vi.unstubAllEnvs());
  return home;
}

export function team(files = { "a.txt": "one\n" }) {
  return teamIn(makeRepo(files));
}

/** A team with its result made, in a repository that exists. */
export async function teamIn(root, { remote = null } = {}) {
  const home = isolate();
  const repository = await openRepository(root);
  const base = await repository.resolve("HEAD");
  const result = new Result({ repository, team: "t", branch: "teamwright/t", remote, stateFolder: join(home, "team") });
  await result.create(base);

  const workspace = (name = "worker") =>
    new Workspace({ result, base, folder: join(home, "작업 공간", name), stateFolder: join(home, "state", name) });
  const ref = result.workRef("task", "x", 1);

  /** A submission that writes `files` on top of `from`. */
  async function submit(files, from = base) {
    const place = workspace("submitter");
    await place.reset(from);
    write(place.folder, files);
    return (await place.snapshot(ref, "Work")).commit;
  }

  async function land(files, task = "x") {
    const onto = await repository.resolve(result.tipRef);
    const message = commitMessage({ title: `Do ${task}`, summary: "Did it.", team: "t", task });
    const { commit } = await result.combine({ onto, commit: await submit(files, onto), message });
    await result.offer(commit);
    await result.advance(onto, commit);
    await result.publish(commit);
    return commit;
  }

  async function started(name) {
    const place = workspace(name);
    await place.reset(base);
    return place;
  }

  const changes = async (commit) => (await repository.changedFiles(`${commit}^`, commit)).map(({ path }) => path);
  return { root, home, repository, base, result, ref, workspace, started, submit, land, changes };
}

export function commit(root, files, message = "Change") {
  write(root, files);
  git(root, "add", "--all");
  git(root, "commit", "--quiet", "--allow-empty", `--message=${message}`);
  return git(root, "rev-parse", "HEAD");
}

export function read(folder, path) {
  return readFileSync(join(folder, path), "utf8");
}

export function script(folder, path, body) {
  write(folder, { [path]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(folder, path), 0o755);
  return join(folder, path);
}

/** A bare copy of `root`, which becomes its `origin`. */
export function addRemote(root) {
  const remote = join(scratch(), "remote.git");
  git(root, "clone", "--quiet", "--bare", root, remote);
  git(root, "remote", "add", "origin", remote);
  return remote;
}

export function cloneOf(source, ...flags) {
  const folder = join(scratch(), "내 저장소");
  git(source, "clone", "--quiet", ...flags, `file://${source}`, folder);
  return folder;
}

/** All that is the user's own. */
export function belongings(root) {
  return {
    status: git(root, "--no-optional-locks", "status", "--porcelain", "--ignored"),
    diff: git(root, "diff-index", "--patch", "HEAD"),
    head: git(root, "rev-parse", "HEAD"),
    stash: git(root, "stash", "list"),
    index: readFileSync(join(root, ".git/index"), "hex"),
    config: read(root, ".git/config"),
  };
}
